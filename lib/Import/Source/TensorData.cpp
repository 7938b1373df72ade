//===- TensorData.cpp - The tensors that callers pass and get -------------===//

#include "spool/Compiler/TensorData.h"

#include "spool/Runtime/Core/Heap.h"
#include "spool/Runtime/Placeholders.h"
#include "spool/Support/Error.h"

#include "llvm/ADT/APFloat.h"

#include <charconv>

using namespace mlir;
using namespace spool;

std::optional<int64_t> spool::countBytes(DType dtype, ArrayRef<int64_t> shape) {
  int64_t bytes = getByteWidth(dtype);
  for (int64_t size : shape)
    if (size < 0 || llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes))
      return std::nullopt;
  return llvm::is_contained(shape, 0) ? 0 : bytes;
}

llvm::Expected<TensorData> TensorData::allocate(DType dtype,
                                                ArrayRef<int64_t> shape) {
  TensorData tensor{dtype, SmallVector<int64_t>(shape), nullptr};
  std::optional<int64_t> bytes = countBytes(dtype, shape);
  if (bytes && dtype == DType::String) {
    size_t count = tensor.getNumElements();
    if (count <= PTRDIFF_MAX / 2 / sizeof(std::string))
      if (auto *strings = new (std::nothrow) std::string[count])
        tensor.data.reset(strings, std::default_delete<std::string[]>());
  } else if (bytes) {
    tensor.data.reset(runtime::allocateAligned(std::max<int64_t>(*bytes, 1)),
                      std::free);
  }
  if (!tensor.data)
    return makeError(ErrorCode::ResourceExhausted,
                     "out of memory for " + tensor.getSpec().describeType());
  return tensor;
}

int64_t TensorData::getNumElements() const {
  return ShapedType::getNumElements(shape);
}

MutableArrayRef<char> TensorData::getBytes() const {
  assert(dtype != DType::String && "strings are objects, not bytes");
  return {static_cast<char *>(data.get()),
          static_cast<size_t>(getNumElements()) * getByteWidth(dtype)};
}

MutableArrayRef<std::string> TensorData::getStrings() const {
  return {static_cast<std::string *>(data.get()),
          static_cast<size_t>(getNumElements())};
}

template <typename T>
static T load(const char *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// Prints the fewest digits that read back as `value`.
template <typename T>
static void printNumber(raw_ostream &os, T value) {
  if (std::isnan(value)) {
    os << "nan";
    return;
  }
  std::array<char, 32> text;
  os.write(text.data(),
           std::to_chars(text.begin(), text.end(), value).ptr - text.data());
}

static void printHalf(raw_ostream &os, const llvm::fltSemantics &semantics,
                      const char *bytes) {
  APFloat value(semantics, APInt(16, load<uint16_t>(bytes)));
  printNumber(os, value.convertToFloat());
}

template <typename T>
static void printComplex(raw_ostream &os, const char *bytes) {
  T imaginary = load<T>(bytes + sizeof(T));
  printNumber(os, load<T>(bytes));
  os << (std::signbit(imaginary) ? '-' : '+');
  printNumber(os, std::abs(imaginary));
  os << 'j';
}

static void printString(raw_ostream &os, const std::string &bytes) {
  std::string text;
  spool::abi::appendEscaped(text, bytes);
  os << '"' << text << '"';
}

static void printElement(raw_ostream &os, DType dtype, const char *bytes) {
  switch (dtype) {
  case DType::Bool:
    os << (*bytes ? "true" : "false");
    return;
  case DType::Float16:
    return printHalf(os, APFloat::IEEEhalf(), bytes);
  case DType::BFloat16:
    return printHalf(os, APFloat::BFloat(), bytes);
  case DType::Float32:
    return printNumber(os, load<float>(bytes));
  case DType::Float64:
    return printNumber(os, load<double>(bytes));
  case DType::Complex64:
    return printComplex<float>(os, bytes);
  case DType::Complex128:
    return printComplex<double>(os, bytes);
  case DType::String:
    return printString(os, *reinterpret_cast<const std::string *>(bytes));
  default:
    APInt value(8 * getByteWidth(dtype), 0);
    llvm::LoadIntFromMemory(value, reinterpret_cast<const uint8_t *>(bytes),
                            getByteWidth(dtype));
    value.print(os, !isUnsigned(dtype));
  }
}

/// Prints the part of `tensor` that starts at `next` and spans the dimensions
/// from `dim` on, and moves `next` past it.
static void printPart(raw_ostream &os, const TensorData &tensor, unsigned dim,
                      const char *&next) {
  if (dim == tensor.shape.size()) {
    printElement(os, tensor.dtype, next);
    next += tensor.dtype == DType::String ? sizeof(std::string)
                                          : getByteWidth(tensor.dtype);
    return;
  }
  os << '[';
  for (int64_t index = 0; index < tensor.shape[dim]; ++index) {
    if (index > 0 && dim + 1 == tensor.shape.size())
      os << ", ";
    else if (index > 0)
      (os << ",\n").indent(dim + 1);
    printPart(os, tensor, dim + 1, next);
  }
  os << ']';
}

void TensorData::print(raw_ostream &os) const {
  const auto *next = static_cast<const char *>(data.get());
  if (getNumElements() == 0)
    os << "[]";
  else
    printPart(os, *this, 0, next);
}
