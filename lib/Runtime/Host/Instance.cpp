//===- Instance.cpp - A model's state, and calls on it --------------------===//

#include "spool/Runtime/Host/Instance.h"

#include "spool/Runtime/Core/Context.h"
#include "spool/Runtime/Host/CallerTensors.h"

#include <algorithm>
#include <array>
#include <new>
#include <unistd.h>

using namespace spool;
using namespace spool::runtime;

std::shared_ptr<void> spool::drawSeed() {
  auto words = std::make_shared<std::array<int64_t, kSeedWords>>();
  return getentropy(words.get(), sizeof(*words)) == 0 ? words : nullptr;
}

/// Access to the slots, for as long as it lives.
class Instance::Turn {
public:
  enum Kind : uint8_t { None, Reads, Writes };

  Turn(Instance &instance, Kind kind) {
    if (kind == None)
      return;
    std::lock_guard waiting(instance.queue);
    if (kind == Writes)
      writing = std::unique_lock(instance.access);
    else
      reading = std::shared_lock(instance.access);
  }

private:
  std::unique_lock<std::shared_mutex> writing;
  std::shared_lock<std::shared_mutex> reading;
};

static HostTensor addTwin(HostTensor tensor) {
  tensor.twin = std::make_shared<Twin>();
  return tensor;
}

template <typename Work>
static CallResult reportNoMemory(Work work) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return {kResourceExhausted, kNoMemoryMessage, {}};
  }
}

void Instance::Slot::set(HostTensor &&value) {
  initial.twin->memory.reset();
  current = std::move(value);
}

size_t Instance::addSlot(std::string name, int32_t dtype, HostTensor initial) {
  Turn turn(*this, Turn::Writes);
  numVariables += !name.empty();
  state.push_back({std::move(name), dtype, addTwin(std::move(initial)), {}});
  return state.size() - 1;
}

CallResult Instance::call(Runner &runner, const SpoolSignature &signature,
                          const SignatureCode &code, const SpoolTensor *inputs,
                          const Placement *placement,
                          size_t numKnownVariables) {
  return reportNoMemory([&]() -> CallResult {
    std::vector<HostTensor> operands;
    operands.reserve(signature.numInputs + code.numUses);
    for (size_t index = 0; index < signature.numInputs; ++index) {
      const SpoolTensorSpec &spec = signature.inputs[index];
      if (std::string fault = findFault(spec, inputs[index]); !fault.empty())
        return {kInvalidArgument,
                std::string("input '") + spec.name + "' " + fault,
                {}};
      HostTensor &operand = operands.emplace_back(borrow(inputs[index]));
      operand.name = spec.name;
      operand.isOnDevice =
          placement && !operand.holdsStrings &&
          (placement->hostInputs.empty() || !placement->hostInputs[index]);
    }

    const StateUse *uses = code.uses, *end = uses + code.numUses;
    Turn::Kind kind = Turn::None;
    for (const StateUse *use = uses; use != end; ++use)
      if (use->slot != StateUse::kSeed)
        kind = std::max(kind, use->isAssigned ? Turn::Writes : Turn::Reads);
    Turn turn(*this, kind);
    if (numVariables > numKnownVariables)
      return {kStale, {}, {}};

    std::vector<Update> updates;
    for (const StateUse *use = uses; use != end; ++use) {
      if (use->slot == StateUse::kSeed) {
        operands.push_back({abi::Element::I64, {kSeedWords}, drawSeed()});
        if (!operands.back().data)
          return {SPOOL_UNAVAILABLE, "the system gives no random seed", {}};
        continue;
      }
      Slot &slot = state[use->slot];
      if (use->isAssigned) {
        if (!slot.current)
          slot.set(addTwin(copy(slot.initial)));
        updates.push_back(
            {operands.size(), signature.numOutputs + updates.size()});
      }
      operands.push_back(slot.get());
    }
    std::vector<size_t> stringOutputs;
    for (size_t index = 0; index < signature.numOutputs; ++index)
      if (signature.outputs[index].dtype == kStringDType)
        stringOutputs.push_back(index);
    CallResult result = runner.call(
        code.entryPoint, operands, signature.numOutputs + updates.size(),
        updates, stringOutputs, /*callback=*/nullptr, placement);
    if (result.code != kOk)
      return result;
    for (auto [input, output] : updates)
      state[uses[input - signature.numInputs].slot].set(
          std::move(result.outputs[output]));
    result.outputs.resize(signature.numOutputs);
    return result;
  });
}

CallResult Instance::read(const size_t *slots, size_t count) {
  return reportNoMemory([&] {
    CallResult result;
    Turn turn(*this, Turn::Reads);
    for (size_t index = 0; index < count && result.code == kOk; ++index) {
      const HostTensor &value = state[slots[index]].get();
      if (!value.isOnlyInTwin()) {
        result.outputs.push_back(copy(value));
        continue;
      }
      result.outputs.push_back(allocateLike(value));
      result.code = value.twin->memory->read(result.outputs.back().data.get(),
                                             countBytes(value), result.message);
    }
    if (result.code != kOk)
      result.outputs.clear();
    return result;
  });
}

CallResult Instance::write(const size_t *slots, const SpoolTensor *values,
                           size_t count) {
  return reportNoMemory([&]() -> CallResult {
    Turn turn(*this, Turn::Writes);
    std::vector<HostTensor> copies;
    for (size_t index = 0; index < count; ++index) {
      const Slot &slot = state[slots[index]];
      const std::vector<int64_t> &shape = slot.initial.shape;
      SpoolTensorSpec spec{nullptr, slot.dtype,
                           static_cast<int32_t>(shape.size()), shape.data()};
      if (std::string fault = findFault(spec, values[index]); !fault.empty())
        return {kInvalidArgument, "variable '" + slot.name + "' " + fault, {}};
      copies.push_back(addTwin(copy(borrow(values[index]))));
    }
    for (size_t index = 0; index < count; ++index)
      state[slots[index]].set(std::move(copies[index]));
    return {};
  });
}

void Instance::reset() {
  Turn turn(*this, Turn::Writes);
  for (Slot &slot : state)
    slot.current.reset();
}
