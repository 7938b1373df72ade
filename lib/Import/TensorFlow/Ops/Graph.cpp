//===- Graph.cpp - Constants, inputs and checks ---------------------------===//

#include "OpContext.h"

#include "spool/Import/Build/Gradients.h"

using namespace spool;
using namespace spool::tf;

static void forward(OpContext &op) { op.yieldAll(Tensors(op.getInputs())); }

static void importConst(OpContext &op) {
  Tensor value = op.getTensor("value");
  if (value)
    op.require(op.getDType("dtype", value.dtype) == value.dtype,
               "its dtype is not that of its value, ", value.dtype);
  op.yield(value);
}

static void importPlaceholder(OpContext &op) {
  op.require(false, "this input is needed, but was not fed");
}

static void importCheckNumerics(OpContext &op) {
  const Tensor &x = op[0];
  Scalar infinity = Scalar::getHighest(op, widen(x.dtype));
  Condition isFinite = holdsEverywhere(op, x.shape, [&](Indices at) {
    return abs(x.at(at).widen()) < infinity;
  });
  op.require(isFinite, op.getString("message"),
             ": the tensor has NaN or infinite values");
  op.yield(x);
}

static void importEnsureShape(OpContext &op) {
  std::optional<SmallVector<int64_t>> declared = op.getShapeAttr("shape");
  if (!declared)
    return op.yield(op[0]);
  Tensor x = op.castToRank(op[0], static_cast<int64_t>(declared->size()));
  if (op.isHalted())
    return;
  Shape shape;
  for (auto [size, wanted] : llvm::zip_equal(x.shape, *declared))
    shape.push_back(wanted < 0 ? size : wanted);
  op.requireShape(x.shape, shape, "its input");
  op.yield(x.elements.empty() ? Tensor::get(op, x.value, x.dtype, shape) : x);
}

void tf::addGraphOps(OpTable &table) {
  table.add("Const", "", kAnyDType, importConst);
  table.add("Placeholder PlaceholderV2", "", kAnyDType, importPlaceholder);
  // An Identity shares the buffer of a reference variable, and so shows later
  // assignments.
  table.add("Identity", "value~", kAnyDType, forward);
  table.add("DeepCopy GuaranteeConst PlaceholderWithDefault Snapshot _Retval",
            "value", kAnyDType, forward);
  table.add("PreventGradient", "value", kAnyDType, [](OpContext &op) {
    op.yield(refuseGradient(
        op[0], op[0], "its gradient is prevented: " + op.getString("message")));
  });
  table.add("StopGradient", "value", kAnyDType,
            [](OpContext &op) { op.yield(stopGradient(op[0])); });
  table.add("IdentityN", "value*", kAnyDType, forward);
  table.add("NoOp", "", kAnyDType, forward);
  table.add("DeviceIndex", "", kAnyDType, [](OpContext &op) {
    SmallVector<StringRef> names = op.getStrings("device_names");
    op.yield(Tensor::fromIndex(op, DType::Int32,
                               llvm::find(names, "CPU") - names.begin()));
  });
  table.add("CheckNumerics CheckNumericsV2", "T", kFloats, importCheckNumerics);
  table.add("EnsureShape", "T~", kAnyDType, importEnsureShape);
}
