//===- Types.h - ONNX's dtypes and declared types ---------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_TYPES_H
#define SPOOL_LIB_IMPORT_ONNX_TYPES_H

#include "spool/Import/Build/Tensor.h"

#include "spool_onnx.pb.h"

namespace spool::onnx {

using namespace build;
using llvm::Expected;
using llvm::Twine;

/// Without a value for a dtype that is out of scope.
std::optional<DType> readDType(int64_t number);
/// ONNX's name for any dtype.
std::string getDTypeName(int64_t number);

/// A tensor or a sequence of tensors, which may be optional.
struct DeclaredType {
  /// The error says what Spool lacks.
  static Expected<DeclaredType> read(const proto::Type &type);

  /// Of the tensor, or of each item.
  TensorSpec spec;
  bool isSequence = false, isOptional = false;
};

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_TYPES_H
