//===- Heap.h - Pooled memory that a call cannot leak -----------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_HEAP_H
#define SPOOL_RUNTIME_CORE_HEAP_H

#include "spool/Runtime/ABI.h"

#include <array>
#include <cstddef>
#include <memory>

namespace spool::runtime {

#ifdef SPOOL_SANITIZE
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

/// Memory for a tensor, to be released with `free`, or null if there is none.
void *allocateAligned(size_t bytes);
/// Spares a large tensor most of its TLB misses, if it is not yet written.
void preferHugePages(void *memory, size_t bytes);

/// Hands out aligned blocks to one thread at a time. Freed blocks wait in lists
/// by size, so a repeated call asks the system for nothing. A sanitized build
/// neither pools nor rounds up, so that every overrun is seen.
class Heap {
public:
  Heap();
  Heap(const Heap &) = delete;
  Heap &operator=(const Heap &) = delete;
  ~Heap();

  /// Gives null if there is not that much memory, or the limit forbids it.
  void *allocate(size_t bytes);
  /// `memory` may be null.
  void deallocate(void *memory);

  /// Passes `memory` to the host, which may drop it on any thread and after
  /// this heap has gone.
  std::shared_ptr<void> detach(void *memory);

  /// Blocks in use and in the pool stay within `limitBytes`, unless that is 0.
  void beginCall(size_t limitBytes);
  size_t getLimit() const { return limit; }
  /// Frees the blocks still in use, and says how many there were.
  int64_t endCall();
  int64_t getAllocationCount() const { return allocationCount; }

private:
  struct alignas(abi::kAlignment) Block {
    Block *previous;
    Block *next;
    unsigned sizeClass;
  };
  struct FreeList {
    Block *first = nullptr;
    bool usedLately = false;
  };
  struct ReturnedBlocks;

  static size_t getBlockBytes(unsigned sizeClass);
  [[gnu::noinline]] Block *takeFromSystem(unsigned sizeClass, size_t bytes);
  void giveToSystem(Block *block);
  void recycle(Block *block);
  void releaseFreeList(unsigned sizeClass);
  void releaseAllFreeLists();

  static constexpr unsigned kNumSizeClasses = 160;

  /// The head of the ring of blocks in use.
  Block live;
  std::array<FreeList, kNumSizeClasses> freeLists;
  std::shared_ptr<ReturnedBlocks> returned;
  size_t pooledBytes = 0;
  /// All that is in use or pooled, which a block from the pool does not change.
  size_t heldBytes = 0;
  /// The part of that which has gone to the host, and counts until the call
  /// ends.
  size_t detachedBytes = 0;
  size_t limit = 0;
  int64_t allocationCount = 0;
  uint64_t callCount = 0;
};

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_HEAP_H
