//===- Summary.h - Tensors as TensorFlow prints them ------------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_SUMMARY_H
#define SPOOL_RUNTIME_CORE_SUMMARY_H

#include "spool/Runtime/Core/Context.h"
#include "spool/Runtime/Placeholders.h"

namespace spool::runtime {

/// The elements of a tensor, each of `width` bytes.
struct Elements {
  abi::Reading reading;
  ShapeRef shape;
  const void *data;
  int64_t width;
};

// These throw `std::bad_alloc`. A negative `limit` is none.

/// Appends the first `limit` elements and reads no other, as `Assert` does.
Status appendFirst(Context &context, const Elements &elements, int64_t limit,
                   Text &text);
/// Appends `limit` entries from both ends of each dimension, as `tf.print`
/// does.
Status appendEnds(Context &context, const Elements &elements, int64_t limit,
                  Text &text);

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_SUMMARY_H
