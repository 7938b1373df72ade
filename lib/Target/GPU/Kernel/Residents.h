//===- Residents.h - Choose the buffers that stay on chip -------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_RESIDENTS_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_RESIDENTS_H

#include "Region.h"

namespace spool::device {

/// The most elements of a buffer that a warp keeps in its registers.
constexpr int64_t kMaxWarpElements = 2 * kWarpThreads;

/// A buffer of which each group has a copy, or a copy of its part.
struct Resident {
  Value buffer;
  /// What one group needs of it. Only a temporary's can be dynamic.
  SmallVector<int64_t> shape;
  std::optional<unsigned> rowDim;
  /// Which columns are a group's own. It keeps no others, unless `isExchanged`.
  std::optional<Cut> cut;
  bool isExchanged = false;
  bool isWritten = false;
  bool isTemporary = false;
  /// For weights, the dimension along which they are summed.
  std::optional<unsigned> termDim;
  bool isPadded = false;
  /// For the slice that is a step's input, how many are fetched at a time.
  int64_t depth = 0;

  enum class Place : uint8_t {
    /// Spread over the threads of one warp.
    InRegisters,
    OnChip,
    /// Only the first terms are on chip, and `shape` is theirs.
    PartlyOnChip,
    /// For what has no room on chip, but must be the group's own.
    InMemory,
  } place = Place::OnChip;

  /// With the padding.
  SmallVector<int64_t> getStoredShape() const;
};

/// The dimension in which `slice` moves on by one of `step` entries on each
/// step of `loop`, if that is all that changes.
std::optional<unsigned> findMovingDim(mlir::memref::SubViewOp slice,
                                      Operation *loop, int64_t &step);

/// Whether each point of `nest` uses the element of `resident` that has the
/// same number, and so each thread the elements that it holds.
bool usesOwnElements(const Nest &nest, OpOperand &use, const Resident &resident,
                     const RegionPlan &plan);

/// The residents of the kernel for `root`, in the order that they get their
/// places.
SmallVector<Resident> placeResidents(Operation *root, const RegionPlan &plan,
                                     const GPUMachine &machine);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_RESIDENTS_H
