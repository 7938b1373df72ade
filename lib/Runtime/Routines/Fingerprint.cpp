//===- Fingerprint.cpp - FarmHash's Fingerprint64 of strings --------------===//
//
// The function is Geoff Pike's, and its results are fixed for good. It is
// written out here because a library may need nothing but libc and the C++
// runtime, on any machine that it is compiled for.
//
//===----------------------------------------------------------------------===//

#include "Routine.h"

#include <utility>

namespace spool::runtime {
namespace {

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127, kPrime1 = 0xb492b66fbe98f273,
                   kPrime2 = 0x9ae16a3b2f90404f;
constexpr size_t kBlockBytes = 64;

template <typename Word = uint64_t>
uint64_t load(const char *bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

uint64_t rotate(uint64_t x, int count) {
  return x >> count | x << (64 - count);
}
uint64_t fold(uint64_t x) { return x ^ x >> 47; }

uint64_t mix(uint64_t first, uint64_t second, uint64_t factor) {
  return fold((second ^ fold((first ^ second) * factor)) * factor) * factor;
}

/// For at most one block.
uint64_t hashShort(const char *bytes, size_t size) {
  const char *end = bytes + size;
  uint64_t factor = kPrime2 + 2 * size;
  if (size == 0)
    return kPrime2;
  if (size < 4) {
    uint64_t front =
        load<uint8_t>(bytes) + (load<uint8_t>(bytes + size / 2) << 8);
    uint64_t back = size + (load<uint8_t>(end - 1) << 2);
    return fold(front * kPrime2 ^ back * kPrime0) * kPrime2;
  }
  if (size < 8)
    return mix(size + (load<uint32_t>(bytes) << 3), load<uint32_t>(end - 4),
               factor);
  if (size <= 16) {
    uint64_t front = load(bytes) + kPrime2, back = load(end - 8);
    return mix(rotate(back, 37) * factor + front,
               (rotate(front, 25) + back) * factor, factor);
  }
  uint64_t a = load(bytes) * (size <= 32 ? kPrime1 : kPrime2);
  uint64_t b = load(bytes + 8), c = load(end - 8) * factor;
  uint64_t outer = rotate(a + b, 43) + rotate(c, 30) + load(end - 16) * kPrime2;
  uint64_t hash = mix(outer, a + rotate(b + kPrime2, 18) + c, factor);
  if (size <= 32)
    return hash;
  uint64_t e = load(bytes + 16) * factor, f = load(bytes + 24);
  uint64_t g = (outer + load(end - 32)) * factor;
  return mix(rotate(e + f, 43) + rotate(g, 30) +
                 (hash + load(end - 24)) * factor,
             e + rotate(f + a, 18) + g, factor);
}

struct Pair {
  uint64_t low = 0, high = 0;
};

Pair hashHalfBlock(const char *bytes, uint64_t low, uint64_t high) {
  low += load(bytes);
  uint64_t last = load(bytes + 24);
  uint64_t sum = low + load(bytes + 8) + load(bytes + 16);
  return {sum + last, rotate(high + low + last, 21) + rotate(sum, 44) + low};
}

uint64_t hashLong(const char *bytes, size_t size) {
  constexpr uint64_t kSeed = 81;
  uint64_t x = kSeed * kPrime2 + load(bytes), y = kSeed * kPrime1 + 113;
  uint64_t z = fold(y * kPrime2 + 113) * kPrime2;
  Pair v, w;
  auto absorb = [&](const char *block, uint64_t factor, uint64_t weight) {
    x = rotate(x + y + v.low + load(block + 8), 37) * factor ^ w.high * weight;
    y = rotate(y + v.high + load(block + 48), 42) * factor + v.low * weight +
        load(block + 40);
    z = rotate(z + w.low, 33) * factor;
    v = hashHalfBlock(block, v.high * factor, x + w.low);
    w = hashHalfBlock(block + 32, z + w.high, y + load(block + 16));
    std::swap(x, z);
  };
  for (size_t done = 0; size - done > kBlockBytes; done += kBlockBytes)
    absorb(bytes + done, kPrime1, 1);
  uint64_t factor = kPrime1 + ((z & 0xff) << 1);
  w.low += (size - 1) % kBlockBytes;
  v.low += w.low;
  w.low += v.low;
  absorb(bytes + size - kBlockBytes, factor, 9);
  return mix(mix(v.low, w.low, factor) + fold(y) * kPrime0 + z,
             mix(v.high, w.high, factor) + x, factor);
}

} // namespace

SPOOL_DEFINE_ROUTINE(StringFingerprint) {
  SPOOL_TRY(call.makeOutput(0, Element::I64, getShape(call[0])));
  for (int64_t at = 0, end = countElements(call[0]); at < end; ++at) {
    std::string_view text;
    SPOOL_TRY(call.context.getString(getData<int64_t>(call[0])[at], text));
    getData<uint64_t>(call.outputs[0])[at] =
        (text.size() <= kBlockBytes ? hashShort : hashLong)(text.data(),
                                                            text.size());
  }
  return kOk;
}

} // namespace spool::runtime
