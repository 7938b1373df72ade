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

  /// The inputs that `options` choose, with the types that the model declares.
  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const;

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
