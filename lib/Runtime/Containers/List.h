//===- List.h - What the ops on TensorLists share ---------------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_CONTAINERS_LIST_H
#define SPOOL_LIB_RUNTIME_CONTAINERS_LIST_H

#include "SlotStorage.h"

namespace spool::runtime {

/// A list has no state beyond its slots.
using List = SlotStorage;

inline Status checkListIndex(const List &list, int64_t index) {
  if (list.contains(index))
    return kOk;
  return list.getContext().refuse(
      "slot ", index, " is out of range for a list of length ", list.size);
}

/// Gives the list that an ABI function may update in place of `consumed`.
inline Status beginUpdate(abi::Context *call, const char *node,
                          abi::Container *consumed, abi::Container **result,
                          List *&list) {
  list = &List::enter(call, node, consumed);
  SPOOL_TRY(List::makeSole(list));
  *result = list;
  return kOk;
}

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_CONTAINERS_LIST_H
