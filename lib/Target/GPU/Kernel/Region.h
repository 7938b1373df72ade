//===- Region.h - A loop, or a few small ops, as one kernel -----*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_REGION_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_REGION_H

#include "Nest.h"

#include "spool/Analysis/IndependentRows.h"
#include "spool/Target/GPU/Machine.h"

namespace spool::device {

/// Whether `op` is a loop's test for cancellation, which a kernel leaves out.
bool isCancellationPoll(Operation *op);

/// How a kernel would run an op with regions. Every thread follows the op's
/// control flow and computes its scalars, and they share each `linalg` op.
struct RegionPlan {
  /// If there is none, `obstacle` says why. With `allowTotals`, the rows may
  /// have totals that must be separated before planning again.
  static std::optional<RegionPlan> make(Operation *root,
                                        const GPUMachine &machine,
                                        llvm::StringRef &obstacle,
                                        bool allowTotals);

  int64_t getGroups() const { return rows ? rows->count / rowsPerGroup : 1; }
  /// How many points of `nest` one group computes.
  int64_t countPoints(const Nest &nest) const;

  /// Without these, one group does everything.
  std::optional<IndependentRows> rows;
  int64_t rowsPerGroup = 1;
  int64_t threads = 0;
};

/// Replaces `root` by a launch, and gives the bytes that it keeps on chip.
int64_t launchRegion(Operation *root, const RegionPlan &plan,
                     const GPUMachine &machine, KernelLibrary &library);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_REGION_H
