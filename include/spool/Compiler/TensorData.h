//===- TensorData.h - The tensors that callers pass and get -----*- C++ -*-===//

#ifndef SPOOL_COMPILER_TENSORDATA_H
#define SPOOL_COMPILER_TENSORDATA_H

#include "spool/Support/TensorSpec.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace spool {

/// A contiguous row-major tensor in host memory. Copies share the values. A
/// bool is one byte that is 0 or 1, and a string is a `std::string`.
struct TensorData {
  DType dtype = DType::Float32;
  llvm::SmallVector<int64_t> shape;
  std::shared_ptr<void> data;

  /// Makes a tensor whose values are not initialised, or are empty strings.
  static llvm::Expected<TensorData> allocate(DType dtype,
                                             llvm::ArrayRef<int64_t> shape);

  int64_t getNumElements() const;
  /// For any dtype but strings.
  llvm::MutableArrayRef<char> getBytes() const;
  /// For strings.
  llvm::MutableArrayRef<std::string> getStrings() const;
  TensorSpec getSpec() const { return {"", dtype, shape}; }

  /// Prints all the values as nested lists, a row to a line.
  void print(llvm::raw_ostream &os) const;
};

/// The size of a tensor, unless a dimension is negative or the size overflows.
std::optional<int64_t> countBytes(DType dtype, llvm::ArrayRef<int64_t> shape);

} // namespace spool

#endif // SPOOL_COMPILER_TENSORDATA_H
