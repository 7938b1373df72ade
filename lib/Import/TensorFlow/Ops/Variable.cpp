//===- Variable.cpp - Reading and assigning variables ---------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Gradients.h"

using namespace spool;
using namespace spool::tf;

static void importHandle(OpContext &op, Kind kind) {
  Tensor handle;
  handle.kind = kind;
  handle.dtype = op.getDType("dtype");
  handle.variable = &op.getVariable(handle.dtype);
  op.yield(handle);
}

static VariableTable &getVariables(OpContext &op) {
  return op.getImporter().variables;
}

static bool requireDType(OpContext &op, DType dtype) {
  return op.require(op[0].dtype == dtype, "the variable '",
                    op[0].variable->name, "' holds ", op[0].dtype, ", not ",
                    dtype);
}

static void importRead(OpContext &op) {
  if (requireDType(op, op.getDType("dtype")))
    op.yield(getVariables(op).read(*op[0].variable));
}

static void assign(OpContext &op, const Tensor &value) {
  getVariables(op).assign(*op[0].variable, stopGradient(value));
  if (op[0].kind == Kind::Reference)
    op.yield(op[0]);
}

static void importAssign(OpContext &op) {
  if (!requireDType(op, op[1].dtype))
    return;
  Tensor old = getVariables(op).peek(*op[0].variable);
  if (old && op.getBool("validate_shape", op[0].kind == Kind::Reference))
    op.requireShape(op[1].shape, op.getRanked(old).shape, "the new value");
  assign(op, op[1]);
}

Tensor tf::readVariable(OpContext &op, DType dtype) {
  Tensor value = getVariables(op).read(*op[0].variable);
  if (!requireDType(op, dtype))
    return {};
  value = op.getRanked(value);
  return op.isHalted() ? Tensor() : value;
}

void tf::updateVariable(OpContext &op, DType dtype,
                        function_ref<Tensor(const Tensor &)> update) {
  Tensor old = readVariable(op, dtype);
  if (!old)
    return;
  Tensor value = update(old);
  if (!op.isHalted())
    assign(op, value);
}

static void importUpdate(OpContext &op, Scalar (*combine)(Scalar, Scalar)) {
  updateVariable(op, op[1].dtype, [&](const Tensor &old) {
    if (!op.requireShape(op[1].shape, old.shape, "the update"))
      return old;
    return generate(op, old.dtype, old.shape, [&](Indices at) {
      return combine(old.at(at), op[1].at(at));
    });
  });
}

static void importIsInitialized(OpContext &op) {
  op.yield(Tensor::get(Scalar::fromCondition(
      op, getVariables(op).isInitialized(*op[0].variable))));
}

static void importCountUpTo(OpContext &op) {
  Tensor count = readVariable(op, op.getIndexDType("T"));
  int64_t limit = op.getInt("limit");
  if (!count || !op.requireShape(count.shape, {}, "the counter"))
    return;
  op.check(count.getIndex() < limit, ErrorCode::OutOfRange,
           "the counter has reached its limit of ", limit);
  getVariables(op).assign(*op[0].variable, Tensor::get(count.getScalar() + 1));
  op.yield(count);
}

static void importTemporary(OpContext &op) {
  std::optional<SmallVector<int64_t>> sizes = op.getShapeAttr("shape");
  if (!op.require(sizes && !llvm::is_contained(*sizes, -1),
                  "expects a shape that is fully known"))
    return;
  DType dtype = op.getDType("dtype");
  getVariables(op).assign(
      op.getVariable(dtype),
      zeros(op, dtype, Shape(sizes->begin(), sizes->end())));
  importHandle(op, Kind::Reference);
}

void tf::addVariableOps(OpTable &table) {
  table.add("TemporaryVariable", "", kAnyDType, importTemporary);
  table.add("DestroyTemporaryVariable", "ref", kAnyDType, [](OpContext &op) {
    op.yield(getVariables(op).readReference(op[0]));
  });
  table.add("VarIsInitializedOp", "resource", kAnyDType, importIsInitialized);
  table.add("IsVariableInitialized", "ref", kAnyDType, importIsInitialized);
  table.add("ResourceCountUpTo", "resource", kIndices, importCountUpTo,
            Role::Effect);
  table.add("CountUpTo", "ref", kIndices, importCountUpTo, Role::Effect);
  table.add("VarHandleOp", "", kAnyDType,
            [](OpContext &op) { importHandle(op, Kind::Resource); });
  table.add("Variable VariableV2", "", kAnyDType,
            [](OpContext &op) { importHandle(op, Kind::Reference); });
  table.add("ReadVariableOp", "resource", kAnyDType, importRead);
  table.add("DisableCopyOnRead", "resource", kAnyDType, [](OpContext &) {});

  auto add = [](OpContext &op) { importUpdate(op, tf::operator+); };
  auto subtract = [](OpContext &op) { importUpdate(op, tf::operator-); };
  table.add("AssignVariableOp", "resource T", kAnyDType, importAssign,
            Role::Effect);
  table.add("AssignAddVariableOp", "resource T", kNumbers, add, Role::Effect);
  table.add("AssignSubVariableOp", "resource T", kNumbers, subtract,
            Role::Effect);
  table.add("Assign", "ref T", kAnyDType, importAssign, Role::Effect);
  table.add("AssignAdd", "ref T", kNumbers, add, Role::Effect);
  table.add("AssignSub", "ref T", kNumbers, subtract, Role::Effect);
}
