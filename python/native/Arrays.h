//===- Arrays.h - NumPy arrays as tensors, without copies -------*- C++ -*-===//

#ifndef SPOOL_PYTHON_ARRAYS_H
#define SPOOL_PYTHON_ARRAYS_H

#include <nanobind/nanobind.h>

#include "spool/Compiler/TensorData.h"

namespace spool::python {

/// Must precede the functions below. The commands never call it, and so start
/// without NumPy.
void importNumPy();

/// A tensor that borrows the memory of `value`, if that is an array of one of
/// Spool's dtypes that is contiguous, aligned and in the host's byte order.
/// Strings are copied, from an array of objects that are all bytes.
std::optional<TensorData> borrowArray(nanobind::handle value);

/// An array that takes over the memory of `tensor`, or has its strings as
/// bytes.
nanobind::object makeArray(TensorData tensor);

/// A view of a DLPack tensor of bfloat16 on the host, which NumPy cannot make
/// itself. None for any other value.
nanobind::object viewBFloat16(nanobind::handle value);

} // namespace spool::python

#endif // SPOOL_PYTHON_ARRAYS_H
