//===- Blocking.h - Run a product block by block ----------------*- C++ -*-===//
//
// A product is any reduction of two inputs, of which only one moves along the
// output's rows: a matrix product, a batch of them, or a convolution. A thread
// copies a panel of that input to its stack, and then runs many rows over it.
// So the layout of the input does not matter, and no copy of the whole is made.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_TARGET_CPU_KERNEL_BLOCKING_H
#define SPOOL_LIB_TARGET_CPU_KERNEL_BLOCKING_H

#include "ByteProducts.h"

namespace spool {

struct Blocking {
  /// Without a value if `kernel` is no product, or runs as fast as it is.
  static std::optional<Blocking> plan(const Kernel &kernel,
                                      const Machine &machine);

  /// `emitPlain` is for calls that turn out to have few rows.
  void emit(mlir::OpBuilder &builder, const Kernel &kernel,
            const Machine &machine, llvm::function_ref<void()> emitPlain) const;

  /// The input that is copied, and the loop across one of its panels.
  unsigned input = 0, columnLoop = 0;
  /// How many steps of each loop a block covers.
  llvm::SmallVector<int64_t> tiles;
  /// If set, the blocks are those of its kernel of words.
  std::shared_ptr<ByteProduct> bytes;
  /// The loops along which the input does not move.
  llvm::SmallVector<unsigned, 4> rowLoops;
  /// If the last of those is dynamic, a call cuts it evenly into multiples of
  /// `rowUnit`, and so that there are enough blocks for its threads.
  int64_t rowUnit = 0, blocksInRow = 1;
  /// How many those are. It must be set if `rowUnit` is.
  mlir::Value numThreads;
};

} // namespace spool

#endif // SPOOL_LIB_TARGET_CPU_KERNEL_BLOCKING_H
