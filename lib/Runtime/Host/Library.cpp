//===- Library.cpp - The C interface of a precompiled model ---------------===//

#include "HostFeatures.h"

#include "spool/Runtime/Core/Context.h"
#include "spool/Runtime/Host/CallerTensors.h"
#include "spool/Runtime/Host/LibraryImage.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <new>
#include <string_view>

using namespace spool;
using namespace spool::runtime;
using spool::abi::LibraryImage;

static constexpr int32_t kMaxThreads = ThreadPool::kMaxThreads;

namespace {
/// What a SpoolModel is.
struct Model {
  Model(const LibraryImage &image, const SpoolOptions &options)
      : image(image), runner(options.threads) {
    const SpoolLibrary &library = image.library;
    runner.setDeviceOptions(DeviceOptions::get(library.target, options.device));
    for (size_t slot = 0; slot < library.numVariables; ++slot) {
      const SpoolTensor &initial = image.initialValues[slot];
      const char *name = "";
      if (slot < library.numNamedVariables)
        slots[name = library.namedVariables[slot].name] = slot;
      instance.addSlot(name, initial.dtype, borrow(initial));
    }
  }

  static Model &get(SpoolModel *model) {
    return *reinterpret_cast<Model *>(model);
  }

  const LibraryImage &image;
  Runner runner;
  Instance instance;
  std::map<std::string_view, size_t> slots;
};
} // namespace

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
  *model = reinterpret_cast<SpoolModel *>(new Model(image, chosen));
  return report(error, SPOOL_OK, {});
}

int32_t spool::abi::spoolLibraryCreate(const SpoolLibrary *library,
                                       const SpoolOptions *options,
                                       SpoolModel **model, SpoolError *error) {
  return reportNoMemory(error,
                        [&] { return create(library, options, model, error); });
}

void spool::abi::spoolLibraryDestroy(SpoolModel *model) {
  delete reinterpret_cast<Model *>(model);
}

/// Hands the outputs of `work` to the caller. Their owners are made first,
/// since a call that has changed the variables must not fail.
template <typename Work, typename GetDType>
static int32_t giveTensors(SpoolTensor *tensors, size_t count,
                           SpoolError *error, Work work, GetDType getDType) {
  std::vector<std::unique_ptr<HostTensor>> owners(count);
  for (std::unique_ptr<HostTensor> &owner : owners)
    owner = std::make_unique<HostTensor>();
  CallResult result = work();
  for (size_t index = 0; index < result.outputs.size(); ++index) {
    HostTensor &owner = *owners[index] = std::move(result.outputs[index]);
    tensors[index] = {getDType(index), static_cast<int32_t>(owner.shape.size()),
                      owner.shape.data(), owner.data.get(),
                      owners[index].release()};
  }
  return report(error, result.code, result.message);
}

static int32_t zeroOnFailure(int32_t code, SpoolTensor *tensors, size_t count) {
  if (code != SPOOL_OK && tensors)
    std::fill_n(tensors, count, SpoolTensor{});
  return code;
}

/// Without `where`, all is on the host.
static int32_t call(SpoolModel *model, size_t position,
                    const SpoolTensor *inputs, size_t numInputs,
                    SpoolTensor *outputs, size_t numOutputs,
                    const SpoolPlacement *where, SpoolError *error) {
  int32_t code = reportNoMemory(error, [&] {
    if (!model || (numInputs > 0 && !inputs) || (numOutputs > 0 && !outputs))
      return report(error, SPOOL_INVALID_ARGUMENT,
                    "the model, inputs and outputs must not be null");
    Model &self = Model::get(model);
    if (position >= self.image.library.numSignatures)
      return report(error, SPOOL_NOT_FOUND,
                    "the model has no signature " + std::to_string(position));
    const SpoolSignature &signature = self.image.library.signatures[position];
    if (numInputs != signature.numInputs || numOutputs != signature.numOutputs)
      return report(error, SPOOL_INVALID_ARGUMENT,
                    "the model has " + std::to_string(signature.numInputs) +
                        " inputs and " + std::to_string(signature.numOutputs) +
                        " outputs, but the call has " +
                        std::to_string(numInputs) + " and " +
                        std::to_string(numOutputs));
    Placement placement;
    if (where)
      placement = {where->stream, {}, where->hostOutputs != 0};
    if (where && where->hostInputs)
      placement.hostInputs.assign(where->hostInputs,
                                  where->hostInputs + numInputs);
    return giveTensors(
        outputs, numOutputs, error,
        [&] {
          return self.instance.call(self.runner, signature,
                                    self.image.code[position], inputs,
                                    where ? &placement : nullptr);
        },
        [&](size_t index) { return signature.outputs[index].dtype; });
  });
  return zeroOnFailure(code, outputs, numOutputs);
}

