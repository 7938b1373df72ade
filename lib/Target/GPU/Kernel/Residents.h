//===- Residents.h - Choose the buffers that stay on chip -------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_RESIDENTS_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_RESIDENTS_H

#include "Region.h"

namespace spool::device {

/// A buffer that every step uses whole, and so is worth a place on chip.
struct Resident {
  Value buffer;
  /// What one group needs of it.
  SmallVector<int64_t> shape;
  std::optional<unsigned> rowDim;
  bool isWritten = false;
  bool isTemporary = false;
  /// For weights, the dimension along which they are summed.
  std::optional<unsigned> termDim;
  bool isPadded = false;

  enum class Place : uint8_t {
    OnChip,
    /// Only the first terms are on chip, and `shape` is theirs.
    PartlyOnChip,
    /// A temporary for which there is no room.
    InMemory,
  } place = Place::OnChip;

  /// With the padding.
  SmallVector<int64_t> getStoredShape() const;
};

/// The residents of the kernel for `root`, in the order that they get their
/// places.
SmallVector<Resident> placeResidents(Operation *root, const RegionPlan &plan,
                                     int64_t sharedBytes);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_RESIDENTS_H
