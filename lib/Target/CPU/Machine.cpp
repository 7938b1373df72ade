//===- Machine.cpp - What code generation knows of a CPU ------------------===//

#include "spool/Target/CPU/Machine.h"

#include "spool/Target/Common/Backend.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "llvm/MC/MCSubtargetInfo.h"

#include <unistd.h>

using namespace spool;
using mlir::ShapedType;

llvm::Expected<Machine> Machine::get(llvm::StringRef triple,
                                     llvm::StringRef cpu) {
  auto subtarget = createSubtarget(triple, cpu);
  if (!subtarget)
    return subtarget.takeError();
  const llvm::MCSubtargetInfo &features = **subtarget;
  // The smallest of the caches that are common on each kind of CPU.
  Machine machine{/*vectorBytes=*/16, /*numRegisters=*/32,
                  /*level1Bytes=*/32 << 10, /*level2Bytes=*/512 << 10};
  if (features.getTargetTriple().isX86()) {
    if (features.checkFeatures("+avx512f")) {
      machine.vectorBytes = 64;
      machine.level2Bytes = 1 << 20;
    } else {
      machine.vectorBytes = features.checkFeatures("+avx") ? 32 : 16;
      machine.numRegisters = 16;
      machine.level2Bytes = 256 << 10;
    }
    bool isWide = machine.vectorBytes == 64;
    if (features.checkFeatures(isWide ? "+avx512vnni" : "+avxvnni"))
      machine.dotProduct = DotProduct::FourBytes;
    else if (features.checkFeatures(isWide ? "+avx512bw" : "+avx2"))
      machine.dotProduct = DotProduct::PairsOfWords;
  }
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (triple.empty() && cpu.empty()) {
    machine.level1Bytes =
        std::max(machine.level1Bytes, sysconf(_SC_LEVEL1_DCACHE_SIZE));
    machine.level2Bytes =
        std::max(machine.level2Bytes, sysconf(_SC_LEVEL2_CACHE_SIZE));
  }
#endif
  return machine;
}

/// Cycles for one step of a tile's reduction, on a core with two FMA units of
/// latency 4, two loads a cycle, and one vector a cycle from the second cache.
static double estimateCycles(int64_t rows, int64_t vectors) {
  auto fmas = static_cast<double>(rows * vectors);
  auto loads = static_cast<double>(rows + vectors);
  // Keeping exactly the eight accumulators that hide the latency leaves no
  // slack.
  return std::max({fmas / 2, loads / 2, static_cast<double>(vectors), 4.4}) +
         0.02 * loads + 0.01 * static_cast<double>(vectors);
}

RegisterTile Machine::chooseTile(int64_t rows, int64_t vectors) const {
  const int64_t maxSide = getWidestTile();
  if (ShapedType::isDynamic(vectors))
    vectors = maxSide;
  RegisterTile best{1, 1};
  double leastCycles = std::numeric_limits<double>::infinity();
  // A whole row that fits in registers is read in one pass.
  if (rows == 1 && vectors + 2 <= numRegisters)
    return {1, vectors};
  for (int64_t across = 1; across <= std::min(vectors, maxSide); ++across) {
    for (int64_t down = 1; down <= maxSide; ++down) {
      // The shorter side's operands stay loaded while the other's pass through.
      if (down * across + std::min(down, across) + 1 > numRegisters ||
          (ShapedType::isStatic(rows) && down > rows))
        break;
      double cycles = 0;
      if (ShapedType::isDynamic(rows)) {
        // There may be one row or many.
        cycles = estimateCycles(1, across) / 4 +
                 estimateCycles(down, across) / static_cast<double>(down);
      } else {
        int64_t count = llvm::divideCeilSigned(rows, down);
        int64_t taller = rows % count;
        cycles = static_cast<double>(taller) *
                     estimateCycles(rows / count + 1, across) +
                 static_cast<double>(count - taller) *
                     estimateCycles(rows / count, across);
      }
      cycles *= static_cast<double>(llvm::divideCeilSigned(vectors, across));
      if (cycles < leastCycles) {
        leastCycles = cycles;
        best = {down, across};
      }
    }
  }
  return best;
}
