//===- Shared.h - What several families of ops use --------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SHARED_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SHARED_H

#include "OpContext.h"

#include "spool/Import/Build/Lists.h"
#include "spool/Import/Build/Products.h"
#include "spool/Import/Build/Rows.h"

namespace spool::tf {

//===----------------------------------------------------------------------===//
// Arrays, stacks and lists
//===----------------------------------------------------------------------===//

/// That `container` holds tensors of `dtype`, or without one, handles.
bool requireItemDType(OpContext &op, const Tensor &container,
                      std::optional<DType> dtype);
/// The same for an `item` that is about to be stored.
bool requireStorable(OpContext &op, const Tensor &container,
                     const Tensor &item);

void requireOneIndexPerRow(OpContext &op, const Tensor &indices,
                           const Tensor &rows);

/// Yields what `read` takes from a container when given a type for it. If
/// `outline` is absent there is nothing to take, and `read` certainly fails.
void yieldRead(OpContext &op, const Tensor &container, const Outline &outline,
               function_ref<Value(mlir::Type)> read);

/// The outline of `count` items stacked, which is absent if `item` is.
Outline getStacked(const Outline &item, std::optional<Index> count);
/// The outline of items joined along their first dimension, where `rows` is the
/// outline of the rows of zeros that stand in for missing ones.
Outline getJoined(Emitter &emitter, const Outline &item, Outline rows);

DeclaredShape toDeclaredShape(const std::optional<SmallVector<int64_t>> &shape);

/// These are in List.cpp.
Condition isSlotSet(const Tensor &list, Index slot);
Tensor addLists(OpContext &op, const Tensor &lhs, const Tensor &rhs);
Tensor getZerosLikeList(OpContext &op, const Tensor &list);

//===----------------------------------------------------------------------===//
// Variables, in Variable.cpp
//===----------------------------------------------------------------------===//

/// The value, with a rank, of the variable that is input 0 and holds `dtype`.
/// Absent if the emitter has halted.
Tensor readVariable(OpContext &op, DType dtype);

/// Assigns `update` of its value to the variable that is input 0.
void updateVariable(OpContext &op, DType dtype,
                    function_ref<Tensor(const Tensor &)> update);

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

constexpr double kSeluScale = 1.0507009873554805;
constexpr double kSeluAlpha = 1.6732632423543772;

/// In Unary.cpp. Of a float or a complex number.
Scalar logOnePlus(Scalar x);

/// In String.cpp. Joins the strings at each position in `shape`, which all
/// `parts` broadcast to.
Tensor joinBroadcast(ArrayRef<Tensor> parts, Indices shape,
                     StringRef separator);

/// In String.cpp. Writes int64 or float64 `numbers` as `printf` would. A `flag`
/// of zero and a negative width or precision are left out.
Tensor spellNumbers(const Tensor &numbers, char flag, char conversion,
                    int64_t width, int64_t precision);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SHARED_H
