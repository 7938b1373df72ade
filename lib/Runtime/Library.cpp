//===- Library.cpp - The C interface of a precompiled model ---------------===//

#include "HostFeatures.h"
#include "Tensor.h"

#include "spool/Runtime/LibraryImage.h"
#include "spool/Runtime/Runner.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>
#include <string_view>

using namespace spool;
using namespace spool::runtime;
using spool::abi::LibraryImage;

static constexpr int32_t kMaxThreads = 1024;

namespace {

struct DTypeFacts {
  const char *name;
  Element element;
  uint8_t alignment;
};

/// What a SpoolModel is.
struct Instance {
  Instance(const LibraryImage &image, const SpoolOptions &options)
      : image(image), device(options.device), runner(options.threads) {
    runner.setDeviceOptions({device});
  }

  static Instance &get(SpoolModel *model) {
    return *reinterpret_cast<Instance *>(model);
  }

  const LibraryImage &image;
  unsigned device;
  Runner runner;
  /// Empty while they have their initial values.
  std::vector<HostTensor> variables;
  std::mutex variablesMutex;
};

} // namespace

/// Null if `dtype` is no SpoolDType.
static const DTypeFacts *getFacts(int32_t dtype) {
  static constexpr DTypeFacts kFacts[] = {
      {"bool", Element::Bool, 1},
      {"int8", Element::I8, 1},
      {"int16", Element::I16, 2},
      {"int32", Element::I32, 4},
      {"int64", Element::I64, 8},
      {"uint8", Element::I8, 1},
      {"uint16", Element::I16, 2},
      {"uint32", Element::I32, 4},
      {"uint64", Element::I64, 8},
      {"float16", Element::F16, 2},
      {"bfloat16", Element::BF16, 2},
      {"float32", Element::F32, 4},
      {"float64", Element::F64, 8},
      {"complex64", Element::Complex64, 4},
      {"complex128", Element::Complex128, 8}};
  return dtype >= SPOOL_BOOL && dtype <= SPOOL_COMPLEX128
             ? &kFacts[dtype - SPOOL_BOOL]
             : nullptr;
}

static int32_t report(SpoolError *error, int32_t code,
                      std::string_view message) {
  if (!error)
    return code;
  size_t length = message.copy(error->message, sizeof(error->message) - 1);
  if (length < message.size())
    std::fill_n(error->message + length - 3, 3, '.');
  error->message[length] = '\0';
  return error->code = code;
}

/// Keeps an exception from reaching C.
template <typename Work>
static int32_t reportNoMemory(SpoolError *error, Work work) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return report(error, SPOOL_RESOURCE_EXHAUSTED, kNoMemoryMessage);
  }
}

static std::string describeType(int32_t dtype, int32_t rank,
                                const int64_t *shape) {
  std::string text = getFacts(dtype)->name;
  if (rank < 0)
    return text + " of any rank";
  text += '[';
  for (int32_t dim = 0; dim < rank; ++dim)
    text.append(dim ? ", " : "")
        .append(shape[dim] < 0 ? "?" : std::to_string(shape[dim]));
  return text + ']';
}

