//===- Runner.cpp - Call compiled code from a host ------------------------===//

#include "spool/Runtime/Host/Runner.h"

#include "spool/Runtime/Core/Tensor.h"
#include "spool/Runtime/Core/Watchdog.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <list>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

using namespace spool;
using namespace spool::runtime;

/// About 30 years. A much longer time would overflow the clock.
static constexpr double kMaxTimeoutSeconds = 1e9;

static constexpr int64_t kSmallBytes = 256;

namespace {
struct alignas(16) SmallValue {
  char bytes[kSmallBytes];
};
} // namespace

struct Runner::State {
  explicit State(unsigned threads) {
    unsigned usual = pool->getDefaultSize();
    numThreads = threads ? std::min(threads, ThreadPool::kMaxThreads) : usual;
    poolSize = std::max(numThreads, usual);
    pool->reserve(poolSize);
  }

  ThreadPool::Reference pool = ThreadPool::get();
  unsigned numThreads;
  unsigned poolSize;
  CallLimits limits;
  DeviceOptions deviceOptions;
  DeviceStats deviceStats;
  std::shared_ptr<SpanSink> spanSink;
  std::mutex mutex;
  /// A context moves between these, and keeps its pool of memory.
  std::list<Context> idle;
  std::list<Context> active;
};

Runner::Runner(unsigned threads) : state(std::make_unique<State>(threads)) {}

Runner::~Runner() = default;

void Runner::setDeviceOptions(const DeviceOptions &options) {
  std::lock_guard lock(state->mutex);
  state->deviceOptions = options;
}

void Runner::setSpanSink(std::shared_ptr<SpanSink> sink) {
  state->spanSink = std::move(sink);
}

const char *Runner::trySetLimits(const CallLimits &limits) {
  if (limits.memoryBytes < 0)
    return "the memory limit must not be negative";
  if (!(limits.timeoutSeconds >= 0))
    return "the timeout must be a number of seconds that is not negative";
  std::lock_guard lock(state->mutex);
  state->limits = {limits.memoryBytes,
                   std::min(limits.timeoutSeconds, kMaxTimeoutSeconds)};
  return nullptr;
}

DeviceStats Runner::getDeviceStats() const {
  std::lock_guard lock(state->mutex);
  return state->deviceStats;
}

/// Whether an output can take the buffer of `tensor`, which it does if nothing
/// else needs that and it is not mostly unused.
static bool canTakeBuffer(const Tensor *tensor) {
  return isSole(&tensor->object) && isSole(tensor->buffer) &&
         countBytes(tensor) >= Buffer::get(tensor->buffer)->bytes / 4;
}

static void copyType(const Tensor *tensor, HostTensor &result) {
  result.element = tensor->element;
  result.shape.assign(getShape(tensor).begin(), getShape(tensor).end());
}

/// Takes the reference to `tensor`.
static Status handToHost(Context &context, Tensor *tensor, HostTensor &result) {
  SPOOL_TRY(bringToHost(context, tensor));
  if (!canTakeBuffer(tensor)) {
    Tensor *copy = nullptr;
    SPOOL_TRY(
        makeUninitialized(context, tensor->element, getShape(tensor), copy));
    if (int64_t bytes = countBytes(tensor))
      std::memcpy(copy->data, tensor->data, bytes);
    context.release(&tensor->object);
    tensor = copy;
  }
  copyType(tensor, result);
  result.data = {context.heap.detach(tensor->buffer), tensor->data};
  tensor->buffer = nullptr;
  context.release(&tensor->object);
  return kOk;
}

/// Takes the reference to `tensor`, and gives its contents at the start of a
/// block, which is aligned as frameworks expect. Null if it is empty.
static Status detachOnDevice(Context &context, Tensor *tensor, bool isExposed,
                             std::shared_ptr<DeviceMemory> &memory) {
  int64_t bytes = countBytes(tensor);
  if (!canTakeBuffer(tensor) ||
      tensor->data != Buffer::get(tensor->buffer)->getData()) {
    Tensor *copy = nullptr;
    SPOOL_TRY(
        makeUninitialized(context, tensor->element, getShape(tensor), copy));
    copyOrZero(context, copy->data, tensor->data, bytes);
    context.release(&tensor->object);
    tensor = copy;
  }
  if (bytes > 0)
    SPOOL_TRY(context.device->detach(tensor->data, isExposed, memory));
  context.release(&tensor->object);
  return kOk;
}

static Status handToDevice(Context &context, Tensor *tensor,
                           HostTensor &result) {
  copyType(tensor, result);
  std::shared_ptr<DeviceMemory> memory;
  SPOOL_TRY(detachOnDevice(context, tensor, /*isExposed=*/true, memory));
  result.isOnDevice = true;
  if (memory)
    result.data = {memory, memory->getAddress()};
  return kOk;
}

