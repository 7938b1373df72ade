//===- Tool.h - How a command starts and ends -------------------*- C++ -*-===//
//
// Internal.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_SUPPORT_TOOL_H
#define SPOOL_SUPPORT_TOOL_H

#include "llvm/Support/Error.h"

namespace spool {

/// Gives the exit status of `run`. A failure is one message and status 1, also
/// where memory runs out or a write would raise a signal.
int runTool(int argc, char **argv, llvm::Error (*run)(int argc, char **argv));

llvm::Error flushStandardOutput();

} // namespace spool

#endif // SPOOL_SUPPORT_TOOL_H
