//===- Array.cpp - TensorArrays and stacks --------------------------------===//

#include "Ops/Shared.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

static mlir::DenseI64ArrayAttr getShapeAttr(OpContext &op, StringRef name) {
  std::optional<SmallVector<int64_t>> shape = op.getShapeAttr(name);
  return shape ? op.emitter.builder.getDenseI64ArrayAttr(*shape) : nullptr;
}

/// An array of variants holds tickets for them. See VariantPool.cpp.
static DType getStoredDType(OpContext &op) {
  return op.getItemDType("dtype").value_or(DType::Int64);
}

static Value getIndexValue(OpContext &op, size_t input) {
  return op[input].getIndex().materialize(op);
}

static void yieldWithFlow(OpContext &op, const Tensor &array) {
  op.yield(array);
  op.yield(zeros(op, DType::Float32, {}));
}

static void declare(OpContext &op, Container &arrays,
                    const DeclaredShape &shape) {
  arrays.declare(op, shape);
  arrays.include(op, getZerosOutline(*arrays.getDType(), shape));
}

static void importCreate(OpContext &op) {
  DType dtype = getStoredDType(op);
  Container &arrays = op.getContainer(Kind::Array, dtype);
  DeclaredShape shape = toDeclaredShape(op.getShapeAttr("element_shape"));
  declare(op, arrays, shape);
  // Writes that fail must not leave a type that contradicts the declaration.
  if (!merge(shape, arrays.getItem().dims))
    arrays.include(op, {dtype, PartialShape(shape->size())});

  bool grows = op.getBool("dynamic_size");
  StringRef name = op.getString("tensor_array_name");
  auto create = op.emitter.create<ArrayCreateOp>(
      arrays.getType(op), getIndexValue(op, 0),
      getShapeAttr(op, "element_shape"), grows,
      op.getBool("clear_after_read", true),
      op.getBool("identical_element_shapes"),
      name.empty() ? nullptr : op.emitter.builder.getStringAttr(name));
  std::optional<Index> length;
  if (!grows)
    length = max(op[0].getIndex(), 0);
  yieldWithFlow(op, arrays.describe(op, create, length));
}

/// Returns false if `value` cannot be stored.
static bool store(OpContext &op, const Tensor &value, Outline item) {
  if (!requireStorable(op, op[0], value))
    return false;
  item.forgetContents();
  op[0].container->store(op, item);
  return true;
}

static void importWrite(OpContext &op) {
  if (store(op, op[2], getResolvedOutline(op[2])))
    op.emitter.create<ArrayWriteOp>(op[0].value, getIndexValue(op, 1),
                                    op[2].value);
  op.yield(op[3]);
}

static void importScatter(OpContext &op) {
  const Tensor &indices = op[1], &rows = op[2];
  requireOneIndexPerRow(op, indices, rows);
  if (store(op, rows, getResolvedOutline(rows).getRows()))
    op.emitter.create<ArrayScatterOp>(op[0].value, indices.value, rows.value);
  op.yield(op[3]);
}

static void importSplit(OpContext &op) {
  if (store(op, op[1], getResolvedOutline(op[1]).getRows().prepend({})))
    op.emitter.create<ArraySplitOp>(op[0].value, op[1].value, op[2].value);
  op.yield(op[3]);
}

static void importRead(OpContext &op) {
  if (!requireItemDType(op, op[0], getStoredDType(op)))
    return;
  yieldRead(op, op[0], op[0].container->getItem(), [&](mlir::Type type) {
    return op.emitter.create<ArrayReadOp>(type, op[0].value,
                                          getIndexValue(op, 1));
  });
}

static void importGather(OpContext &op) {
  if (!requireItemDType(op, op[0], getStoredDType(op)))
    return;
  Container &arrays = *op[0].container;
  DeclaredShape asked = toDeclaredShape(op.getShapeAttr("element_shape"));
  for (const DeclaredShape &shape : llvm::to_vector(arrays.getDeclaredShapes()))
    if (std::optional<DeclaredShape> merged = merge(shape, asked))
      declare(op, arrays, *merged);
  yieldRead(op, op[0], getStacked(arrays.getItem(), op[1].shape[0]),
            [&](mlir::Type type) {
              return op.emitter.create<ArrayGatherOp>(
                  type, op[0].value, op[1].value,
                  getShapeAttr(op, "element_shape"));
            });
}

static void importConcat(OpContext &op) {
  DType dtype = getStoredDType(op);
  if (!requireItemDType(op, op[0], dtype))
    return;
  StringRef attr = "element_shape_except0";
  Outline rows = getZerosOutline(dtype, toDeclaredShape(op.getShapeAttr(attr)));
  Outline lengths(DType::Int64, PartialShape(1));
  ArrayConcatOp concat;
  yieldRead(op, op[0], getJoined(op, op[0].container->getItem(), rows),
            [&](mlir::Type type) {
              concat = op.emitter.create<ArrayConcatOp>(
                  type, lengths.getType(op), op[0].value,
                  getShapeAttr(op, attr));
              return concat.getValue();
            });
  op.yield(lengths.describe(op, concat.getLengths()));
}

