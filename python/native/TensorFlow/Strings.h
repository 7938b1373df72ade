//===- Strings.h - TensorFlow's tensors of strings --------------*- C++ -*-===//

#ifndef SPOOL_PYTHON_NATIVE_TENSORFLOW_STRINGS_H
#define SPOOL_PYTHON_NATIVE_TENSORFLOW_STRINGS_H

#include "API.h"

#include <string>
#include <vector>

namespace spool::python {

/// TensorFlow's number for the dtype.
constexpr int kTensorFlowString = 7;

/// Copies the `count` strings of `tensor`.
std::vector<std::string> readStrings(const capi::Tensor *tensor, size_t count);

/// Copies `count` strings to a new tensor. Throws `std::bad_alloc`.
void writeStrings(capi::Tensor *tensor, const std::string *strings,
                  size_t count);

} // namespace spool::python

#endif // SPOOL_PYTHON_NATIVE_TENSORFLOW_STRINGS_H
