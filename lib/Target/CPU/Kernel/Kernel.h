//===- Kernel.h - A linalg op as loops over flat memory ---------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_CPU_KERNEL_KERNEL_H
#define SPOOL_LIB_TARGET_CPU_KERNEL_KERNEL_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

/// A buffer that is addressed by offsets from its first element.
struct FlatBuffer {
  static FlatBuffer get(mlir::OpBuilder &builder, mlir::Location loc,
                        mlir::Value buffer);

  mlir::Value memory;
  /// If this is `i32` and the memory has bytes, an element is four of them.
  mlir::Type elementType;
  llvm::SmallVector<mlir::OpFoldResult> strides;
};

struct KernelLoop {
  /// The size, or `ShapedType::kDynamic`.
  int64_t getStaticSize() const;
  /// The size, or else `bound`.
  int64_t getLargestSize() const;
  /// The size, or what stands for it in costs.
  int64_t getLikelySize() const;
  bool hasStride(unsigned operand, int64_t stride) const;

  mlir::OpFoldResult size;
  bool isReduction;
  /// The loop of the linalg op that this stands for, if the body reads its
  /// index.
  std::optional<unsigned> indexedAs;
  /// How far one step moves through each operand.
  llvm::SmallVector<mlir::OpFoldResult> strides;
  /// What a dynamic size is at most, and mostly.
  int64_t bound = mlir::ShapedType::kDynamic;
};

/// The loops of a `linalg.generic` on buffers, without those of size 1, and
/// with neighbours merged where every operand allows.
struct Kernel {
  /// Whether every operand's offset is linear in the loops' indices.
  static bool isLinear(mlir::linalg::GenericOp op);

  /// Builds what locates the operands of `op`, which must be linear.
  Kernel(mlir::OpBuilder &builder, mlir::linalg::GenericOp op);

  bool isOutput(unsigned operand) const { return operand >= numInputs; }
  bool isRead(unsigned operand) const {
    return !body->getArgument(operand).use_empty();
  }
  bool hasReduction() const;

  mlir::Location loc;
  mlir::Block *body;
  unsigned numInputs;
  llvm::SmallVector<KernelLoop> loops;
  llvm::SmallVector<FlatBuffer> operands;
  llvm::SmallVector<mlir::OpFoldResult> firstOffsets;
  /// The buffers that the body loads from itself.
  llvm::DenseMap<mlir::Value, FlatBuffer> loaded;
  /// What the output starts as, if not what its buffer holds: a scalar, or flat
  /// memory with the same offsets.
  mlir::Value initial;
  /// If set, `initial` counts only where this holds.
  mlir::Value isInitial;
  /// The op that folds a term into the only output, if any order will do.
  mlir::Operation *combiner;
  /// The same, if it is a sum that rounds. A complex sum has no `combiner`.
  mlir::Operation *adder;
  /// If set, gives the output from vectors or scalars of all the operands, and
  /// `body` only stands for its cost.
  std::function<mlir::Value(mlir::OpBuilder &, mlir::ValueRange)> instruction;
};

/// An operand's dimension that is as long as `loop`: a static one, if any is.
std::pair<mlir::Value, unsigned> findExtent(mlir::linalg::GenericOp op,
                                            unsigned loop);

} // namespace spool

#endif // SPOOL_LIB_TARGET_CPU_KERNEL_KERNEL_H
