//===- Tensor.h - Buffers and the tensors that share them -------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_TENSOR_H
#define SPOOL_RUNTIME_CORE_TENSOR_H

#include "spool/Runtime/Core/Context.h"

#include <cstring>

namespace spool::runtime {

using abi::Element;
using abi::Object;
using abi::Tensor;

struct Buffer {
  Object object;
  int64_t bytes;

  /// Gives null, and records nothing, if there is no memory or `bytes` is
  /// negative.
  static Buffer *tryCreate(Context &context, int64_t bytes);
  static Buffer *get(Object *object) {
    return reinterpret_cast<Buffer *>(object);
  }
  char *getData() {
    return reinterpret_cast<char *>(this) + abi::kBufferDataOffset;
  }
};

/// Whether `buffer` is the runtime's and has a single user, who may change it.
inline bool isSole(const Object *buffer) {
  return buffer && buffer->references == 1;
}

int64_t getByteWidth(Element element);

inline Tensor *asTensor(Object *object) {
  return reinterpret_cast<Tensor *>(object);
}
inline ShapeRef getShape(const Tensor *tensor) { return &tensor->rank; }
template <typename T = char>
T *getData(const Tensor *tensor) {
  return static_cast<T *>(tensor->data);
}
inline int64_t countElements(const Tensor *tensor) {
  return getShape(tensor).countElements();
}
inline int64_t countBytes(const Tensor *tensor) {
  return getShape(tensor).countElements(getByteWidth(tensor->element));
}

/// Lets the host read `tensor`, which may be null, if a GPU has its contents.
inline Status bringToHost(Context &context, const Tensor *tensor) {
  return context.device && tensor
             ? context.device->fetch(tensor->data, countBytes(tensor))
             : kOk;
}

/// Copies on whichever side has the bytes. A null `source` stands for zeros.
inline void copyOrZero(Context &context, void *target, const void *source,
                       int64_t bytes) {
  if (context.device)
    context.device->copy(target, source, bytes);
  else if (source)
    std::memcpy(target, source, bytes);
  else
    std::memset(target, 0, bytes);
}

Status checkRank(Context &context, int64_t rank);
/// Refuses a shape from a model that has too great a rank or a size below -1.
Status checkPartialShape(Context &context, ShapeRef shape);

/// Makes a tensor that shares `data` and takes a reference to `buffer`.
Status makeView(Context &context, Object *buffer, void *data, Element element,
                ShapeRef shape, Tensor *&result);
Status makeUninitialized(Context &context, Element element, ShapeRef shape,
                         Tensor *&result);
/// Makes a tensor that the host then fills.
Status makeOnHost(Context &context, Element element, ShapeRef shape,
                  Tensor *&result);
/// The same for a vector.
Status makeVector(Context &context, Element element, int64_t length,
                  Tensor *&result);

/// Adds `count` values of `addend` to those of `sum`, in their own type.
Status addInPlace(Context &context, Element element, int64_t count, void *sum,
                  const void *addend);

/// Whether each of `indices` is one more than the one before.
bool areConsecutive(const Tensor *indices);

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_TENSOR_H
