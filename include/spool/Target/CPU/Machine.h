//===- Machine.h - What code generation knows of a CPU ----------*- C++ -*-===//

#ifndef SPOOL_TARGET_CPU_MACHINE_H
#define SPOOL_TARGET_CPU_MACHINE_H

#include "llvm/Support/Error.h"

namespace spool {

/// The block of results that a reduction keeps in registers.
struct RegisterTile {
  int64_t rows;
  int64_t vectors;
};

/// The best instruction that adds up products of small integers.
enum class DotProduct : uint8_t { None, PairsOfWords, FourBytes };

struct Machine {
  int64_t vectorBytes;
  int64_t numRegisters;
  int64_t level1Bytes;
  int64_t level2Bytes;
  DotProduct dotProduct = DotProduct::None;

  /// The facts about `cpu` of `triple`. Either may be empty for the host's.
  static llvm::Expected<Machine> get(llvm::StringRef triple,
                                     llvm::StringRef cpu);

  /// The most vectors across a tile that has several rows.
  static int64_t getWidestTile() { return 8; }

  /// The fastest tile for a matrix product with `rows` of `vectors` each.
  /// Either may be dynamic.
  RegisterTile chooseTile(int64_t rows, int64_t vectors) const;
};

} // namespace spool

#endif // SPOOL_TARGET_CPU_MACHINE_H
