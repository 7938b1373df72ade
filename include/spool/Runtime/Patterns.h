//===- Patterns.h - How `string_replace` is given a pattern -----*- C++ -*-===//

#ifndef SPOOL_RUNTIME_PATTERNS_H
#define SPOOL_RUNTIME_PATTERNS_H

#include <cstdint>

namespace spool::abi {

/// Stands for a UTF-8 sequence of the right form that is too long for its
/// number, or whose number is beyond Unicode.
constexpr int64_t kIrregularCharacter = 0x110000;

/// One sorted list of these has the ends of the ranges of all steps.
constexpr int64_t getPatternKey(int64_t step, int64_t character) {
  return (step << 21) + character;
}

} // namespace spool::abi

#endif // SPOOL_RUNTIME_PATTERNS_H
