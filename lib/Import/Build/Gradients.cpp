//===- Gradients.cpp - Tell a gradient what to do -------------------------===//

#include "spool/Import/Build/Gradients.h"

#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

static bool canBeMarked(const Tensor &tensor) {
  return tensor.value && hasGradient(tensor.value.getType()) &&
         !tensor.emitter->isHalted();
}

/// What is known of the elements must not let an op bypass the mark.
static Tensor replaceValue(Tensor tensor, Value marked) {
  if (tensor.kind == Kind::Data && tensor.isRanked())
    return Tensor::get(*tensor.emitter, marked, tensor.dtype, tensor.shape);
  tensor.value = marked;
  return tensor;
}

static CustomGradientOp mark(Emitter &emitter, Value value, ValueRange inputs) {
  return emitter.create<CustomGradientOp>(value.getType(), value, inputs,
                                          StringAttr(), StringAttr());
}

static CustomGradientOp mark(const Tensor &tensor, ArrayRef<Tensor> inputs) {
  SmallVector<Value> values;
  for (const Tensor &input : llvm::make_filter_range(inputs, canBeMarked))
    values.push_back(input.value);
  if (values.empty())
    values.push_back(tensor.value);
  return mark(*tensor.emitter, tensor.value, values);
}

Tensor build::stopGradient(const Tensor &tensor) {
  if (!canBeMarked(tensor) || matchPattern(tensor.value, m_Constant()) ||
      (tensor.elements.size() == 1 &&
       matchPattern(tensor.elements.front(), m_Constant())))
    return tensor;
  return replaceValue(tensor,
                      tensor.emitter->create<StopGradientOp>(tensor.value));
}

Tensor build::withRule(const Tensor &tensor, StringRef rule,
                       ArrayRef<Tensor> inputs) {
  if (!canBeMarked(tensor))
    return tensor;
  CustomGradientOp op = mark(tensor, inputs);
  op.setRule(rule);
  return replaceValue(tensor, op.getResult(0));
}

Scalar build::withSlopeOf(Scalar value, Scalar model) {
  if (matchPattern(model.getValue(), m_Constant()))
    return value;
  CustomGradientOp op =
      mark(value.getEmitter(), value.getValue(), model.getValue());
  op.setRule("same");
  return {value.getEmitter(), op.getResult(0), value.getDType()};
}

Tensor build::refuseGradient(const Tensor &tensor, ArrayRef<Tensor> inputs,
                             const Twine &reason) {
  if (!canBeMarked(tensor))
    return tensor;
  CustomGradientOp op = mark(tensor, inputs);
  op.setRefusal(reason.str());
  return replaceValue(tensor, op.getResult(0));
}

Tensor build::preferFirst(const Tensor &extreme) {
  if (auto kernel = extreme.value.getDefiningOp<linalg::GenericOp>();
      kernel && kernel.getNumReductionLoops() != 0)
    kernel->setAttr(kFirstWinsAttr, UnitAttr::get(kernel.getContext()));
  return extreme;
}

Tensor build::watch(const Tensor &tensor, size_t number) {
  if (!canBeMarked(tensor))
    return tensor;
  CustomGradientOp op = mark(tensor, tensor);
  op.setRule("same");
  op->setAttr(kWatchedAttr, tensor.emitter->builder.getIndexAttr(
                                static_cast<int64_t>(number)));
  return replaceValue(tensor, op.getResult(0));
}
