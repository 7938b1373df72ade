//===- API.h - TensorFlow's C interface for kernels -------------*- C++ -*-===//
//
// Declared here and found at run time, so that the wheel needs no TensorFlow to
// build or to load, and works with any release of it.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_PYTHON_TENSORFLOW_API_H
#define SPOOL_PYTHON_TENSORFLOW_API_H

#include <cstddef>
#include <cstdint>
#include <memory>

namespace spool::python::capi {

// TensorFlow's names for these start with TF_.
struct KernelBuilder;
struct OpDefinitionBuilder;
struct OpKernelConstruction;
struct OpKernelContext;
struct Status;
struct Tensor;
struct VariableInputLockHolder;
struct Buffer {
  const void *data;
  size_t length;
  void (*deallocate)(void *data, size_t length);
};

using Create = void *(*)(OpKernelConstruction *);
using Compute = void (*)(void *kernel, OpKernelContext *);
using Destroy = void (*)(void *kernel);
using Deallocate = void (*)(void *data, size_t bytes, void *owner);
/// Takes both tensors over.
using Copy = void (*)(OpKernelContext *, Tensor *source, Tensor *target);

// X(result, name, parameters). Dtypes and error codes are ints.
#define SPOOL_TENSORFLOW_FUNCTIONS(X)                                          \
  X(Status *, NewStatus)                                                       \
  X(void, DeleteStatus, Status *)                                              \
  X(void, SetStatus, Status *, int code, const char *message)                  \
  X(void, SetPayload, Status *, const char *key, const char *value)            \
  X(int, GetCode, const Status *)                                              \
  X(const char *, Message, const Status *)                                     \
  X(Tensor *, NewTensor, int dtype, const int64_t *shape, int rank,            \
    void *data, size_t bytes, Deallocate, void *owner)                         \
  X(void, DeleteTensor, Tensor *)                                              \
  X(int, TensorType, const Tensor *)                                           \
  X(int, NumDims, const Tensor *)                                              \
  X(int64_t, Dim, const Tensor *, int dim)                                     \
  X(size_t, TensorByteSize, const Tensor *)                                    \
  X(void *, TensorData, const Tensor *)                                        \
  X(size_t, DataTypeSize, int dtype)                                           \
  X(OpDefinitionBuilder *, NewOpDefinitionBuilder, const char *op)             \
  X(void, OpDefinitionBuilderAddAttr, OpDefinitionBuilder *, const char *)     \
  X(void, OpDefinitionBuilderAddInput, OpDefinitionBuilder *, const char *)    \
  X(void, OpDefinitionBuilderAddOutput, OpDefinitionBuilder *, const char *)   \
  X(void, OpDefinitionBuilderSetIsStateful, OpDefinitionBuilder *, bool)       \
  X(void, RegisterOpDefinition, OpDefinitionBuilder *, Status *)               \
  X(KernelBuilder *, NewKernelBuilder, const char *op, const char *device,     \
    Create, Compute, Destroy)                                                  \
  X(void, RegisterKernelBuilderWithKernelDef, const char *definition,          \
    const char *name, KernelBuilder *, Status *)                               \
  X(bool, OpKernelConstruction_HasAttr, OpKernelConstruction *,                \
    const char *name, Status *)                                                \
  X(void, OpKernelConstruction_GetAttrInt64, OpKernelConstruction *,           \
    const char *name, int64_t *value, Status *)                                \
  X(void, OpKernelContext_Failure, OpKernelContext *, Status *)                \
  X(void, GetInput, OpKernelContext *, int index, Tensor **, Status *)         \
  X(void, SetOutput, OpKernelContext *, int index, const Tensor *, Status *)   \
  X(Tensor *, AllocateOutput, OpKernelContext *, int index, int dtype,         \
    const int64_t *shape, int rank, size_t bytes, Status *)                    \
  X(int, ExpectedOutputDataType, OpKernelContext *, int index)                 \
  X(void, GetSerializedResourceHandleProto, OpKernelContext *, int index,      \
    Buffer *, Status *)                                                        \
  X(void, MaybeLockVariableInputMutexesInOrder, OpKernelContext *,             \
    bool isExclusive, bool isSparse, const int *inputs, size_t count, Copy,    \
    VariableInputLockHolder **, Status *)                                      \
  X(void, ReleaseVariableInputLockHolder, VariableInputLockHolder *)           \
  X(void, GetInputTensorFromVariable, OpKernelContext *, int index,            \
    bool isLocked, bool isVariant, bool isSparse, Copy, Tensor **, Status *)

/// Null until `load` has succeeded.
#define SPOOL_DECLARE(result, name, ...) inline result (*name)(__VA_ARGS__);
SPOOL_TENSORFLOW_FUNCTIONS(
    SPOOL_DECLARE) // NOLINT(readability-identifier-naming)
#undef SPOOL_DECLARE

/// Finds the functions in the TensorFlow that the process has imported. Gives
/// the name of what is missing, or null.
const char *load();

/// A `Copy` on the host.
void copyTensor(OpKernelContext *, Tensor *source, Tensor *target);

struct Delete {
  void operator()(Status *status) const { DeleteStatus(status); }
  void operator()(Tensor *tensor) const { DeleteTensor(tensor); }
  void operator()(VariableInputLockHolder *locks) const {
    ReleaseVariableInputLockHolder(locks);
  }
};
template <typename T>
using Owned = std::unique_ptr<T, Delete>;

} // namespace spool::python::capi

#endif // SPOOL_PYTHON_TENSORFLOW_API_H
