//===- Batch.cpp - Tensors of variants ------------------------------------===//

#include "Ops/Rows.h"
#include "Ops/Variants.h"
#include "VariantNumbers.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

/// The sizes that all batches of `outline` are known to have, or else zeros.
static Shape getKnownShape(const Outline &outline) {
  if (outline.kind != Kind::Batch)
    return {};
  return join(outline.length.value_or(0),
              getKnownShape(outline.container->getItem()));
}

Shape tf::getBatchShape(const Tensor &variants) {
  if (variants.kind != Kind::Batch)
    return {};
  Emitter &emitter = *variants.emitter;
  Shape inner = getKnownShape(variants.container->getItem());
  if (llvm::any_of(inner, [](Index size) { return size.is(0); })) {
    auto spell = [&](Indices sizes) -> Tensors {
      return {Tensor::fromIndices(emitter, DType::Int64, sizes)};
    };
    Tensors sizes =
        updateIf(emitter, isSlotSet(variants, 0), spell(inner),
                 [&] { return spell(getBatchShape(getSlot(variants, 0))); });
    for (auto [dim, size] : llvm::enumerate(inner))
      size = max(sizes[0].at({static_cast<int64_t>(dim)}).toIndex(), 0);
  }
  return join(getLength(variants), inner);
}

Tensor tf::getVariant(const Tensor &variants, Indices position) {
  Tensor part = variants;
  for (Index slot : position)
    part = getSlot(part, slot);
  return part;
}

/// The class of the node's batches that have the rank of `shape`.
static Container &declareBatches(OpContext &op, Indices shape) {
  Container &batches = op.getContainer(Kind::Batch, std::nullopt, shape.size());
  if (shape.size() > 1)
    batches.include(op, Outline(declareBatches(op, shape.drop_front())
                                    .describe(op, nullptr, shape[1])));
  return batches;
}

Tensor
tf::generateVariants(OpContext &op, Indices shape,
                     function_ref<Tensor(Indices, const Tensor &, Index)> put) {
  if (shape.empty()) {
    Tensor only =
        getSlot(put({}, reserveSlots(op, declareBatches(op, {}), 1), 0), 0);
    op.require(static_cast<bool>(only), "the variant is empty");
    return only;
  }
  std::function<Tensor(Indices)> build = [&](Indices outer) {
    Indices rest = shape.drop_front(outer.size());
    return updateEach(rest[0],
                      reserveSlots(op, declareBatches(op, rest), rest[0]),
                      [&](Indices at, const Tensor &row) {
                        Shape position = join(outer, at);
                        return rest.size() == 1
                                   ? put(position, row, at[0])
                                   : setSlot(row, at[0], build(position));
                      });
  };
  return build({});
}

Tensor tf::stackVariants(OpContext &op, const Tensor &list, Index count,
                         function_ref<Index(Index)> getSource) {
  Tensor batch = copySlots(
      list, reserveSlots(op, op.getContainer(Kind::Batch, std::nullopt), count),
      count, [&](Index row) { return std::pair(getSource(row), row); });
  Shape inner = removeDim(getBatchShape(batch), 0);
  if (!inner.empty())
    buildFor(op, 1, count, {}, [&](Index row, const Tensors &) {
      return updateIf(op, isSlotSet(batch, row), {}, [&] {
        op.requireShape(getBatchShape(getSlot(batch, row)), inner, "each item");
        return Tensors();
      });
    });
  return batch;
}

//===----------------------------------------------------------------------===//
// Ops that only move elements
//===----------------------------------------------------------------------===//

static bool movesElements(StringRef op) {
  return llvm::is_contained(
      llvm::split(
          "BroadcastTo Concat ConcatV2 DynamicPartition DynamicStitch "
          "EnsureShape ExpandDims Fill Gather GatherNd GatherV2 Pack "
          "ParallelDynamicStitch Reshape ReverseV2 Roll Select SelectV2 "
          "Slice Split SplitV Squeeze StridedSlice StridedSliceGrad "
          "TensorScatterUpdate TensorStridedSliceUpdate Tile Transpose "
          "Unpack",
          ' '),
      op);
}

VariantNumbers::VariantNumbers(OpContext &op,
                               ArrayRef<const OperandRule *> rules,
                               Tensors &inputs)
    : op(op) {
  SmallVector<Tensor *> moved;
  for (auto [rule, input] : llvm::zip_equal(rules, inputs)) {
    if (rule->hasMainDType && !isVariant(input))
      return;
    if (rule->hasMainDType)
      moved.push_back(&input);
  }
  if (moved.empty())
    return;
  StringRef name = op.getNode().op;
  if (name.starts_with("TensorArray")) {
    *moved.front() = depositVariants(op, *moved.front());
    return;
  }
  givesNumbers = movesElements(name);
  if (!givesNumbers &&
      !llvm::is_contained({"Rank", "Shape", "ShapeN", "Size"}, name))
    return;

  Index count = 0;
  for (Tensor *input : moved) {
    Source source{*input, getBatchShape(*input), count, 0};
    count = source.last = count + product(source.shape);
    *input = generate(op, DType::Int64, source.shape, [&](Indices at) {
      return toPosition(op, source.before + linearize(at, source.shape) + 1);
    });
    if (!isKnownEmpty(source.shape))
      sources.push_back(std::move(source));
  }
}

