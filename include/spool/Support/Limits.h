//===- Limits.h - How large and how deep a model may be ---------*- C++ -*-===//
//
// Internal. Each limit bounds a recursion, or work that a small file could
// otherwise make endless. docs/limits.md lists them.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_SUPPORT_LIMITS_H
#define SPOOL_SUPPORT_LIMITS_H

#include <cstdint>

namespace spool::limits {

/// Of a protocol buffer, whose format allows no more, and of a checkpoint's
/// index.
constexpr uint64_t kGraphBytes = INT32_MAX;
/// How many times over the tensors of an ONNX model may read a file of weights.
constexpr uint64_t kUsesOfWeights = 16;
/// Text takes two digits for each byte of a constant.
constexpr uint64_t kMLIRBytes = uint64_t{8} << 30;

/// Of the messages of a protocol buffer.
constexpr int kMessageNesting = 100;
/// Of the brackets of MLIR's text.
constexpr unsigned kBracketNesting = 1024;
/// Of functions, of the TensorFlow 1 loops in one of them, and of lists.
constexpr unsigned kNesting = 64;
/// Of TensorFlow 1 branches.
constexpr unsigned kSwitchNesting = 1024;

/// TensorFlow's own.
constexpr int64_t kRank = 254;
/// Of an ONNX input that is read while importing, such as the sizes of a split.
constexpr int64_t kListedSizes = 65536;

/// With a function's nodes counted once for each call.
constexpr uint64_t kInlinedNodes = uint64_t{1} << 22;
/// Loops in loops whose shapes change are built a number of times that is
/// exponential in their depth. This many builds of a node are allowed in all.
constexpr uint64_t countBuilds(uint64_t nodes) { return 65536 + 256 * nodes; }
/// Of one node whose IR depends on ranks or axes known only at run time.
constexpr unsigned kFormsOfNode = 4096;

} // namespace spool::limits

#endif // SPOOL_SUPPORT_LIMITS_H
