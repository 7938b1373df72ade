//===- Slots.h - What arrays, stacks and lists share ------------*- C++ -*-===//
//
// A function that takes an item takes over a reference to it, and one that
// gives an object gives a reference. Containers are only borrowed. Exceptions
// say so.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_CONVERSION_TOSTD_SLOTS_H
#define SPOOL_LIB_CONVERSION_TOSTD_SLOTS_H

#include "Object.h"

namespace spool::standard {

/// A container's links.
enum Link : uint8_t { kTable, kNextAccumulator, kNumContainerLinks };

//===----------------------------------------------------------------------===//
// Slots
//===----------------------------------------------------------------------===//

Object makeContainer(Expr element, Shape bound, Shape elementShape);
/// An empty container of the Spool type `type`.
Object makeContainer(mlir::Type type, Shape elementShape);
/// An empty container with the item type of `other`.
Object makeContainerLike(Object other, Shape elementShape);
Expr holdsContainers(Object container);

Expr contains(Object container, Expr index);
void resize(Object container, Expr size);
void growToHold(Object container, Expr index);
/// The item in a slot, which is only borrowed.
Object getSlot(Object container, Expr index);
void setSlot(Object container, Expr index, Object item);
void append(Object container, Object item);
/// Adds the tensor `item` to a slot, where an unset one counts as zero.
void addToSlot(Object container, Expr index, Object item);

/// The shape of an item, where a container counts as a scalar.
Shape getItemShape(Object item);
/// Requires that `shape` fits the item type.
void checkBound(Object container, Shape shape);
/// Requires that it also fits the element shape.
void checkFits(Object container, Shape shape);

//===----------------------------------------------------------------------===//
// Joining slots
//===----------------------------------------------------------------------===//

/// Merges the shape that an op asks for with the element shape.
Shape mergeAsked(Object container, Shape asked);
/// Merges into `shape` those of the set slots below `count`.
Shape mergeSetSlots(Object container, Expr count, Shape shape);
/// An item that has the slots as its rows.
Object stackSlots(Object container, Shape asked);
/// An item that has each slot's number of rows. The item `leadingDims` may give
/// those of unset slots.
Object measureSlots(Object container, Shape asked, Object leadingDims);
/// An item that has the rows of all slots, whose `lengths` are only borrowed.
Object concatSlots(Object container, Shape asked, Object lengths);
/// Copies `bytes` from the borrowed `item`, or zeros if it has no data.
void copyInto(Object target, Expr offset, Expr bytes, Object item);
Expr getElementWidth(Object container);

//===----------------------------------------------------------------------===//
// Between an op's values and objects
//===----------------------------------------------------------------------===//

/// A container's object, or a new item that is a copy of a ranked tensor.
Object toObject(Code &code, mlir::Value value);
/// Replaces `op` by values of its result types. Objects are checked against
/// those types, and released if they are copied to a tensor.
void replaceOp(Code &code, mlir::Operation *op, llvm::ArrayRef<Expr> results);

using ItemVisitor = llvm::function_ref<void(Expr index, Object item)>;
/// Gives `visit` each row, with its entry of `indices` or else its position.
void forEachRow(Code &code, mlir::Value rows, mlir::Value indices,
                ItemVisitor visit);
/// Gives `visit` each part that `lengths` cut from `rows`.
void forEachPart(Code &code, mlir::Value rows, mlir::Value lengths,
                 ItemVisitor visit);

} // namespace spool::standard

#endif // SPOOL_LIB_CONVERSION_TOSTD_SLOTS_H