/// Says why `tensor` is not one that `spec` describes, or gives nothing.
static std::string findFault(const SpoolTensorSpec &spec,
                             const SpoolTensor &tensor) {
  const DTypeFacts *facts = getFacts(tensor.dtype);
  if (!facts)
    return "has no dtype: " + std::to_string(tensor.dtype) +
           " is not a SpoolDType";
  if (tensor.rank < 0 || tensor.rank > spool::abi::kMaxRank)
    return "has rank " + std::to_string(tensor.rank) +
           ", which is not from 0 to " + std::to_string(spool::abi::kMaxRank);
  if (tensor.rank > 0 && !tensor.shape)
    return "has a rank but no shape";

  bool fits =
      tensor.dtype == spec.dtype && (spec.rank < 0 || spec.rank == tensor.rank);
  bool isEmpty = false;
  int64_t bytes = getByteWidth(facts->element);
  for (int32_t dim = 0; dim < tensor.rank; ++dim) {
    int64_t size = tensor.shape[dim];
    if (size < 0 ||
        __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes))
      return "cannot have a size of " + std::to_string(size) +
             " in dimension " + std::to_string(dim);
    isEmpty |= size == 0;
    fits = fits &&
           (spec.rank < 0 || spec.shape[dim] < 0 || spec.shape[dim] == size);
  }
  if (!fits)
    return "must be " + describeType(spec.dtype, spec.rank, spec.shape) +
           ", but got " + describeType(tensor.dtype, tensor.rank, tensor.shape);
  if (isEmpty)
    return {};
  if (!tensor.data)
    return "has no data for its shape";
  if (reinterpret_cast<uintptr_t>(tensor.data) % facts->alignment != 0)
    return "has data that is not aligned to " +
           std::to_string(facts->alignment) + " bytes";
  return {};
}

static HostTensor borrow(const SpoolTensor &tensor) {
  return {getFacts(tensor.dtype)->element,
          {tensor.shape, tensor.shape + tensor.rank},
          {std::shared_ptr<void>(), const_cast<void *>(tensor.data)}};
}

static int32_t create(const SpoolLibrary *library, const SpoolOptions *options,
                      SpoolModel **model, SpoolError *error) {
  if (!library || !model)
    return report(error, SPOOL_INVALID_ARGUMENT,
                  "the library and the place for the model must not be null");
  *model = nullptr;
  const auto &image = *reinterpret_cast<const LibraryImage *>(library);
  if (std::string missing = listMissingFeatures(image); !missing.empty())
    return report(error, SPOOL_FAILED_PRECONDITION,
                  std::string(library->name) + " was compiled for the CPU " +
                      library->cpu + ", but this CPU lacks " + missing +
                      "; compile it again with another --cpu");
  SpoolOptions chosen = options ? *options : SpoolOptions{};
  if (chosen.threads < 0 || chosen.threads > kMaxThreads)
    return report(error, SPOOL_INVALID_ARGUMENT,
                  "threads must be from 0 to " + std::to_string(kMaxThreads) +
                      ", but is " + std::to_string(chosen.threads));
  if (chosen.device < 0)
    return report(error, SPOOL_NOT_FOUND,
                  "there is no device " + std::to_string(chosen.device));
  if (chosen.device != 0 && std::strcmp(library->target, "cpu") == 0)
    return report(error, SPOOL_NOT_FOUND,
                  "the CPU has only device 0, not " +
                      std::to_string(chosen.device));
  *model = reinterpret_cast<SpoolModel *>(new Instance(image, chosen));
  return report(error, SPOOL_OK, {});
}

int32_t spool::abi::spoolLibraryCreate(const SpoolLibrary *library,
                                       const SpoolOptions *options,
                                       SpoolModel **model, SpoolError *error) {
  return reportNoMemory(error,
                        [&] { return create(library, options, model, error); });
}

void spool::abi::spoolLibraryDestroy(SpoolModel *model) {
  delete reinterpret_cast<Instance *>(model);
}

