//===- SavedModel.cpp - Read a SavedModel folder --------------------------===//

#include "SavedModel/SavedModel.h"

#include "LookupTables.h"
#include "SavedModel/Assets.h"
#include "SavedModel/Checkpoint.h"
#include "SavedModel/MainOp.h"
#include "SavedModel/PythonNames.h"
#include "SavedModel/SavedGradients.h"

#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

static llvm::Error readMetaGraphs(StringRef folder, proto::SavedModel &model) {
  for (StringRef name : {"saved_model.pb", "saved_model.pbtxt"}) {
    std::string path = (folder + "/" + name).str();
    if (!llvm::sys::fs::exists(path))
      continue;
    auto buffer = readInputFile(path, limits::kGraphBytes);
    if (!buffer)
      return buffer.takeError();
    return parseModelMessage(path, (*buffer)->getBuffer(), model);
  }
  return makeError(ErrorCode::NotFound,
                   folder + " is not a SavedModel: it has no saved_model.pb");
}

/// Prefers the tag `serve` alone, then `serve` among others, then the first.
static proto::MetaGraphDef &selectMetaGraph(proto::SavedModel &model) {
  auto getPreference = [](const proto::MetaGraphDef &metaGraph) {
    const auto &tags = metaGraph.meta_info_def().tags();
    return llvm::is_contained(tags, "serve") ? 1 + (tags.size() == 1) : 0;
  };
  return *llvm::max_element(
      *model.mutable_meta_graphs(), [&](const auto &first, const auto &second) {
        return getPreference(first) < getPreference(second);
      });
}

static std::map<std::string, SignatureTensor> convertTensors(
    const google::protobuf::Map<std::string, proto::TensorInfo> &tensors) {
  std::map<std::string, SignatureTensor> converted;
  for (const auto &[key, info] : tensors) {
    // A sparse or ragged tensor is not one tensor of any dtype.
    proto::DataType dtype =
        info.name().empty() ? proto::DT_INVALID : info.dtype();
    converted[key] = {info.name(), dtype, info.tensor_shape()};
    if (!info.has_tensor_shape())
      converted[key].shape.set_unknown_rank(true);
  }
  return converted;
}

static llvm::Error restoreVariables(StringRef folder,
                                    const proto::MetaGraphDef &metaGraph,
                                    ModelFile &file) {
  std::vector<Restoration> plan;
  if (llvm::Error error =
          planRestore(file.graph, metaGraph.saver_def().restore_op_name())
              .moveInto(plan))
    return error;
  if (plan.empty())
    return llvm::Error::success();
  file.variableNames =
      nameVariables(metaGraph.object_graph_def(),
                    llvm::filter_to_vector(plan, [](const Restoration &step) {
                      return !step.table;
                    }));
  auto checkpoint = Checkpoint::open((folder + "/variables/variables").str());
  if (!checkpoint)
    return checkpoint.takeError();
  for (const Restoration &step : plan) {
    TableContents *table =
        step.table ? &file.tables[getTableKey(*step.table)] : nullptr;
    proto::TensorProto &target = !table        ? file.variables[step.variable]
                                 : step.isKeys ? table->keys
                                               : table->values;
    if (llvm::Error error =
            checkpoint->read(step.key, step.shapeAndSlice).moveInto(target))
      return error;
  }
  for (const std::string &name : file.mainOp.stringVariables)
    file.variables.erase(name);
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<ModelFile>>
tf::readSavedModel(StringRef folder) {
  proto::SavedModel model;
  if (llvm::Error error = readMetaGraphs(folder, model))
    return error;
  if (model.meta_graphs().empty())
    return makeError(ErrorCode::InvalidArgument,
                     folder + " is not a SavedModel: it has no graph");
  proto::MetaGraphDef &metaGraph = selectMetaGraph(model);

  auto file = std::make_unique<ModelFile>();
  file->folder = folder;
  bindAssets(metaGraph, folder);
  file->mainOp = findMainOp(metaGraph);
  file->graph.Swap(metaGraph.mutable_graph_def());
  for (const auto &[key, signature] : metaGraph.signature_def())
    // TensorFlow files its own set-up ops among the signatures.
    if (!StringRef(key).starts_with("__saved_model_"))
      file->signatures[key] = {convertTensors(signature.inputs()),
                               convertTensors(signature.outputs()),
                               {}};
  findSavedOrders(*file, metaGraph.object_graph_def());
  linkSavedGradients(*file, metaGraph.object_graph_def());
  // TensorFlow 2 puts a function in the graph only for a signature.
  if (file->signatures.empty() && metaGraph.has_object_graph_def())
    return makeError(ErrorCode::NotFound,
                     folder + " has no signatures; save it with "
                              "tf.saved_model.save(model, path, signatures=f)");
  if (llvm::Error error = restoreVariables(folder, metaGraph, *file))
    return error;
  return file;
}
