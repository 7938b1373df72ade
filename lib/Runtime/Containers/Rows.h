//===- Rows.h - Cut a tensor into values for slots --------------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_CONTAINERS_ROWS_H
#define SPOOL_LIB_RUNTIME_CONTAINERS_ROWS_H

#include "SlotStorage.h"

namespace spool::runtime {

/// Checks that `rows` has a first dimension, with an entry for each of
/// `indices` unless that is null. Lets the host read the indices.
Status checkRows(Context &context, const Tensor *rows, const Tensor *indices);

/// Checks that `lengths` cut `rows` into parts and leave nothing over. Lets
/// the host read them.
Status checkLengths(Context &context, const Tensor *rows,
                    const Tensor *lengths);

/// Calls `visit(position, value)` with each of the rows, until one fails.
template <typename Visitor>
Status forEachRow(Context &context, Tensor *rows, Visitor visit) {
  // One tensor gives all the rows their shape and keeps them alive.
  Tensor *first = nullptr;
  SPOOL_TRY(makeView(context, rows->buffer, rows->data, rows->element,
                     Shape::getRow(getShape(rows)), first));
  Value row = Value::of(first);
  int64_t rowBytes = row.shape.countElements(getByteWidth(rows->element));
  for (int64_t position = 0; position < getShape(rows)[0]; ++position) {
    row.data = getData(rows) + position * rowBytes;
    SPOOL_TRY(visit(position, row));
  }
  context.release(&first->object);
  return kOk;
}

/// Calls `visit(position, value)` with each part that `lengths` cut from
/// `rows`, until one fails.
template <typename Visitor>
Status forEachPart(Context &context, Tensor *rows, const Tensor *lengths,
                   Visitor visit) {
  Shape row = Shape::getRow(getShape(rows));
  int64_t rowBytes = row.ref().countElements(getByteWidth(rows->element));
  char *data = getData(rows);
  for (int64_t position = 0; position < countElements(lengths); ++position) {
    int64_t length = getData<int64_t>(lengths)[position];
    Tensor *part = nullptr;
    SPOOL_TRY(makeView(context, rows->buffer, data, rows->element,
                       Shape::withRows(length, row), part));
    SPOOL_TRY(visit(position, Value::of(part)));
    context.release(&part->object);
    data += length * rowBytes;
  }
  return kOk;
}

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_CONTAINERS_ROWS_H
