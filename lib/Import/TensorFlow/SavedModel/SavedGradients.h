//===- SavedGradients.h - Find custom gradients -----------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_SAVEDGRADIENTS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_SAVEDGRADIENTS_H

#include "ModelFile.h"
#include "spool_saved_model.pb.h"

namespace spool::tf {

/// Fills `file.savedGradients`, and gives each of their nodes what its gradient
/// captures as further inputs. Leaves out one that captures anything else than
/// tensors of its node's function.
void linkSavedGradients(ModelFile &file,
                        const proto::SavedObjectGraph &objects);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_SAVEDGRADIENTS_H
