//===- CTensors.h - Tensors as the C interface has them ---------*- C++ -*-===//
//
// Internal.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIBRARY_CTENSORS_H
#define SPOOL_LIBRARY_CTENSORS_H

#include "spool-c/Library.h"
#include "spool/Compiler/TensorData.h"
#include "spool/Support/Error.h"

namespace spool {

/// SpoolDType is in the order of DType, and leaves zero for none.
constexpr int32_t toSpoolDType(DType dtype) {
  return SPOOL_BOOL + static_cast<int32_t>(dtype);
}
constexpr DType fromSpoolDType(int32_t dtype) {
  return static_cast<DType>(dtype - SPOOL_BOOL);
}
#define SPOOL_ONLY_C_DTYPES
#define SPOOL_DTYPE(dtype, NAME, ...)                                          \
  static_assert(toSpoolDType(DType::dtype) == SPOOL_##NAME);
#include "spool/Runtime/DTypes.def"

// These two point into their argument.

inline SpoolTensor toSpoolTensor(const TensorData &tensor) {
  return {toSpoolDType(tensor.dtype), static_cast<int32_t>(tensor.shape.size()),
          tensor.shape.data(), tensor.data.get(), nullptr};
}

inline SpoolTensorSpec toSpoolSpec(const TensorSpec &spec) {
  return {spec.name.c_str(), toSpoolDType(spec.dtype),
          spec.shape ? static_cast<int32_t>(spec.shape->size()) : -1,
          spec.shape ? spec.shape->data() : nullptr};
}

/// Refuses lists of different lengths.
inline llvm::Error checkValues(llvm::ArrayRef<std::string> names,
                               llvm::ArrayRef<TensorData> values) {
  if (names.size() == values.size())
    return llvm::Error::success();
  return makeError(ErrorCode::InvalidArgument,
                   "got " + llvm::Twine(values.size()) + " values for " +
                       llvm::Twine(names.size()) + " variables");
}

/// `code` is a SpoolCode.
inline llvm::Error toError(int32_t code, llvm::StringRef message) {
  if (code == SPOOL_OK)
    return llvm::Error::success();
  return makeError(symbolizeErrorCode(code).value_or(ErrorCode::Internal),
                   message);
}

} // namespace spool

#endif // SPOOL_LIBRARY_CTENSORS_H
