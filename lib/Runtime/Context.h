//===- Context.h - The state of one call ------------------------*- C++ -*-===//
//
// A function that can fail records why in the context and returns the code. It
// need not free anything first, since the context frees all that is left.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_RUNTIME_CONTEXT_H
#define SPOOL_LIB_RUNTIME_CONTEXT_H

#include "Device.h"
#include "Heap.h"
#include "Shape.h"
#include "ThreadPool.h"

#include <string>

/// Returns from the enclosing function if `expression` gives an error.
#define SPOOL_TRY(expression)                                                  \
  do {                                                                         \
    if (::spool::runtime::Status failure = (expression))                       \
      return failure;                                                          \
  } while (false)

namespace spool::runtime {

/// `kOk`, or TensorFlow's number for an error.
using Status = int32_t;
constexpr Status kOk = 0;
constexpr Status kInvalidArgument = 3;
constexpr Status kResourceExhausted = 8;
constexpr Status kUnimplemented = 12;
constexpr Status kInternal = 13;

class Context : public abi::Context {
public:
  explicit Context(ThreadPool &threads) : abi::Context{}, threads(threads) {}

  /// What an ABI function calls first, so that its errors name `node`.
  static Context &enter(abi::Context *context, const char *node) {
    auto &self = *static_cast<Context *>(context);
    self.node = node;
    return self;
  }

  /// Records an error whose message joins strings, integers and shapes.
  template <typename... Parts>
  [[gnu::cold, gnu::noinline]] Status fail(Status code, const Parts &...parts) {
    message = node && *node ? std::string(node) + ": " : "";
    ((message += describe(parts)), ...);
    return failure = code;
  }
  template <typename... Parts>
  Status refuse(const Parts &...parts) {
    fail(kInvalidArgument, parts...);
    return kInvalidArgument;
  }
  std::string takeMessage() { return std::move(message); }

  /// Allocates `count` uninitialised values.
  template <typename T>
  Status allocate(int64_t count, T *&result) {
    size_t bytes = 0;
    result = __builtin_mul_overflow(count, sizeof(T), &bytes)
                 ? nullptr
                 : static_cast<T *>(heap.allocate(bytes));
    if (result)
      return kOk;
    fail(kResourceExhausted, "out of memory for ", count, " entries");
    return kResourceExhausted;
  }

  /// Frees an object that has lost its last reference, and all that it holds.
  using Destructor = void (*)(Context &, abi::Object *);
  static abi::Object makeObject(Destructor destructor) {
    return {1, reinterpret_cast<int64_t>(destructor)};
  }

  /// `object` may be null.
  void release(abi::Object *object) {
    if (object && --object->references == 0)
      reinterpret_cast<Destructor>(object->kind)(*this, object);
  }

  Heap heap;
  ThreadPool &threads;
  /// Null until code for a GPU has run.
  std::unique_ptr<Device> device;
  DeviceOptions deviceOptions;

private:
  static std::string describe(std::string text) { return text; }
  static std::string describe(int64_t number) { return std::to_string(number); }
  static std::string describe(ShapeRef shape) { return shape.describe(); }

  const char *node = nullptr;
  std::string message;
};

/// `object` may be null.
inline abi::Object *retain(abi::Object *object) {
  if (object)
    ++object->references;
  return object;
}

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_CONTEXT_H
