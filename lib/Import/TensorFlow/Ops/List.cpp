//===- List.cpp - TensorLists ---------------------------------------------===//

#include "Ops/Rows.h"
#include "Ops/Variants.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

static DeclaredShape readElementShape(OpContext &op, const Tensor &tensor) {
  Shape sizes = op.getIndices(tensor);
  if (tensor.getRank() == 0) {
    op.require(sizes[0] == -1, "a scalar element_shape must be -1, but is ",
               sizes[0]);
    return std::nullopt;
  }
  for (Index size : sizes)
    op.require(size.isKnownNonNegative() || size >= -1, "the element_shape ",
               sizes, " has a size below -1");
  return PartialShape(sizes.begin(), sizes.end());
}

/// Builds an op whose last operands are an element shape.
template <typename OpT, typename... Args>
static OpT createWithShape(OpContext &op, const DeclaredShape &shape,
                           Args... args) {
  SmallVector<Value> sizes;
  for (std::optional<Index> size : shape.value_or(PartialShape()))
    sizes.push_back(size->materialize(op));
  if constexpr (std::is_same_v<OpT, ListStackOp>)
    return op.emitter.create<OpT>(args..., sizes, shape.has_value(), nullptr);
  else
    return op.emitter.create<OpT>(args..., sizes, shape.has_value());
}

template <typename OpT, typename... Args>
static Value createUpdate(OpContext &op, const Tensor &list, Args... args) {
  return op.emitter.create<OpT>(list.value.getType(), list.value, args...);
}

/// That `rows` is a tensor, of variants or not, with a rank of 1 or more.
static bool requireRows(OpContext &op, const Tensor &rows) {
  return op.require(
      rows.kind == Kind::Batch ||
          (rows.kind == Kind::Data && (!rows.isRanked() || rows.getRank() > 0)),
      "expects a tensor of rank 1 or more");
}

//===----------------------------------------------------------------------===//
// The element shape that a list has at run time
//===----------------------------------------------------------------------===//

/// The one size in the element shape of a list that has another dtype than its
/// class. No item has it.
constexpr int64_t kOtherDType = kMaxElements + 1;

/// The element shape for a new list of `dtype`, which was declared as `shape`.
static DeclaredShape getStoredShape(Container &lists,
                                    std::optional<DType> dtype,
                                    const DeclaredShape &shape) {
  if (dtype && lists.isMixed() && lists.getDType() != dtype)
    return PartialShape{Index(kOtherDType)};
  // To the runtime a batch is one list, and so a scalar.
  return lists.getItem().kind == Kind::Batch ? std::nullopt : shape;
}

static Value askElementShape(const Tensor &list) {
  Emitter &emitter = *list.emitter;
  return emitter.create<ListElementShapeOp>(
      mlir::UnrankedTensorType::get(emitter.getType(DType::Int64)), list.value);
}

static Condition
testElementShape(const Tensor &list,
                 function_ref<Condition(const Tensor &)> test) {
  Emitter &emitter = *list.emitter;
  Outline any(DType::Int64, {});
  any.join(emitter, {DType::Int64, PartialShape(1)});
  Tensors answer = withRank(
      any.describe(emitter, askElementShape(list)),
      [&](const Tensor &shape) -> Tensors {
        return {Tensor::get(Scalar::fromCondition(emitter, test(shape)))};
      });
  return answer.empty() ? Condition(false) : answer[0].getScalar().isNonZero();
}

bool tf::requireOwnDType(OpContext &op, const Tensor &list) {
  if (!list.container->isMixed() || op.isHalted())
    return !op.isHalted();
  Condition isOwn = testElementShape(list, [&](const Tensor &shape) {
    return holdsEverywhere(op, shape.shape, [&](Indices at) {
      return shape.at(at).toIndex() != kOtherDType;
    });
  });
  return op.require(isOwn, "a TensorList of another dtype is used as one of ",
                    *list.container->getDType());
}

