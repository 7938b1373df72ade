//===- Harness.h - Let a test stand in for compiled code --------*- C++ -*-===//

#ifndef SPOOL_TEST_UNIT_RUNTIME_HARNESS_H
#define SPOOL_TEST_UNIT_RUNTIME_HARNESS_H

#include "spool/Runtime/Host/Runner.h"

#include <cstring>
#include <functional>
#include <gtest/gtest.h>

#define TRY(expression)                                                        \
  do {                                                                         \
    if (int32_t code = (expression))                                           \
      return code;                                                             \
  } while (false)

namespace spool::test {

using Dims = std::vector<int64_t>;
constexpr int64_t kUnranked[] = {-1};
constexpr int32_t kInvalidArgument = 3;
constexpr int32_t kResourceExhausted = 8;
constexpr int32_t kInternal = 13;

inline Dims encode(Dims dims) {
  dims.insert(dims.begin(), static_cast<int64_t>(dims.size()));
  return dims;
}

/// What an entry point is given.
struct Call {
  abi::Context *context;
  abi::Tensor *const *inputs;
  abi::Tensor **outputs;

  template <typename T>
  abi::Tensor *make(abi::Element element, const Dims &dims,
                    const std::vector<T> &values) const {
    abi::Object *buffer = nullptr;
    EXPECT_EQ(abi::spoolAllocate(context, "", encode(dims).data(), sizeof(T),
                                 &buffer),
              0);
    auto *data = reinterpret_cast<T *>(reinterpret_cast<char *>(buffer) +
                                       abi::kBufferDataOffset);
    std::copy(values.begin(), values.end(), data);
    abi::Tensor *tensor = nullptr;
    EXPECT_EQ(abi::spoolTensorWrap(context, "", buffer, data, element,
                                   encode(dims).data(), &tensor),
              0);
    abi::spoolRelease(context, buffer);
    return tensor;
  }

  template <typename... Counted>
  void release(Counted *...objects) const {
    (abi::spoolRelease(context, &objects->object), ...);
  }
};

inline CallResult run(Runner &runner, std::function<int32_t(Call)> body,
                      size_t numOutputs = 0,
                      const std::vector<HostTensor> &inputs = {}) {
  static thread_local std::function<int32_t(Call)> current;
  current = std::move(body);
  auto entryPoint = [](abi::Context *context, abi::Tensor *const *inputs,
                       abi::Tensor **outputs) {
    return current({context, inputs, outputs});
  };
  return runner.call(entryPoint, inputs, numOutputs);
}

template <typename T>
std::vector<T> getValues(const HostTensor &tensor) {
  size_t count = 1;
  for (int64_t size : tensor.shape)
    count *= size;
  const auto *data = static_cast<const T *>(tensor.data.get());
  return {data, data + count};
}

} // namespace spool::test

#endif // SPOOL_TEST_UNIT_RUNTIME_HARNESS_H
