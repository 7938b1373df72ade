//===- Variants.h - Lists, optionals and tensors of them --------*- C++ -*-===//
//
// Each of TensorFlow's variants is a list here. A tensor of variants, a batch,
// is a list of its rows, and an unset slot stands for empty variants.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_VARIANTS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_VARIANTS_H

#include "OpContext.h"

#include "spool/Import/Build/Lists.h"

namespace spool::tf {

inline bool isVariant(const Tensor &tensor) {
  return tensor.kind == Kind::List || tensor.kind == Kind::Batch;
}

//===----------------------------------------------------------------------===//
// The slots of a list or the rows of a batch, in Slots.cpp
//===----------------------------------------------------------------------===//

/// A member of `lists` with `length` unset slots, and no element shape.
Tensor reserveSlots(Emitter &emitter, Container &lists, Index length);
/// Adds unset slots, whatever limit the list has.
Tensor resizeSlots(const Tensor &list, Index length);
/// Hides or reveals the type of a list's items.
Value castList(Emitter &emitter, Value list, mlir::Type type);
/// `list` with what lies at `position` in `source` in `slot`, if that is set.
Tensor copySlot(const Tensor &source, Indices position, const Tensor &list,
                Index slot);
/// The same for `count` slots. `locate` gives each one's source and target.
Tensor copySlots(const Tensor &source, const Tensor &list, Index count,
                 function_ref<std::pair<Index, Index>(Index)> locate);

//===----------------------------------------------------------------------===//
// Lists, in List.cpp
//===----------------------------------------------------------------------===//

/// That `list`, of a mixed class, was made for the dtype of the class.
bool requireOwnDType(OpContext &op, const Tensor &list);
Condition haveOneElementShape(const Tensor &lhs, const Tensor &rhs);

//===----------------------------------------------------------------------===//
// Optionals, in Optional.cpp
//===----------------------------------------------------------------------===//

using Alternative = Container::Alternative;

/// The class of the optionals that the node makes.
Container &getOptionals(OpContext &op);
/// A list of `item` alone, to be put in one of `optionals`.
Tensor makeHolder(Container &optionals, const Alternative &alternative,
                  const Tensor &item);
Tensor makeOptional(Emitter &emitter, Container &optionals,
                    ArrayRef<std::pair<Alternative, Tensor>> holders);
Condition hasHolder(const Tensor &optional, const Alternative &alternative);
/// The caller has checked `hasHolder`. Absent if that is certainly false.
Tensor getHolder(const Tensor &optional, const Alternative &alternative);

//===----------------------------------------------------------------------===//
// Tensors of variants, in Batch.cpp
//===----------------------------------------------------------------------===//

/// Empty for a single list. After a size of 0, those that are not known when
/// importing are 0 too.
Shape getBatchShape(const Tensor &variants);
/// Absent if there is certainly none. Fails at run time if it is unset.
Tensor getVariant(const Tensor &variants, Indices position);
/// A tensor of variants. `put` gives `row` with the one for `position` in
/// `slot`, or leaves that unset.
Tensor generateVariants(
    OpContext &op, Indices shape,
    function_ref<Tensor(Indices position, const Tensor &row, Index slot)> put);
/// A batch of `count` slots of `list`, which holds variants of one shape.
Tensor stackVariants(OpContext &op, const Tensor &list, Index count,
                     function_ref<Index(Index)> getSource);

/// In VariantPool.cpp. The TensorArray that is input 0 holds tickets in place
/// of variants.
Tensor depositVariants(OpContext &op, const Tensor &variants);
Tensor redeemVariants(OpContext &op, const Tensor &tickets);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_VARIANTS_H
