//===- Tensor.cpp - Buffers and the tensors that share them ---------------===//

#include "spool/Runtime/Core/Tensor.h"

#include "spool/Runtime/Core/Float16.h"

#include <cmath>
#include <cstring>
#include <new>

#ifdef SPOOL_SANITIZE
#include <sanitizer/asan_interface.h>
#endif

using namespace spool;
using namespace spool::runtime;

Buffer *Buffer::tryCreate(Context &context, int64_t bytes) {
  if (bytes < 0)
    return nullptr;
  void *memory = context.heap.allocate(static_cast<size_t>(bytes) +
                                       abi::kBufferDataOffset);
  if (!memory)
    return nullptr;
  auto destroy = [](Context &context, Object *buffer) {
    if (context.device)
      context.device->forget(get(buffer)->getData());
    context.heap.deallocate(buffer);
  };
  auto *buffer = new (memory) Buffer{Context::makeObject(destroy), bytes};
  if (context.device)
    context.device->track(buffer->getData(), bytes);
#ifdef SPOOL_SANITIZE
  // The padding before the data catches underruns.
  ASAN_POISON_MEMORY_REGION(buffer + 1,
                            abi::kBufferDataOffset - sizeof(Buffer));
#endif
  return buffer;
}

int64_t runtime::getByteWidth(Element element) {
  switch (element) {
  case Element::Bool:
  case Element::I8:
    return 1;
  case Element::I16:
  case Element::F16:
  case Element::BF16:
    return 2;
  case Element::I32:
  case Element::F32:
    return 4;
  case Element::I64:
  case Element::F64:
  case Element::Complex64:
    return 8;
  case Element::Complex128:
    return 16;
  case Element::List:
    break;
  }
  return 0;
}

Status runtime::checkRank(Context &context, int64_t rank) {
  if (rank <= abi::kMaxRank)
    return kOk;
  return context.fail(kUnimplemented, "rank ", rank, " is above the limit of ",
                      abi::kMaxRank);
}

Status runtime::checkPartialShape(Context &context, ShapeRef shape) {
  SPOOL_TRY(checkRank(context, shape.getRank()));
  for (int64_t size : shape)
    if (size < -1)
      return context.refuse("shape ", shape, " has a dimension below -1");
  return kOk;
}

static Status makeBuffer(Context &context, ShapeRef shape, int64_t elementBytes,
                         Buffer *&result) {
  for (int64_t size : shape)
    if (size < 0)
      return context.refuse("a tensor cannot have a dimension of ", size);
  result = Buffer::tryCreate(context, shape.countElements(elementBytes));
  return result ? kOk : context.runOutOfMemory("a tensor of shape ", shape);
}

Status runtime::makeView(Context &context, Object *buffer, void *data,
                         Element element, ShapeRef shape, Tensor *&result) {
  SPOOL_TRY(checkRank(context, shape.getRank()));
  constexpr int64_t kHeaderWords = sizeof(Tensor) / sizeof(int64_t);
  int64_t *words = nullptr;
  SPOOL_TRY(context.allocate(kHeaderWords + shape.getRank(), words));
  auto destroy = [](Context &context, Object *tensor) {
    context.release(asTensor(tensor)->buffer);
    context.heap.deallocate(tensor);
  };
  result = new (words) Tensor{Context::makeObject(destroy), retain(buffer),
                              data, element, shape.getRank()};
  std::copy(shape.begin(), shape.end(), words + kHeaderWords);
  return kOk;
}

Status runtime::makeUninitialized(Context &context, Element element,
                                  ShapeRef shape, Tensor *&result) {
  Buffer *buffer = nullptr;
  SPOOL_TRY(makeBuffer(context, shape, getByteWidth(element), buffer));
  SPOOL_TRY(makeView(context, &buffer->object, buffer->getData(), element,
                     shape, result));
  context.release(&buffer->object);
  return kOk;
}

Status runtime::makeOnHost(Context &context, Element element, ShapeRef shape,
                           Tensor *&result) {
  SPOOL_TRY(makeUninitialized(context, element, shape, result));
  if (context.device)
    context.device->noteHostWrite(result->data, countBytes(result));
  return kOk;
}

Status runtime::makeVector(Context &context, Element element, int64_t length,
                           Tensor *&result) {
  return makeOnHost(context, element, Shape(&length, 1), result);
}

