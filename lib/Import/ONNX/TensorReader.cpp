//===- TensorReader.cpp - Bring all values to one form --------------------===//

#include "TensorReader.h"

#include "spool/Compiler/TensorData.h"
#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace spool;
using namespace spool::onnx;

namespace fs = llvm::sys::fs;

static llvm::Error refuse(const proto::Tensor &tensor, const Twine &reason,
                          ErrorCode code = ErrorCode::InvalidArgument) {
  return makeError(code, "the tensor '" + tensor.name() + "' " + reason);
}

static SmallVector<int64_t> getDims(const proto::Tensor &tensor) {
  return {tensor.dims().begin(), tensor.dims().end()};
}

/// The low `width` bytes of each number.
template <typename Number>
static std::string pack(google::protobuf::RepeatedField<Number> *list,
                        size_t width = sizeof(Number)) {
  google::protobuf::RepeatedField<Number> taken;
  taken.Swap(list);
  std::string bytes;
  bytes.reserve(taken.size() * width);
  for (const Number &number : taken)
    bytes.append(reinterpret_cast<const char *>(&number), width);
  return bytes;
}

static std::string packList(proto::Tensor &tensor, DType dtype) {
  switch (dtype) {
  case DType::Float32:
  case DType::Complex64:
    return pack(tensor.mutable_float_data());
  case DType::Float64:
  case DType::Complex128:
    return pack(tensor.mutable_double_data());
  case DType::Int64:
    return pack(tensor.mutable_int64_data());
  case DType::UInt32:
  case DType::UInt64:
    return pack(tensor.mutable_uint64_data(), getByteWidth(dtype));
  default:
    return pack(tensor.mutable_int32_data(), getByteWidth(dtype));
  }
}

static bool isInside(StringRef file, StringRef folder) {
  return file.consume_front(folder.rtrim('/')) && file.starts_with("/");
}

/// The real path of the file of weights at `location`.
Expected<std::string> TensorReader::locate(StringRef location) const {
  auto refuse = [&](const Twine &reason) {
    return makeError(ErrorCode::InvalidArgument,
                     "the file of weights '" + location + "' " + reason);
  };
  if (path.empty())
    return refuse("cannot be found from a model in memory");
  if (location.empty() || location.contains('\0') ||
      location.starts_with("/") ||
      llvm::is_contained(llvm::split(location, '/'), ".."))
    return refuse("must have a relative path without '..'");
  StringRef parent = llvm::sys::path::parent_path(path);
  std::string named = parent.empty() ? "." : parent.str();
  std::string wanted = named + "/" + location.str();
  llvm::SmallString<256> folder, model, file;
  for (auto [from, to] :
       {std::pair(StringRef(named), &folder), {path, &model}, {wanted, &file}})
    if (std::error_code cause = fs::real_path(from, *to))
      return makeFileError(from, cause);
  // In Hugging Face's cache, the model and its weights both link to one store.
  if (!isInside(file, folder) &&
      !isInside(file, llvm::sys::path::parent_path(model)))
    return refuse("is a link that leads out of the model's folder");
  if (!fs::is_regular_file(file))
    return refuse("is not a regular file");
  return file.str().str();
}

