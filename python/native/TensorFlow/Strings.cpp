//===- Strings.cpp - TensorFlow's tensors of strings ----------------------===//
//
// The layout of a string is part of TensorFlow's C interface (TF_TString). The
// library that kernels link to exports no function for it.
//
//===----------------------------------------------------------------------===//

#include "Strings.h"

#include <cstdlib>
#include <cstring>
#include <new>

using namespace spool::python;

namespace {
/// The two lowest bits of the first word. The length is in those above.
enum Form : uint8_t { Small, Large, Offset, View };

union String {
  struct {
    uint8_t size;
    char bytes[23];
  } small;
  struct {
    size_t size, capacity;
    char *bytes;
  } large;
  struct {
    uint32_t size, distance;
  } offset;
  struct {
    size_t size;
    const char *bytes;
  } view;
};
} // namespace

static std::string read(const String &string) {
  switch (string.small.size & 3) {
  case Small:
    return {string.small.bytes, size_t{string.small.size} >> 2};
  case Large:
    return {string.large.bytes, string.large.size >> 2};
  case Offset:
    return {reinterpret_cast<const char *>(&string) + string.offset.distance,
            string.offset.size >> 2};
  default:
    return {string.view.bytes, string.view.size >> 2};
  }
}

std::vector<std::string> spool::python::readStrings(const capi::Tensor *tensor,
                                                    size_t count) {
  std::vector<std::string> strings(count);
  for (size_t index = 0; index < count; ++index)
    strings[index] =
        read(static_cast<String *>(capi::TensorData(tensor))[index]);
  return strings;
}

void spool::python::writeStrings(capi::Tensor *tensor,
                                 const std::string *strings, size_t count) {
  for (size_t index = 0; index < count; ++index) {
    String &target = static_cast<String *>(capi::TensorData(tensor))[index];
    size_t size = strings[index].size();
    char *bytes = target.small.bytes;
    if (size < sizeof(target.small.bytes)) {
      target.small.size = size << 2 | Small;
    } else {
      // The tensor frees it.
      bytes = static_cast<char *>(std::malloc(size + 1));
      if (!bytes)
        throw std::bad_alloc();
      target.large = {size << 2 | Large, size, bytes};
    }
    std::memcpy(bytes, strings[index].c_str(), size + 1);
  }
}
