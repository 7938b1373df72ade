//===- Heap.cpp - Pooled memory that a call cannot leak -------------------===//

#include "spool/Runtime/Core/Heap.h"

#include <cstdlib>
#include <mutex>
#include <sys/mman.h>
#include <utility>

using namespace spool;
using namespace spool::runtime;

static constexpr size_t kMaxPooledBytes = size_t{1} << 30;
static constexpr size_t kHugePageBytes = size_t{2} << 20;
/// A size that this many calls have not asked for goes back to the system.
static constexpr uint64_t kCallsBetweenTrims = 32;

// Sizes are multiples of the alignment. From four of them up there are four
// classes to each doubling, so less than a quarter of a block is unused.
static constexpr size_t getClassBytes(unsigned sizeClass) {
  size_t units = sizeClass < 4
                     ? sizeClass
                     : size_t{4 + sizeClass % 4} << (sizeClass / 4 - 1);
  return units * abi::kAlignment;
}

static unsigned getSizeClass(size_t bytes) {
  size_t units = (bytes + abi::kAlignment - 1) / abi::kAlignment;
  if (units <= 8)
    return units;
  unsigned shift = 61 - __builtin_clzll(units - 1);
  return 4 * shift + ((units - 1) >> shift) + 1;
}

void runtime::preferHugePages(void *memory, size_t bytes) {
  if (std::align(kHugePageBytes, kHugePageBytes, memory, bytes))
    madvise(memory, bytes, MADV_HUGEPAGE);
}

void *runtime::allocateAligned(size_t bytes) {
  bool isHuge = !kSanitized && bytes >= 2 * kHugePageBytes;
  void *memory = nullptr;
  if (posix_memalign(&memory, isHuge ? kHugePageBytes : abi::kAlignment, bytes))
    return nullptr;
  if (isHuge)
    preferHugePages(memory, bytes);
  return memory;
}

/// Outputs that the host has finished with.
struct Heap::ReturnedBlocks {
  std::mutex mutex;
  Block *first = nullptr;
  size_t bytes = 0;

  bool tryAdd(Block *block) {
    std::lock_guard lock(mutex);
    size_t total = bytes + getClassBytes(block->sizeClass);
    if (kSanitized || total > kMaxPooledBytes)
      return false;
    bytes = total;
    block->next = std::exchange(first, block);
    return true;
  }

  Block *takeAll() {
    std::lock_guard lock(mutex);
    bytes = 0;
    return std::exchange(first, nullptr);
  }

  ~ReturnedBlocks() {
    while (first)
      std::free(std::exchange(first, first->next));
  }
};

Heap::Heap()
    : live{&live, &live, 0}, returned(std::make_shared<ReturnedBlocks>()) {}

Heap::~Heap() { releaseAllFreeLists(); }

/// What a block costs the process, which is what the limit counts.
size_t Heap::getBlockBytes(unsigned sizeClass) {
  // Aligning a block leaves gaps, which can be as large as a small one itself.
  constexpr size_t kGapBytes = 2 * abi::kAlignment;
  return sizeof(Block) + getClassBytes(sizeClass) + kGapBytes;
}

Heap::Block *Heap::takeFromSystem(unsigned sizeClass, size_t bytes) {
  size_t total = getBlockBytes(sizeClass);
  auto take = [&]() -> void * {
    if (limit != 0 && heldBytes + total > limit)
      return nullptr;
    return allocateAligned(sizeof(Block) +
                           (kSanitized ? bytes : getClassBytes(sizeClass)));
  };
  void *memory = take();
  if (!memory) {
    releaseAllFreeLists();
    memory = take();
  }
  if (!memory)
    return nullptr;
  heldBytes += total;
  auto *block = static_cast<Block *>(memory);
  block->sizeClass = sizeClass;
  return block;
}

void Heap::giveToSystem(Block *block) {
  heldBytes -= getBlockBytes(block->sizeClass);
  std::free(block);
}

void *Heap::allocate(size_t bytes) {
  if (bytes > getClassBytes(kNumSizeClasses - 1))
    return nullptr;
  unsigned sizeClass = getSizeClass(bytes);
  FreeList &list = freeLists[sizeClass];
  list.usedLately = true;
  Block *block = list.first;
  if (block) {
    list.first = block->next;
    pooledBytes -= getClassBytes(sizeClass);
  } else {
    block = takeFromSystem(sizeClass, bytes);
    if (!block)
      return nullptr;
  }
  block->previous = &live;
  block->next = live.next;
  live.next->previous = block;
  live.next = block;
  ++allocationCount;
  return block + 1;
}

template <typename Block>
static Block *unlinkBlock(void *memory) {
  Block *block = static_cast<Block *>(memory) - 1;
  block->previous->next = block->next;
  block->next->previous = block->previous;
  return block;
}

void Heap::deallocate(void *memory) {
  if (memory)
    recycle(unlinkBlock<Block>(memory));
}

std::shared_ptr<void> Heap::detach(void *memory) {
  auto *block = unlinkBlock<Block>(memory);
  detachedBytes += getBlockBytes(block->sizeClass);
  return {memory, [block, home = std::weak_ptr(returned)](void *) {
            std::shared_ptr<ReturnedBlocks> blocks = home.lock();
            if (!blocks || !blocks->tryAdd(block))
              std::free(block);
          }};
}

void Heap::recycle(Block *block) {
  size_t total = pooledBytes + getClassBytes(block->sizeClass);
  if (kSanitized || total > kMaxPooledBytes)
    return giveToSystem(block);
  pooledBytes = total;
  block->next = std::exchange(freeLists[block->sizeClass].first, block);
}

void Heap::releaseFreeList(unsigned sizeClass) {
  Block *&first = freeLists[sizeClass].first;
  while (first) {
    giveToSystem(std::exchange(first, first->next));
    pooledBytes -= getClassBytes(sizeClass);
  }
}

void Heap::releaseAllFreeLists() {
  for (unsigned sizeClass = 0; sizeClass < kNumSizeClasses; ++sizeClass)
    releaseFreeList(sizeClass);
}

void Heap::beginCall(size_t limitBytes) {
  allocationCount = 0;
  heldBytes -= std::exchange(detachedBytes, 0);
  for (Block *block = returned->takeAll(); block;) {
    heldBytes += getBlockBytes(block->sizeClass);
    recycle(std::exchange(block, block->next));
  }
  limit = limitBytes;
  if (limit != 0 && heldBytes > limit)
    releaseAllFreeLists();
}

int64_t Heap::endCall() {
  int64_t left = 0;
  for (; live.next != &live; ++left)
    deallocate(live.next + 1);
  if (++callCount % kCallsBetweenTrims == 0)
    for (unsigned sizeClass = 0; sizeClass < kNumSizeClasses; ++sizeClass)
      if (!std::exchange(freeLists[sizeClass].usedLately, false))
        releaseFreeList(sizeClass);
  return left;
}