static int32_t call(Instance &self, const SpoolTensor *inputs,
                    SpoolTensor *outputs, SpoolError *error) {
  const SpoolLibrary &library = self.image.library;
  std::vector<HostTensor> operands;
  operands.reserve(library.numInputs + library.numVariables);
  for (size_t index = 0; index < library.numInputs; ++index) {
    const SpoolTensorSpec &spec = library.inputs[index];
    if (std::string fault = findFault(spec, inputs[index]); !fault.empty())
      return report(error, SPOOL_INVALID_ARGUMENT,
                    std::string("input '") + spec.name + "' " + fault);
    operands.push_back(borrow(inputs[index]));
  }

  std::unique_lock lock(self.variablesMutex, std::defer_lock);
  if (library.numVariables > 0) {
    lock.lock();
    for (size_t index = 0; index < library.numVariables; ++index)
      operands.push_back(self.variables.empty()
                             ? borrow(self.image.initialValues[index])
                             : self.variables[index]);
  }
  CallResult result =
      self.runner.call(self.image.entryPoint, operands,
                       library.numOutputs + library.numVariables);
  if (result.code != SPOOL_OK)
    return report(error, result.code, result.message);

  for (size_t index = 0; index < library.numOutputs; ++index) {
    auto *owner =
        new (std::nothrow) HostTensor(std::move(result.outputs[index]));
    if (!owner) {
      while (index > 0)
        spool::abi::spoolLibraryRelease(&outputs[--index]);
      return report(error, SPOOL_RESOURCE_EXHAUSTED, kNoMemoryMessage);
    }
    outputs[index] = {library.outputs[index].dtype,
                      static_cast<int32_t>(owner->shape.size()),
                      owner->shape.data(), owner->data.get(), owner};
  }
  // Only now can the call no longer fail.
  if (library.numVariables > 0) {
    self.variables = std::move(result.outputs);
    self.variables.erase(self.variables.begin(),
                         self.variables.begin() + library.numOutputs);
  }
  return report(error, SPOOL_OK, {});
}

int32_t spool::abi::spoolLibraryCall(SpoolModel *model,
                                     const SpoolTensor *inputs,
                                     size_t numInputs, SpoolTensor *outputs,
                                     size_t numOutputs, SpoolError *error) {
  int32_t code = reportNoMemory(error, [&] {
    if (!model || (numInputs > 0 && !inputs) || (numOutputs > 0 && !outputs))
      return report(error, SPOOL_INVALID_ARGUMENT,
                    "the model, inputs and outputs must not be null");
    const SpoolLibrary &library = Instance::get(model).image.library;
    if (numInputs != library.numInputs || numOutputs != library.numOutputs)
      return report(error, SPOOL_INVALID_ARGUMENT,
                    "the model has " + std::to_string(library.numInputs) +
                        " inputs and " + std::to_string(library.numOutputs) +
                        " outputs, but the call has " +
                        std::to_string(numInputs) + " and " +
                        std::to_string(numOutputs));
    return call(Instance::get(model), inputs, outputs, error);
  });
  if (code != SPOOL_OK && outputs)
    std::fill_n(outputs, numOutputs, SpoolTensor{});
  return code;
}

void spool::abi::spoolLibraryRelease(SpoolTensor *output) {
  delete static_cast<HostTensor *>(output->owner);
  *output = {};
}

void spool::abi::spoolLibraryReset(SpoolModel *model) {
  Instance &self = Instance::get(model);
  std::lock_guard lock(self.variablesMutex);
  self.variables.clear();
}

void spool::abi::spoolLibraryCancel(SpoolModel *model) {
  Instance::get(model).runner.cancel();
}

int32_t spool::abi::spoolLibrarySetLimits(SpoolModel *model,
                                          const SpoolLimits *limits,
                                          SpoolError *error) {
  if (!model)
    return report(error, SPOOL_INVALID_ARGUMENT, "the model must not be null");
  SpoolLimits chosen = limits ? *limits : SpoolLimits{};
  if (const char *fault = Instance::get(model).runner.trySetLimits(
          {chosen.memoryBytes, chosen.timeoutSeconds}))
    return report(error, SPOOL_INVALID_ARGUMENT, fault);
  return report(error, SPOOL_OK, {});
}

void spool::abi::spoolLibraryGetStats(SpoolModel *model, SpoolStats *stats) {
  DeviceStats last = Instance::get(model).runner.getDeviceStats();
  *stats = {last.launches,  last.uploads,         last.uploadedBytes,
            last.downloads, last.downloadedBytes, last.synchronizations};
}

void spool::abi::spoolLibraryStopTransfers(SpoolModel *model) {
  Instance &self = Instance::get(model);
  self.runner.setDeviceOptions({self.device, /*keepsData=*/true});
}
