//===- PythonNames.h - Names and orders as Python had them ------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_PYTHONNAMES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_PYTHONNAMES_H

#include "ModelFile.h"
#include "SavedModel/RestorePlan.h"
#include "spool_saved_model.pb.h"

namespace spool::tf {

/// A unique name for each variable of `plan`, by its node. A name that Python
/// gave to only one is kept, and the repeats of any other get `_1`, `_2`, ….
llvm::StringMap<std::string>
nameVariables(const proto::SavedObjectGraph &objects,
              llvm::ArrayRef<Restoration> plan);

/// Sets the `savedOrder` of each signature, where the graph shows it.
void findSavedOrders(ModelFile &file, const proto::SavedObjectGraph &objects);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_PYTHONNAMES_H
