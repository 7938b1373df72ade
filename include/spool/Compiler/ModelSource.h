//===- ModelSource.h - A model that can be turned into IR -------*- C++ -*-===//
//
// Internal.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_COMPILER_MODELSOURCE_H
#define SPOOL_COMPILER_MODELSOURCE_H

#include "spool/Compiler/TensorData.h"
#include "spool/Import/TensorFlow/Model.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace spool {

/// A module whose only public function is the one to call.
struct Program {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  /// The positions of the arguments and results, in the caller's order.
  llvm::SmallVector<unsigned> inputs;
  llvm::SmallVector<unsigned> outputs;
};

/// What was read from a model's files, which are not needed again. The const
/// functions of `tf::Model` say what those of the same names do here.
class ModelSource {
public:
  /// `path` is a GraphDef, a SavedModel or MLIR.
  static llvm::Expected<std::unique_ptr<ModelSource>>
  open(llvm::StringRef path);
  virtual ~ModelSource() = default;

  virtual llvm::Expected<std::vector<tf::SignatureDescription>>
  describe() const = 0;
  virtual std::vector<std::string> getSignatureKeys() const = 0;
  virtual llvm::Expected<std::vector<tf::Feed>>
  describeInputs(const tf::ImportOptions &options) const = 0;
  virtual llvm::Expected<tf::OrderDescription>
  describeOrder(const tf::ImportOptions &options) const = 0;
  virtual std::vector<tf::SavedVariable> getVariables() const = 0;

  /// Each variable's argument has the name that `getVariables` gives it. A
  /// failure may say why through the context's diagnostics.
  virtual llvm::Expected<Program>
  load(mlir::MLIRContext &context, const tf::ImportOptions &options) const = 0;
};

/// `model` may be a pointer that owns nothing, if it outlives the source.
std::unique_ptr<ModelSource>
makeTensorFlowSource(std::shared_ptr<const tf::Model> model);

/// The signatures are the public functions. Their variables are one if they
/// have the same name and initial value. The file stays parsed in `context`,
/// whose diagnostics say why it does not parse.
llvm::Expected<std::unique_ptr<ModelSource>>
openMLIRSource(llvm::StringRef path,
               std::shared_ptr<mlir::MLIRContext> context);

} // namespace spool

#endif // SPOOL_COMPILER_MODELSOURCE_H
