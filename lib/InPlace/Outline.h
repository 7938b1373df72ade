//===- Outline.h - Take a stretch of ops out of its function ----*- C++ -*-===//

#ifndef SPOOL_LIB_INPLACE_OUTLINE_H
#define SPOOL_LIB_INPLACE_OUTLINE_H

#include "Ownership.h"

namespace spool::embed {

/// Neighbouring ops of one block, both ends included.
struct Stretch {
  mlir::Operation *first;
  mlir::Operation *last;

  llvm::iterator_range<mlir::Block::iterator> getOps() const {
    return {first->getIterator(), std::next(last->getIterator())};
  }
  /// Whether `op` is one of these, or is nested in one.
  bool contains(mlir::Operation *op) const;
};

/// Moves `stretch`, which no container enters or leaves, to the empty function
/// `guest`, and runs that as a coroutine in its place. Its foreign ops stay
/// behind, to run when the coroutine stops for them, and are added to `left`.
llvm::LogicalResult outline(Stretch stretch, mlir::func::FuncOp guest,
                            mlir::SymbolTable &symbols, Ownership &ownership,
                            llvm::SmallVectorImpl<mlir::Block *> &left);

} // namespace spool::embed

#endif // SPOOL_LIB_INPLACE_OUTLINE_H