/// Leaves a variable's new value on the side that has it. A small one that both
/// have stays on both.
static Status keepVariable(Context &context, Tensor *tensor,
                           HostTensor &result) {
  result.twin = std::make_shared<Twin>();
  int64_t bytes = countBytes(tensor);
  if (bytes == 0 || !context.device->isOnDevice(tensor->data))
    return handToHost(context, tensor, result);
  copyType(tensor, result);
  if (bytes <= kSmallBytes && context.device->isOnHost(tensor->data, bytes)) {
    auto copy = std::make_shared<SmallValue>();
    std::memcpy(copy->bytes, tensor->data, bytes);
    result.data = copy;
  }
  return detachOnDevice(context, tensor, /*isExposed=*/false,
                        result.twin->memory);
}

/// Gives the address by which compiled code knows `input`, and tells the device
/// of one that it has or is to keep.
static Status locate(Context &context, const HostTensor &input, ShapeRef shape,
                     void *&data) {
  data = input.data.get();
  if (!context.deviceOptions.isGPU || (!input.isOnDevice && !input.twin))
    return kOk;
  int64_t bytes = shape.countElements(getByteWidth(input.element));
  const void *address = data;
  bool isOnHost = !input.isOnDevice && !input.isOnlyInTwin();
  if (!isOnHost) {
    if (!context.standIns)
      context.standIns = std::make_unique<Heap>();
    // Kernels tell from the host's address how the device's is aligned.
    size_t offset = reinterpret_cast<uintptr_t>(address) % 16;
    auto *room =
        static_cast<char *>(context.standIns->allocate(offset + bytes + 1));
    if (!room)
      return context.runOutOfMemory("a tensor of shape ", shape);
    data = room + offset;
  }
  context.deviceCall.inputs.push_back(
      {data, bytes, isOnHost, input.twin, address, input.name});
  return kOk;
}

static Status internAll(Context &context, const HostTensor &input,
                        ShapeRef shape, Tensor *&ids) {
  SPOOL_TRY(makeOnHost(context, Element::I64, shape, ids));
  const auto *strings = static_cast<const std::string *>(input.data.get());
  for (int64_t at = 0, end = countElements(ids); at < end; ++at)
    SPOOL_TRY(context.intern(strings[at], getData<int64_t>(ids)[at]));
  return kOk;
}

/// Replaces the ids of `output` by their strings.
static Status spellOut(Context &context, HostTensor &output) {
  const auto *ids = static_cast<const int64_t *>(output.data.get());
  auto strings = std::make_shared<std::vector<std::string>>(
      Shape(output.shape.data(), static_cast<int64_t>(output.shape.size()))
          .ref()
          .countElements());
  size_t numBytes = 0;
  for (std::string &string : *strings) {
    std::string_view bytes;
    SPOOL_TRY(context.getString(*ids++, bytes));
    numBytes += bytes.size();
    if (size_t limit = context.heap.getLimit(); limit != 0 && numBytes > limit)
      return context.runOutOfMemory("the strings of an output");
    string = bytes;
  }
  output.data = {strings, strings->data()};
  output.holdsStrings = true;
  return kOk;
}

static Status invoke(Context &context, abi::EntryPoint entryPoint,
                     const std::vector<HostTensor> &inputs,
                     const std::vector<Update> &updates,
                     const std::vector<size_t> &stringOutputs,
                     bool keepsOutputs, std::vector<HostTensor> &outputs) {
  Context::enter(&context, "inputs");
  std::vector<Tensor *> tensors(inputs.size() + outputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const HostTensor &input = inputs[index];
    auto rank = static_cast<int64_t>(input.shape.size());
    SPOOL_TRY(checkRank(context, rank));
    Shape shape(input.shape.data(), rank);
    void *data = nullptr;
    SPOOL_TRY(locate(context, input, shape, data));
    SPOOL_TRY(input.holdsStrings
                  ? internAll(context, input, shape, tensors[index])
                  : makeView(context, nullptr, data, input.element, shape,
                             tensors[index]));
  }
  for (Update update : updates)
    context.journal.watch(tensors[update.input]->data,
                          countBytes(tensors[update.input]));
  Tensor **results = tensors.data() + inputs.size();
  {
    FlushDenormals flush;
    SPOOL_TRY(entryPoint(&context, tensors.data(), results));
  }
  Context::enter(&context, "outputs");
  for (auto [input, output] : updates) {
    if (results[output]->data != tensors[input]->data ||
        getShape(results[output]) != getShape(tensors[input]))
      continue;
    outputs[output] = inputs[input];
    context.release(&std::exchange(results[output], nullptr)->object);
  }
  // The variables come last among the outputs.
  size_t numPlain = outputs.size() - updates.size();
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!results[index])
      continue;
    const HostTensor *old =
        index < numPlain ? nullptr : &inputs[updates[index - numPlain].input];
    auto *hand = handToHost;
    if (old && old->twin && context.deviceOptions.isGPU)
      hand = keepVariable;
    else if (old ? old->isOnDevice
                 : keepsOutputs && !std::count(stringOutputs.begin(),
                                               stringOutputs.end(), index))
      hand = handToDevice;
    SPOOL_TRY(hand(context, results[index], outputs[index]));
  }
  for (size_t index : stringOutputs)
    SPOOL_TRY(spellOut(context, outputs[index]));
  for (size_t index = 0; index < inputs.size(); ++index)
    context.release(&tensors[index]->object);
  return kOk;
}

