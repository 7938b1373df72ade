//===- TensorSpec.cpp - Dtypes and shapes as callers see them -------------===//

#include "spool/Support/TensorSpec.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/Sequence.h"

using namespace mlir;
using namespace spool;

namespace {
struct DTypeFacts {
  StringLiteral name;
  unsigned bytes;
};
} // namespace

static constexpr DTypeFacts kFacts[] = {
#define SPOOL_DTYPE(dtype, NAME, name, element, bytes, ...) {name, bytes},
#include "spool/Runtime/DTypes.def"
};

StringRef spool::getName(DType dtype) {
  return kFacts[static_cast<unsigned>(dtype)].name;
}

std::optional<DType> spool::parseDType(StringRef name) {
  for (auto [index, facts] : llvm::enumerate(kFacts))
    if (facts.name == name)
      return static_cast<DType>(index);
  return std::nullopt;
}

unsigned spool::getByteWidth(DType dtype) {
  return kFacts[static_cast<unsigned>(dtype)].bytes;
}

bool spool::isUnsigned(DType dtype) {
  return dtype >= DType::UInt8 && dtype <= DType::UInt64;
}

Type spool::getElementType(DType dtype, MLIRContext *context) {
  Builder builder(context);
  switch (dtype) {
  case DType::Bool:
    return builder.getI1Type();
  case DType::Float16:
    return builder.getF16Type();
  case DType::BFloat16:
    return builder.getBF16Type();
  case DType::Float32:
    return builder.getF32Type();
  case DType::Float64:
    return builder.getF64Type();
  case DType::Complex64:
    return ComplexType::get(builder.getF32Type());
  case DType::Complex128:
    return ComplexType::get(builder.getF64Type());
  default:
    return builder.getIntegerType(8 * getByteWidth(dtype));
  }
}

std::optional<DType> spool::getDType(Type elementType, bool isUnsigned) {
  for (size_t index : llvm::seq(std::size(kFacts))) {
    auto dtype = static_cast<DType>(index);
    if (spool::isUnsigned(dtype) == isUnsigned &&
        getElementType(dtype, elementType.getContext()) == elementType)
      return dtype;
  }
  return std::nullopt;
}

bool TensorSpec::accepts(DType otherDType, ArrayRef<int64_t> dims) const {
  auto fits = [](int64_t wanted, int64_t size) {
    return wanted < 0 || wanted == size;
  };
  return otherDType == dtype && (!shape || llvm::equal(*shape, dims, fits));
}

std::string TensorSpec::describeType() const {
  std::string text = getName(dtype).str();
  if (!shape)
    return text + " of any rank";
  llvm::raw_string_ostream os(text);
  os << '[';
  llvm::interleaveComma(*shape, os, [&](int64_t size) {
    os << (size < 0 ? "?" : std::to_string(size));
  });
  os << ']';
  return text;
}
