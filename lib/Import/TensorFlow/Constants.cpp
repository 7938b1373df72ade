//===- Constants.cpp - TensorFlow's dtypes, shapes and tensors ------------===//

#include "Constants.h"

#include "spool/Import/Build/Constants.h"
#include "spool/Import/Build/Kernels.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LEB128.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

static proto::DataType removeReference(proto::DataType dtype) {
  constexpr int kOffset = proto::DT_FLOAT_REF - proto::DT_FLOAT;
  return dtype > kOffset ? static_cast<proto::DataType>(dtype - kOffset)
                         : dtype;
}

#define DT_FLOAT16 DT_HALF
#define DT_FLOAT32 DT_FLOAT
#define DT_FLOAT64 DT_DOUBLE
static constexpr proto::DataType kKnown[] = {
#define SPOOL_DTYPE(dtype, NAME, ...) proto::DT_##NAME,
#include "spool/Runtime/DTypes.def"
};

proto::TensorProto tf::makeTensorProto(const TensorSpec &spec,
                                       StringRef bytes) {
  proto::TensorProto tensor;
  tensor.set_dtype(kKnown[llvm::to_underlying(spec.dtype)]);
  for (int64_t size : *spec.shape)
    tensor.mutable_tensor_shape()->add_dim()->set_size(size);
  tensor.set_tensor_content(bytes.str());
  return tensor;
}

proto::TensorProto tf::makeTensorProto(const TensorData &tensor) {
  if (tensor.dtype != DType::String)
    return makeTensorProto(tensor.getSpec(),
                           llvm::toStringRef(tensor.getBytes()));
  proto::TensorProto strings = makeTensorProto(tensor.getSpec(), "");
  for (const std::string &string : tensor.getStrings())
    strings.add_string_val(string);
  return strings;
}

std::optional<SmallVector<StringRef>>
tf::decodeStrings(StringRef bytes, int64_t count, size_t gap) {
  SmallVector<uint64_t> lengths;
  for (; count > 0; --count) {
    unsigned size = 0;
    const char *fault = nullptr;
    lengths.push_back(llvm::decodeULEB128(bytes.bytes_begin(), &size,
                                          bytes.bytes_end(), &fault));
    if (fault)
      return std::nullopt;
    bytes = bytes.drop_front(size);
  }
  if (bytes.size() < gap)
    return std::nullopt;
  bytes = bytes.drop_front(gap);
  SmallVector<StringRef> strings;
  for (uint64_t length : lengths) {
    if (length > bytes.size())
      return std::nullopt;
    strings.push_back(bytes.take_front(length));
    bytes = bytes.drop_front(length);
  }
  return bytes.empty() ? std::optional(strings) : std::nullopt;
}

std::optional<DType> tf::readDType(proto::DataType dtype) {
  const auto *found = llvm::find(kKnown, removeReference(dtype));
  if (found == std::end(kKnown))
    return std::nullopt;
  return static_cast<DType>(found - std::begin(kKnown));
}

std::string tf::getName(proto::DataType dtype) {
  if (!proto::DataType_IsValid(dtype))
    return "dtype " + std::to_string(dtype);
  StringRef name = proto::DataType_Name(removeReference(dtype));
  name.consume_front("DT_");
  return name.lower();
}

std::optional<SmallVector<int64_t>>
tf::readShape(const proto::TensorShapeProto &shape) {
  if (shape.unknown_rank())
    return std::nullopt;
  SmallVector<int64_t> sizes;
  for (const auto &dim : shape.dim())
    sizes.push_back(std::max<int64_t>(dim.size(), -1));
  return sizes;
}

template <typename Stored, typename Listed>
static std::string pack(const google::protobuf::RepeatedField<Listed> &list) {
  std::vector<Stored> values(list.begin(), list.end());
  return {reinterpret_cast<const char *>(values.data()),
          values.size() * sizeof(Stored)};
}

template <typename Strings>
static std::string packIds(Emitter &emitter, const Strings &strings) {
  google::protobuf::RepeatedField<int64_t> ids;
  for (StringRef string : strings)
    ids.Add(emitter.getStringId(string));
  return pack<int64_t>(ids);
}

