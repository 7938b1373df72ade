//===- Shape.h - Partly known shapes ----------------------------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_SHAPE_H
#define SPOOL_RUNTIME_CORE_SHAPE_H

#include "spool/Runtime/ABI.h"

#include <algorithm>
#include <array>
#include <string>

namespace spool::runtime {

/// A view of an abi::Shape.
class ShapeRef {
public:
  ShapeRef(abi::Shape encoded) : encoded(encoded) {}

  static ShapeRef getScalar();
  static ShapeRef getUnranked();

  bool hasRank() const { return encoded[0] >= 0; }
  int64_t getRank() const { return encoded[0]; }
  int64_t operator[](int64_t dim) const { return encoded[1 + dim]; }
  const int64_t *begin() const { return encoded + 1; }
  const int64_t *end() const {
    return begin() + std::max<int64_t>(getRank(), 0);
  }

  bool isFullyKnown() const {
    return hasRank() &&
           std::all_of(begin(), end(), [](int64_t size) { return size >= 0; });
  }

  /// Whether some tensor has both shapes.
  bool isCompatibleWith(ShapeRef other) const {
    return !hasRank() || !other.hasRank() ||
           std::equal(
               begin(), end(), other.begin(), other.end(),
               [](int64_t a, int64_t b) { return a == b || a < 0 || b < 0; });
  }

  bool operator==(ShapeRef other) const {
    if (encoded == other.encoded)
      return true;
    // Shapes are too short to be worth the memcmp that std::equal would call.
    for (int64_t index = 0; index <= std::max<int64_t>(getRank(), 0); ++index)
      if (encoded[index] != other.encoded[index])
        return false;
    return true;
  }
  bool operator!=(ShapeRef other) const { return !(*this == other); }

  /// `scale` times the number of elements of a fully known shape, or -1 if that
  /// overflows.
  int64_t countElements(int64_t scale = 1) const {
    bool overflowed = false;
    for (int64_t size : *this) {
      if (size == 0)
        return 0;
      overflowed |= __builtin_mul_overflow(scale, size, &scale);
    }
    return overflowed ? -1 : scale;
  }

  /// Such as `[?, 4]`.
  std::string describe() const;

private:
  abi::Shape encoded;
};

/// A shape that owns its dimensions. There is room to join two shapes of the
/// greatest rank, so that only making a tensor has to check the limit.
class Shape {
public:
  Shape(ShapeRef shape = ShapeRef::getUnranked()) { assign(shape); }
  Shape(const Shape &other) { assign(other); }
  Shape &operator=(const Shape &other) {
    assign(other);
    return *this;
  }
  template <typename Integer>
  Shape(const Integer *dims, int64_t rank) {
    encoded[0] = rank;
    std::copy_n(dims, rank, encoded.begin() + 1);
  }

  operator ShapeRef() const { return encoded.data(); }
  ShapeRef ref() const { return *this; }

  /// `front`'s dimensions and then `back`'s, or unranked if `back` is.
  static Shape join(ShapeRef front, ShapeRef back);
  static Shape withRows(int64_t rows, ShapeRef row);
  /// `shape`, which is not a scalar's, without its first dimension.
  static Shape getRow(ShapeRef shape);

  /// Adds what `other` knows, or gives false if the two are incompatible.
  bool mergeWith(ShapeRef other);

private:
  void assign(ShapeRef shape) {
    encoded[0] = shape.getRank();
    for (int64_t dim = 0; dim < shape.getRank(); ++dim)
      encoded[1 + dim] = shape[dim];
  }

  std::array<int64_t, 1 + 2 * abi::kMaxRank> encoded;
};

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_SHAPE_H
