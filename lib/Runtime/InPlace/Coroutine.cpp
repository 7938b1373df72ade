//===- Coroutine.cpp - Run Spool's code inside another compiler's ---------===//
//
// What the output of spool-lower-in-place calls. Spool's code, the guest, has a
// stack of its own, so that it can stop in mid-loop while the host runs an op
// that Spool does not own. Both run on the host's thread.
//
//===----------------------------------------------------------------------===//

#include "spool-c/Library.h"
#include "spool/Runtime/Core/Tensor.h"
#include "spool/Runtime/Host/Runner.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <sys/mman.h>
#include <ucontext.h>
#include <utility>

using namespace spool;
using namespace spool::runtime;

namespace {

/// MLIR's descriptor of a memref. Its sizes and then its strides follow it.
struct Descriptor {
  void *allocated;
  char *aligned;
  int64_t offset;
};

struct UnrankedMemRef {
  int64_t rank;
  Descriptor *descriptor;
};

class Stack {
public:
  static constexpr size_t kBytes = size_t{8} << 20;

  Stack();
  Stack(const Stack &) = delete;
  Stack &operator=(const Stack &) = delete;
  ~Stack() { munmap(memory, kBytes); }

  void *memory;
};

class Coroutine {
public:
  explicit Coroutine(spool::abi::EntryPoint entryPoint);

  // For the host.
  int64_t resume();
  void put(Element element, const UnrankedMemRef &source);
  ShapeRef peek() const { return getShape(toHost.front()); }
  void take(const UnrankedMemRef &target);
  void finish();

  // For the guest.
  void stop(int64_t number);

  std::deque<Tensor *> toHost;
  std::deque<Tensor *> toGuest;

private:
  static void start();

  spool::abi::EntryPoint entryPoint;
  std::unique_ptr<Stack> stack;
  ucontext_t host;
  ucontext_t guest;
  Context *context = nullptr;
  int64_t latestStop = 0;
  CallResult result;
};

} // namespace

/// The coroutine that this thread resumed last.
static thread_local Coroutine *current;
/// Mapping a stack would cost more than most calls.
static thread_local std::unique_ptr<Stack> spareStack;

static const char *getCodeName(Status code) {
  switch (code) {
  case SPOOL_CANCELLED:
    return "Cancelled";
  case SPOOL_INVALID_ARGUMENT:
    return "InvalidArgument";
  case SPOOL_DEADLINE_EXCEEDED:
    return "DeadlineExceeded";
  case SPOOL_NOT_FOUND:
    return "NotFound";
  case SPOOL_PERMISSION_DENIED:
    return "PermissionDenied";
  case SPOOL_RESOURCE_EXHAUSTED:
    return "ResourceExhausted";
  case SPOOL_FAILED_PRECONDITION:
    return "FailedPrecondition";
  case SPOOL_ABORTED:
    return "Aborted";
  case SPOOL_OUT_OF_RANGE:
    return "OutOfRange";
  case SPOOL_UNIMPLEMENTED:
    return "Unimplemented";
  case SPOOL_UNAVAILABLE:
    return "Unavailable";
  case SPOOL_DATA_LOSS:
    return "DataLoss";
  default:
    return "Internal";
  }
}

/// The host's function has no way to return an error.
[[noreturn]] static void endProgram(Status code, const std::string &message) {
  std::fflush(nullptr);
  std::fprintf(stderr, "error: %s: %s\n", getCodeName(code), message.c_str());
  // Destructors would pull the runtime from under calls on other threads.
  std::_Exit(1);
}

