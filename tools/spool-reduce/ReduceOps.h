//===- ReduceOps.h - Remove each op that a test can do without --*- C++ -*-===//

#ifndef SPOOL_TOOLS_SPOOL_REDUCE_REDUCEOPS_H
#define SPOOL_TOOLS_SPOOL_REDUCE_REDUCEOPS_H

namespace spool {

/// Registers `reduce-ops`.
void registerReduceOpsPass();

} // namespace spool

#endif // SPOOL_TOOLS_SPOOL_REDUCE_REDUCEOPS_H
