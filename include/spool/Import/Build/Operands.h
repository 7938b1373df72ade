//===- Operands.h - What an op asks of its inputs ---------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_OPERANDS_H
#define SPOOL_IMPORT_BUILD_OPERANDS_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

class NodeBuilder;

/// A set of dtypes, with one bit for each.
using DTypeSet = unsigned;
constexpr DTypeSet getDTypeSet(DType first, DType last) {
  return (2U << static_cast<unsigned>(last)) -
         (1U << static_cast<unsigned>(first));
}
constexpr DTypeSet getDTypeSet(DType only) { return getDTypeSet(only, only); }

constexpr DTypeSet kBool = getDTypeSet(DType::Bool);
constexpr DTypeSet kIndices = getDTypeSet(DType::Int32, DType::Int64);
constexpr DTypeSet kIntegers = getDTypeSet(DType::Int8, DType::UInt64);
constexpr DTypeSet kFloats = getDTypeSet(DType::Float16, DType::Float64);
constexpr DTypeSet kComplex = getDTypeSet(DType::Complex64, DType::Complex128);
constexpr DTypeSet kReals = kIntegers | kFloats;
constexpr DTypeSet kNumbers = kReals | kComplex;
constexpr DTypeSet kString = getDTypeSet(DType::String);
constexpr DTypeSet kAnyDType = kNumbers | kBool | kString;

/// One word of an op's signature:
///
///   T                     a tensor of the op's main dtype
///   i32, i64, f32, bool   a tensor of that dtype
///   int                   a tensor of int32 or int64
///   integer, float, real  a tensor of any dtype of that sort
///   any                   a tensor
///   array, stack, list, resource, ref
///   value                 anything
///   unused                anything, and it is not computed
///
/// It may be followed by `:N` for the rank, `:N+` for the least rank or `:N-`
/// for the highest; by `~` to leave a tensor unranked, or a `value` that is a
/// reference unread; and by `?` for an input that may be left out, or `*` for
/// a run of inputs.
struct OperandRule {
  static OperandRule parse(StringRef word);

  /// Absent allows any kind.
  Kind kind = Kind::Data;
  DTypeSet dtypes = kAnyDType;
  bool hasMainDType = false;
  bool isUnused = false;
  bool isOptional = false;
  bool isVariadic = false;
  bool isTakenAsItIs = false;
  int64_t minRank = 0;
  int64_t maxRank = INT64_MAX;
};

/// Holds the inputs of one node to their rules.
struct OperandChecker {
  /// Also gives `input` a rank. Returns whether the emitter is still going.
  bool check(size_t index, const OperandRule &rule, Tensor &input);

  NodeBuilder &op;
  StringRef name;
  DTypeSet mainDTypes;
  std::optional<DType> mainDType;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_OPERANDS_H
