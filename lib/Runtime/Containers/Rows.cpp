//===- Rows.cpp - Cut a tensor into values for slots ----------------------===//

#include "Rows.h"

using namespace spool;
using namespace spool::runtime;

Status runtime::checkRows(Context &context, const Tensor *rows,
                          const Tensor *indices) {
  if (rows->rank == 0)
    return context.refuse("expected a tensor with rows, but got a scalar");
  if (indices && countElements(indices) != getShape(rows)[0])
    return context.refuse("there are ", countElements(indices),
                          " indices for a value of shape ", getShape(rows));
  return bringToHost(context, indices);
}

Status runtime::checkLengths(Context &context, const Tensor *rows,
                             const Tensor *lengths) {
  SPOOL_TRY(checkRows(context, rows, nullptr));
  SPOOL_TRY(bringToHost(context, lengths));
  int64_t total = 0;
  for (int64_t index = 0; index < countElements(lengths); ++index) {
    int64_t length = getData<int64_t>(lengths)[index];
    if (length < 0 || __builtin_add_overflow(total, length, &total))
      return context.refuse("part ", index, " cannot have length ", length);
  }
  if (total != getShape(rows)[0])
    return context.refuse("the lengths add up to ", total,
                          ", but the value has shape ", getShape(rows));
  return kOk;
}