Condition tf::haveOneElementShape(const Tensor &lhs, const Tensor &rhs) {
  return testElementShape(lhs, [&](const Tensor &left) {
    return testElementShape(rhs, [&](const Tensor &right) -> Condition {
      if (left.getRank() == 0 || right.getRank() == 0)
        return left.getRank() == right.getRank();
      return left.shape[0] == right.shape[0] &&
             holdsEverywhere(
                 *lhs.emitter, min(left.shape[0], right.shape[0]),
                 [&](Indices at) { return left.at(at) == right.at(at); });
    });
  });
}

//===----------------------------------------------------------------------===//
// Making lists
//===----------------------------------------------------------------------===//

static Container &declareLists(OpContext &op, std::optional<DType> dtype,
                               const DeclaredShape &shape) {
  Container &lists = op.getContainer(Kind::List, dtype);
  lists.declare(op, shape);
  return lists;
}

static void importEmpty(OpContext &op) {
  DeclaredShape shape = readElementShape(op, op[0]);
  std::optional<DType> dtype = op.getItemDType("element_dtype");
  Container &lists = declareLists(op, dtype, shape);
  Value list = createWithShape<ListEmptyOp>(
      op, getStoredShape(lists, dtype, shape), lists.getType(op),
      op[1].getIndex().materialize(op));
  op.yield(lists.describe(op, list, 0));
}

static Tensor reserve(OpContext &op, std::optional<DType> dtype,
                      const DeclaredShape &shape, Index length) {
  Container &lists = declareLists(op, dtype, shape);
  lists.allowUnsetSlots(op);
  Value list =
      createWithShape<ListReserveOp>(op, getStoredShape(lists, dtype, shape),
                                     lists.getType(op), length.materialize(op));
  return lists.describe(op, list, max(length, 0));
}

static void importReserve(OpContext &op) {
  DeclaredShape shape = readElementShape(op, op[0]);
  op.yield(
      reserve(op, op.getItemDType("element_dtype"), shape, op[1].getIndex()));
}

/// Puts the rows of `batch` in slots that `list` has.
static Tensor scatterVariants(OpContext &op, const Tensor &batch,
                              const Tensor &slots, const Tensor &list) {
  op.requireShape(slots.shape, getLength(batch), "the indices");
  op.requireInRange(slots, getLength(list), "slot");
  return copySlots(batch, list, slots.shape[0], [&](Index row) {
    return std::pair(row, slots.at({row}).toIndex());
  });
}

static void importFromTensor(OpContext &op) {
  const Tensor &rows = op[0];
  DeclaredShape shape = readElementShape(op, op[1]);
  if (!requireRows(op, rows))
    return;
  if (rows.kind == Kind::Batch) {
    Index count = getLength(rows);
    return op.yield(copySlots(rows, reserve(op, std::nullopt, shape, count),
                              count,
                              [](Index row) { return std::pair(row, row); }));
  }
  Container &lists = declareLists(op, rows.dtype, shape);
  lists.store(op, getResolvedOutline(rows).getRows());
  Value list = createWithShape<ListFromTensorOp>(op, shape, lists.getType(op),
                                                 rows.value);
  op.yield(lists.describe(
      op, list, rows.isRanked() ? std::optional(rows.shape[0]) : std::nullopt));
}

static void importScatter(OpContext &op) {
  const Tensor &rows = op[0];
  DeclaredShape shape = readElementShape(op, op[2]);
  if (!requireRows(op, rows))
    return;
  Index length = op.getInputs().size() == 4 ? op[3].getIndex() : -1;
  if (rows.kind == Kind::Batch) {
    length = select(length == -1, findHighest(op[1]) + 1, length);
    return op.yield(scatterVariants(op, rows, op[1],
                                    reserve(op, std::nullopt, shape, length)));
  }
  requireOneIndexPerRow(op, op[1], rows);
  Container &lists = declareLists(op, rows.dtype, shape);
  lists.allowUnsetSlots(op);
  lists.store(op, getResolvedOutline(rows).getRows());
  Value list =
      createWithShape<ListScatterOp>(op, shape, lists.getType(op), rows.value,
                                     op[1].value, length.materialize(op));
  op.yield(lists.describe(op, list,
                          length.isKnownNonNegative() ? std::optional(length)
                                                      : std::nullopt));
}

