//===- VariableOps.cpp - Read and assign without Python -------------------===//

#include "VariableOps.h"

#include "Session.h"

#include "spool/Runtime/Core/Tensor.h"

#include "llvm/ADT/Sequence.h"

using namespace spool;
using namespace spool::python;
using namespace spool::runtime;

template <typename T>
static void accumulate(void *memory, const Tensor *terms, bool subtracts) {
  auto *totals = static_cast<T *>(memory);
  for (int64_t index : llvm::seq(countElements(terms))) {
    T term = getData<T>(terms)[index];
    totals[index] += subtracts ? -term : term;
  }
}

/// Gives whether it could.
static bool tryUpdate(VariableOp op, void *memory, const Tensor *value) {
  bool subtracts = op == VariableOp::Subtract;
  if (op == VariableOp::Assign)
    std::copy_n(getData(value), countBytes(value), static_cast<char *>(memory));
  else if (value->element == Element::F32)
    accumulate<float>(memory, value, subtracts);
  else if (value->element == Element::F64)
    accumulate<double>(memory, value, subtracts);
  else if (value->element == Element::I64)
    accumulate<uint64_t>(memory, value, subtracts);
  else
    return false;
  return true;
}

std::optional<Status>
VariableOps::tryRun(Context &context, Tensor *const *inputs, Tensor **outputs) {
  VariableOp op = called.ops[*getData<int64_t>(inputs[0])];
  if (op == VariableOp::None)
    return std::nullopt;
  auto number = *getData<uint64_t>(inputs[1]);
  if (number >= called.variables.size())
    return std::nullopt;
  const auto &variable = called.variables[number];
  if (!variable)
    return std::nullopt;

  capi::Owned<capi::Status> status(capi::NewStatus());
  capi::VariableInputLockHolder *holder = nullptr;
  capi::MaybeLockVariableInputMutexesInOrder(
      kernel, /*isExclusive=*/true, /*isSparse=*/false, &variable->position, 1,
      capi::copyTensor, &holder, status.get());
  capi::Owned<capi::VariableInputLockHolder> lock(holder);
  capi::Tensor *found = nullptr;
  if (capi::GetCode(status.get()) == kOk)
    capi::GetInputTensorFromVariable(
        kernel, variable->position, /*isLocked=*/true, /*isVariant=*/false,
        /*isSparse=*/false, capi::copyTensor, &found, status.get());
  capi::Owned<capi::Tensor> held(found);
  if (!found || capi::TensorType(found) != variable->theirDType)
    return std::nullopt;

  llvm::SmallVector<int64_t> sizes;
  for (int dim : llvm::seq(capi::NumDims(found)))
    sizes.push_back(capi::Dim(found, dim));
  Element element = getElement(variable->dtype);
  if (op != VariableOp::Read) {
    const Tensor *value = inputs[2];
    if (value->element == element && llvm::equal(getShape(value), sizes) &&
        tryUpdate(op, capi::TensorData(found), value))
      return kOk;
    return std::nullopt;
  }
  SPOOL_TRY(makeResult(context, variable->dtype, sizes, outputs[0]));
  std::copy_n(static_cast<char *>(capi::TensorData(found)),
              countBytes(outputs[0]), getData(outputs[0]));
  return kOk;
}

Status VariableOps::run(Context &context, int64_t numInputs,
                        Tensor *const *inputs, int64_t numOutputs,
                        Tensor **outputs) {
  if (std::optional<Status> status = tryRun(context, inputs, outputs))
    return *status;
  return rest.run(context, numInputs, inputs, numOutputs, outputs);
}
