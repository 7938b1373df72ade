//===- Philox.h - TensorFlow's stream of random bits ------------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_ROUTINES_PHILOX_H
#define SPOOL_LIB_RUNTIME_ROUTINES_PHILOX_H

#include "Routine.h"

#include <array>
#include <cmath>
#include <limits>

namespace spool::runtime {

/// Philox4x32-10 (Salmon et al., 2011). The importer has the same generator as
/// a formula, for the distributions that need no loop.
class Philox {
public:
  using Block = std::array<uint32_t, 4>;

  /// Every routine that draws takes a key and a counter as its first input.
  Status open(const RoutineCall &call) {
    if (countElements(call[0]) != 3)
      return call.context.refuse(
          "expects a stream of 3 entries, but got shape ", getShape(call[0]));
    const auto *words = getData<uint64_t>(call[0]);
    key = words[0];
    low = words[1];
    high = words[2];
    return kOk;
  }

  /// The stream that starts `blocks` further on.
  Philox skip(uint64_t blocks) const {
    Philox later = *this;
    later.advance(blocks);
    return later;
  }

  Block drawBlock() {
    Block block = {getLow(low), getHigh(low), getLow(high), getHigh(high)};
    uint32_t keyLow = getLow(key), keyHigh = getHigh(key);
    constexpr int kRounds = 10;
    for (int round = 0; round < kRounds; ++round) {
      uint64_t first = block[0] * uint64_t{0xD2511F53};
      uint64_t second = block[2] * uint64_t{0xCD9E8D57};
      block = {getHigh(second) ^ block[1] ^ keyLow, getLow(second),
               getHigh(first) ^ block[3] ^ keyHigh, getLow(first)};
      keyLow += 0x9E3779B9;
      keyHigh += 0xBB67AE85;
    }
    advance(1);
    return block;
  }

  /// A block as floats or doubles in [0, 1).
  template <typename T>
  auto drawFractions() {
    Block block = drawBlock();
    if constexpr (sizeof(T) == sizeof(double))
      return std::array{toFraction(block[0], block[1]),
                        toFraction(block[2], block[3])};
    else
      return std::array{toFraction(block[0]), toFraction(block[1]),
                        toFraction(block[2]), toFraction(block[3])};
  }

  /// A block as normal floats or doubles, by the Box-Muller transform.
  template <typename T>
  auto drawNormals() {
    auto lanes = drawFractions<T>();
    for (size_t lane = 0; lane < lanes.size(); lane += 2) {
      T radius = std::sqrt(-2 * std::log(std::max(lanes[lane], T(1e-7))));
      auto angle = static_cast<T>(2 * M_PI * lanes[lane + 1]);
      lanes[lane] = radius * std::sin(angle);
      lanes[lane + 1] = radius * std::cos(angle);
    }
    return lanes;
  }

  static float toFraction(uint32_t word) {
    return static_cast<float>(word & 0x7fffff) * 0x1p-23F;
  }
  static double toFraction(uint32_t first, uint32_t second) {
    return static_cast<double>(uint64_t{first & 0xfffff} << 32 | second) *
           0x1p-52;
  }

private:
  static uint32_t getLow(uint64_t word) { return static_cast<uint32_t>(word); }
  static uint32_t getHigh(uint64_t word) { return getLow(word >> 32); }

  void advance(uint64_t blocks) {
    low += blocks;
    high += low < blocks;
  }

  uint64_t key = 0, low = 0, high = 0;
};

/// For a loop of tries whose number no input's size bounds.
inline Status pollCancellation(Context &context) {
  return __atomic_load_n(&context.cancelled, __ATOMIC_RELAXED)
             ? context.fail(kCancelled, "the call was cancelled")
             : kOk;
}

/// Takes the words of a stream one at a time.
class RandomWords {
public:
  explicit RandomWords(Philox stream) : stream(stream) {}

  float drawFloat() { return Philox::toFraction(drawWord()); }
  double drawDouble() {
    uint32_t first = drawWord();
    return Philox::toFraction(first, drawWord());
  }

  /// Each number below `end`, which is positive, is as likely as the others.
  /// `Word` says how many bits a try takes.
  template <typename Word>
  Word drawBelow(Word end) {
    Word least = (std::numeric_limits<Word>::max() % end + 1) % end, bits = 0;
    do {
      bits = drawWord();
      if constexpr (sizeof(Word) == sizeof(uint64_t))
        bits |= Word{drawWord()} << 32;
    } while (bits < least);
    return bits % end;
  }

private:
  uint32_t drawWord() {
    if (used == block.size()) {
      block = stream.drawBlock();
      used = 0;
    }
    return block[used++];
  }

  Philox stream;
  Philox::Block block{};
  size_t used = block.size();
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_ROUTINES_PHILOX_H