static void importSplit(OpContext &op) {
  DeclaredShape shape = readElementShape(op, op[1]);
  Container &lists = declareLists(op, op[0].dtype, shape);
  lists.store(op, getResolvedOutline(op[0]).getRows().prepend({}));
  Value list = createWithShape<ListSplitOp>(op, shape, lists.getType(op),
                                            op[0].value, op[2].value);
  op.yield(lists.describe(op, list, op[2].shape[0]));
}

//===----------------------------------------------------------------------===//
// Updating lists
//===----------------------------------------------------------------------===//

static void yieldUpdated(OpContext &op, Value list,
                         std::optional<Index> length) {
  op.yield(op[0].container->describe(op, list, length));
}

static std::optional<Index> getLengthPlus(const Tensor &list, int64_t change) {
  if (!list.length || !list.length->isStatic())
    return std::nullopt;
  return max(*list.length + change, 0);
}

static void importSet(OpContext &op) {
  if (!requireStorable(op, op[0], op[2]))
    return;
  bool grows = op.getBool("resize_if_index_out_of_bounds");
  if (grows)
    op[0].container->allowUnsetSlots(op);
  op[0].container->store(op, getResolvedOutline(op[2]));
  Value list = createUpdate<ListSetOp>(
      op, op[0], op[1].getIndex().materialize(op), op[2].value, grows);
  yieldUpdated(op, list, grows ? std::nullopt : op[0].length);
}

static void importPush(OpContext &op) {
  if (!requireStorable(op, op[0], op[1]))
    return;
  op[0].container->store(op, getResolvedOutline(op[1]));
  yieldUpdated(op, createUpdate<ListPushOp>(op, op[0], op[1].value),
               getLengthPlus(op[0], 1));
}

static void importResize(OpContext &op) {
  op[0].container->allowUnsetSlots(op);
  Index length = op[1].getIndex();
  yieldUpdated(op,
               createUpdate<ListResizeOp>(op, op[0], length.materialize(op)),
               max(length, 0));
}

static void importScatterInto(OpContext &op) {
  if (!requireRows(op, op[1]) || !requireStorable(op, op[0], op[1]))
    return;
  op[0].container->allowUnsetSlots(op);
  if (op[1].kind == Kind::Batch) {
    Index length = max(getLength(op[0]), findHighest(op[2]) + 1);
    return op.yield(
        scatterVariants(op, op[1], op[2], resizeSlots(op[0], length)));
  }
  requireOneIndexPerRow(op, op[2], op[1]);
  op[0].container->store(op, getResolvedOutline(op[1]).getRows());
  yieldUpdated(
      op, createUpdate<ListScatterIntoOp>(op, op[0], op[2].value, op[1].value),
      std::nullopt);
}

Condition tf::isSlotSet(const Tensor &list, Index slot) {
  Emitter &emitter = *list.emitter;
  return {emitter,
          emitter.create<ListIsSetOp>(emitter.getType(DType::Bool), list.value,
                                      slot.materialize(emitter))};
}

Tensor tf::addLists(OpContext &op, const Tensor &lhs, const Tensor &rhs) {
  Container &lists = *lhs.container;
  lists.unite(op, *rhs.container);
  lists.forgetContents(op);
  auto shapes = llvm::to_vector(lists.getDeclaredShapes());
  for (const DeclaredShape &left : shapes)
    for (const DeclaredShape &right : shapes)
      if (std::optional<DeclaredShape> merged = merge(left, right))
        lists.declare(op, *merged);
  return lists.describe(op, createUpdate<ListAddOp>(op, lhs, rhs.value),
                        lhs.length ? lhs.length : rhs.length);
}

Tensor tf::getZerosLikeList(OpContext &op, const Tensor &list) {
  list.container->forgetContents(op);
  return list.container->describe(op, createUpdate<ListZerosLikeOp>(op, list),
                                  list.length);
}

//===----------------------------------------------------------------------===//
// Reading lists
//===----------------------------------------------------------------------===//

/// The zeros whose shape comes from the list's declaration and `asked`. Zeros
/// that borrow a shape from other slots are covered by those.
static Outline getZeros(OpContext &op, const DeclaredShape &asked,
                        bool ofRows = false) {
  Container &lists = *op[0].container;
  Outline zeros;
  for (const DeclaredShape &declared : lists.getDeclaredShapes()) {
    DeclaredShape shape = merge(declared, asked).value_or(std::nullopt);
    if (ofRows && shape && !shape->empty())
      shape->erase(shape->begin());
    if (lists.getDType())
      zeros.join(op, getZerosOutline(*lists.getDType(), shape));
  }
  return zeros;
}

