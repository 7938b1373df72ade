//===- StringTable.h - The strings of one call ------------------*- C++ -*-===//
//
// Compiled code holds a string as an id, and equal strings have equal ids. Zero
// is the empty string. The program's constants count up from 1, so the compiler
// knows their ids and a call spends no time on them. The strings that a call
// adds count down from -1.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_CORE_STRINGTABLE_H
#define SPOOL_RUNTIME_CORE_STRINGTABLE_H

#include "spool/Runtime/Core/Heap.h"

#include <new>
#include <optional>
#include <string>
#include <vector>

namespace spool::runtime {

/// Lets a standard container count toward a call's memory limit. The container
/// must have given its memory back before the call ends.
template <typename T>
struct HeapAllocator {
  using value_type = T; // NOLINT(readability-identifier-naming)

  HeapAllocator(Heap &heap) : heap(&heap) {}
  template <typename Other>
  HeapAllocator(const HeapAllocator<Other> &other) : heap(other.heap) {}

  T *allocate(size_t count) {
    if (void *memory = heap->allocate(count * sizeof(T)))
      return static_cast<T *>(memory);
    throw std::bad_alloc();
  }
  void deallocate(T *memory, size_t) { heap->deallocate(memory); }
  bool operator==(HeapAllocator other) const { return heap == other.heap; }
  bool operator!=(HeapAllocator other) const { return heap != other.heap; }

  Heap *heap;
};

using Text =
    std::basic_string<char, std::char_traits<char>, HeapAllocator<char>>;

class StringTable {
public:
  /// The strings with the ids from 1 to `count`. None of this is trusted.
  struct Constants {
    std::string_view bytes;
    int64_t count = 0;
    /// Where each ends in `bytes`.
    const int64_t *ends = nullptr;
    /// The ids in the order of their strings.
    const int64_t *order = nullptr;
  };

  explicit StringTable(Heap &heap) : bytes(heap), ends(heap), slots(heap) {}

  /// Without a value if no string has that id. Adding a string ends the view.
  std::optional<std::string_view> find(int64_t id) const;
  std::optional<int64_t> findConstant(std::string_view text) const;
  /// Throws `std::bad_alloc`.
  int64_t intern(std::string_view text);

  int64_t countAdded() const { return static_cast<int64_t>(ends.size()); }
  /// The memory of all but the first `count` strings that were added.
  size_t countBytesAfter(int64_t count) const;
  /// Forgets all but the first `count` strings that were added.
  void truncate(int64_t count);
  /// Takes over a block of the heap that holds constants.
  void adopt(void *block) { adopted.push_back(block); }
  void clear();

  Constants constants;

private:
  using Numbers = std::vector<int64_t, HeapAllocator<int64_t>>;

  std::string_view getAdded(int64_t id) const;
  /// The slot that has the id of `text`, or else the free one for it.
  int64_t &findSlot(std::string_view text);

  Text bytes;
  Numbers ends;
  /// A hash table with linear probing. Zero is free.
  Numbers slots;
  std::vector<void *> adopted;
};

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_STRINGTABLE_H
