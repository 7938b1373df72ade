//===- Journal.h - Undo what a call wrote to variables ----------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_JOURNAL_H
#define SPOOL_RUNTIME_CORE_JOURNAL_H

#include "spool/Runtime/Core/Heap.h"
#include "spool/Runtime/Core/Shape.h"

#include <cstdint>
#include <vector>

namespace spool::runtime {

/// Keeps the old contents of what a call overwrites in its caller's memory. The
/// records for a region never take much more than twice its size: once they are
/// as large as it is, one last copy of all of it serves for every later write.
class Journal {
public:
  explicit Journal(Heap &heap) : heap(heap) {}

  /// Lets the call write to these bytes.
  void watch(void *data, int64_t bytes);

  /// Records the elements of a view, if that is in a region that is watched.
  /// Gives false if there is no memory for that.
  bool preserve(char *first, int64_t elementBytes, ShapeRef sizes,
                ShapeRef strides);

  /// Forgets the regions and the records, after putting those back if `undoes`.
  void finish(bool undoes);

private:
  struct Region {
    char *data;
    int64_t bytes;
    /// What the records may still take. Negative once all of it is recorded.
    int64_t allowance;
  };
  /// The old bytes follow it.
  struct Record {
    Record *previous;
    char *place;
    int64_t bytes;
  };
  /// Records follow it.
  struct Page {
    Page *previous;
  };

  Region *findRegion(const char *address);
  bool record(char *place, int64_t bytes);
  bool recordRuns(char *first, int64_t runBytes, int64_t elementBytes,
                  const int64_t *sizes, const int64_t *strides, int64_t rank);

  Heap &heap;
  std::vector<Region> regions;
  size_t lastFound = 0;
  Record *lastRecord = nullptr;
  Page *lastPage = nullptr;
  char *room = nullptr;
  int64_t roomBytes = 0;
};

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_JOURNAL_H
