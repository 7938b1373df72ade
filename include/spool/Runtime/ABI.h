//===- ABI.h - What compiled code and the runtime share ---------*- C++ -*-===//
//
// Plain structs and C functions. Compiled code reads and writes the structs'
// fields in line. Every compiled library carries the runtime that it was built
// with, so this interface may change freely. Nothing here depends on LLVM.
//
// A function that returns int32_t gives 0, or an error code after recording it
// in the context; compiled code then returns at once. All memory comes from the
// context, which frees what is left when the call ends, so no error path has to
// release anything. `node` names the graph node for messages.
//
// Arguments are borrowed and results are owned. The exception is the list that
// a function `Consumes`, whose reference passes to the callee: if it was the
// only one, the update happens in place.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_ABI_H
#define SPOOL_RUNTIME_ABI_H

#include <cstdint>

namespace spool::abi {

constexpr int64_t kMaxRank = 32;
/// The alignment of every buffer that the runtime allocates.
constexpr int64_t kAlignment = 64;

/// What a tensor or a slot holds. Integers are signless.
enum class Element : int64_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  Complex64,
  Complex128,
  List,
};

/// The start of everything that is reference-counted: buffers, tensors and
/// containers. Only the thread that runs the call touches the count.
struct Object {
  int64_t references;
  /// The runtime's own record of how to free this.
  int64_t kind;
};

/// A buffer's bytes start this far after its Object, which lets a memref's
/// allocated pointer stand for the reference.
constexpr int64_t kBufferDataOffset = kAlignment;

/// A contiguous row-major tensor. Its dimensions follow it in memory.
struct Tensor {
  Object object;
  /// What keeps `data` alive; null for a constant or the caller's memory.
  Object *buffer;
  void *data;
  Element element;
  int64_t rank;
};

/// A partly known shape: the rank, or -1 if unknown, and then that many
/// dimensions, each -1 if unknown.
using Shape = const int64_t *;

/// The states of a slot that compiled code knows. The runtime has more.
enum SlotState : uint8_t {
  /// Never written or read.
  kSlotUnset = 0,
  /// The value is at its place in the slab, and no array read has seen it.
  kSlotInSlab = 1,
};

/// The start of every array, stack and list. Compiled code uses a slab's slot
/// in line when the condition below holds, and otherwise calls the `Slot`
/// function of the same name. Comparisons are unsigned, and `sole` means that
/// `references` is 1.
///
/// \code
///   op          condition                        effect
///   ArrayRead   i < size, states[i] is InSlab    states[i] = stateAfterRead
///   ArrayWrite  i < size, i < writable,          states[i] = InSlab
///               states[i] is Unset
///   ListGet     i < size, states[i] is InSlab
///   ListSet     sole, i < size, i < writable     states[i] = InSlab
///   ListPush    sole, size < writable            states[size++] = InSlab
///   ListPop     sole, states[size-1] is InSlab   --size
/// \endcode
///
/// A stack's push and pop are a list's without `sole`. A ListSet with `grow` at
/// i == size is a push.
struct Container {
  Object object;
  int64_t size;
  /// Slots below this have memory that nothing else shares and are within the
  /// container's limit, and the slab's item shape is known to be acceptable.
  int64_t writable;
  uint8_t *states;
  /// Slot i of a slab starts at `slab + i * itemBytes`.
  char *slab;
  uint8_t stateAfterRead;
};

/// The start of the state of one call.
struct Context {
  /// Set from any thread to end the call; loops poll it.
  int32_t cancelled;
  /// The code of the latest failure.
  int32_t failure;
};

/// A compiled model: tensors in, in the signature's order, and tensors out.
using EntryPoint = int32_t (*)(Context *, Tensor *const *inputs,
                               Tensor **outputs);

/// One thread's share, `[begin, end)`, of a parallel loop. It cannot fail and
/// does not allocate.
using ParallelBody = void (*)(void *captures, int64_t begin, int64_t end);

enum ArrayFlags : int64_t {
  kDynamicSize = 1,
  kClearAfterRead = 2,
  kIdenticalElementShapes = 4,
};

enum class DeviceAPI : int64_t { CUDA, OpenCL };

extern "C" {

#define SPOOL_FUNCTION(name, effect, ...)                                      \
  int32_t spool##name(Context *context, const char *node, __VA_ARGS__);
#include "spool/Runtime/Functions.def"

/// Drops one reference. `object` may be null.
void spoolRelease(Context *context, Object *object);

/// Runs `body` over `[0, count)` in pieces. Each thread starts with the same
/// ones whenever `count` is the same, so that its data stays in its cache.
void spoolParallelFor(Context *context, int64_t count, ParallelBody body,
                      void *captures);
}
} // namespace spool::abi

#endif // SPOOL_RUNTIME_ABI_H
