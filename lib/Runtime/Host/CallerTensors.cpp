//===- CallerTensors.cpp - Check the tensors of callers -------------------===//

#include "spool/Runtime/Host/CallerTensors.h"

#include "spool/Runtime/Core/Tensor.h"

#include <cstdlib>
#include <new>

using namespace spool;
using namespace spool::runtime;

namespace {
struct DTypeFacts {
  const char *name;
  Element element;
  uint8_t alignment;
};
} // namespace

/// Null if `dtype` is no SpoolDType.
static const DTypeFacts *getFacts(int32_t dtype) {
  static constexpr DTypeFacts kFacts[] = {
#define SPOOL_DTYPE(dtype, NAME, name, element, bytes, alignment, code)        \
  {name, Element::element, alignment},
#include "spool/Runtime/DTypes.def"
  };
  return dtype >= SPOOL_BOOL && dtype <= kStringDType
             ? &kFacts[dtype - SPOOL_BOOL]
             : nullptr;
}

static std::string describeType(int32_t dtype, int32_t rank,
                                const int64_t *shape) {
  std::string text = getFacts(dtype)->name;
  if (rank < 0)
    return text + " of any rank";
  text += '[';
  for (int32_t dim = 0; dim < rank; ++dim)
    text.append(dim ? ", " : "")
        .append(shape[dim] < 0 ? "?" : std::to_string(shape[dim]));
  return text + ']';
}

std::string spool::findFault(const SpoolTensorSpec &spec,
                             const SpoolTensor &tensor) {
  const DTypeFacts *facts = getFacts(tensor.dtype);
  if (!facts)
    return "has no dtype: " + std::to_string(tensor.dtype) +
           " is not a SpoolDType";
  if (tensor.rank < 0 || tensor.rank > spool::abi::kMaxRank)
    return "has rank " + std::to_string(tensor.rank) +
           ", which is not from 0 to " + std::to_string(spool::abi::kMaxRank);
  if (tensor.rank > 0 && !tensor.shape)
    return "has a rank but no shape";

  bool fits =
      tensor.dtype == spec.dtype && (spec.rank < 0 || spec.rank == tensor.rank);
  bool isEmpty = false;
  int64_t bytes = getByteWidth(facts->element);
  for (int32_t dim = 0; dim < tensor.rank; ++dim) {
    int64_t size = tensor.shape[dim];
    if (size < 0 ||
        __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes))
      return "cannot have a size of " + std::to_string(size) +
             " in dimension " + std::to_string(dim);
    isEmpty |= size == 0;
    fits = fits &&
           (spec.rank < 0 || spec.shape[dim] < 0 || spec.shape[dim] == size);
  }
  if (!fits)
    return "must be " + describeType(spec.dtype, spec.rank, spec.shape) +
           ", but got " + describeType(tensor.dtype, tensor.rank, tensor.shape);
  if (isEmpty)
    return {};
  if (!tensor.data)
    return "has no data for its shape";
  if (reinterpret_cast<uintptr_t>(tensor.data) % facts->alignment != 0)
    return "has data that is not aligned to " +
           std::to_string(facts->alignment) + " bytes";
  return {};
}

HostTensor spool::borrow(const SpoolTensor &tensor) {
  return {getFacts(tensor.dtype)->element,
          {tensor.shape, tensor.shape + tensor.rank},
          {std::shared_ptr<void>(), const_cast<void *>(tensor.data)},
          tensor.dtype == kStringDType};
}

int64_t spool::countBytes(const HostTensor &tensor) {
  int64_t bytes = getByteWidth(tensor.element);
  for (int64_t size : tensor.shape)
    bytes *= size;
  return bytes;
}

HostTensor spool::allocateLike(const HostTensor &tensor) {
  void *memory = allocateAligned(std::max<int64_t>(countBytes(tensor), 1));
  if (!memory)
    throw std::bad_alloc();
  std::shared_ptr<void> data(memory, std::free);
  return {tensor.element, tensor.shape, std::move(data)};
}

HostTensor spool::copy(const HostTensor &tensor) {
  HostTensor result = allocateLike(tensor);
  if (int64_t bytes = countBytes(tensor))
    std::memcpy(result.data.get(), tensor.data.get(), bytes);
  return result;
}
