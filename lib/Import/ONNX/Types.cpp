//===- Types.cpp - ONNX's dtypes and declared types -----------------------===//

#include "Types.h"

#include "spool/Support/Error.h"

using namespace spool;
using namespace spool::onnx;

/// By ONNX's numbers.
static constexpr StringRef kDTypeNames[] = {
    "undefined",      "float32",      "uint8",          "int8",
    "uint16",         "int16",        "int32",          "int64",
    "string",         "bool",         "float16",        "float64",
    "uint32",         "uint64",       "complex64",      "complex128",
    "bfloat16",       "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
    "float8e5m2fnuz", "uint4",        "int4",           "float4e2m1",
    "float8e8m0",     "uint2",        "int2",           "float6e2m3",
    "float6e3m2"};

std::string onnx::getDTypeName(int64_t number) {
  if (static_cast<uint64_t>(number) >= std::size(kDTypeNames))
    return "dtype " + std::to_string(number);
  return kDTypeNames[number].str();
}

std::optional<DType> onnx::readDType(int64_t number) {
  std::optional<DType> dtype = parseDType(getDTypeName(number));
  return dtype == DType::String ? std::nullopt : dtype;
}

Expected<DeclaredType> DeclaredType::read(const proto::Type &type) {
  DeclaredType declared;
  const proto::Type *inner = &type;
  declared.isOptional = inner->has_optional_type();
  if (declared.isOptional)
    inner = &inner->optional_type().elem_type();
  declared.isSequence = inner->has_sequence_type();
  if (declared.isSequence)
    inner = &inner->sequence_type().elem_type();
  if (!inner->has_tensor_type())
    return makeError(
        ErrorCode::Unimplemented,
        "only tensors, sequences of them and optionals are supported");
  const proto::Type::OfTensor &tensor = inner->tensor_type();
  std::optional<DType> dtype = readDType(tensor.elem_type());
  if (!dtype)
    return makeError(ErrorCode::Unimplemented,
                     "tensors of " + getDTypeName(tensor.elem_type()) +
                         " are not supported");
  declared.spec.dtype = *dtype;
  if (tensor.has_shape())
    declared.spec.shape =
        llvm::map_to_vector(tensor.shape().dim(), [](const auto &dim) {
          return dim.has_dim_value() ? std::max<int64_t>(dim.dim_value(), -1)
                                     : -1;
        });
  return declared;
}
