//===- Open.cpp - Tell TensorFlow's kinds of file apart -------------------===//

#include "SavedModel/SavedModel.h"

#include "spool/Import/TensorFlow/Model.h"
#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;
using llvm::Expected;

/// Keras saves its layers, not a graph, in a zip archive or in HDF5.
static bool isKerasFile(StringRef contents) {
  return contents.starts_with("PK\3\4") || contents.starts_with("\x89HDF");
}

static Expected<std::unique_ptr<ModelFile>> readModelFile(StringRef path) {
  if (llvm::sys::fs::is_directory(path))
    return readSavedModel(path);
  auto buffer = readInputFile(path, limits::kGraphBytes);
  if (!buffer)
    return buffer.takeError();
  StringRef contents = (*buffer)->getBuffer();
  if (isKerasFile(contents))
    return makeError(ErrorCode::Unimplemented,
                     path +
                         " looks like a Keras file, which holds no graph; "
                         "export a SavedModel with keras.models.load_model(\"" +
                         path + "\").export(\"saved_model\")");

  auto file = std::make_unique<ModelFile>();
  llvm::Error error = parseModelMessage(path, contents, file->graph);
  if (!error && !file->graph.node().empty())
    return file;
  // The name alone does not tell: frozen graphs are given it too.
  if (llvm::sys::path::stem(path) == "saved_model") {
    llvm::consumeError(std::move(error));
    StringRef folder = llvm::sys::path::parent_path(path);
    return readSavedModel(folder.empty() ? "." : folder);
  }
  return error ? std::move(error) : refuseFile(path, "it has no nodes");
}

Expected<Model> Model::load(StringRef path) {
  auto file = readModelFile(path);
  if (!file)
    return file.takeError();
  return Model(std::move(*file));
}

Expected<Model> Model::parse(StringRef contents) {
  auto file = std::make_unique<ModelFile>();
  if (llvm::Error error = parseModelMessage("the data", contents, file->graph))
    return error;
  return Model(std::move(file));
}

SourceOrError spool::openTensorFlowSource(StringRef path,
                                          std::shared_ptr<MLIRContext>) {
  Expected<Model> model = Model::load(path);
  if (!model)
    return model.takeError();
  return std::make_unique<Model>(std::move(*model));
}
