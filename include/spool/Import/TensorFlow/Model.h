//===- Model.h - A TensorFlow model -----------------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_TENSORFLOW_MODEL_H
#define SPOOL_IMPORT_TENSORFLOW_MODEL_H

#include "spool/Import/Source/ModelSource.h"

namespace spool {

namespace tf {

struct ModelFile;

/// A GraphDef, binary or text, or a SavedModel.
class Model : public ModelSource {
public:
  static llvm::Expected<Model> load(llvm::StringRef path);
  /// Reads a GraphDef, binary or text, from memory.
  static llvm::Expected<Model> parse(llvm::StringRef contents);
  /// Whether the importer has the op of this name.
  static bool hasOp(llvm::StringRef name);

  Model(Model &&) noexcept;
  Model &operator=(Model &&) noexcept;
  ~Model() override;

  llvm::Expected<std::vector<SignatureDescription>>
  describe(mlir::MLIRContext &context) const override;
  std::vector<std::string> getSignatureKeys() const override;
  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const override;
  llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &options) const override;
  std::vector<SavedVariable> getVariables() const override;
  llvm::Expected<ImportedProgram>
  loadProgram(mlir::MLIRContext &context,
              const ImportOptions &options) const override;

  /// Until this has run a SavedModel's main op, an import that reads a variable
  /// which that op assigns is refused.
  void initialize(Evaluator evaluate) override;

  /// Builds a module with one function, `main`, and loads the dialects that it
  /// uses.
  llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
  import(mlir::MLIRContext &context, const ImportOptions &options) const;

private:
  explicit Model(std::unique_ptr<ModelFile> file);

  /// Code that was compiled from it may go on using its weights.
  std::shared_ptr<ModelFile> file;
};

} // namespace tf

SourceOrError openTensorFlowSource(llvm::StringRef path,
                                   std::shared_ptr<mlir::MLIRContext>);
/// Prints the ops that the importer has, as Markdown.
void printTensorFlowOps(llvm::raw_ostream &os);

} // namespace spool

#endif // SPOOL_IMPORT_TENSORFLOW_MODEL_H
