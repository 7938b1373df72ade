//===- ByteProducts.h - Multiply bytes four at a time -----------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_CPU_KERNEL_BYTEPRODUCTS_H
#define SPOOL_LIB_TARGET_CPU_KERNEL_BYTEPRODUCTS_H

#include "Kernel.h"

#include "spool/Target/CPU/Machine.h"

namespace spool {

/// A sum of products of unsigned and signed bytes, seen as one over words of
/// four terms each, which the CPU's dot products take.
class ByteProduct {
public:
  /// Null unless `kernel` is such a sum, and its input other than `packed` has
  /// each four terms side by side.
  static std::shared_ptr<ByteProduct>
  match(const Kernel &kernel, unsigned packed, const Machine &machine);

  /// Has a copy of words from the input `packed` gather the bytes of each.
  void gatherBytes(mlir::OpBuilder &builder, Kernel &copy);

  Kernel words;
  /// With the registers that are left for a tile.
  Machine machine;

  ByteProduct(const Kernel &kernel, const Machine &machine)
      : words(kernel), machine(machine) {}

private:
  mlir::Block wordBody, gatheringBody;
  /// From one term of the input `packed` to the next.
  int64_t termStride = 0;
};

} // namespace spool

#endif // SPOOL_LIB_TARGET_CPU_KERNEL_BYTEPRODUCTS_H
