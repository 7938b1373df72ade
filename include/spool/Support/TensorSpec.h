//===- TensorSpec.h - Dtypes and shapes as callers see them -----*- C++ -*-===//

#ifndef SPOOL_SUPPORT_TENSORSPEC_H
#define SPOOL_SUPPORT_TENSORSPEC_H

#include "mlir/IR/Types.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>
#include <string>

namespace spool {

/// An element type together with the signedness that the IR leaves out.
enum class DType : uint8_t {
#define SPOOL_DTYPE(dtype, ...) dtype,
#include "spool/Runtime/DTypes.def"
};

/// NumPy's and TensorFlow's name, such as `float32`.
llvm::StringRef getName(DType dtype);
std::optional<DType> parseDType(llvm::StringRef name);
unsigned getByteWidth(DType dtype);
bool isUnsigned(DType dtype);
mlir::Type getElementType(DType dtype, mlir::MLIRContext *context);
std::optional<DType> getDType(mlir::Type elementType, bool isUnsigned);

/// What is known of a model's input or output.
struct TensorSpec {
  std::string name;
  DType dtype;
  /// -1 is an unknown dimension. Without a value the rank is unknown too.
  std::optional<llvm::SmallVector<int64_t>> shape;

  /// Whether a tensor of `otherDType` and `dims` is one of those described.
  bool accepts(DType otherDType, llvm::ArrayRef<int64_t> dims) const;
  /// Such as `float32[?, 4]`.
  std::string describeType() const;
};

} // namespace spool

#endif // SPOOL_SUPPORT_TENSORSPEC_H
