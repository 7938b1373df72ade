//===- Shape.cpp - Partly known shapes ------------------------------------===//

#include "spool/Runtime/Core/Shape.h"

using namespace spool::runtime;

ShapeRef ShapeRef::getScalar() {
  static constexpr int64_t kRank = 0;
  return &kRank;
}

ShapeRef ShapeRef::getUnranked() {
  static constexpr int64_t kRank = -1;
  return &kRank;
}

std::string ShapeRef::describe() const {
  if (!hasRank())
    return "[*]";
  std::string text = "[";
  for (int64_t size : *this) {
    if (text.size() > 1)
      text += ", ";
    text += size == -1 ? "?" : std::to_string(size);
  }
  return text + "]";
}

Shape Shape::join(ShapeRef front, ShapeRef back) {
  if (!back.hasRank())
    return {};
  Shape joined(front);
  std::copy(back.begin(), back.end(),
            joined.encoded.begin() + 1 + front.getRank());
  joined.encoded[0] += back.getRank();
  return joined;
}

Shape Shape::withRows(int64_t rows, ShapeRef row) {
  return join(Shape(&rows, 1), row);
}

Shape Shape::getRow(ShapeRef shape) {
  if (!shape.hasRank())
    return {};
  return {shape.begin() + 1, shape.getRank() - 1};
}

bool Shape::mergeWith(ShapeRef other) {
  if (!ref().isCompatibleWith(other))
    return false;
  if (!ref().hasRank())
    assign(other);
  for (int64_t dim = 0; dim < other.getRank(); ++dim)
    encoded[1 + dim] = std::max(encoded[1 + dim], other[dim]);
  return true;
}
