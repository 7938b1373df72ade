//===- PendingRows.h - Move many rows with few launches ---------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_PENDINGROWS_H
#define SPOOL_LIB_RUNTIME_DEVICE_PENDINGROWS_H

#include "Driver.h"

#include <unordered_map>

namespace spool::runtime {

/// What one launch does: rows that do not overlap in the target are copied, or
/// else added as the `summed` element.
struct RowBatch {
  DeviceBlock target = 0;
  DeviceBlock source = 0;
  int64_t rowBytes = 0;
  std::optional<abi::Element> summed;
  /// Each row's offset from the target, and then from the source or -1.
  std::vector<int64_t> offsets;

  int64_t countRows() const { return static_cast<int64_t>(offsets.size() / 2); }
  /// Makes one row of rows that lie end to end.
  void join();
  /// Whether each row is as far from the one before, on both sides.
  bool isEven() const;
};

/// Rows of one size that wait to be moved. No block is both read and written,
/// and two targets are the same or do not overlap. So only the rows with the
/// same target have to keep their order.
class PendingRows {
public:
  bool isEmpty() const { return rows.empty(); }
  bool uses(DeviceBlock block) const { return blocks.count(block) != 0; }
  void clear();

  /// See `Queue::moveRow`. Always takes the first row.
  bool tryAdd(DevicePlace to, DevicePlace from, int64_t bytes,
              std::optional<abi::Element> summed);

  /// Gives the launches, in order. Where a block `isAnAddress`, one launch can
  /// reach any number of them.
  std::vector<RowBatch> sort(bool isAnAddress);

private:
  struct Row {
    DevicePlace to;
    DevicePlace from;
    bool adds;
  };
  struct Use {
    bool isWritten;
    /// The offsets of the first and last rows in a block that is written.
    int64_t low = 0;
    int64_t high = 0;
    /// Where its rows start, if those of all blocks are counted together.
    int64_t firstPlace = 0;
  };

  /// For each row, how many earlier ones have its target. Empty if none has
  /// any.
  std::vector<size_t> countRepeats();

  std::vector<Row> rows;
  std::unordered_map<DeviceBlock, Use> blocks;
  /// That of the last row's target.
  Use *written = nullptr;
  int64_t rowBytes = 0;
  std::optional<abi::Element> element;
  bool mayRepeat = false;
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_PENDINGROWS_H
