//===- Assets.cpp - The files that a model comes with ---------------------===//

#include "SavedModel/Assets.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

using namespace spool;
using namespace spool::tf;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

void tf::bindAssets(proto::MetaGraphDef &metaGraph, StringRef folder) {
  // TensorFlow 1 lists them in a collection.
  proto::AnyList listed;
  if (auto found = metaGraph.collection_def().find("saved_model_assets");
      found != metaGraph.collection_def().end() &&
      listed.ParseFromString(found->second.encoded_any_list()))
    for (const proto::AnyList::Any &entry : listed.value())
      if (proto::AssetFileDef asset; asset.ParseFromString(entry.value()))
        *metaGraph.add_asset_file_def() = asset;

  llvm::StringMap<StringRef> names;
  for (const proto::AssetFileDef &asset : metaGraph.asset_file_def())
    names[StringRef(asset.tensor_info().name()).split(':').first] =
        asset.filename();
  for (proto::NodeDef &node : *metaGraph.mutable_graph_def()->mutable_node()) {
    auto name = names.find(node.name());
    if (name == names.end())
      continue;
    node.set_op("Const");
    node.clear_input();
    node.clear_attr();
    auto &path = *(*node.mutable_attr())["value"].mutable_tensor();
    path.set_dtype(proto::DT_STRING);
    path.add_string_val((folder + "/assets/" + name->second).str());
  }
}

llvm::Expected<InputFile> tf::readAsset(const ModelFile &file, StringRef path) {
  llvm::SmallString<128> folder, real;
  // Of a path outside, not even whether it exists is told.
  if (file.folder.empty() || fs::real_path(file.folder, folder) ||
      fs::real_path(path, real) || !real.starts_with((folder + "/").str()) ||
      !fs::is_regular_file(real))
    return makeError(ErrorCode::NotFound,
                     path + " is not a file inside a SavedModel's own folder");
  return readInputFile(real, limits::kGraphBytes);
}