Tensor VariantNumbers::put(Index number, const Tensor &row, Index slot) const {
  auto copy = [&] {
    return buildCases(
        op, sources.size(),
        [&](size_t index) { return number <= sources[index].last; },
        [&](size_t index) -> Tensors {
          const Source &source = sources[index];
          return {
              copySlot(source.variants,
                       delinearize(number - source.before - 1, source.shape),
                       row, slot)};
        });
  };
  return updateIf(op, !sources.empty() && number > 0, {row}, copy).front();
}

void VariantNumbers::restore(Tensors &outputs) const {
  StringRef name = op.getNode().op;
  if (!op.isHalted() && name.consume_front("TensorArray") &&
      llvm::is_contained({"Concat", "Gather", "Read"}, name.drop_back(2)) &&
      !op.getItemDType("dtype"))
    outputs[0] = redeemVariants(op, outputs[0]);
  if (!givesNumbers)
    return;
  for (Tensor &output : outputs) {
    if (op.isHalted())
      return;
    Tensor numbers = op.getRanked(output);
    output = generateVariants(op, numbers.shape,
                              [&](Indices at, const Tensor &row, Index slot) {
                                return put(numbers.at(at).toIndex(), row, slot);
                              });
  }
}

//===----------------------------------------------------------------------===//
// Ops on each list of a batch
//===----------------------------------------------------------------------===//

/// The class of the lists in `variants`, if they hold items of the op's dtype.
/// It is null if there are none.
static Container *getLists(OpContext &op, const Tensor &variants) {
  Outline lists(variants);
  while (lists.kind == Kind::Batch)
    lists = lists.container->getItem();
  op.require(!lists || lists.kind == Kind::List, "expects lists, but got ",
             describe(lists.kind));
  if (lists && !op.isHalted())
    requireItemDType(op, lists.describe(op, nullptr),
                     op.getItemDType("element_dtype"));
  return lists.container;
}

static void importPushBatch(OpContext &op) {
  const Tensor &batch = op[0], &rows = op[1];
  Shape shape = getBatchShape(batch);
  Container *lists = getLists(op, batch);
  op.require(op.getDType("element_dtype") == rows.dtype,
             "its element_dtype is not that of its tensor, ", rows.dtype);
  if (!op.requireShape(shape, rows.shape[0], "the lists"))
    return;
  if (!lists) {
    op.require(shape[0] == 0, "expects lists, but got empty variants");
    return op.yield(batch);
  }
  lists->store(op, getResolvedOutline(rows).getRows());
  op.yield(updateEach(shape, batch, [&](Indices at, const Tensor &current) {
    Tensor list = getSlot(current, at[0]);
    requireOwnDType(op, list);
    // While the batch shares the list, a push would have to copy it.
    Tensor vacated = setSlot(current, at[0], reserveSlots(op, *lists, 0));
    // Unlike a push, this op ignores the list's limit.
    Index length = getLength(list);
    Value longer = resizeSlots(list, length + 1).value;
    Value pushed = op.emitter.create<ListSetOp>(
        longer.getType(), longer, length.materialize(op),
        extract(rows, getRowWindow(rows.shape, at)).value);
    return setSlot(vacated, at[0], lists->describe(op, pushed));
  }));
}

static Tensor joinLists(OpContext &op, const Tensor &front,
                        const Tensor &back) {
  requireOwnDType(op, front);
  requireOwnDType(op, back);
  op.require(haveOneElementShape(front, back),
             "the lists have different element shapes");
  Index start = getLength(front), count = getLength(back);
  return copySlots(back, resizeSlots(front, start + count), count,
                   [&](Index slot) { return std::pair(slot, start + slot); });
}

static void importConcatLists(OpContext &op) {
  Container *fronts = getLists(op, op[0]), *backs = getLists(op, op[1]);
  Shape shape = getBatchShape(op[0]);
  if (!op.requireShape(getBatchShape(op[1]), shape, "the second lists"))
    return;
  if (!fronts || !backs) {
    op.require(product(shape) == 0, "expects lists, but got empty variants");
    return op.yield(op[0]);
  }
  fronts->unite(op, *backs);
  op.yield(generateVariants(
      op, shape, [&](Indices at, const Tensor &row, Index slot) {
        Tensor front = getVariant(op[0], at), back = getVariant(op[1], at);
        return op.isHalted() ? row
                             : setSlot(row, slot, joinLists(op, front, back));
      }));
}

void tf::addBatchOps(OpTable &table) {
  table.add("TensorListPushBackBatch", "value T:1+", kAnyDType,
            importPushBatch);
  table.add("TensorListConcatLists", "value value", kAnyDType,
            importConcatLists);
}
