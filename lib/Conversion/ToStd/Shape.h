//===- Shape.h - Partly known shapes at run time ----------------*- C++ -*-===//

#ifndef SPOOL_LIB_CONVERSION_TOSTD_SHAPE_H
#define SPOOL_LIB_CONVERSION_TOSTD_SHAPE_H

#include "Code.h"

namespace spool::standard {

/// A vector of the rank and the sizes, padded with ones. What is unknown is -1,
/// so shapes of any rank are compared and merged without a loop. Sizes that
/// have no lane are lost, but no op of the module can read an item of that
/// rank.
struct Shape : Expr {
  static mlir::VectorType getType(Code &code);
  static Shape getUnranked(Code &code);
  static Shape get(Code &code, mlir::ValueRange sizes);
  /// The shape that an op's attribute gives, if it has one.
  static Shape ofAttribute(Code &code,
                           std::optional<llvm::ArrayRef<int64_t>> sizes);
  /// What a type says. A container counts as a scalar.
  static Shape ofType(Code &code, mlir::Type type);
  static Shape ofTensor(Expr tensor);

  Expr getRank() const;
  Expr operator[](Operand dim) const;
  Expr isValid() const;
  Expr isFullyKnown() const;
  /// Whether some tensor has both shapes.
  Expr fits(Shape other) const;
  Expr countElements() const;
  /// Whether `countElements` times an element's width is far from overflow.
  Expr isCountable() const;

  /// Adds what `other` knows. Aborts with `message` if they do not fit.
  Shape merge(Shape other, const llvm::Twine &message) const;
  /// This shape, which is not a scalar's, without its first dimension.
  Shape getRow() const;
  Shape withRows(Expr rows) const;
};

} // namespace spool::standard

#endif // SPOOL_LIB_CONVERSION_TOSTD_SHAPE_H
