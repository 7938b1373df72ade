//===- Context.h - The state of one call ------------------------*- C++ -*-===//
//
// A function that can fail records why in the context and returns the code. It
// need not free anything first, since the context frees all that is left.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_CORE_CONTEXT_H
#define SPOOL_RUNTIME_CORE_CONTEXT_H

#include "spool/Runtime/Core/Device.h"
#include "spool/Runtime/Core/Heap.h"
#include "spool/Runtime/Core/Journal.h"
#include "spool/Runtime/Core/Shape.h"
#include "spool/Runtime/Core/Spans.h"
#include "spool/Runtime/Core/StringTable.h"
#include "spool/Runtime/Core/ThreadPool.h"

#include <string>
#include <string_view>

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
constexpr Status kCancelled = 1;
constexpr Status kInvalidArgument = 3;
constexpr Status kDeadlineExceeded = 4;
constexpr Status kResourceExhausted = 8;
constexpr Status kFailedPrecondition = 9;
constexpr Status kUnimplemented = 12;
constexpr Status kInternal = 13;

/// Short enough for a string to hold without allocating.
constexpr const char *kNoMemoryMessage = "out of memory";

class Context;

/// What the routine `callback` runs. The inputs are on the host, and only lent.
class Callback {
public:
  virtual ~Callback() = default;
  virtual Status run(Context &context, int64_t numInputs,
                     abi::Tensor *const *inputs, int64_t numOutputs,
                     abi::Tensor **outputs) = 0;
};

class Context : public abi::Context {
public:
  Context(ThreadPool &pool, unsigned numThreads, unsigned poolSize)
      : abi::Context{}, threads(pool, numThreads, poolSize) {}

  /// What an ABI function calls first, so that its errors name `node`.
  static Context &enter(abi::Context *context, const char *node) {
    auto &self = *static_cast<Context *>(context);
    self.node = node;
    return self;
  }

  /// Records an error whose message joins strings, integers and shapes.
  template <typename... Parts>
  [[gnu::cold, gnu::noinline]] Status fail(Status code, const Parts &...parts) {
    beginError(code);
    (addToError(parts), ...);
    return failure;
  }
  /// Says that there is no memory for what `parts` describe.
  template <typename... Parts>
  Status runOutOfMemory(const Parts &...parts) {
    fail(kResourceExhausted, "out of memory for ", parts..., heap);
    return kResourceExhausted;
  }
  template <typename... Parts>
  Status refuse(const Parts &...parts) {
    fail(kInvalidArgument, parts...);
    return kInvalidArgument;
  }
  /// Lengthens the latest error's message. If there is no memory for that, the
  /// error becomes one that says so.
  void addToError(std::string_view text);
  void addToError(int64_t number);
  void addToError(ShapeRef shape);
  /// Names the heap's limit, if it has one.
  void addToError(const Heap &limited);
  std::string takeMessage() { return std::move(message); }

  /// Allocates `count` uninitialised values.
  template <typename T>
  Status allocate(int64_t count, T *&result) {
    size_t bytes = 0;
    result = __builtin_mul_overflow(count, sizeof(T), &bytes)
                 ? nullptr
                 : static_cast<T *>(heap.allocate(bytes));
    return result ? kOk : runOutOfMemory(count, " entries");
  }

  /// The bytes of the string with `id`, which last until the next `intern`.
  Status getString(int64_t id, std::string_view &bytes);
  /// The id that compiled code holds for `bytes` during this call.
  Status intern(std::string_view bytes, int64_t &id);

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
  Journal journal{heap};
  StringTable strings{heap};
  Team threads;
  /// Null until code for a GPU has run.
  std::unique_ptr<Device> device;
  DeviceOptions deviceOptions;
  DeviceCall deviceCall;
  /// Host addresses for the inputs that only the device has. They are not the
  /// call's own memory, and so have no limit.
  std::unique_ptr<Heap> standIns;
  /// Null unless the caller has given one.
  Callback *callback = nullptr;
  /// Null unless the call is profiled.
  std::unique_ptr<Spans> spans;

private:
  void beginError(Status code);
  template <typename Edit>
  void editError(Edit edit);

  const char *node = nullptr;
  std::string message;
  bool hasLostMessage = false;
};

/// `object` may be null.
inline abi::Object *retain(abi::Object *object) {
  if (object)
    ++object->references;
  return object;
}

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_CONTEXT_H
