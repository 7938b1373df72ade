//===- LowerCalls.h - The functions that were not inlined -------*- C++ -*-===//

#ifndef SPOOL_LIB_CONVERSION_LOWERCALLS_H
#define SPOOL_LIB_CONVERSION_LOWERCALLS_H

#include "llvm/ADT/StringRef.h"

namespace spool {

/// A unit on a private function: it is the program's, and so may fail. Those
/// that hold a kernel or a math routine cannot.
constexpr llvm::StringLiteral kCalleeAttr = "spool_rt.callee";

} // namespace spool

#endif // SPOOL_LIB_CONVERSION_LOWERCALLS_H
