//===- Region.h - A loop, or a few small ops, as one kernel -----*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_REGION_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_REGION_H

#include "Bounds.h"
#include "Columns.h"
#include "Schedule.h"

#include "spool/Analysis/IndependentRows.h"
#include "spool/Target/GPU/Machine.h"

#include "llvm/ADT/MapVector.h"

namespace spool::device {

/// On a fill that has nothing to do on most steps, and that plans leave out.
constexpr llvm::StringLiteral kMostlyEmptyAttr = "spool.mostly_empty";

/// Whether `op` is a loop's test for cancellation, which a kernel leaves out.
bool isCancellationPoll(Operation *op);

/// Weights that stay in the threads' registers from step to step.
struct HeldWeights {
  OpOperand *use;
  Schedule schedule;
  /// The loop of points that they do not depend on. Each thread does all of it.
  std::optional<unsigned> outerLoop;
};

/// How a kernel would run an op with regions. Every thread follows the op's
/// control flow and computes its scalars, and they share each `linalg` op.
///
/// The groups form teams, each of which takes some of the rows through all the
/// steps. Only the members of one team, which share the columns, ever meet.
struct RegionPlan {
  /// If there is none, `obstacle` says why. With `allowTotals`, the rows may
  /// have totals that must be separated before planning again.
  static std::optional<RegionPlan> make(Operation *root,
                                        const GPUMachine &machine,
                                        llvm::StringRef &obstacle,
                                        bool allowTotals);

  /// The launch's teams, and the rows that each takes at a time. Only a dynamic
  /// number of rows needs the `host`.
  struct Teams {
    Index count, rows, allRows;
  };
  Teams countTeams(mlir::OpBuilder *host) const;
  /// For a remark.
  std::string describeGroups() const;

  /// Whether the sizes that the host then knows make a step small enough.
  Value buildIsSmall(Operation *root, mlir::OpBuilder &host) const;
  /// Fills `sizeBounds`. Cutting `root` into rounds may hide them, so this
  /// comes first.
  void boundTemporaries(Operation *root, mlir::OpBuilder &host);
  /// So few that a launch ends within a fraction of a second.
  Index countStepsPerLaunch(Operation *root, mlir::OpBuilder &host) const;

  std::optional<unsigned> getRowLoop(Operation *nest) const;
  std::optional<Cut> getColumnLoop(Operation *nest) const;
  int64_t getWidth(Cut cut) const {
    return llvm::divideCeilSigned(cut.period, members);
  }
  /// The steps of `loop` that one group has, which may be dynamic.
  int64_t getOwnExtent(const Nest &nest, unsigned loop) const;
  /// About how many points of `nest` one group computes.
  int64_t countPoints(const Nest &nest) const;

  /// Without these, one team does everything.
  std::optional<IndependentRows> rows;
  int64_t rowsPerTeam = 1;
  /// Without these, a team is one group.
  std::optional<SharedColumns> columns;
  int64_t members = 1;
  /// The bases in the device's memory, such as a cache, that a team must meet
  /// between its uses of.
  llvm::DenseSet<Value> meetingPlaces;
  /// How many teams can run at once.
  int64_t concurrentTeams = 1;

  int64_t threads = 0;
  /// Whether the group is a warp that keeps small buffers in its registers.
  bool isOneWarp = false;
  /// Whether the kernel is only for when `buildIsSmall` holds.
  bool hasDynamicWork = false;
  llvm::MapVector<Operation *, HeldWeights> held;
  /// The most that each dynamic size of a temporary can be.
  llvm::DenseMap<Sizes::Size, Value> sizeBounds;
};

/// Replaces `root` by a launch, and gives the bytes that it keeps on chip. If
/// the plan has columns, `root` stays for a device that the launch does not
/// fit. `mustWait` has the host wait for the kernel.
int64_t launchRegion(Operation *root, const RegionPlan &plan,
                     const GPUMachine &machine, KernelLibrary &library,
                     bool mustWait);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_REGION_H
