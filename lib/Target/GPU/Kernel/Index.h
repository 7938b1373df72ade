//===- Index.h - Arithmetic on sizes and addresses --------------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_INDEX_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_INDEX_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace spool::device {

/// A constant, or a value of type `index` whose operators build ops where its
/// builder then is. Division is unsigned.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}
  Index(mlir::OpBuilder &builder, mlir::OpFoldResult source) {
    if (std::optional<int64_t> known = mlir::getConstantIntValue(source)) {
      constant = *known;
    } else {
      this->builder = &builder;
      value = llvm::cast<mlir::Value>(source);
    }
  }

  bool isConstant() const { return !value; }
  bool is(int64_t number) const { return !value && constant == number; }
  int64_t getConstant() const { return constant; }

  mlir::Value materialize(mlir::OpBuilder &at) const {
    return value ? value
                 : mlir::arith::ConstantIndexOp::create(at, at.getUnknownLoc(),
                                                        constant);
  }

  // Constants wrap, as they may in code that a check makes unreachable.
  friend Index operator+(Index a, Index b) {
    if (a.is(0) || b.is(0))
      return a.is(0) ? b : a;
    return apply<mlir::arith::AddIOp>(a, b, std::plus<uint64_t>());
  }
  friend Index operator-(Index a, Index b) {
    return b.is(0) ? a
                   : apply<mlir::arith::SubIOp>(a, b, std::minus<uint64_t>());
  }
  friend Index operator*(Index a, Index b) {
    if (a.is(0) || b.is(1))
      return a;
    if (b.is(0) || a.is(1))
      return b;
    return apply<mlir::arith::MulIOp>(a, b, std::multiplies<uint64_t>());
  }
  // Only the code for an empty range divides by zero.
  friend Index operator/(Index a, Index b) {
    if (a.is(0) || b.is(0) || b.is(1))
      return a;
    return apply<mlir::arith::DivUIOp>(a, b, std::divides<uint64_t>());
  }
  friend Index operator%(Index a, Index b) {
    if (a.is(0) || b.is(0) || b.is(1))
      return 0;
    return apply<mlir::arith::RemUIOp>(a, b, std::modulus<uint64_t>());
  }
  friend Index getLesser(Index a, Index b) {
    return apply<mlir::arith::MinSIOp>(
        a, b, [](int64_t lhs, int64_t rhs) { return std::min(lhs, rhs); });
  }
  friend Index getGreater(Index a, Index b) {
    return apply<mlir::arith::MaxSIOp>(
        a, b, [](int64_t lhs, int64_t rhs) { return std::max(lhs, rhs); });
  }

private:
  template <typename OpT, typename Fold>
  static Index apply(Index a, Index b, Fold fold) {
    mlir::OpBuilder *at = a.builder ? a.builder : b.builder;
    if (!at)
      return static_cast<int64_t>(fold(a.constant, b.constant));
    mlir::Value lhs = a.materialize(*at), rhs = b.materialize(*at);
    return {*at, OpT::create(*at, at->getUnknownLoc(), lhs, rhs).getResult()};
  }

  mlir::OpBuilder *builder = nullptr;
  mlir::Value value;
  int64_t constant = 0;
};

using Indices = llvm::SmallVector<Index, 4>;

inline Index divideUp(Index count, Index size) {
  return (count + (size - 1)) / size;
}

/// The product of the `sizes` at these positions.
inline Index multiply(llvm::ArrayRef<Index> sizes,
                      llvm::ArrayRef<unsigned> positions) {
  Index product = 1;
  for (unsigned position : positions)
    product = product * sizes[position];
  return product;
}

/// Sets `counters` at these positions to the `linear`th point within `sizes`.
inline void delinearize(Index linear, llvm::ArrayRef<Index> sizes,
                        llvm::ArrayRef<unsigned> positions, Indices &counters) {
  for (unsigned position : llvm::reverse(positions)) {
    bool isOutermost = position == positions.front();
    counters[position] = isOutermost && !sizes[position].is(1)
                             ? linear
                             : linear % sizes[position];
    if (!isOutermost)
      linear = linear / sizes[position];
  }
}

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_INDEX_H