/// Says that the call ended late, or ended because it was late.
static Status checkTimeout(Context &context, Status code,
                           const Watchdog::Alarm &alarm, double seconds) {
  if (code == kOk && alarm.isDue())
    Context::enter(&context, nullptr);
  else if (code != kCancelled ||
           getInterruption(context) != Interruption::Timeout)
    return code;
  char number[32];
  std::snprintf(number, sizeof(number), "%g", seconds);
  return context.fail(kDeadlineExceeded, "the call ran past its timeout of ",
                      number, " s");
}

CallResult Runner::call(abi::EntryPoint entryPoint,
                        const std::vector<HostTensor> &inputs,
                        size_t numOutputs, const std::vector<Update> &updates,
                        const std::vector<size_t> &stringOutputs,
                        Callback *callback, const Placement *placement) {
  CallResult result;
  std::unique_lock lock(state->mutex);
  CallLimits limits = state->limits;
  bool isTimed = limits.timeoutSeconds > 0;
  Watchdog *watchdog = nullptr;
  try {
    if (placement && !state->deviceOptions.isCUDA)
      return {kInvalidArgument,
              "only a model that was compiled for the target cuda takes and "
              "gives tensors on a device",
              {}};
    result.outputs.resize(numOutputs);
    if (state->idle.empty())
      state->idle.emplace_front(*state->pool, state->numThreads,
                                state->poolSize);
    if (isTimed)
      watchdog = state->pool->getWatchdog();
    if (isTimed && !watchdog)
      return {kResourceExhausted, "cannot start a thread for the timeout", {}};
  } catch (const std::bad_alloc &) {
    return {kResourceExhausted, kNoMemoryMessage, {}};
  }
  auto context = state->idle.begin();
  state->active.splice(state->active.begin(), state->idle, context);
  context->cancelled = 0;
  context->callback = callback;
  context->deviceOptions = state->deviceOptions;
  context->deviceCall.stream =
      placement ? std::optional(placement->stream) : std::nullopt;
  std::optional<Watchdog::Alarm> alarm;
  if (isTimed)
    alarm.emplace(
        *watchdog, *context,
        Watchdog::Clock::now() +
            std::chrono::duration_cast<Watchdog::Clock::duration>(
                std::chrono::duration<double>(limits.timeoutSeconds)));
  lock.unlock();

  context->heap.beginCall(limits.memoryBytes);
  try {
    if (state->spanSink)
      context->spans = state->spanSink->beginCall();
    result.code = invoke(*context, entryPoint, inputs, updates, stringOutputs,
                         placement && !placement->hostOutputs, result.outputs);
  } catch (const std::bad_alloc &) {
    result.code = context->fail(kResourceExhausted, kNoMemoryMessage);
  }
  context->spans.reset();
  DeviceStats stats;
  // The device's failure comes first, since it makes all later results void.
  if (context->device)
    if (Status failure = context->device->endCall(stats))
      result.code = failure;
  context->deviceCall.inputs.clear();
  if (context->standIns)
    context->standIns->endCall();
  if (alarm) {
    result.code =
        checkTimeout(*context, result.code, *alarm, limits.timeoutSeconds);
    alarm.reset();
  }
  context->journal.finish(/*undoes=*/result.code != kOk);
  result.allocations = context->heap.getAllocationCount();
  context->strings.clear();
  int64_t numLeft = context->heap.endCall();
  if (kSanitized && result.code == kOk && numLeft > 0)
    result.code =
        context->fail(kInternal, "the call leaked ", numLeft, " blocks");
  if (result.code != kOk) {
    result.message = context->takeMessage();
    result.outputs.clear();
  }

  lock.lock();
  state->deviceStats = stats;
  state->idle.splice(state->idle.begin(), state->active, context);
  return result;
}

void Runner::cancel() {
  std::lock_guard lock(state->mutex);
  for (Context &context : state->active)
    interrupt(context, Interruption::Cancel);
}