/// The values in the list for the dtype, laid out as in `tensor_content`.
static std::string packList(Emitter &emitter, const proto::TensorProto &tensor,
                            DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return pack<uint8_t>(tensor.bool_val());
  case DType::Int8:
  case DType::UInt8:
    return pack<uint8_t>(tensor.int_val());
  case DType::Int16:
  case DType::UInt16:
    return pack<uint16_t>(tensor.int_val());
  case DType::Int32:
    return pack<int32_t>(tensor.int_val());
  case DType::Int64:
    return pack<int64_t>(tensor.int64_val());
  case DType::UInt32:
    return pack<uint32_t>(tensor.uint32_val());
  case DType::UInt64:
    return pack<uint64_t>(tensor.uint64_val());
  case DType::Float16:
  case DType::BFloat16:
    return pack<uint16_t>(tensor.half_val());
  case DType::Float32:
    return pack<float>(tensor.float_val());
  case DType::Float64:
    return pack<double>(tensor.double_val());
  case DType::Complex64:
    return pack<float>(tensor.scomplex_val());
  case DType::Complex128:
    return pack<double>(tensor.dcomplex_val());
  case DType::String:
    return packIds(emitter, tensor.string_val());
  }
  llvm_unreachable("unknown dtype");
}

/// A tensor of `shape` that starts with `values` and goes on with their last.
static Tensor repeatLast(const Tensor &values, Indices shape) {
  return generate(*values.emitter, values.dtype, shape, [&](Indices at) {
    return values.at({min(linearize(at, shape), values.shape[0] - 1)});
  });
}

Tensor tf::readConstant(Emitter &emitter, const proto::TensorProto &tensor) {
  auto refuse = [&](ErrorCode code, const Twine &message) {
    emitter.refuse(code, message);
    return Tensor();
  };
  std::optional<DType> dtype = readDType(tensor.dtype());
  if (!dtype)
    return refuse(ErrorCode::Unimplemented, "constants of " +
                                                getName(tensor.dtype()) +
                                                " are not supported");
  auto sizes = readShape(tensor.tensor_shape());
  Shape shape = sizes ? Shape(sizes->begin(), sizes->end()) : Shape{-1};
  size_t width = getByteWidth(*dtype);
  std::optional<int64_t> count = countUpTo(shape, kMaxElements);
  if (!count)
    return refuse(ErrorCode::InvalidArgument,
                  Message("a constant cannot have shape ", shape).text);
  checkShape(emitter, shape);
  size_t numBytes = *count * width;

  std::string listed;
  StringRef bytes = tensor.tensor_content();
  if (bytes.empty() && numBytes > 0) {
    listed = packList(emitter, tensor, *dtype);
    listed.resize(std::clamp(listed.size() / width * width, width, numBytes));
    // A long run of the last value is left to the running program, so that a
    // few bytes of a file cannot take any amount of memory here.
    constexpr size_t kMaxSpelled = 1 << 18, kMaxGrowth = 64;
    if (listed.size() > width &&
        numBytes > std::max(kMaxSpelled, kMaxGrowth * listed.size()))
      return repeatLast(
          makeConstant(emitter, *dtype,
                       {static_cast<int64_t>(listed.size() / width)}, listed),
          shape);
    if (listed.size() > width) {
      std::string last = listed.substr(listed.size() - width);
      while (listed.size() < numBytes)
        listed += last;
    }
    bytes = listed;
  } else if (dtype == DType::String) {
    auto strings = decodeStrings(bytes, *count);
    if (!strings)
      return refuse(
          ErrorCode::InvalidArgument,
          Message("a constant's bytes are not ", *count, " strings").text);
    bytes = listed = packIds(emitter, *strings);
  } else if (bytes.size() != numBytes) {
    return refuse(ErrorCode::InvalidArgument,
                  Message("a constant of ", *dtype, shape, " needs ", numBytes,
                          " bytes, but has ", bytes.size())
                      .text);
  }
  return makeConstant(emitter, *dtype, shape, bytes);
}
