//===- ABI.h - What compiled code and the runtime share ---------*- C++ -*-===//
//
// Plain structs and C functions. Compiled code reads and writes the structs'
// fields in line, so a change to a layout or signature here needs a new
// kAbiVersion. Nothing here depends on LLVM.
//
// A function that returns int32_t gives 0, or an error code after recording it
// in the context; compiled code then returns at once. All memory comes from the
// context, which frees what is left when the call ends, so no error path has to
// release anything. `node` names the graph node for messages.
//
// Arguments are borrowed and results are owned. The exception is a list
// argument called `consumed`, whose reference passes to the callee: if it was
// the only one, the update happens in place.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_ABI_H
#define SPOOL_RUNTIME_ABI_H

#include <cstdint>

namespace spool::abi {

constexpr int64_t kAbiVersion = 1;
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
///   op          condition                              effect
///   ArrayRead   i < size, states[i] is InSlab          states[i] =
///   stateAfterRead ArrayWrite  i < size, i < writable, states[i] is Unset
///   states[i] = InSlab ListGet     i < size, states[i] is InSlab ListSet sole,
///   i < size, i < writable           states[i] = InSlab ListPush    sole, size
///   < writable                  states[size++] = InSlab ListPop     sole,
///   states[size - 1] is InSlab       --size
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

} // namespace spool::abi

