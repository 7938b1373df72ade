//===- Allocations.h - Fail and measure this program's memory ---*- C++ -*-===//

#ifndef SPOOL_TEST_UNIT_ENDURANCE_ALLOCATIONS_H
#define SPOOL_TEST_UNIT_ENDURANCE_ALLOCATIONS_H

#include <cstdint>

namespace spool::test {

/// While this lives, one of this thread's requests for memory or for a thread
/// fails, in the program or in a library that it has opened.
class FailedAllocation {
public:
  enum Extent : uint8_t { OnlyThatOne, AllFromThenOn };

  /// `position` counts from zero.
  FailedAllocation(int64_t position, Extent extent);
  FailedAllocation(const FailedAllocation &) = delete;
  ~FailedAllocation();

  bool hasHappened() const { return left < 0; }

  /// Counts a request. `isRetried` says that its maker asks twice.
  bool refuses(bool isRetried);

private:
  int64_t left;
  Extent extent;
  bool awaitsRetry = false;
};

/// How many more times `new` has run than `delete`.
int64_t countLiveObjects();
/// All that `malloc` and its kin have handed out. It is exact only under
/// AddressSanitizer.
int64_t countHeapBytes();

} // namespace spool::test

#endif // SPOOL_TEST_UNIT_ENDURANCE_ALLOCATIONS_H