namespace {
/// The upper half of a float.
struct BFloat16 {
  uint16_t bits;

  float widen() const {
    uint32_t wide = uint32_t{bits} << 16;
    float value = 0;
    std::memcpy(&value, &wide, sizeof(value));
    return value;
  }

  void operator+=(BFloat16 other) {
    float sum = widen() + other.widen();
    uint32_t wide = 0;
    std::memcpy(&wide, &sum, sizeof(wide));
    // Round to nearest, with ties to even.
    bits = std::isnan(sum) ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
};
} // namespace

template <typename T>
static Status addAs(int64_t count, void *sum, const void *addend) {
  for (int64_t index = 0; index < count; ++index)
    static_cast<T *>(sum)[index] += static_cast<const T *>(addend)[index];
  return kOk;
}

static Status addOnHost(Context &context, Element element, int64_t count,
                        void *sum, const void *addend) {
  switch (element) {
  case Element::I8:
    return addAs<uint8_t>(count, sum, addend);
  case Element::I16:
    return addAs<uint16_t>(count, sum, addend);
  case Element::I32:
    return addAs<uint32_t>(count, sum, addend);
  case Element::I64:
    return addAs<uint64_t>(count, sum, addend);
  case Element::F16:
    return addAs<Float16>(count, sum, addend);
  case Element::BF16:
    return addAs<BFloat16>(count, sum, addend);
  case Element::F32:
    return addAs<float>(count, sum, addend);
  case Element::F64:
    return addAs<double>(count, sum, addend);
  case Element::Complex64:
    return addAs<float>(2 * count, sum, addend);
  case Element::Complex128:
    return addAs<double>(2 * count, sum, addend);
  case Element::Bool:
  case Element::List:
    break;
  }
  return context.refuse("only numbers can be added");
}

Status runtime::addInPlace(Context &context, Element element, int64_t count,
                           void *sum, const void *addend) {
  if (context.device && context.device->tryAdd(element, count, sum, addend))
    return kOk;
  SPOOL_TRY(addOnHost(context, element, count, sum, addend));
  if (context.device)
    context.device->noteHostWrite(sum, count * getByteWidth(element));
  return kOk;
}

namespace spool::runtime {
extern "C" {

int32_t spoolAllocate(abi::Context *call, const char *node, abi::Shape shape,
                      int64_t elementBytes, Object **buffer) {
  Buffer *made = nullptr;
  SPOOL_TRY(makeBuffer(Context::enter(call, node), shape, elementBytes, made));
  *buffer = &made->object;
  return kOk;
}

int32_t spoolTensorWrap(abi::Context *call, const char *node, Object *buffer,
                        void *data, Element element, abi::Shape shape,
                        Tensor **result) {
  return makeView(Context::enter(call, node), buffer, data, element, shape,
                  *result);
}

int32_t spoolTensorCheckShape(abi::Context *call, const char *node,
                              Tensor *tensor, abi::Shape expected) {
  if (getShape(tensor).isCompatibleWith(expected))
    return kOk;
  return Context::enter(call, node)
      .refuse("expected a tensor of shape ", ShapeRef(expected), ", but got ",
              getShape(tensor));
}

int32_t spoolTensorReshape(abi::Context *call, const char *node, Tensor *tensor,
                           Tensor *sizes, Tensor **result) {
  Context &context = Context::enter(call, node);
  SPOOL_TRY(checkRank(context, countElements(sizes)));
  SPOOL_TRY(bringToHost(context, sizes));
  Shape shape(getData<int64_t>(sizes), countElements(sizes));
  if (!shape.ref().isFullyKnown() ||
      shape.ref().countElements() != countElements(tensor))
    return context.refuse("cannot reshape a tensor of shape ", getShape(tensor),
                          " to ", shape);
  return makeView(context, tensor->buffer, tensor->data, tensor->element, shape,
                  *result);
}

} // extern "C"
} // namespace spool::runtime

bool runtime::areConsecutive(const Tensor *indices) {
  const auto *values = getData<uint32_t>(indices);
  uint32_t differences = 0;
  for (int64_t index = 1, count = countElements(indices); index < count;
       ++index)
    differences |= values[index] - values[index - 1] - 1;
  return differences == 0;
}
