//===- Object.h - Counted blocks of memory ----------------------*- C++ -*-===//
//
// A container, its table of slots and each item are objects: a `memref<?xi8>`
// that starts with a count of references. One type for all of them lets a
// container hold another, and lets one function serve every item type.
//
//   item        4 fields, shape, elements
//   container   4 fields, element shape, 4 fields, item type's shape, links
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_CONVERSION_TOSTD_OBJECT_H
#define SPOOL_LIB_CONVERSION_TOSTD_OBJECT_H

#include "Shape.h"

namespace spool::standard {

enum Field : uint8_t {
  kReferences,
  kNumLinks,
  kKind,
  /// A container's slots, or an item's bytes.
  kSize,
  // Only a container has the rest.
  kElement,
  kFlags,
  /// The greatest size of a stack or list, or the size of an array's split.
  /// Negative if there is none.
  kLimit,
  /// A hash of an accumulator's `source`, and otherwise zero.
  kSource,
};

/// `kZeros` and `kCleared` are items that have only a shape.
enum Kind : uint8_t { kUnset, kData, kZeros, kCleared, kContainer };

struct Object : Expr {
  static mlir::MemRefType getType(mlir::MLIRContext *context);
  /// What an unset slot holds. Its fields and sizes are zero, and it is never
  /// freed.
  static Object getUnset(Code &code);
  static Object makeItem(Kind kind, Shape shape);
  /// An item whose elements, of `width` bytes, are yet to be written.
  static Object makeData(Shape shape, Expr width);
  /// An object with `count` links, all unset.
  static Object makeLinks(Expr count);

  Expr get(Field field) const;
  void set(Field field, Operand word) const;
  Expr is(Kind kind) const { return get(kKind) == kind; }
  Expr isSet() const { return get(kKind) != kUnset; }
  /// An item's shape, or a container's element shape.
  Shape getShape() const;
  void setShape(Shape shape) const;
  /// The shape of a container's item type.
  Shape getBound() const;
  void setBound(Shape shape) const;

  /// A view of an item's elements, from byte `offset` on.
  Expr view(mlir::MemRefType type, mlir::ValueRange dynamicSizes,
            Operand offset = 0) const;
  /// A view of all of an item's elements as a vector.
  Expr viewFlat(mlir::Type element) const;

  /// The object that a link refers to, without a reference of its own.
  Object getLink(Operand index) const;
  /// Gives a reference to `target` to a link, and forgets what that held.
  void initLink(Operand index, Object target) const;
  /// Likewise, and releases what it held.
  void setLink(Operand index, Object target) const;
};

/// Runs `body` as the module's function `name`. Of the values outside it, it
/// may use only `arguments`.
void outline(llvm::StringRef name,
             llvm::ArrayRef<std::reference_wrapper<Expr>> arguments,
             Statements body);
Object outlineObject(llvm::StringRef name,
                     llvm::ArrayRef<std::reference_wrapper<Expr>> arguments,
                     Computation body);

Object retain(Object object);
void release(Object object);

Expr load(Expr buffer, Operand index);
void store(Expr value, Expr buffer, Operand index);

} // namespace spool::standard

#endif // SPOOL_LIB_CONVERSION_TOSTD_OBJECT_H
