//===- Arguments.h - Bound a kernel's arguments in advance ------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_ARGUMENTS_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_ARGUMENTS_H

#include "Residents.h"

namespace spool::device {

// These give at least the 64-bit words that `KernelBuilder` will pass.

/// For an op with regions that becomes one kernel.
int64_t countArgumentWords(Operation *root, const RegionPlan &plan,
                           ArrayRef<Resident> residents);

/// For a `linalg` op with a launch of its own.
int64_t countArgumentWords(const Nest &nest);

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_ARGUMENTS_H
