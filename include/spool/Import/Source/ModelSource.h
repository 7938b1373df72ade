//===- ModelSource.h - What every front end offers --------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_SOURCE_MODELSOURCE_H
#define SPOOL_IMPORT_SOURCE_MODELSOURCE_H

#include "spool/Compiler/TensorData.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace spool {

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
  /// The bytes that a loop of a gradient may record, or zero for any number.
  int64_t gradientBudget = 0;
  /// Internal: tensors or variables that are results after the fetches, and
  /// that have `kWatchedAttr` wherever the model gets them.
  std::vector<std::string> watched;
  /// Internal: lets large constants be resources that share the model's memory.
  bool sharesWeights = false;
  /// Internal: a sequence or an optional that is fetched becomes several
  /// results, as `kShapesSuffix` describes.
  bool flattensOutputs = false;
  /// Internal: if set, the code may guess at facts about sizes, but for the
  /// guesses listed. A call in which one is wrong fails with `Aborted`, and its
  /// message ends with `#` and that guess.
  std::optional<std::vector<int64_t>> wrongGuesses;
};

/// A variable, and the value that it starts with.
struct SavedVariable {
  std::string name;
  /// May point into the source, and must not be written to.
  TensorData value;
};

/// Internal. Python passes the sequence `x` as two tensors. `x` has the
/// elements of all its items. The one with the first suffix is a matrix of
/// int64, with a row for each item: its rank, its sizes, and any padding. After
/// an output that is an optional, a bool with the second suffix says whether it
/// is there.
constexpr llvm::StringLiteral kShapesSuffix = "\nshapes",
                              kPresentSuffix = "\npresent";

/// An input of a model that has some which are not plain tensors.
struct InputForm {
  /// For a sequence, the type is that of its items.
  Feed feed;
  bool isSequence = false;
  /// Neither of these is an input unless a feed names it.
  bool isOptional = false, hasDefault = false;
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
  /// Empty if every input is a tensor that must be given.
  std::vector<InputForm> forms = {};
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

/// A module whose only public function is the one to call.
struct ImportedProgram {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  /// The positions of the arguments and results, in the caller's order.
  llvm::SmallVector<unsigned> inputs;
  llvm::SmallVector<unsigned> outputs;
  /// See `ImportOptions::wrongGuesses`.
  bool makesGuesses = false;
};

/// What was read from a model's files, which are not needed again. Any number
/// of threads may use its const functions at once.
class ModelSource {
public:
  virtual ~ModelSource() = default;

  virtual llvm::Expected<std::vector<SignatureDescription>>
  describe(mlir::MLIRContext &context) const = 0;
  /// None for a plain graph.
  virtual std::vector<std::string> getSignatureKeys() const { return {}; }
  /// The inputs that `options` choose, with the types that the model declares.
  virtual llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const = 0;
  virtual llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &options) const {
    return OrderDescription();
  }
  /// Those that have a value, by name. The names are unique.
  virtual std::vector<SavedVariable> getVariables() const { return {}; }

  /// The arguments and results carry the attributes listed in Spool.h, and each
  /// variable's argument has the name that `getVariables` gives it. A failure
  /// may say why through the context's diagnostics.
  virtual llvm::Expected<ImportedProgram>
  loadProgram(mlir::MLIRContext &context,
              const ImportOptions &options) const = 0;

  /// Compiles and calls a part of the model that has no inputs.
  using Evaluator = llvm::function_ref<llvm::Expected<std::vector<TensorData>>(
      const ImportOptions &)>;
  /// Runs what a format does once on loading, such as a SavedModel's main op.
  virtual void initialize(Evaluator evaluate) {}
};

using SourceOrError = llvm::Expected<std::unique_ptr<ModelSource>>;

} // namespace spool

#endif // SPOOL_IMPORT_SOURCE_MODELSOURCE_H
