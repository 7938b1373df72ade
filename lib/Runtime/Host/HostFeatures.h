//===- HostFeatures.h - Which instructions this CPU has ---------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_HOST_HOSTFEATURES_H
#define SPOOL_LIB_RUNTIME_HOST_HOSTFEATURES_H

#include "spool/Runtime/Host/LibraryImage.h"

#include <string>

namespace spool::runtime {

/// The names of those of the image's features that this CPU or its operating
/// system lacks, joined with commas.
std::string listMissingFeatures(const abi::LibraryImage &image);

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_HOST_HOSTFEATURES_H
