//===- ModelFile.h - What a model's files hold ------------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_MODELFILE_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_MODELFILE_H

#include "spool_graph.pb.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <map>
#include <memory>

namespace spool::tf {

/// The tensor of the graph that a key of a signature stands for.
struct SignatureTensor {
  std::string name;
  proto::DataType dtype;
  proto::TensorShapeProto shape;
};

struct Signature {
  std::map<std::string, SignatureTensor> inputs;
  std::map<std::string, SignatureTensor> outputs;
  /// The inputs as the saved function took them. Empty if that is unknown.
  std::vector<std::string> savedOrder;
};

/// What TensorFlow would do to the variables after restoring them.
struct MainOp {
  std::string name;
  /// The nodes that do it.
  std::vector<std::string> targets;
  /// The nodes of the variables that may change, for as long as their new
  /// values are unknown.
  std::vector<std::string> variables;
  /// Why they are.
  std::string obstacle = "it has not been run";
  /// The variables of strings that it sets, such as an asset's path. Only the
  /// initializers of tables see those values.
  std::vector<std::string> stringVariables;
};

/// What a lookup table holds once the model is loaded.
struct TableContents {
  proto::TensorProto keys, values;
  /// If there is one, why that is unknown.
  std::string obstacle;
};

/// The function of a `tf.custom_gradient`. It takes a cotangent for each of its
/// node's own inputs, and then the inputs that were added for it.
struct SavedGradient {
  std::string function;
  size_t numCaptured = 0;
  /// The input that each of its results is the gradient of.
  llvm::SmallVector<size_t> inputs = {};
};

struct ModelFile : std::enable_shared_from_this<ModelFile> {
  std::string getVariableName(llvm::StringRef node) const {
    std::string name = variableNames.lookup(node);
    return name.empty() ? node.str() : name;
  }

  proto::GraphDef graph;
  /// Empty for a plain graph.
  std::map<std::string, Signature> signatures;
  /// Saved values, by the name of the variable's node in `graph`.
  llvm::StringMap<proto::TensorProto> variables;
  /// What callers call those variables, by the same key, where that differs.
  llvm::StringMap<std::string> variableNames;
  /// By the `_gradient_op_type` of their nodes.
  llvm::StringMap<SavedGradient> savedGradients;
  MainOp mainOp;
  /// By `getTableKey`.
  llvm::StringMap<TableContents> tables;
  /// Set while what is imported is to run once, on loading.
  bool isInitializing = false;
  /// Of a SavedModel.
  std::string folder;
};

/// Parses the binary or text `contents` of the file at `path`.
llvm::Error parseModelMessage(llvm::StringRef path, llvm::StringRef contents,
                              google::protobuf::Message &message);

/// Says that the file at `path` is no model of TensorFlow's.
llvm::Error refuseFile(llvm::StringRef path, const llvm::Twine &reason);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_MODELFILE_H
