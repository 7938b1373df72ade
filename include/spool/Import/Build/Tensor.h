//===- Tensor.h - What flows along an edge of a graph -----------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_TENSOR_H
#define SPOOL_IMPORT_BUILD_TENSOR_H

#include "spool/Import/Build/Scalar.h"

#include "mlir/IR/BuiltinTypes.h"

#include <bitset>

namespace spool::build {

class Container;
struct Variable;

/// No tensor has more elements, so that its size in bytes cannot overflow.
constexpr int64_t kMaxElements = INT64_MAX / 16;

/// The most positions at which a formula is evaluated one by one.
constexpr int64_t kMaxUnrolled = 16;

/// The highest rank that is told apart at run time.
constexpr int64_t kMaxDynamicRank = 6;

/// Possible ranks, or lengths of a shape. The last bit stands for all the
/// numbers above `kMaxDynamicRank`.
using RankSet = std::bitset<kMaxDynamicRank + 2>;
RankSet getRankSet(int64_t rank);

enum class Kind : uint8_t {
  /// No value: it is not needed, or was never computed.
  Absent,
  Data,
  Array,
  Stack,
  List,
  /// A tensor of variants with a rank of 1 or more, held as a list of its rows.
  Batch,
  /// A handle to a resource variable.
  Resource,
  /// A reference variable, which most ops read when they run.
  Reference,
};

/// Such as "a TensorList".
StringRef describe(Kind kind);

/// An axis along which an operand may have been broadcast.
struct BroadcastAxis {
  /// Whether the operand's gradient is summed over it.
  Condition isListed;
  /// The size after broadcasting.
  Index size;
  /// The same as `isListed` unless that size is 1, and more often static.
  Condition isStretched;
};

/// A value of the model, with all that is known of it when importing.
struct Tensor {
  static Tensor get(Scalar scalar);
  /// `value` as a tensor of `shape`, which it is known to have.
  static Tensor get(Emitter &emitter, Value value, DType dtype, Indices shape);
  /// A tensor whose shape is that of its type, or else asked for at run time.
  static Tensor get(Emitter &emitter, Value value, DType dtype);
  static Tensor fromElements(Emitter &emitter, DType dtype, Indices shape,
                             ArrayRef<Value> elements);
  /// A vector of sizes or positions.
  static Tensor fromIndices(Emitter &emitter, DType dtype, Indices indices);
  static Tensor fromIndex(Emitter &emitter, DType dtype, Index index);

  /// Whether such a tensor is computed element by element at import time. That
  /// goes for scalars, and for the short integer vectors that hold shapes.
  static bool isSmall(DType dtype, Indices shape);

  explicit operator bool() const { return kind != Kind::Absent; }
  bool isRanked() const { return ranks.none(); }
  int64_t getRank() const { return static_cast<int64_t>(shape.size()); }
  Index getNumElements() const { return product(shape); }

  Scalar at(Indices position) const;
  Scalar getScalar() const { return at(Shape(shape.size(), 0)); }
  Index getIndex() const { return getScalar().toIndex(); }
  /// A copy with one element replaced.
  Tensor with(Indices position, Scalar element) const;

  bool isIdenticalTo(const Tensor &other) const;
  /// Whether `predicate` holds for an IR value that this refers to.
  bool uses(function_ref<bool(Value)> predicate) const;

  Kind kind = Kind::Absent;
  DType dtype = DType::Float32;
  Emitter *emitter = nullptr;
  Value value;

  /// Of a ranked tensor.
  Shape shape;
  /// Of an unranked tensor.
  RankSet ranks;
  /// Of a vector whose length is dynamic.
  RankSet lengths = RankSet().set();
  /// If known, the scalars of a small tensor in row-major order.
  SmallVector<Value, 1> elements;
  /// If known, the one scalar that fills the tensor.
  Value splat;
  /// Of a result of BroadcastGradientArgs, one for each axis that it may list.
  SmallVector<BroadcastAxis, 0> broadcastAxes;

  Container *container = nullptr;
  /// If known, the number of slots of an array or a list.
  std::optional<Index> length;
  Variable *variable = nullptr;
};

using Tensors = SmallVector<Tensor, 1>;

struct Variable {
  std::string name;
  DType dtype = DType::Float32;
  /// The argument with its value, if the caller holds it.
  Tensor held;
  /// Its place in the emitter's state, once it is known to be assigned.
  std::optional<size_t> slot;
  /// The value of `kRandomAttr`, if it is the state of a random op.
  StringRef random;
  /// Only one that is held may change it, if its node leaves it open.
  bool keepsShape = true;
};

mlir::RankedTensorType getTensorType(Emitter &emitter, DType dtype,
                                     Indices shape);
SmallVector<mlir::OpFoldResult> getMixed(Emitter &emitter, Indices indices);
SmallVector<Value> materialize(Emitter &emitter, Indices indices);

/// The number of elements, if every size is static and it is at most `limit`.
std::optional<int64_t> countUpTo(Indices shape, int64_t limit);

bool isKnownEmpty(Indices shape);
/// The size that `tensor` has in dimension `dim` at run time.
Index askSize(Emitter &emitter, Value tensor, size_t dim);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_TENSOR_H
