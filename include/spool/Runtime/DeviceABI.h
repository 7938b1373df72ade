//===- DeviceABI.h - What GPU programs add to the ABI -----------*- C++ -*-===//
//
// Internal, and under the same rules as ABI.h. Compiled code names memory by
// its host address alone. The runtime gives a buffer a twin on the device when
// a kernel first needs it, and knows which of the two is up to date.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_DEVICEABI_H
#define SPOOL_RUNTIME_DEVICEABI_H

#include "spool/Runtime/ABI.h"

namespace spool::abi {

/// A kernel takes a word as 64 bits, and a buffer as the start of a block of
/// device memory and then an offset in bytes.
enum class KernelArgument : int64_t { Word, ReadBuffer, WrittenBuffer };

/// The kernels that the runtime launches itself have groups of this size.
constexpr int64_t kRuntimeKernelThreads = 128;
/// The most that a thread loads at once, and how many such units of a row it
/// moves.
constexpr int64_t kVectorBytes = 16;
constexpr int64_t kUnitsPerThread = 4;
/// How many rows of a sparse tensor one thread selects from.
constexpr int64_t kSparseRowsPerThread = 32;

// Their names. A number is appended to most: the `Element` for a sum, and else
// the bytes that are moved at a time, 1, 4 or for rows 16. The GPU target's
// RuntimeKernels.cpp gives their arguments.
constexpr const char *kCopyRowsKernel = "spool_copy_rows_";
constexpr const char *kAddRowsKernel = "spool_add_rows_";
/// For elements of more than a byte.
constexpr const char *kAddVectorsKernel = "spool_add_vectors_";
constexpr const char *kSparseCountKernel = "spool_sparse_count";
constexpr const char *kSparseSelectKernel = "spool_sparse_select_";
constexpr const char *kSparseGradKernel = "spool_sparse_grad_";

} // namespace spool::abi

#endif // SPOOL_RUNTIME_DEVICEABI_H
