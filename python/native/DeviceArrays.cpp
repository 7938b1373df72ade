//===- DeviceArrays.cpp - CUDA tensors, to and from DLPack ----------------===//
//
// nanobind's own ndarray chooses no stream, and its deleter takes the GIL,
// which a framework's thread may not be able to. So this handles the capsules
// itself.
//
//===----------------------------------------------------------------------===//

#include "DeviceArrays.h"

#include "Arrays.h"
#include "Common.h"

#include "spool/Compiler/Compiler.h"

#include <nanobind/ndarray.h>

using namespace spool;
using namespace spool::python;
namespace nb = nanobind;
using nb::dlpack::dltensor;

namespace {
constexpr int32_t kCUDA = 2;
constexpr int32_t kCUDAManaged = 13;
constexpr uint32_t kMajorVersion = 1;
constexpr uint64_t kIsCopied = 2;

/// `DLManagedTensor`.
struct Unversioned {
  static constexpr const char *kName = "dltensor";
  static constexpr const char *kUsedName = "used_dltensor";

  dltensor tensor;
  void *context = nullptr;
  void (*deleter)(Unversioned *) = nullptr;
};

/// `DLManagedTensorVersioned`.
struct Versioned {
  static constexpr const char *kName = "dltensor_versioned";
  static constexpr const char *kUsedName = "used_dltensor_versioned";

  uint32_t major = kMajorVersion;
  uint32_t minor = 0;
  void *context = nullptr;
  void (*deleter)(Versioned *) = nullptr;
  uint64_t flags = 0;
  dltensor tensor;
};

template <typename Managed>
struct Export {
  Managed managed;
  TensorData tensor;
  llvm::SmallVector<int64_t> strides;
};
} // namespace

static nb::dlpack::dtype toDLPack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  llvm::StringRef name = getName(dtype);
  Code code = name.starts_with("int")       ? Code::Int
              : name.starts_with("uint")    ? Code::UInt
              : name.starts_with("float")   ? Code::Float
              : name.starts_with("bfloat")  ? Code::Bfloat
              : name.starts_with("complex") ? Code::Complex
                                            : Code::Bool;
  return {llvm::to_underlying(code),
          static_cast<uint8_t>(8 * getByteWidth(dtype)), 1};
}

static DType fromDLPack(nb::dlpack::dtype wanted) {
#define SPOOL_ONLY_C_DTYPES
#define SPOOL_DTYPE(dtype, ...) DType::dtype,
  for (DType each : {
#include "spool/Runtime/DTypes.def"
       })
    if (toDLPack(each) == wanted)
      return each;
  throw nb::buffer_error("its dtype is not one of Spool's");
}

static llvm::SmallVector<int64_t> getStrides(llvm::ArrayRef<int64_t> shape) {
  llvm::SmallVector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (size_t dim = shape.size(); dim-- > 0; stride *= shape[dim])
    strides[dim] = stride;
  return strides;
}

template <typename Managed>
static DeviceArray consume(nb::handle capsule) {
  auto *managed = static_cast<Managed *>(
      PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (!managed || PyCapsule_SetName(capsule.ptr(), Managed::kUsedName) < 0)
    throw nb::python_error();
  std::shared_ptr<Managed> owner(managed, [](Managed *used) {
    if (used->deleter)
      used->deleter(used);
  });
  if constexpr (std::is_same_v<Managed, Versioned>)
    if (managed->major != kMajorVersion)
      throw nb::buffer_error("it is of a later version of DLPack");
  const dltensor &given = managed->tensor;
  if (given.device.device_type != kCUDA &&
      given.device.device_type != kCUDAManaged)
    throw nb::buffer_error("its capsule is not of a CUDA device");
  DType dtype = fromDLPack(given.dtype);
  if (given.ndim < 0 ||
      !countBytes(dtype, {given.shape, given.shape + given.ndim}))
    throw nb::buffer_error("its shape is impossible");
  auto address = reinterpret_cast<uintptr_t>(given.data) + given.byte_offset;
  TensorData tensor{dtype,
                    {given.shape, given.shape + given.ndim},
                    {owner, reinterpret_cast<void *>(address)}};
  if (given.strides && tensor.getNumElements() > 0)
    for (auto [dim, stride] : llvm::enumerate(getStrides(tensor.shape)))
      if (tensor.shape[dim] != 1 && given.strides[dim] != stride)
        throw nb::buffer_error(
            "it is not contiguous and row-major; make it so first, as with "
            "Tensor.contiguous or cupy.ascontiguousarray");
  return {std::move(tensor), static_cast<unsigned>(given.device.device_id)};
}

static DeviceArray fromCapsule(nb::handle capsule) {
  return PyCapsule_IsValid(capsule.ptr(), Versioned::kName)
             ? consume<Versioned>(capsule)
             : consume<Unversioned>(capsule);
}

template <typename Managed>
static nb::object toCapsule(const DeviceArray &array, bool isCopied) {
  auto shared = std::make_unique<Export<Managed>>(
      Export<Managed>{{}, array.tensor, getStrides(array.tensor.shape)});
  Managed &managed = shared->managed;
  managed.tensor = {shared->tensor.data.get(),
                    {kCUDA, static_cast<int32_t>(array.device)},
                    static_cast<int32_t>(shared->strides.size()),
                    toDLPack(array.tensor.dtype),
                    shared->tensor.shape.data(),
                    shared->strides.data(),
                    /*byte_offset=*/0};
  managed.context = shared.get();
  managed.deleter = [](Managed *self) {
    delete static_cast<Export<Managed> *>(self->context);
  };
  if constexpr (std::is_same_v<Managed, Versioned>)
    managed.flags = isCopied ? kIsCopied : 0;
  // A consumer renames the capsule, and then calls the deleter itself.
  nb::object capsule =
      nb::steal(PyCapsule_New(&managed, Managed::kName, [](PyObject *self) {
        if (!PyCapsule_IsValid(self, Managed::kName))
          return;
        auto *unused =
            static_cast<Managed *>(PyCapsule_GetPointer(self, Managed::kName));
        unused->deleter(unused);
      }));
  if (!capsule)
    throw nb::python_error();
  std::ignore = shared.release();
  return capsule;
}

static TensorData download(const DeviceArray &array) {
  return runOrRaise("", [&] { return copyToHost(array.tensor, array.device); });
}

static nb::object share(const DeviceArray &array, bool isVersioned,
                        bool copies) {
  DeviceArray shared = array;
  if (copies) {
    TensorData values = download(array);
    shared.tensor =
        runOrRaise("", [&] { return copyToDevice(values, array.device); });
  }
  return isVersioned ? toCapsule<Versioned>(shared, copies)
                     : toCapsule<Unversioned>(shared, copies);
}

void python::bindDeviceArrays(nb::module_ &module) {
  nb::class_<DeviceArray>(module, "DeviceArray")
      .def_static("from_capsule", fromCapsule)
      .def("to_capsule", share)
      .def("to_host",
           [](const DeviceArray &self) { return makeArray(download(self)); })
      .def_ro("device", &DeviceArray::device)
      .def_prop_ro("dtype",
                   [](const DeviceArray &self) {
                     return getName(self.tensor.dtype).str();
                   })
      .def_prop_ro("shape", [](const DeviceArray &self) {
        return std::vector<int64_t>(self.tensor.shape.begin(),
                                    self.tensor.shape.end());
      });
}
