//===- SharedWeights.h - Constants that point into a model ------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SHAREDWEIGHTS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SHAREDWEIGHTS_H

#include "spool/Import/Build/Emitter.h"

namespace spool::tf {

struct ModelFile;

/// If `file` has many weights, has `emitter` make resources of them, which keep
/// `file` alive.
void shareWeights(build::Emitter &emitter, const ModelFile &file);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SHAREDWEIGHTS_H
