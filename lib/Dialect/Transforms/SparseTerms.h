//===- SparseTerms.h - Tensors that are zero but for parts ------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_SPARSETERMS_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_SPARSETERMS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

/// Whether all elements are known to be zero.
bool isZeros(mlir::Value tensor);

/// The kernel behind `tensor`, if it adds up its inputs element by element.
mlir::linalg::GenericOp matchSum(mlir::Value tensor);

/// If `tensor` only transposes another: for each of that one's dimensions,
/// which of its own it becomes.
std::optional<llvm::SmallVector<unsigned>> matchTranspose(mlir::Value tensor);

/// What `tensor` has the elements of, in the same order, or null.
mlir::Value getReshapeSource(mlir::Value tensor);

/// An insertion that adds `addend` to a part of `base`.
struct PartialSum {
  static std::optional<PartialSum> match(mlir::Value tensor);

  mlir::Value base;
  mlir::Value addend;
  /// The ops that take the part out and put it back.
  mlir::Operation *extract;
  mlir::Operation *insert;
};

/// Finds the terms that cost less to add to a tensor than a pass over it would.
class SparseTerms {
public:
  /// A loop's parts may overlap, so one of more than `maxTrips` is not sparse.
  explicit SparseTerms(int64_t maxTrips) : maxTrips(maxTrips) {}

  /// The result of the outermost loop that does nothing but add `sum` up with
  /// other sparse terms, or null.
  mlir::OpResult findAccumulator(mlir::Value sum);

  /// Whether `term` is zero but for some parts, and has a single reader.
  bool isSparse(mlir::Value term, unsigned depth = 0);

  /// Goes back from `tensor` to one that it exceeds by sparse terms alone, and
  /// that no more is read of than those additions need. Does not leave `scope`.
  mlir::Value findBase(mlir::Value tensor, mlir::Region &scope);
  /// One step of that way.
  mlir::Value getPrevious(mlir::Value tensor) {
    Uses uses;
    return stepBack(tensor, uses);
  }

private:
  using Uses = llvm::SmallVector<mlir::OpOperand *, 4>;

  bool computeIsSparse(mlir::Value term, unsigned depth);
  mlir::Value stepBack(mlir::Value tensor, Uses &uses);
  mlir::Value goBack(mlir::Value tensor, mlir::Region &scope, Uses &uses);
  bool accumulates(mlir::OpResult result);

  int64_t maxTrips;
  llvm::DenseMap<mlir::Value, bool> known;
};

/// Whether all uses of `tensor` but `uses` only ask for its sizes.
bool isOnlyReadBy(mlir::Value tensor, llvm::ArrayRef<mlir::OpOperand *> uses);
bool hasOneReader(mlir::Value tensor);

/// The number of steps of a loop, or the largest number if that is not known.
int64_t countTrips(mlir::Operation *loop);

/// The operand that a loop's result starts as. The loop is an `scf.for`, or an
/// `scf.while` that `SparseTerms` has found to accumulate.
mlir::OpOperand &getStart(mlir::OpResult result);

} // namespace spool

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_SPARSETERMS_H