llvm::Error TensorReader::readExternal(proto::Tensor &tensor,
                                       uint64_t numBytes) {
  StringRef location;
  uint64_t offset = 0, length = numBytes;
  for (const proto::Tensor::Entry &entry : tensor.external_data()) {
    StringRef value = entry.value();
    if (entry.key() == "location")
      location = value;
    else if ((entry.key() == "offset" && value.getAsInteger(10, offset)) ||
             (entry.key() == "length" && value.getAsInteger(10, length)))
      return refuse(tensor, "has the " + entry.key() + " '" + value + "'");
  }
  if (length != numBytes && length != 0)
    return refuse(tensor, "needs " + Twine(numBytes) + " bytes, but has " +
                              Twine(length));
  Expected<std::string> file = locate(location);
  if (!file)
    return file.takeError();
  Expected<fs::file_t> handle = fs::openNativeFileForRead(*file);
  if (!handle)
    return makeFileError(*file, errorToErrorCode(handle.takeError()));
  llvm::scope_exit close([&] { std::ignore = fs::closeFile(*handle); });
  fs::file_status status;
  if (std::error_code cause = fs::status(*handle, status))
    return makeFileError(*file, cause);
  auto refuseEnd = [&] {
    return refuse(tensor, "lies past the end of '" + location + "'");
  };
  if (offset > status.getSize() || numBytes > status.getSize() - offset)
    return refuseEnd();
  bytesTakenFrom[*file] += numBytes;
  if (bytesTakenFrom[*file] / limits::kUsesOfWeights > status.getSize())
    return refuse(
        tensor, "is one of too many that share the bytes of '" + location + "'",
        ErrorCode::ResourceExhausted);

  std::string &bytes = *tensor.mutable_raw_data();
  bytes.resize(numBytes);
  for (uint64_t done = 0; done < numBytes;) {
    Expected<size_t> count = fs::readNativeFileSlice(
        *handle, {bytes.data() + done, numBytes - done}, offset + done);
    if (!count)
      return makeFileError(*file, errorToErrorCode(count.takeError()));
    if (*count == 0)
      return refuseEnd();
    done += *count;
  }
  return llvm::Error::success();
}

llvm::Error TensorReader::read(proto::Tensor &tensor) {
  std::optional<DType> dtype = readDType(tensor.data_type());
  if (!dtype)
    return llvm::Error::success();
  std::optional<int64_t> numBytes = countBytes(*dtype, getDims(tensor));
  if (!numBytes || tensor.dims_size() > limits::kRank)
    return refuse(tensor, "has an impossible shape");
  if (tensor.data_location() == 1)
    return readExternal(tensor, *numBytes);
  if (tensor.raw_data().empty())
    tensor.set_raw_data(packList(tensor, *dtype));
  if (static_cast<int64_t>(tensor.raw_data().size()) != *numBytes)
    return refuse(tensor, "needs " + Twine(*numBytes) + " bytes, but has " +
                              Twine(tensor.raw_data().size()));
  return llvm::Error::success();
}

llvm::Error TensorReader::read(proto::SparseTensor &sparse,
                               proto::Tensor &dense) {
  proto::Tensor &values = *sparse.mutable_values(),
                &indices = *sparse.mutable_indices();
  dense.set_name(values.name());
  dense.set_data_type(values.data_type());
  *dense.mutable_dims() = sparse.dims();
  std::optional<DType> dtype = readDType(values.data_type());
  if (!dtype)
    return llvm::Error::success();
  for (proto::Tensor *part : {&values, &indices})
    if (llvm::Error error = read(*part))
      return error;
  SmallVector<int64_t> dims = getDims(dense);
  std::optional<int64_t> numBytes = countBytes(*dtype, dims);
  if (!numBytes || dense.dims_size() > limits::kRank)
    return refuse(dense, "has an impossible shape");
  denseBytes += *numBytes;
  if (denseBytes > limits::kGraphBytes)
    return refuse(dense, "makes the sparse tensors larger than 2 GB",
                  ErrorCode::ResourceExhausted);

  // An entry has its offset, or its position in each dimension.
  size_t width = getByteWidth(*dtype), count = values.raw_data().size() / width;
  if (indices.dims_size() != 2)
    dims = {*numBytes / static_cast<int64_t>(width)};
  if (count != 0 &&
      (readDType(indices.data_type()) != DType::Int64 ||
       indices.raw_data().size() != count * dims.size() * sizeof(int64_t)))
    return refuse(dense, "has indices that do not fit its values");
  std::string &bytes = *dense.mutable_raw_data();
  bytes.assign(*numBytes, 0);
  const char *next = indices.raw_data().data();
  for (size_t entry : llvm::seq(count)) {
    uint64_t offset = 0;
    for (uint64_t size : dims) {
      auto index =
          llvm::support::endian::readNext<uint64_t, llvm::endianness::little>(
              next);
      if (index >= size)
        return refuse(dense, "has an index out of range");
      offset = offset * size + index;
    }
    values.raw_data().copy(&bytes[offset * width], width, entry * width);
  }
  return llvm::Error::success();
}