/// What a read gives, set slots and unset ones alike.
static Outline getItem(OpContext &op, const DeclaredShape &asked) {
  Container &lists = *op[0].container;
  requireItemDType(op, op[0], op.getItemDType("element_dtype"));
  if (lists.mayHaveUnsetSlots()) {
    lists.include(op, getZeros(op, asked));
    lists.forgetContents(op);
  }
  return lists.getItem();
}

/// The outline of `count` items stacked, which may be none.
static Outline getRows(OpContext &op, const DeclaredShape &asked, Index count) {
  requireItemDType(op, op[0], op.getDType("element_dtype"));
  Outline item = getItem(op, asked);
  if (op.isHalted())
    return {};
  if (!(count > 0).isTrue())
    item.join(op, getZeros(op, asked));
  return getStacked(item, count);
}

static void importGet(OpContext &op) {
  DeclaredShape asked = readElementShape(op, op[2]);
  yieldRead(op, op[0], getItem(op, asked), [&](mlir::Type type) {
    return createWithShape<ListGetOp>(op, asked, type, op[0].value,
                                      op[1].getIndex().materialize(op));
  });
}

static void importPop(OpContext &op) {
  DeclaredShape asked = readElementShape(op, op[1]);
  yieldRead(op, op[0], getItem(op, asked), [&](mlir::Type type) {
    auto pop = createWithShape<ListPopOp>(op, asked, op[0].value.getType(),
                                          type, op[0].value);
    yieldUpdated(op, pop.getUpdated(), getLengthPlus(op[0], -1));
    return pop.getValue();
  });
}

static void importGather(OpContext &op) {
  DeclaredShape asked = readElementShape(op, op[2]);
  if (!op.getItemDType("element_dtype")) {
    if (requireItemDType(op, op[0], std::nullopt) &&
        op.requireInRange(op[1], getLength(op[0]), "slot"))
      op.yield(stackVariants(op, op[0], op[1].shape[0], [&](Index row) {
        return op[1].at({row}).toIndex();
      }));
    return;
  }
  yieldRead(op, op[0], getRows(op, asked, op[1].shape[0]),
            [&](mlir::Type type) {
              return createWithShape<ListGatherOp>(op, asked, type, op[0].value,
                                                   op[1].value);
            });
}

static void importStack(OpContext &op) {
  DeclaredShape asked = readElementShape(op, op[1]);
  int64_t expected = op.getInt("num_elements", -1);
  op.require(expected >= -1, "num_elements must be -1 or more, but is ",
             expected);
  Index count = expected >= 0 ? expected : getLength(op[0]);
  if (!op.getItemDType("element_dtype")) {
    Index length = getLength(op[0]);
    if (requireItemDType(op, op[0], std::nullopt) &&
        op.require(length == count, "expects a list of length ", count,
                   ", but got one of length ", length))
      op.yield(stackVariants(op, op[0], count, [](Index row) { return row; }));
    return;
  }
  yieldRead(op, op[0], getRows(op, asked, count), [&](mlir::Type type) {
    auto stack = createWithShape<ListStackOp>(op, asked, type, op[0].value);
    if (expected >= 0)
      stack.setNumElements(expected);
    return stack;
  });
}

/// The outline of the tensor that spells `shape`.
static Outline spell(Emitter &emitter, const DeclaredShape &shape) {
  if (!shape)
    return Outline(Tensor::fromIndex(emitter, DType::Int64, -1));
  Outline outline(DType::Int64, {Index(static_cast<int64_t>(shape->size()))});
  for (std::optional<Index> size : *shape)
    outline.elements.push_back(
        size ? Scalar::fromIndex(emitter, DType::Int64, *size).getValue()
             : Value());
  return outline;
}

