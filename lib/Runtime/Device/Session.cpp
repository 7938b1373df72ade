//===- Session.cpp - A context's use of a GPU -----------------------------===//

#include "Session.h"

#include <cstring>
#include <utility>

using namespace spool;
using namespace spool::runtime;

Status Session::beginCall() {
  // One entry point may call another.
  if (std::exchange(isInCall, true))
    return report();
  hasReported = false;
  queue.beginCall(context.deviceCall.stream);
  for (const PlacedInput &input : context.deviceCall.inputs)
    mirrors.place(input);
  return report();
}

Status Session::report() {
  if (queue.getStatus() == kOk)
    return kOk;
  if (!std::exchange(hasReported, true))
    context.fail(queue.getStatus(), queue.getMessage());
  return context.failure = queue.getStatus();
}

Status Session::detach(const void *data, bool isExposed,
                       std::shared_ptr<DeviceMemory> &memory) {
  if (std::shared_ptr<KeptBlock> kept = mirrors.detach(data)) {
    kept->isExposed = isExposed;
    memory = std::move(kept);
  }
  return report();
}

Status Session::endCall(DeviceStats &stats) {
  bool hasBegun = std::exchange(isInCall, false);
  if (hasBegun)
    stats = queue.endCall();
  mirrors.clear(/*constantsToo=*/false);
  return hasBegun ? report() : kOk;
}

static void appendPlace(std::vector<uint64_t> &words, DevicePlace place) {
  words.push_back(place.block);
  words.push_back(place.offset);
}

bool Session::launch(const Launch &launch, const int64_t *arguments) {
  if (launch.isTogether && !queue.fitsTogether(launch))
    return false;
  words.clear();
  queue.attempt([&] {
    for (int64_t count = *arguments++; count > 0; --count, arguments += 2) {
      auto kind = static_cast<abi::KernelArgument>(arguments[0]);
      if (kind == abi::KernelArgument::Word)
        words.push_back(arguments[1]);
      else
        appendPlace(words,
                    mirrors.use(reinterpret_cast<void *>(arguments[1]),
                                kind == abi::KernelArgument::WrittenBuffer));
    }
  });
  return queue.launch(launch, words);
}

void Session::launch(const char *kernel, std::optional<int64_t> variant,
                     int64_t count, std::initializer_list<const Tensor *> read,
                     std::initializer_list<const Tensor *> written,
                     std::initializer_list<int64_t> numbers) {
  words.clear();
  queue.attempt([&] {
    for (const Tensor *tensor : read)
      appendPlace(words, mirrors.use(tensor->data, /*writes=*/false));
    for (const Tensor *tensor : written)
      appendPlace(words, mirrors.use(tensor->data, /*writes=*/true));
    words.insert(words.end(), numbers.begin(), numbers.end());
  });
  queue.launch(kernel, variant, count, words);
}

void Session::copy(void *target, const void *source, int64_t bytes) {
  if (bytes == 0 || target == source)
    return;
  if (mirrors.suitsHost(target, source, bytes)) {
    if (source)
      std::memmove(target, source, bytes);
    else
      std::memset(target, 0, bytes);
    return mirrors.noteHostWrite(target, bytes);
  }
  DevicePlace from = mirrors.use(source, /*writes=*/false);
  queue.moveRow(mirrors.use(target, /*writes=*/true), from, bytes);
}

bool Session::tryAdd(Element element, int64_t count, void *sum,
                     const void *addend) {
  int64_t bytes = count * getByteWidth(element);
  if (element == Element::Bool || element == Element::List || bytes == 0 ||
      (bytes <= kMaxHostWorkBytes && mirrors.isOnHost(sum, bytes) &&
       mirrors.isOnHost(addend, bytes)))
    return false;
  DevicePlace from = mirrors.use(addend, /*writes=*/false);
  queue.moveRow(mirrors.use(sum, /*writes=*/true), from, bytes,
                element == Element::Complex64    ? Element::F32
                : element == Element::Complex128 ? Element::F64
                                                 : element);
  return true;
}

/// The bytes that a kernel moves at a time, for values of this tensor.
static int64_t getUnit(const Tensor *values) {
  return getByteWidth(values->element) % 4 == 0 ? 4 : 1;
}

