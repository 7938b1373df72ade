//===- Model.cpp - TensorFlow models, and their import as IR --------------===//

#include "spool/Import/TensorFlow/Model.h"

#include "ModelFile.h"

#include "spool/Support/Error.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

Model::Model(std::unique_ptr<ModelFile> file) : file(std::move(file)) {}
Model::Model(Model &&) noexcept = default;
Model &Model::operator=(Model &&) noexcept = default;
Model::~Model() = default;

llvm::Expected<Model> Model::load(StringRef path) {
  auto file = readModelFile(path);
  if (!file)
    return file.takeError();
  return Model(std::move(*file));
}

llvm::Expected<std::vector<SignatureDescription>>
Model::describe(MLIRContext &) const {
  return makeError(ErrorCode::Unimplemented, "no op can be imported");
}

llvm::Expected<OwningOpRef<ModuleOp>>
Model::import(MLIRContext &, const ImportOptions &) const {
  return makeError(ErrorCode::Unimplemented, "no op can be imported");
}