int32_t
spool::abi::spoolLibraryCallSignature(SpoolModel *model, size_t position,
                                      const SpoolTensor *inputs,
                                      size_t numInputs, SpoolTensor *outputs,
                                      size_t numOutputs, SpoolError *error) {
  return call(model, position, inputs, numInputs, outputs, numOutputs,
              /*where=*/nullptr, error);
}

int32_t spool::abi::spoolLibraryCallOnDevice(
    SpoolModel *model, size_t position, const SpoolTensor *inputs,
    size_t numInputs, SpoolTensor *outputs, size_t numOutputs,
    const SpoolPlacement *placement, SpoolError *error) {
  SpoolPlacement where = placement ? *placement : SpoolPlacement{};
  return call(model, position, inputs, numInputs, outputs, numOutputs, &where,
              error);
}

int32_t spool::abi::spoolLibraryCall(SpoolModel *model,
                                     const SpoolTensor *inputs,
                                     size_t numInputs, SpoolTensor *outputs,
                                     size_t numOutputs, SpoolError *error) {
  return spoolLibraryCallSignature(model, 0, inputs, numInputs, outputs,
                                   numOutputs, error);
}

/// Runs `work` on the slots of the variables in `names`.
template <typename Work>
static int32_t withSlots(SpoolModel *model, const char *const *names,
                         const SpoolTensor *values, size_t count,
                         SpoolError *error, Work work) {
  return reportNoMemory(error, [&]() -> int32_t {
    if (!model || (count > 0 && (!names || !values)) ||
        std::count(names, names + count, nullptr) > 0)
      return report(error, SPOOL_INVALID_ARGUMENT,
                    "the model, names and values must not be null");
    Model &self = Model::get(model);
    std::vector<size_t> slots;
    for (size_t index = 0; index < count; ++index) {
      auto found = self.slots.find(names[index]);
      if (found == self.slots.end())
        return report(error, SPOOL_NOT_FOUND,
                      std::string("the library has no variable '") +
                          names[index] +
                          "'; one that no signature assigns is a constant, "
                          "unless it was compiled with --keep-variables");
      slots.push_back(found->second);
    }
    return work(self, slots.data());
  });
}

int32_t spool::abi::spoolLibraryGetVariables(SpoolModel *model,
                                             const char *const *names,
                                             SpoolTensor *values, size_t count,
                                             SpoolError *error) {
  auto read = [&](Model &self, const size_t *slots) {
    return giveTensors(
        values, count, error, [&] { return self.instance.read(slots, count); },
        [&](size_t index) {
          return self.image.initialValues[slots[index]].dtype;
        });
  };
  return zeroOnFailure(withSlots(model, names, values, count, error, read),
                       values, count);
}

int32_t spool::abi::spoolLibrarySetVariables(SpoolModel *model,
                                             const char *const *names,
                                             const SpoolTensor *values,
                                             size_t count, SpoolError *error) {
  auto write = [&](Model &self, const size_t *slots) {
    CallResult result = self.instance.write(slots, values, count);
    return report(error, result.code, result.message);
  };
  return withSlots(model, names, values, count, error, write);
}

void spool::abi::spoolLibraryRelease(SpoolTensor *output) {
  delete static_cast<HostTensor *>(output->owner);
  *output = {};
}

void spool::abi::spoolLibraryReset(SpoolModel *model) {
  Model::get(model).instance.reset();
}

void spool::abi::spoolLibraryCancel(SpoolModel *model) {
  Model::get(model).runner.cancel();
}

int32_t spool::abi::spoolLibrarySetLimits(SpoolModel *model,
                                          const SpoolLimits *limits,
                                          SpoolError *error) {
  if (!model)
    return report(error, SPOOL_INVALID_ARGUMENT, "the model must not be null");
  SpoolLimits chosen = limits ? *limits : SpoolLimits{};
  if (const char *fault = Model::get(model).runner.trySetLimits(
          {chosen.memoryBytes, chosen.timeoutSeconds}))
    return report(error, SPOOL_INVALID_ARGUMENT, fault);
  return report(error, SPOOL_OK, {});
}

void spool::abi::spoolLibraryGetStats(SpoolModel *model, SpoolStats *stats) {
  DeviceStats last = Model::get(model).runner.getDeviceStats();
  *stats = {last.launches,  last.uploads,         last.uploadedBytes,
            last.downloads, last.downloadedBytes, last.synchronizations};
}

void spool::abi::spoolLibraryStopTransfers(SpoolModel *) {}