Status Session::sliceSparse(Tensor *indices, Tensor *values, Tensor *start,
                            Tensor *size, Tensor *&outputIndices,
                            Tensor *&outputValues) {
  int64_t numRows = getShape(indices)[0], rank = getShape(indices)[1];
  int64_t numThreads =
      (numRows + abi::kSparseRowsPerThread - 1) / abi::kSparseRowsPerThread;
  Tensor *counts = nullptr;
  SPOOL_TRY(
      makeUninitialized(context, Element::I64, Shape(&numThreads, 1), counts));
  launch(abi::kSparseCountKernel, std::nullopt, numThreads,
         {indices, start, size}, {counts}, {numRows, rank});

  // The result's size has to be read back. Each count becomes where its
  // thread's rows go.
  SPOOL_TRY(bringToHost(context, counts));
  int64_t numKept = 0;
  for (int64_t thread = 0; thread < numThreads; ++thread)
    numKept += std::exchange(getData<int64_t>(counts)[thread], numKept);
  noteHostWrite(counts->data, countBytes(counts));

  SPOOL_TRY(makeUninitialized(context, Element::I64,
                              Shape::withRows(numKept, Shape(&rank, 1)),
                              outputIndices));
  SPOOL_TRY(makeUninitialized(context, values->element, Shape(&numKept, 1),
                              outputValues));
  int64_t unit = getUnit(values);
  launch(abi::kSparseSelectKernel, unit, numThreads,
         {indices, start, size, counts, values}, {outputIndices, outputValues},
         {numRows, rank, getByteWidth(values->element) / unit});
  context.release(&counts->object);
  return report();
}

bool Session::trySparseSliceGrad(Tensor *backprop, Tensor *inputs,
                                 Tensor *start, Tensor *outputs,
                                 Tensor *result) {
  Tensor *isIrregular = nullptr;
  if (makeVector(context, Element::I64, 1, isIrregular) != kOk)
    return false;
  *getData<int64_t>(isIrregular) = 0;
  int64_t unit = getUnit(backprop), numInputs = getShape(inputs)[0];
  launch(abi::kSparseGradKernel, unit, numInputs,
         {backprop, inputs, start, outputs}, {result, isIrregular},
         {numInputs, getShape(outputs)[0], getShape(inputs)[1],
          getByteWidth(backprop->element) / unit});
  bool succeeded = bringToHost(context, isIrregular) == kOk &&
                   *getData<int64_t>(isIrregular) == 0;
  context.release(&isIrregular->object);
  return succeeded;
}

namespace spool::runtime {
extern "C" {

int32_t spoolDeviceOpen(abi::Context *call, const char *node,
                        abi::DeviceAPI api, const char *code, int64_t bytes) {
  Context &context = Context::enter(call, node);
  if (!context.device || !Session::enter(call, node).runs(code)) {
    try {
      std::shared_ptr<Keeper> keeper;
      std::string message;
      if (Status failure =
              Keeper::get(api, context.deviceOptions.device, keeper, message))
        return context.fail(failure, message);
      context.device = std::make_unique<Session>(context, keeper,
                                                 std::string_view(code, bytes));
    } catch (const std::bad_alloc &) {
      return context.fail(kResourceExhausted, kNoMemoryMessage);
    }
  }
  return Session::enter(call, node).beginCall();
}

int32_t spoolDeviceInput(abi::Context *call, const char *node, Tensor *tensor) {
  Session::enter(call, node)
      .getMirrors()
      .track(tensor->data, countBytes(tensor), Mirrors::Kind::Input);
  return kOk;
}

int32_t spoolDeviceConstant(abi::Context *call, const char *node,
                            const void *data, int64_t bytes) {
  Session::enter(call, node)
      .getMirrors()
      .track(data, bytes, Mirrors::Kind::Constant);
  return kOk;
}

int32_t spoolDeviceRead(abi::Context *call, const char *node, const void *data,
                        int64_t bytes) {
  return Session::enter(call, node).fetch(data, bytes);
}

int32_t spoolDeviceWrote(abi::Context *call, const char *node, const void *data,
                         int64_t bytes) {
  Session &session = Session::enter(call, node);
  session.noteHostWrite(data, bytes);
  return session.report();
}

int32_t spoolDeviceCopy(abi::Context *call, const char *node, void *target,
                        const void *source, int64_t bytes) {
  Session &session = Session::enter(call, node);
  session.copy(target, source, bytes);
  return session.report();
}

int32_t spoolDeviceLaunch(abi::Context *call, const char *node,
                          const char *kernel, int64_t groups, int64_t threads,
                          int64_t sharedBytes, const int64_t *arguments) {
  Session &session = Session::enter(call, node);
  session.launch({kernel, groups, threads, sharedBytes}, arguments);
  return session.report();
}

int32_t spoolDeviceTryLaunchTogether(abi::Context *call, const char *node,
                                     const char *kernel, int64_t groups,
                                     int64_t threads, int64_t sharedBytes,
                                     const int64_t *arguments,
                                     int64_t *launched) {
  Session &session = Session::enter(call, node);
  *launched = session.launch(
      {kernel, groups, threads, sharedBytes, /*isTogether=*/true}, arguments);
  return session.report();
}

} // extern "C"
} // namespace spool::runtime
