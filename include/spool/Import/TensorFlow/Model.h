//===- Model.h - TensorFlow models, and their import as IR ------*- C++ -*-===//

#ifndef SPOOL_IMPORT_TENSORFLOW_MODEL_H
#define SPOOL_IMPORT_TENSORFLOW_MODEL_H

#include "spool/Support/TensorSpec.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <vector>

namespace spool::tf {

struct ModelFile;

/// A tensor that the caller supplies.
struct Feed {
  /// A tensor name such as `x` or `x:0`, or a key of the signature.
  std::string name;
  /// The type to compile for, whose own name is ignored. Without it the type is
  /// the one that the model declares.
  std::optional<TensorSpec> type;
};

struct ImportOptions {
  /// The arguments of the entry function.
  std::vector<Feed> feeds;
  /// Without `feeds`, make an argument of each input that the results need.
  bool feedDeclaredInputs = false;
  /// The results. By default the signature's outputs, or the final tensors.
  std::vector<std::string> fetches;
  /// By default `serving_default`, or the only one.
  std::string signature;
  /// Leave unknown each dimension of a feed that the model declares unknown.
  bool dynamic = false;
  /// The variables that the caller holds, by the names of their nodes, each
  /// with a rank. They are arguments after the feeds. Those that may be
  /// assigned are also results, after the fetches and under the same names.
  std::vector<TensorSpec> heldVariables;
  /// Pairs of variables' nodes, of which the first stands for the second.
  std::vector<std::pair<std::string, std::string>> aliases;
  /// The saved variables that are arguments even if they are only read.
  std::vector<std::string> keptVariables;
  /// Nodes that run for their effects. With any, there is no default fetch.
  std::vector<std::string> targets;
};

/// A variable, and the value that it starts with.
struct SavedVariable {
  TensorSpec spec;
  llvm::StringRef bytes;
};

/// Where the order of the inputs and outputs that some options choose is from.
struct OrderDescription {
  /// The signature's. Empty for a plain graph.
  std::string key;
  /// Whether the inputs are sorted by name, and the saved function may have
  /// taken them in another order.
  bool isInputOrderUnknown = false;
  /// That other order, if the model tells it.
  std::vector<std::string> savedOrder;
  /// Whether the outputs are sorted by name.
  bool areOutputsSorted = false;
};

/// An op that a model needs and Spool lacks, and one node that uses it.
struct MissingOp {
  std::string op;
  std::string node;
};

/// One way to call a model. A plain graph has one, with an empty key.
struct SignatureDescription {
  std::string key;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<MissingOp> missingOps;
  /// The inputs and outputs whose dtype Spool lacks or cannot tell.
  std::vector<std::string> otherInputs;
  std::vector<std::string> otherOutputs;
};

/// A GraphDef, binary or text, or a SavedModel.
class Model {
public:
  static llvm::Expected<Model> load(llvm::StringRef path);
  /// Reads a GraphDef, binary or text, from memory.
  static llvm::Expected<Model> parse(llvm::StringRef contents);

  Model(Model &&) noexcept;
  Model &operator=(Model &&) noexcept;
  ~Model();

  llvm::Expected<std::vector<SignatureDescription>>
  describe(mlir::MLIRContext &context) const;

  /// None for a plain graph.
  std::vector<std::string> getSignatureKeys() const;

  /// The inputs that `options` choose, with the types that the model declares.
  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const;
  llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &options) const;

  /// Those that have a value, by name. The names are unique.
  std::vector<SavedVariable> getVariables() const;

  /// Has `run` compile and call what a SavedModel's main op does to variables,
  /// and keeps the values that it fetches. Until that has succeeded, an import
  /// that reads such a variable is refused.
  using Evaluator =
      llvm::function_ref<llvm::Expected<std::vector<SavedVariable>>(
          const ImportOptions &)>;
  void runMainOp(Evaluator run);

  /// Builds a module with one function, `main`, and loads the dialects that it
  /// uses. Its arguments and results carry the attributes listed in Spool.h.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
  import(mlir::MLIRContext &context, const ImportOptions &options) const;

private:
  explicit Model(std::unique_ptr<ModelFile> file);

  std::unique_ptr<ModelFile> file;
};

/// The names of the TensorFlow ops that Spool imports, in families.
struct OpFamily {
  llvm::StringRef title;
  std::vector<llvm::StringRef> ops;
};
std::vector<OpFamily> getSupportedOps();

} // namespace spool::tf

#endif // SPOOL_IMPORT_TENSORFLOW_MODEL_H
