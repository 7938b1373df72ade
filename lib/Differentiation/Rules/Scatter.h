//===- Scatter.h - The gradient of a read in a kernel -----------*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_RULES_SCATTER_H
#define SPOOL_LIB_DIFFERENTIATION_RULES_SCATTER_H

#include "Rules/Rules.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

/// Adds the cotangents of a `tensor.extract` in a kernel to the places that it
/// read. A loop that only moves one index, by a fixed stride, becomes a
/// dimension of a slice. The other loops that the indices depend on are walked.
/// So a lookup adds rows, and a convolution an image for each tap.
class Scatter {
public:
  Scatter(Backward &backward, mlir::linalg::GenericOp kernel,
          llvm::ArrayRef<mlir::OpFoldResult> sizes,
          mlir::tensor::ExtractOp read);

  /// The loops along which `add` expects the cotangents.
  llvm::SmallVector<unsigned> getKept() const;
  void add(mlir::Value terms);

private:
  /// Each loop that a value depends on, with how much a step of it adds. That
  /// is zero if it is not a constant.
  using Strides = llvm::SmallDenseMap<unsigned, int64_t>;
  struct Run {
    unsigned loop;
    int64_t stride;
  };

  Strides analyze(mlir::Value value);
  mlir::Value evaluate(mlir::Value value, mlir::IRMapping &known,
                       llvm::ArrayRef<mlir::Value> counters);
  mlir::Value turnAround(mlir::Value terms);
  mlir::Value addSlice(mlir::Value total, mlir::Value terms,
                       llvm::SmallVector<mlir::Value> &counters);
  mlir::Value walk(mlir::Value total, mlir::Value terms,
                   llvm::SmallVector<mlir::Value> &counters, size_t depth);

  Backward &backward;
  mlir::linalg::GenericOp kernel;
  llvm::ArrayRef<mlir::OpFoldResult> sizes;
  mlir::tensor::ExtractOp read;
  llvm::DenseMap<mlir::Value, Strides> analyzed;
  llvm::SmallVector<unsigned> walked;
  /// For each index.
  llvm::SmallVector<std::optional<Run>> runs;
};

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_RULES_SCATTER_H