Stack::Stack()
    : memory(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {
  constexpr size_t kGuardBytes = size_t{64} << 10;
  if (memory == MAP_FAILED || mprotect(memory, kGuardBytes, PROT_NONE) != 0)
    endProgram(kResourceExhausted, "out of memory for a stack");
}

Coroutine::Coroutine(spool::abi::EntryPoint entryPoint)
    : entryPoint(entryPoint),
      stack(spareStack ? std::move(spareStack) : std::make_unique<Stack>()) {
  getcontext(&guest);
  guest.uc_stack.ss_sp = stack->memory;
  guest.uc_stack.ss_size = Stack::kBytes;
  guest.uc_link = &host;
  makecontext(&guest, start, 0);
  resume();
}

void Coroutine::start() {
  static Runner runner;
  // The host needs the context's memory for what it sends first.
  auto enter = [](spool::abi::Context *context, Tensor *const *, Tensor **) {
    Coroutine &self = *current;
    self.context = static_cast<Context *>(context);
    self.stop(0);
    return self.entryPoint(context, nullptr, nullptr);
  };
  Coroutine &self = *current;
  self.result = runner.call(enter, {}, 0);
}

int64_t Coroutine::resume() {
  current = this;
  // This also switches the floating-point mode, so the host keeps its
  // denormals.
  swapcontext(&host, &guest);
  if (result.code != kOk)
    endProgram(result.code, result.message);
  return latestStop;
}

void Coroutine::stop(int64_t number) {
  latestStop = number;
  swapcontext(&guest, &host);
}

void Coroutine::finish() {
  resume();
  spareStack = std::move(stack);
}

/// Appends the elements of a strided view to `target`, and gives its new end.
static char *pack(const char *source, int64_t rank, const int64_t *sizes,
                  const int64_t *strides, int64_t width, char *target) {
  if (rank == 0 || (rank == 1 && strides[0] == 1)) {
    int64_t bytes = rank == 0 ? width : sizes[0] * width;
    std::memcpy(target, source, bytes);
    return target + bytes;
  }
  for (int64_t index = 0; index < sizes[0]; ++index)
    target = pack(source + index * strides[0] * width, rank - 1, sizes + 1,
                  strides + 1, width, target);
  return target;
}

void Coroutine::put(Element element, const UnrankedMemRef &source) {
  const auto *sizes = reinterpret_cast<const int64_t *>(source.descriptor + 1);
  Tensor *tensor = nullptr;
  Status code = checkRank(Context::enter(context, "inputs"), source.rank);
  if (code == kOk)
    code =
        makeUninitialized(*context, element, Shape(sizes, source.rank), tensor);
  if (code != kOk)
    endProgram(code, context->takeMessage());
  int64_t width = getByteWidth(element), count = countElements(tensor);
  if (count > 0)
    pack(source.descriptor->aligned + source.descriptor->offset * width,
         source.rank, sizes, sizes + source.rank, width, getData(tensor));
  // LLVM does not say what the other bits of a stored i1 are.
  if (element == Element::Bool)
    for (int64_t index = 0; index < count; ++index)
      getData(tensor)[index] &= 1;
  toGuest.push_back(tensor);
}

/// `target` is a whole buffer of the right size.
void Coroutine::take(const UnrankedMemRef &target) {
  Tensor *tensor = toHost.front();
  toHost.pop_front();
  if (int64_t bytes =
          getShape(tensor).countElements(getByteWidth(tensor->element)))
    std::memcpy(target.descriptor->aligned, tensor->data, bytes);
  context->release(&tensor->object);
}

// The host's calls go through MLIR's C interface, which gives them a prefix.
#define SPOOL_HOST_FUNCTION(Result, name, ...)                                 \
  Result spoolCoroutine##name(__VA_ARGS__) asm(                                \
      "_mlir_ciface_spoolCoroutine" #name);                                    \
  Result spoolCoroutine##name(__VA_ARGS__)

#define SPOOL_TRANSFERS(suffix, element)                                       \
  SPOOL_HOST_FUNCTION(void, Put##suffix, void *self, UnrankedMemRef *source) { \
    get(self).put(Element::element, *source);                                  \
  }                                                                            \
  SPOOL_HOST_FUNCTION(void, Take##suffix, void *self,                          \
                      UnrankedMemRef *target) {                                \
    get(self).take(*target);                                                   \
  }

static Coroutine &get(void *self) { return *static_cast<Coroutine *>(self); }

extern "C" {

SPOOL_HOST_FUNCTION(void *, Create, spool::abi::EntryPoint entryPoint) {
  return new Coroutine(entryPoint);
}

SPOOL_HOST_FUNCTION(int64_t, Resume, void *self) { return get(self).resume(); }

SPOOL_HOST_FUNCTION(int64_t, Rank, void *self) {
  return get(self).peek().getRank();
}

SPOOL_HOST_FUNCTION(int64_t, Dim, void *self, int64_t dim) {
  return get(self).peek()[dim];
}

SPOOL_HOST_FUNCTION(void, Destroy, void *self) {
  get(self).finish();
  delete &get(self);
}

SPOOL_TRANSFERS(I1, Bool)
SPOOL_TRANSFERS(I8, I8)
SPOOL_TRANSFERS(I16, I16)
SPOOL_TRANSFERS(I32, I32)
SPOOL_TRANSFERS(I64, I64)
SPOOL_TRANSFERS(Index, I64)
SPOOL_TRANSFERS(F16, F16)
SPOOL_TRANSFERS(BF16, BF16)
SPOOL_TRANSFERS(F32, F32)
SPOOL_TRANSFERS(F64, F64)
SPOOL_TRANSFERS(ComplexF32, Complex64)
SPOOL_TRANSFERS(ComplexF64, Complex128)

// The guest calls these as it does the functions of ABI.h.

int32_t spoolCoroutineSend(spool::abi::Context *, const char *,
                           Tensor *tensor) {
  retain(&tensor->object);
  current->toHost.push_back(tensor);
  return kOk;
}

int32_t spoolCoroutineReceive(spool::abi::Context *, const char *,
                              Tensor **result) {
  *result = current->toGuest.front();
  current->toGuest.pop_front();
  return kOk;
}

int32_t spoolCoroutineStop(spool::abi::Context *, const char *,
                           int64_t number) {
  current->stop(number);
  return kOk;
}
}