static void importSize(OpContext &op) {
  // Even when the answer is known, the op fails for a closed array.
  Value size = op.emitter.create<ArraySizeOp>(op.emitter.builder.getIndexType(),
                                              op[0].value);
  op.emitter.markNonNegative(size);
  op.yield(Tensor::fromIndex(op, DType::Int32,
                             op[0].length.value_or(Index(op, size))));
}

static void importGrad(OpContext &op) {
  bool hasPrefix = op.getInputs().size() == 3;
  Shape prefix = hasPrefix ? op.getShape(op[2]) : Shape();
  StringRef source = op.getString("source");
  Container &arrays = *op[0].container;
  Container &gradients = arrays.getGradient(source);
  for (DeclaredShape shape : llvm::to_vector(arrays.getDeclaredShapes())) {
    if (shape)
      shape->insert(shape->begin(), prefix.begin(), prefix.end());
    declare(op, gradients, shape);
  }
  Outline item = arrays.getItem();
  for (Index size : llvm::reverse(prefix))
    item = getStacked(item, size);
  gradients.include(op, item);

  auto grad =
      op.emitter.create<ArrayGradOp>(gradients.getType(op), op[0].value, source,
                                     hasPrefix ? op[2].value : Value());
  yieldWithFlow(op, gradients.describe(op, grad));
}

static void importStack(OpContext &op) {
  Container &stacks =
      op.getContainer(Kind::Stack, op.getItemDType("elem_type"));
  Index limit = op.getInputs().empty() ? -1 : op[0].getIndex();
  auto create = op.emitter.create<StackCreateOp>(stacks.getType(op),
                                                 limit.materialize(op));
  op.yield(stacks.describe(op, create));
}

static void importPush(OpContext &op) {
  if (!requireStorable(op, op[0], op[1]))
    return;
  op[0].container->include(op, getResolvedOutline(op[1]));
  op.emitter.create<StackPushOp>(op[0].value, op[1].value);
  op.yield(op[1]);
}

static void importPop(OpContext &op) {
  if (!requireItemDType(op, op[0], op.getItemDType("elem_type")))
    return;
  yieldRead(op, op[0], op[0].container->getItem(), [&](mlir::Type type) {
    return op.emitter.create<StackPopOp>(type, op[0].value);
  });
}

template <typename OpT>
static void importClose(OpContext &op) {
  op.emitter.create<OpT>(op[0].value);
}

// The input that is a `value` is the flow. It only orders ops, as edges do.
void tf::addArrayOps(OpTable &table) {
  table.add("TensorArrayV2 TensorArrayV3", "i32:0 -> handle flow", kAnyDType,
            importCreate);
  table.add("TensorArrayWriteV2 TensorArrayWriteV3", "array i32:0 T~ value",
            kAnyDType, importWrite, Role::Effect);
  table.add("TensorArrayScatterV2 TensorArrayScatterV3",
            "array i32:1 T:1+~ value", kAnyDType, importScatter, Role::Effect);
  table.add("TensorArraySplitV2 TensorArraySplitV3", "array T:1+~ i64:1 value",
            kAnyDType, importSplit, Role::Effect);
  table.add("TensorArrayReadV2 TensorArrayReadV3", "array i32:0 value",
            kAnyDType, importRead);
  table.add("TensorArrayGatherV2 TensorArrayGatherV3", "array i32:1 value",
            kAnyDType, importGather);
  table.add("TensorArrayConcatV2 TensorArrayConcatV3",
            "array value -> value lengths", kAnyDType, importConcat);
  table.add("TensorArraySizeV2 TensorArraySizeV3", "array value", kAnyDType,
            importSize);
  table.add("TensorArrayCloseV2 TensorArrayCloseV3", "array", kAnyDType,
            importClose<ArrayCloseOp>, Role::Effect);
  table.add("TensorArrayGradV2 TensorArrayGradV3",
            "array value -> grad_handle flow_out", kAnyDType, importGrad);
  table.add("TensorArrayGradWithShape",
            "array value i32:1 -> grad_handle flow_out", kAnyDType, importGrad);

  table.add("Stack", "", kAnyDType, importStack);
  table.add("StackV2", "i32:0", kAnyDType, importStack);
  table.add("StackPush StackPushV2", "stack value", kAnyDType, importPush,
            Role::Effect);
  table.add("StackPop StackPopV2", "stack", kAnyDType, importPop);
  table.add("StackClose StackCloseV2", "stack", kAnyDType,
            importClose<StackCloseOp>, Role::Effect);
}
