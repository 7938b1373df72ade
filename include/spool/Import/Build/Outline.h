//===- Outline.h - What several values have in common -----------*- C++ -*-===//
//
// Where values meet (after a branch, at the head of a loop, in the slots of an
// array) the importer joins their outlines, and takes the type from the result.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_OUTLINE_H
#define SPOOL_IMPORT_BUILD_OUTLINE_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

/// Sizes, each of which may be unknown until the tensor exists.
using PartialShape = SmallVector<std::optional<Index>, 4>;

struct Outline {
  /// Describes no value at all, and gives way in a join.
  Outline() = default;
  explicit Outline(const Tensor &tensor);
  Outline(DType dtype, const PartialShape &dims);

  explicit operator bool() const { return kind != Kind::Absent; }

  /// Widens to cover `other` as well. Returns whether anything changed.
  bool join(Emitter &emitter, const Outline &other);
  /// Drops what is said in terms of the values for which `predicate` holds.
  void forget(function_ref<bool(Value)> predicate);
  /// Keeps only the type and the shape.
  void forgetContents();

  /// The outline of these values stacked, and of the rows of these values.
  Outline prepend(std::optional<Index> size) const;
  Outline getRows() const;

  mlir::Type getType(Emitter &emitter) const;
  /// `value`, of that type, with what the outline says of it.
  Tensor describe(Emitter &emitter, Value value) const;

  /// Across the border of a region, scalars travel unwrapped, and a value that
  /// the outline gives in full does not travel.
  bool travels() const;
  mlir::Type getTravelType(Emitter &emitter) const;
  /// For an absent `tensor` it is a stand-in that nothing may look at.
  Value send(Emitter &emitter, const Tensor &tensor) const;
  Tensor receive(Emitter &emitter, Value value) const;

  Kind kind = Kind::Absent;
  DType dtype = DType::Float32;
  /// The value itself, if there is only one.
  std::optional<Tensor> only;
  /// Without a value, the rank varies.
  std::optional<PartialShape> dims;
  RankSet ranks, lengths;
  /// Of a small tensor. Those that vary are null.
  SmallVector<Value, 1> elements;
  Container *container = nullptr;
  std::optional<Index> length;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_OUTLINE_H
