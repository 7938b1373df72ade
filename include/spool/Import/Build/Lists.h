//===- Lists.h - Read the slots of a list -----------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_LISTS_H
#define SPOOL_IMPORT_BUILD_LISTS_H

#include "spool/Import/Build/Outline.h"

namespace spool::build {

Index getLength(const Tensor &list);
/// Absent if the class holds nothing, in which case no slot is set.
Tensor getSlot(const Tensor &list, Index slot);
Tensor setSlot(const Tensor &list, Index slot, const Tensor &item);

/// The outline of `tensor`, in the sizes that checks have shown it to have.
Outline getResolvedOutline(const Tensor &tensor);

/// What `use` makes of `tensor`, in a branch for each rank that it may have.
/// Unlike `NodeBuilder::getRanked`, this works in the middle of an op.
Tensors withRank(const Tensor &tensor,
                 function_ref<Tensors(const Tensor &)> use);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_LISTS_H