// X(name, parameters after `Context *, const char *node`). A container is made
// from its `element`, the `bound` that its type puts on items, and `slab`,
// which is 1 only if the bound is fully known. An `item` is a tensor or a list.
//
// The `Slot` functions serve items of a static `shape` without making a
// tensor. They apply all the rules of the op, whatever the container's form,
// and give the address to read or fill, which is valid until the next op on
// that container. An `AddSlot` holds the sum so far, or zeros.
#define SPOOL_FALLIBLE_FUNCTIONS(X)                                            \
  /* Replaces each {} in `message` with the next of `count` values. */         \
  X(Fail, int64_t code, const char *message, int64_t count,                    \
    const int64_t *values)                                                     \
  X(CountThreads, int64_t *result)                                             \
  /* A buffer for `shape`; a negative or overflowing size is an error. */      \
  X(Allocate, Shape shape, int64_t elementBytes, Object **buffer)              \
  /* A tensor that shares `data` and takes a reference to `buffer`. */         \
  X(TensorWrap, Object *buffer, void *data, Element element, Shape shape,      \
    Tensor **result)                                                           \
  /* Precedes a write to a view that may be of a variable, to let a failure    \
     undo it. The strides count elements. */                                   \
  X(Preserve, int64_t address, int64_t elementBytes, Shape sizes,              \
    Shape strides)                                                             \
  X(TensorCheckShape, Tensor *tensor, Shape expected)                          \
  /* `sizes` is an I64 vector without -1, for as many elements. */             \
  X(TensorReshape, Tensor *tensor, Tensor *sizes, Tensor **result)             \
  X(ArrayCreate, Element element, Shape bound, int64_t slab, int64_t size,     \
    Shape elementShape, int64_t flags, Container **result)                     \
  X(ArrayRead, Container *array, int64_t index, Tensor **result)               \
  X(ArrayReadSlot, Container *array, int64_t index, Shape shape, void **slot)  \
  X(ArrayWrite, Container *array, int64_t index, Tensor *value)                \
  /* Only for an array that is not an accumulator. */                          \
  X(ArrayWriteSlot, Container *array, int64_t index, Shape shape, void **slot) \
  /* Only for an accumulator. */                                               \
  X(ArrayAddSlot, Container *array, int64_t index, Shape shape, void **slot)   \
  X(ArrayScatter, Container *array, Tensor *indices, Tensor *value)            \
  X(ArrayGather, Container *array, Tensor *indices, Shape elementShape,        \
    Tensor **result)                                                           \
  X(ArrayConcat, Container *array, Shape exceptFirst, Tensor **result,         \
    Tensor **lengths)                                                          \
  X(ArraySplit, Container *array, Tensor *value, Tensor *lengths)              \
  X(ArraySize, Container *array, int64_t *result)                              \
  X(ArrayClose, Container *array)                                              \
  /* `prefix` may be null. The accumulator is a slab if the array is one and   \
     its own `bound` is fully known. */                                        \
  X(ArrayGrad, Container *array, const char *source, Shape bound,              \
    Tensor *prefix, Container **result)                                        \
  X(StackCreate, Element element, Shape bound, int64_t slab, int64_t maxSize,  \
    Container **result)                                                        \
  X(StackPush, Container *stack, Object *item)                                 \
  X(StackPushSlot, Container *stack, Shape shape, void **slot)                 \
  X(StackPop, Container *stack, Object **item)                                 \
  X(StackPopSlot, Container *stack, Shape shape, void **slot)                  \
  X(StackClose, Container *stack)                                              \
  X(ListEmpty, Element element, Shape bound, int64_t slab, int64_t maxSize,    \
    Shape elementShape, Container **result)                                    \
  X(ListReserve, Element element, Shape bound, int64_t slab, int64_t size,     \
    Shape elementShape, Container **result)                                    \
  X(ListFromTensor, Element element, Shape bound, int64_t slab, Tensor *value, \
    Shape elementShape, Container **result)                                    \
  X(ListScatter, Element element, Shape bound, int64_t slab, Tensor *value,    \
    Tensor *indices, int64_t size, Shape elementShape, Container **result)     \
  X(ListSplit, Element element, Shape bound, int64_t slab, Tensor *value,      \
    Tensor *lengths, Shape elementShape, Container **result)                   \
  X(ListSet, Container *consumed, int64_t index, Object *item, int64_t grow,   \
    Container **result)                                                        \
  X(ListSetSlot, Container *consumed, int64_t index, int64_t grow,             \
    Shape shape, Container **result, void **slot)                              \
  X(ListAccumulate, Container *consumed, int64_t index, Tensor *value,         \
    Container **result)                                                        \
  X(ListAddSlot, Container *consumed, int64_t index, Shape shape,              \
    Container **result, void **slot)                                           \
  X(ListPush, Container *consumed, Object *item, Container **result)           \
  X(ListPushSlot, Container *consumed, Shape shape, Container **result,        \
    void **slot)                                                               \
  X(ListPop, Container *consumed, Shape asked, Container **result,             \
    Object **item)                                                             \
  X(ListPopSlot, Container *consumed, Shape asked, Shape shape,                \
    Container **result, void **slot)                                           \
  X(ListResize, Container *consumed, int64_t size, Container **result)         \
  X(ListScatterInto, Container *consumed, Tensor *indices, Tensor *value,      \
    Container **result)                                                        \
  X(ListAdd, Container *consumed, Container *other, Container **result)        \
  X(ListZerosLike, Container *list, Container **result)                        \
  X(ListGet, Container *list, int64_t index, Shape asked, Object **item)       \
  X(ListGetSlot, Container *list, int64_t index, Shape asked, Shape shape,     \
    void **slot)                                                               \
  X(ListGather, Container *list, Tensor *indices, Shape asked,                 \
    Tensor **result)                                                           \
  /* `numElements` is -1 if not given. */                                      \
  X(ListStack, Container *list, Shape asked, int64_t numElements,              \
    Tensor **result)                                                           \
  X(ListConcat, Container *list, Tensor *leadingDims, Shape asked,             \
    Tensor **result, Tensor **lengths)                                         \
  X(ListIsSet, Container *list, int64_t index, int64_t *result)                \
  X(ListElementShape, Container *list, Tensor **result)                        \
  X(SparseSlice, Tensor *indices, Tensor *values, Tensor *shape,               \
    Tensor *start, Tensor *size, Tensor **outputIndices,                       \
    Tensor **outputValues, Tensor **outputShape)                               \
  X(SparseSliceGrad, Tensor *backprop, Tensor *inputIndices,                   \
    Tensor *inputStart, Tensor *outputIndices, Tensor **result)

namespace spool::abi {
extern "C" {

#define SPOOL_DECLARE(name, ...)                                               \
  int32_t spool##name(Context *context, const char *node, __VA_ARGS__);
SPOOL_FALLIBLE_FUNCTIONS(SPOOL_DECLARE)
#undef SPOOL_DECLARE

/// Drops one reference. `object` may be null.
void spoolRelease(Context *context, Object *object);

/// Runs `body` over `[0, count)` in pieces. Each thread starts with the same
/// ones whenever `count` is the same, so that its data stays in its cache.
void spoolParallelFor(Context *context, int64_t count, ParallelBody body,
                      void *captures);
}
} // namespace spool::abi

#endif // SPOOL_RUNTIME_ABI_H
