//===- Runner.cpp - Call compiled code from a host ------------------------===//

#include "spool/Runtime/Runner.h"

#include "Tensor.h"

#include <cstring>
#include <list>
#include <mutex>

using namespace spool;
using namespace spool::runtime;

struct Runner::State {
  explicit State(unsigned numThreads) : threads(numThreads) {}

  ThreadPool threads;
  DeviceOptions deviceOptions;
  DeviceStats deviceStats;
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

DeviceStats Runner::getDeviceStats() const {
  std::lock_guard lock(state->mutex);
  return state->deviceStats;
}

/// Takes the reference to `tensor`, and its buffer too if nothing else needs
/// that and it is not mostly unused.
static Status handToHost(Context &context, Tensor *tensor, HostTensor &result) {
  ShapeRef shape = getShape(tensor);
  int64_t bytes = shape.countElements(getByteWidth(tensor->element));
  bool fetches = !context.device || !context.deviceOptions.keepsData;
  if (fetches)
    SPOOL_TRY(bringToHost(context, tensor));
  if (!isSole(&tensor->object) || !isSole(tensor->buffer) ||
      bytes < Buffer::get(tensor->buffer)->bytes / 4) {
    Tensor *copy = nullptr;
    SPOOL_TRY(makeUninitialized(context, tensor->element, shape, copy));
    if (bytes > 0 && fetches)
      std::memcpy(copy->data, tensor->data, bytes);
    context.release(&tensor->object);
    tensor = copy;
  }
  result.element = tensor->element;
  result.shape.assign(getShape(tensor).begin(), getShape(tensor).end());
  result.data = {context.heap.detach(tensor->buffer), tensor->data};
  tensor->buffer = nullptr;
  context.release(&tensor->object);
  return kOk;
}

static Status invoke(Context &context, abi::EntryPoint entryPoint,
                     const std::vector<HostTensor> &inputs,
                     std::vector<HostTensor> &outputs) {
  Context::enter(&context, "inputs");
  std::vector<Tensor *> tensors(inputs.size() + outputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const HostTensor &input = inputs[index];
    auto rank = static_cast<int64_t>(input.shape.size());
    SPOOL_TRY(checkRank(context, rank));
    SPOOL_TRY(makeView(context, nullptr, input.data.get(), input.element,
                       Shape(input.shape.data(), rank), tensors[index]));
  }
  Tensor **results = tensors.data() + inputs.size();
  {
    FlushDenormals flush;
    SPOOL_TRY(entryPoint(&context, tensors.data(), results));
  }
  Context::enter(&context, "outputs");
  for (size_t index = 0; index < outputs.size(); ++index)
    SPOOL_TRY(handToHost(context, results[index], outputs[index]));
  for (size_t index = 0; index < inputs.size(); ++index)
    context.release(&tensors[index]->object);
  return kOk;
}

CallResult Runner::call(abi::EntryPoint entryPoint,
                        const std::vector<HostTensor> &inputs,
                        size_t numOutputs) {
  std::unique_lock lock(state->mutex);
  if (state->idle.empty())
    state->idle.emplace_front(state->threads);
  auto context = state->idle.begin();
  state->active.splice(state->active.begin(), state->idle, context);
  context->cancelled = 0;
  context->deviceOptions = state->deviceOptions;
  lock.unlock();

  CallResult result;
  result.outputs.resize(numOutputs);
  context->heap.beginCall();
  result.code = invoke(*context, entryPoint, inputs, result.outputs);
  DeviceStats stats;
  // The device's failure comes first, since it makes all later results void.
  if (context->device)
    if (Status failure = context->device->endCall(stats))
      result.code = failure;
  result.allocations = context->heap.getAllocationCount();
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
    __atomic_store_n(&context.cancelled, 1, __ATOMIC_RELAXED);
}
