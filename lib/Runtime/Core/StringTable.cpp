//===- StringTable.cpp - The strings of one call --------------------------===//

#include "spool/Runtime/Core/StringTable.h"

#include <algorithm>

using namespace spool::runtime;

std::string_view StringTable::getAdded(int64_t id) const {
  int64_t start = id == -1 ? 0 : ends[-id - 2];
  return {bytes.data() + start, static_cast<size_t>(ends[-id - 1] - start)};
}

std::optional<std::string_view> StringTable::find(int64_t id) const {
  if (id < -countAdded() || id > constants.count)
    return std::nullopt;
  if (id <= 0)
    return id == 0 ? "" : getAdded(id);
  uint64_t start = id == 1 ? 0 : constants.ends[id - 2];
  uint64_t end = constants.ends[id - 1];
  if (start > end || end > constants.bytes.size())
    return std::nullopt;
  return constants.bytes.substr(start, end - start);
}

int64_t &StringTable::findSlot(std::string_view text) {
  for (size_t slot = std::hash<std::string_view>()(text);; ++slot) {
    int64_t &id = slots[slot & (slots.size() - 1)];
    if (id == 0 || getAdded(id) == text)
      return id;
  }
}

std::optional<int64_t> StringTable::findConstant(std::string_view text) const {
  if (text.empty())
    return 0;
  const int64_t *end = constants.order + constants.count;
  const int64_t *found = std::partition_point(
      constants.order, end, [&](int64_t id) { return find(id) < text; });
  if (found == end || find(*found) != text)
    return std::nullopt;
  return *found;
}

int64_t StringTable::intern(std::string_view text) {
  if (std::optional<int64_t> constant = findConstant(text))
    return *constant;

  if (2 * ends.size() >= slots.size()) {
    constexpr size_t kFirstSlots = 16;
    ends.reserve(std::max(slots.size(), kFirstSlots));
    slots.assign(std::max(2 * slots.size(), kFirstSlots), 0);
    for (int64_t id = -1; id >= -countAdded(); --id)
      findSlot(getAdded(id)) = id;
  }
  int64_t &id = findSlot(text);
  if (id == 0) {
    bytes += text;
    ends.push_back(static_cast<int64_t>(bytes.size()));
    id = -countAdded();
  }
  return id;
}

size_t StringTable::countBytesAfter(int64_t count) const {
  if (count >= countAdded())
    return 0;
  return bytes.size() - (count == 0 ? 0 : ends[count - 1]) +
         (countAdded() - count) * sizeof(int64_t);
}

void StringTable::truncate(int64_t count) {
  // No probe for an older string passes the slot of the newest.
  for (; countAdded() > count; ends.pop_back())
    findSlot(getAdded(-countAdded())) = 0;
  bytes.resize(ends.empty() ? 0 : ends.back());
}

void StringTable::clear() {
  constants = {};
  for (; !adopted.empty(); adopted.pop_back())
    bytes.get_allocator().heap->deallocate(adopted.back());
  if (slots.empty() && ends.capacity() == 0)
    return;
  Text(bytes.get_allocator()).swap(bytes);
  Numbers(ends.get_allocator()).swap(ends);
  Numbers(slots.get_allocator()).swap(slots);
}
