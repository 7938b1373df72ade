//===- Assets.h - The files that a model comes with -------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_ASSETS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_ASSETS_H

#include "ModelFile.h"
#include "spool_saved_model.pb.h"

#include "spool/Support/InputFiles.h"

namespace spool::tf {

/// Makes the nodes that stand for assets constants of their paths in `folder`.
void bindAssets(proto::MetaGraphDef &metaGraph, llvm::StringRef folder);

/// Refuses a `path` that does not lead to a file inside the model's folder.
llvm::Expected<InputFile> readAsset(const ModelFile &file,
                                    llvm::StringRef path);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_ASSETS_H
