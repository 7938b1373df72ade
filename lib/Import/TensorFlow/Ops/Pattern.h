//===- Pattern.h - Regular expressions without choices ----------*- C++ -*-===//
//
// TensorFlow uses RE2, which a compiled library cannot depend on. The patterns
// that clean text are nearly all a run of characters and classes, and those
// need no engine.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_PATTERN_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_PATTERN_H

#include "llvm/ADT/AddressRanges.h"
#include "llvm/ADT/StringRef.h"

namespace spool::tf {

using CharacterSet = llvm::AddressRanges;

struct Pattern {
  /// Without a value if `text` is not of this kind in RE2's syntax.
  static std::optional<Pattern> parse(llvm::StringRef text);

  /// Each matches one character. There is at least one.
  std::vector<CharacterSet> steps;
  bool repeatsLast = false;
  /// Whether it stands in parentheses, so that group 1 is the whole match.
  bool isGroup = false;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_PATTERN_H