static Tensor getElementShape(OpContext &op) {
  Outline outline;
  for (const DeclaredShape &shape : op[0].container->getDeclaredShapes())
    outline.join(op, spell(op, shape));
  if (!outline.travels())
    return outline.receive(op, nullptr);
  if (op[0].container->getItem().kind == Kind::Batch)
    return Tensor::fromIndex(op, DType::Int64, -1);
  requireOwnDType(op, op[0]);
  Value asked = askElementShape(op[0]);
  return op.getRanked(
      outline.describe(op, buildCast(op.emitter.builder, op.emitter.loc, asked,
                                     outline.getType(op))));
}

/// The first version of Concat shapes unset slots like the set ones alone, and
/// looks at those only if the list's element shape leaves something open.
static void requireShapedSlots(OpContext &op) {
  if (!op[0].container->mayHaveUnsetSlots())
    return;
  Tensor shape = getElementShape(op);
  Condition isFull = holdsEverywhere(
      op, shape.shape, [&](Indices at) { return shape.at(at) >= 0; });
  Index count = select(isFull, getLength(op[0]), 0);
  buildFor(op, 0, count, {}, [&](Index slot, const Tensors &) {
    op.require(isSlotSet(op[0], slot), "slot ", slot, " is unset");
    return Tensors();
  });
}

static void importConcat(OpContext &op) {
  bool isV2 = op.getInputs().size() == 3;
  DeclaredShape asked = isV2
                            ? readElementShape(op, op[1])
                            : toDeclaredShape(op.getShapeAttr("element_shape"));
  if (!requireItemDType(op, op[0], op.getDType("element_dtype")))
    return;
  if (!isV2)
    requireShapedSlots(op);
  Tensor leading = isV2 ? op[2] : zeros(op, DType::Int64, {0});
  // The first size asked for does not have to agree with the list's.
  DeclaredShape anyRows = asked;
  if (anyRows && !anyRows->empty())
    anyRows->front() = -1;
  Outline joined = getJoined(op, op[0].container->getItem(),
                             getZeros(op, anyRows, /*ofRows=*/true));
  Outline lengths(DType::Int64, {op[0].length});
  ListConcatOp concat;
  yieldRead(op, op[0], joined, [&](mlir::Type type) {
    concat = createWithShape<ListConcatOp>(op, asked, type, lengths.getType(op),
                                           op[0].value, leading.value);
    return concat.getValue();
  });
  op.yield(lengths.describe(op, concat.getLengths()));
}

static void importLength(OpContext &op) {
  op.yield(Tensor::fromIndex(op, DType::Int32, getLength(op[0])));
}

static void importElementShape(OpContext &op) {
  Tensor shape = getElementShape(op);
  Tensor converted = convert(shape, op.getIndexDType("shape_type"));
  converted.lengths = shape.lengths;
  op.yield(converted);
}

void tf::addListOps(OpTable &table) {
  auto add = [&](StringRef names, StringRef signature,
                 void (*import)(OpContext &)) {
    table.add(names, signature, kAnyDType, import);
  };
  add("EmptyTensorList", "int:1- i32:0", importEmpty);
  add("TensorListReserve", "int:1- i32:0", importReserve);
  add("TensorListFromTensor", "value int:1-", importFromTensor);
  add("TensorListScatter", "value i32:1 int:1-", importScatter);
  add("TensorListScatterV2", "value i32:1 int:1- i32:0", importScatter);
  add("TensorListSplit", "T:1+~ int:1- i64:1", importSplit);

  add("TensorListSetItem", "list i32:0 value", importSet);
  add("TensorListPushBack", "list value", importPush);
  add("TensorListResize", "list i32:0", importResize);
  add("TensorListScatterIntoExistingList", "list value i32:1",
      importScatterInto);

  add("TensorListGetItem", "list i32:0 int:1-", importGet);
  add("TensorListPopBack", "list int:1- -> output_handle tensor", importPop);
  add("TensorListGather", "list i32:1 int:1-", importGather);
  add("TensorListStack", "list int:1-", importStack);
  add("TensorListConcat", "list -> tensor lengths", importConcat);
  add("TensorListConcatV2", "list int:1- i64:1 -> tensor lengths",
      importConcat);
  add("TensorListLength", "list", importLength);
  add("TensorListElementShape", "list", importElementShape);
}
