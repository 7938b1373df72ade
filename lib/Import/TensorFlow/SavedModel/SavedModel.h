//===- SavedModel.h - Read a SavedModel folder ------------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_SAVEDMODEL_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_SAVEDMODEL_H

#include "ModelFile.h"

namespace spool::tf {

/// Reads the graph that is tagged for serving, its signatures, and the values
/// of its variables.
llvm::Expected<std::unique_ptr<ModelFile>>
readSavedModel(llvm::StringRef folder);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_SAVEDMODEL_H
