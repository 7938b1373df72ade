//===- MadeUpInputs.h - Inputs for a benchmark ------------------*- C++ -*-===//

#ifndef SPOOL_TOOLS_SPOOL_RUN_MADEUPINPUTS_H
#define SPOOL_TOOLS_SPOOL_RUN_MADEUPINPUTS_H

#include "spool/Compiler/Compiler.h"

namespace spool {

/// One way to make up inputs.
struct Guess {
  /// For each unknown size that no given input settles.
  int64_t size;
  /// For each integer.
  int64_t integer;
};

/// To be tried in order. Sizes that are all alike fit each other. One is valid
/// as a length, a mask and nearly any index, and zero as any index.
constexpr Guess kGuesses[] = {{32, 1}, {32, 0}, {1, 1}, {1, 0}};

/// Adds a feed to `entry`, and a value to `values`, for each of the `declared`
/// inputs that it lacks.
llvm::Error addMadeUpInputs(llvm::ArrayRef<Feed> declared, Guess guess,
                            ImportOptions &entry,
                            std::vector<TensorData> &values);

} // namespace spool

#endif // SPOOL_TOOLS_SPOOL_RUN_MADEUPINPUTS_H
