//===- Arrays.cpp - NumPy arrays as tensors, without copies ---------------===//
//
// nanobind's own ndarray goes through DLPack, which would take longer than the
// rest of a call. So this uses NumPy's C API.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"

#include <nanobind/ndarray.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

using namespace spool;
namespace nb = nanobind;

/// bfloat16 gets its number from `importBFloat16`.
#define NPY_BFLOAT16 NPY_NOTYPE
static int typeNumbers[] = {
#define SPOOL_ONLY_C_DTYPES
#define SPOOL_DTYPE(dtype, NAME, ...) NPY_##NAME,
#include "spool/Runtime/DTypes.def"
};

void python::importNumPy() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
}

/// Put off until it is needed, since ml_dtypes takes far longer to import than
/// a library takes to load.
static void importBFloat16() {
  int &number = typeNumbers[llvm::to_underlying(DType::BFloat16)];
  if (number != NPY_NOTYPE)
    return;
  nb::object dtype = nb::module_::import_("numpy").attr("dtype")(
      nb::module_::import_("ml_dtypes").attr("bfloat16"));
  number = nb::cast<int>(dtype.attr("num"));
}

/// Without a value unless all the objects of `array` are bytes.
static std::optional<TensorData> copyStrings(PyArrayObject *array) {
  auto strings = std::make_shared<std::vector<std::string>>();
  for (PyObject *item :
       llvm::ArrayRef(static_cast<PyObject **>(PyArray_DATA(array)),
                      PyArray_SIZE(array))) {
    if (!item || !PyBytes_Check(item))
      return std::nullopt;
    strings->emplace_back(PyBytes_AsString(item), PyBytes_Size(item));
  }
  const npy_intp *sizes = PyArray_DIMS(array);
  return TensorData{DType::String,
                    {sizes, sizes + PyArray_NDIM(array)},
                    {strings, strings->data()}};
}

std::optional<TensorData> python::borrowArray(nb::handle value) {
  if (!PyArray_CheckExact(value.ptr()))
    return std::nullopt;
  auto *array = reinterpret_cast<PyArrayObject *>(value.ptr());
  // `long long` is a second name for the 64-bit integers.
  int number = PyArray_TYPE(array);
  if (number == NPY_OBJECT && PyArray_ISCARRAY_RO(array))
    return copyStrings(array);
  if (number == NPY_LONGLONG || number == NPY_ULONGLONG)
    number = number == NPY_LONGLONG ? NPY_INT64 : NPY_UINT64;
  if (PyTypeNum_ISUSERDEF(number))
    importBFloat16();
  const int *found = llvm::find(typeNumbers, number);
  if (found == std::end(typeNumbers) || !PyArray_ISCARRAY_RO(array))
    return std::nullopt;
  const npy_intp *sizes = PyArray_DIMS(array);
  return TensorData{static_cast<DType>(found - typeNumbers),
                    {sizes, sizes + PyArray_NDIM(array)},
                    {std::shared_ptr<void>(), PyArray_DATA(array)}};
}

/// Null `strides` mean row-major order.
static nb::object wrapMemory(DType dtype, llvm::ArrayRef<int64_t> shape,
                             const int64_t *strides, std::shared_ptr<void> data,
                             int flags) {
  if (dtype == DType::BFloat16)
    importBFloat16();
  nb::object array = nb::steal(
      PyArray_New(&PyArray_Type, static_cast<int>(shape.size()), shape.data(),
                  typeNumbers[llvm::to_underlying(dtype)], strides, data.get(),
                  /*itemsize=*/0, data ? flags : 0, /*obj=*/nullptr));
  if (!array)
    throw nb::python_error();
  nb::capsule owner(new std::shared_ptr<void>(std::move(data)),
                    [](void *pointer) noexcept {
                      delete static_cast<std::shared_ptr<void> *>(pointer);
                    });
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(array.ptr()),
                            owner.release().ptr()) < 0)
    throw nb::python_error();
  return array;
}

static nb::object makeArrayOfBytes(const TensorData &tensor) {
  nb::object array = nb::steal(PyArray_SimpleNew(
      static_cast<int>(tensor.shape.size()), tensor.shape.data(), NPY_OBJECT));
  if (!array)
    throw nb::python_error();
  auto **next = static_cast<PyObject **>(
      PyArray_DATA(reinterpret_cast<PyArrayObject *>(array.ptr())));
  for (const std::string &string : tensor.getStrings())
    *next++ = nb::bytes(string.data(), string.size()).release().ptr();
  return array;
}

nb::object python::makeArray(TensorData tensor) {
  if (tensor.dtype == DType::String)
    return makeArrayOfBytes(tensor);
  return wrapMemory(tensor.dtype, tensor.shape, /*strides=*/nullptr,
                    std::move(tensor.data), NPY_ARRAY_WRITEABLE);
}

nb::object python::viewBFloat16(nb::handle value) {
  constexpr nb::dlpack::dtype kBFloat16{
      llvm::to_underlying(nb::dlpack::dtype_code::Bfloat), 16, 1};
  auto tensor = std::make_shared<nb::ndarray<nb::ro, nb::device::cpu>>();
  if (!nb::try_cast(value, *tensor, /*convert=*/false) ||
      tensor->dtype() != kBFloat16)
    return nb::none();
  llvm::SmallVector<int64_t> strides;
  for (size_t dim = 0; dim < tensor->ndim(); ++dim)
    strides.push_back(tensor->stride(dim) * getByteWidth(DType::BFloat16));
  return wrapMemory(DType::BFloat16, {tensor->shape_ptr(), tensor->ndim()},
                    strides.data(),
                    {tensor, const_cast<void *>(tensor->data())}, /*flags=*/0);
}
