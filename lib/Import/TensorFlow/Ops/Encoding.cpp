//===- Encoding.cpp - Ragged and sparse tensors as variants ---------------===//
//
// tf.map_fn moves the rows of such tensors through lists, as variants. Each is
// an optional here, with an alternative for each component.
//
// The gradient of a loop adds ragged variants and makes zeros like them, which
// must leave the row splits alone. So a level of rows is held as a list of
// empty tensors, one as long as each row. Sums and zeros keep those shapes, and
// a sum fails unless they agree.
//
//===----------------------------------------------------------------------===//

#include "Ops/Rows.h"
#include "Ops/Variants.h"

#include "spool_graph.pb.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

/// These take the place of an alternative's branch, which is 0 for a tensor in
/// one of TensorFlow's own optionals.
enum Encoding : uint8_t { kRagged = 1, kSparse };

/// The holder of a component, which has to be there. Absent if it never is.
static Tensor requireHolder(OpContext &op, const Tensor &variant,
                            const Alternative &part, StringRef what) {
  op.require(hasHolder(variant, part), "expects each variant to hold ", what,
             " of ", *part.dtype);
  return getHolder(variant, part);
}

static bool requireVariants(OpContext &op) {
  if (op[0].kind == Kind::Data)
    op.refuseUnsupported(op.getNode().op + " of " + getName(op[0].dtype));
  return op.require(isVariant(op[0]), "expects variants, but got ",
                    describe(op[0].kind));
}

static Tensor sliceRows(const Tensor &tensor, Index begin, Index end) {
  return extract(tensor,
                 Window(tensor.shape).narrow(0, begin, max(end - begin, 0)));
}

static Index getEntry(const Tensor &vector, Index position) {
  return vector.at({position}).toIndex();
}

/// The shape that lets a read of `list` succeed also if that is empty. The
/// first `numOpen` sizes are left open.
static SmallVector<Value> getShapeIfEmpty(const Tensor &list, size_t numOpen) {
  Emitter &emitter = *list.emitter;
  Shape shape;
  for (std::optional<Index> size :
       list.container->getItem().dims.value_or(PartialShape()))
    shape.push_back(shape.size() < numOpen
                        ? -1
                        : select(getLength(list) == 0, size.value_or(0), -1));
  return materialize(emitter, shape);
}

namespace {
struct Joined {
  Tensor rows;
  /// How many come from each item.
  Tensor lengths;
};
} // namespace

/// Joins the items of `list`, all of which are set, along their first axis.
static Joined joinItems(OpContext &op, const Tensor &list) {
  const Outline &item = list.container->getItem();
  Outline joined = getJoined(op, item, {});
  if (!joined) {
    op.require(getLength(list) == 0, "expects values of rank 1 or more");
    return {zeros(op, *list.container->getDType(), {0}),
            zeros(op, DType::Int64, {getLength(list)})};
  }
  Outline lengths(DType::Int64, {list.length});
  auto concat = op.emitter.create<ListConcatOp>(
      joined.getType(op), lengths.getType(op), list.value,
      zeros(op, DType::Int64, {0}).value, getShapeIfEmpty(list, 1),
      item.dims.has_value());
  return {joined.describe(op, concat.getValue()),
          lengths.describe(op, concat.getLengths())};
}

static Tensor stackItems(OpContext &op, const Tensor &list) {
  const Outline &item = list.container->getItem();
  if (!item)
    return zeros(op, *list.container->getDType(), {0});
  Outline stacked = getStacked(item, list.length);
  return stacked.describe(
      op, op.emitter.create<ListStackOp>(stacked.getType(op), list.value,
                                         getShapeIfEmpty(list, 0),
                                         item.dims.has_value(), nullptr));
}

/// A list for each of `dtypes`, with what `decode` gives for each position in
/// `shape`. That may be nothing after a check that certainly fails.
static Tensors collect(OpContext &op, Indices shape, ArrayRef<DType> dtypes,
                       function_ref<Tensors(Indices)> decode) {
  Tensors lists;
  for (auto [number, dtype] : llvm::enumerate(dtypes))
    lists.push_back(reserveSlots(op, op.getContainer(Kind::List, dtype, number),
                                 product(shape)));
  return forEach(op, shape, lists, [&](Indices at, Tensors current) {
    for (auto [list, item] : llvm::zip(current, decode(at)))
      list = setSlot(list, linearize(at, shape), item);
    return current;
  });
}

//===----------------------------------------------------------------------===//
// Ragged tensors
//===----------------------------------------------------------------------===//

static Tensor encodeRagged(OpContext &op, const Tensor &values,
                           ArrayRef<Tensor> nestedSplits) {
  Container &optionals = getOptionals(op);
  Alternative flat{0, values.dtype, kRagged};
  SmallVector<std::pair<Alternative, Tensor>, 2> holders = {
      {flat, makeHolder(optionals, flat, values)}};
  for (const Tensor &splits : nestedSplits) {
    Index count = max(splits.shape[0] - 1, 0);
    Tensor lengths = generate(op, DType::Int64, {count}, [&](Indices at) {
      return (splits.at({at[0] + 1}) - splits.at(at)).to(DType::Int64);
    });
    Index total = max(getEntry(splits, count) - getEntry(splits, 0), 0);
    Alternative level{holders.size(), splits.dtype, kRagged};
    Container &lists = optionals.addAlternative(op, level);
    lists.include(op, {splits.dtype, {std::nullopt, Index(0)}});
    Value rows = op.emitter.create<ListSplitOp>(
        lists.getType(op), zeros(op, splits.dtype, {total, 0}).value,
        lengths.value, mlir::ValueRange());
    holders.emplace_back(level, lists.describe(op, rows));
  }
  return makeOptional(op, optionals, holders);
}

static void importToVariant(OpContext &op) {
  const Tensor &values = op.getInputs().back();
  Tensors nestedSplits;
  for (const Tensor &splits : op.getInputs().drop_back()) {
    if (!op.require(splits.kind == Kind::Data &&
                        splits.dtype ==
                            op.getIndexDType("Tsplits", DType::Int64),
                    "expects row splits of the dtype Tsplits"))
      return;
    nestedSplits.push_back(op.castToRank(splits, 1));
  }
  bool isBatched = op.getBool("batched_input");
  if (!op.require(values.getRank() > 0 || (nestedSplits.empty() && !isBatched),
                  "expects values of rank 1 or more"))
    return;
  for (auto [level, splits] : llvm::enumerate(nestedSplits))
    requireSplits(op, splits,
                  level + 1 < nestedSplits.size()
                      ? nestedSplits[level + 1].shape[0] - 1
                      : values.shape[0]);
  if (op.isHalted())
    return;
  if (!isBatched)
    return op.yield(encodeRagged(op, values, nestedSplits));

  auto encodeRow = [&](Index row) {
    if (nestedSplits.empty())
      return encodeRagged(op, extract(values, getRowWindow(values.shape, row)),
                          {});
    Index begin = row, end = row + 1;
    Tensors inner;
    for (auto [level, splits] : llvm::enumerate(nestedSplits)) {
      if (level > 0)
        inner.push_back(sliceRows(splits, begin, end + 1));
      begin = getEntry(splits, begin);
      end = getEntry(splits, end);
    }
    return encodeRagged(op, sliceRows(values, begin, end), inner);
  };
  Index count = nestedSplits.empty() ? values.shape[0]
                                     : max(nestedSplits[0].shape[0] - 1, 0);
  op.yield(generateVariants(op, count,
                            [&](Indices at, const Tensor &batch, Index slot) {
                              return setSlot(batch, slot, encodeRow(at[0]));
                            }));
}

/// The values of a ragged tensor, and then the row lengths of each level.
static Tensors decodeRagged(OpContext &op, const Tensor &variant,
                            size_t raggedRank, DType dtype, DType splitsDType) {
  Tensors parts = {getSlot(
      requireHolder(op, variant, {0, dtype, kRagged}, "ragged values"), 0)};
  auto hasLevel = [&](size_t level) {
    return hasHolder(variant, {level, DType::Int32, kRagged}) ||
           hasHolder(variant, {level, DType::Int64, kRagged});
  };
  op.require((raggedRank == 0 || hasLevel(raggedRank)) &&
                 !hasLevel(raggedRank + 1),
             "expects each variant to have ragged rank ", Index(raggedRank));
  for (size_t level = 1; level <= raggedRank && parts.back(); ++level) {
    Tensor rows =
        requireHolder(op, variant, {level, splitsDType, kRagged}, "row splits");
    parts.push_back(rows ? joinItems(op, rows).lengths : Tensor());
  }
  return parts.back() ? parts : Tensors();
}

static void importFromVariant(OpContext &op) {
  if (!requireVariants(op))
    return;
  Shape shape = getBatchShape(op[0]);
  auto rank = static_cast<int64_t>(shape.size());
  int64_t outputRank = op.getInt("output_ragged_rank");
  int64_t inputRank = op.getInt("input_ragged_rank");
  if (inputRank == -1)
    inputRank = outputRank == 0 ? 0 : outputRank - rank;
  DType dtype = op.getDType("Tvalues");
  DType splitsDType = op.getIndexDType("Tsplits", DType::Int64);
  if (!op.require(inputRank >= 0 && inputRank <= limits::kRank &&
                      (outputRank == rank + inputRank ||
                       (outputRank == 0 && inputRank == 0)),
                  "variants of rank ", rank, " and ragged rank ", inputRank,
                  " do not give ragged rank ", outputRank))
    return;
  auto decode = [&](Indices at) {
    return decodeRagged(op, getVariant(op[0], at), inputRank, dtype,
                        splitsDType);
  };
  auto yieldSplits = [&](const Tensor &lengths) {
    op.yield(convert(getSplits(lengths), splitsDType));
  };
  if (shape.empty()) {
    Tensors parts = decode({});
    if (op.isHalted())
      return;
    llvm::for_each(llvm::drop_begin(parts), yieldSplits);
    if (outputRank > 0)
      op.require(!parts[0].isRanked() || parts[0].getRank() > 0,
                 "expects values of rank 1 or more");
    return op.yield(parts[0]);
  }

  SmallVector<DType> dtypes(inputRank + 1, DType::Int64);
  dtypes[0] = dtype;
  Tensors lists = collect(op, shape, dtypes, decode);
  if (outputRank == 0)
    return op.yield(stackItems(op, lists[0]));
  for (int64_t dim : llvm::seq<int64_t>(1, rank))
    yieldSplits(fill(op, DType::Int64, product(Indices(shape).take_front(dim)),
                     toPosition(op, shape[dim])));
  auto joined = llvm::map_to_vector<1>(
      lists, [&](const Tensor &list) { return joinItems(op, list); });
  yieldSplits(joined[std::min<int64_t>(inputRank, 1)].lengths);
  for (const Joined &level : llvm::drop_begin(joined))
    yieldSplits(level.rows);
  op.yield(joined[0].rows);
}

static void importToVariantGradient(OpContext &op) {
  if (!requireVariants(op))
    return;
  const Tensor &splits = op[1];
  DType dtype = op.getDType("Tvalues");
  Shape shape = op.getShape(op[2]);
  Alternative flat{0, dtype, kRagged};
  auto getValues = [&](const Tensor &variant) {
    return getSlot(requireHolder(op, variant, flat, "ragged values"), 0);
  };
  if (op[0].kind == Kind::List)
    return op.yield(getValues(op[0]));
  Shape batch = getBatchShape(op[0]);
  if (!op.require(batch.size() == 1 && !shape.empty(), "cannot make shape ",
                  shape, " of variants of shape ", batch))
    return;

  auto flatten = [&](const Tensor &values) -> Tensors {
    return {reshape(values, values.getNumElements())};
  };
  // A row that did not reach the result has no gradient.
  auto makeZeros = [&](Index row) -> Tensors {
    Index count = 1;
    if (splits.getRank() == 1) {
      op.require(row + 1 < splits.shape[0], "row ", row, " has no row split");
      count = op.getSize(getEntry(splits, row + 1) - getEntry(splits, row),
                         "the length of a row");
    }
    return {zeros(op, dtype, count * product(Indices(shape).drop_front()))};
  };
  Tensors lists = collect(op, batch, dtype, [&](Indices at) {
    return buildIf(
        op, isSlotSet(op[0], at[0]),
        [&] {
          Tensor values = getValues(getSlot(op[0], at[0]));
          return values ? withRank(values, flatten) : Tensors();
        },
        [&] { return makeZeros(at[0]); });
  });
  Tensor values = joinItems(op, lists[0]).rows;
  if (op.requireEqual(values.shape[0], product(shape), "the variants hold ",
                      values.shape[0], " values, which do not fill shape ",
                      shape))
    op.yield(reshape(values, shape));
}

//===----------------------------------------------------------------------===//
// Sparse tensors
//===----------------------------------------------------------------------===//

/// Three variants, for the indices, the values and the dense shape.
static Tensor encodeSparse(OpContext &op, ArrayRef<Tensor> parts) {
  Container &optionals = getOptionals(op);
  Tensor triple =
      reserveSlots(op, op.getContainer(Kind::Batch, std::nullopt), 3);
  for (auto [number, part] : llvm::enumerate(parts)) {
    Alternative kind{number, part.dtype, kSparse};
    triple = setSlot(triple, Index(number),
                     makeOptional(op, optionals,
                                  {{kind, makeHolder(optionals, kind, part)}}));
  }
  return triple;
}

static bool requireVariantOutput(OpContext &op) {
  const proto::AttrValue *type = findAttr(*op.getNode().def, "out_type");
  if (!type || type->type() != proto::DT_VARIANT)
    op.refuseUnsupported(op.getNode().op + " to strings");
  return !op.isHalted();
}

static void importSerializeMany(OpContext &op) {
  const Tensor &indices = op[0], &values = op[1];
  if (!requireVariantOutput(op) || !requireSparse(op, indices, values, op[2]))
    return;
  Shape shape = op.getShape(op[2]);
  if (!op.require(shape.size() > 1, "expects rank 2 or more, but got shape ",
                  shape) ||
      !requireInside(op, indices, shape))
    return;
  buildFor(op, 1, indices.shape[0], {}, [&](Index entry, const Tensors &) {
    op.require(compareRows(indices, entry - 1, entry) < 0, "index ", entry,
               " is repeated or out of order");
    return Tensors();
  });
  Tensor splits = getSplits(
      countIds(extract(indices, Window(indices.shape).pick(1, 0)), shape[0]));
  Indices inner = Indices(shape).drop_front();
  Tensor innerShape = Tensor::fromIndices(op, DType::Int64, inner);
  Tensor innerIndices =
      extract(indices, Window(indices.shape).narrow(1, 1, Index(inner.size())));
  op.yield(generateVariants(
      op, shape[0], [&](Indices at, const Tensor &batch, Index slot) {
        Index begin = getEntry(splits, at[0]),
              end = getEntry(splits, at[0] + 1);
        return setSlot(
            batch, slot,
            encodeSparse(op, {sliceRows(innerIndices, begin, end),
                              sliceRows(values, begin, end), innerShape}));
      }));
}

static void importDeserialize(OpContext &op) {
  if (!requireVariants(op))
    return;
  Shape shape = getBatchShape(op[0]);
  if (!op.require(!shape.empty() && (shape.empty() ? 0 : shape.back()) == 3,
                  "expects variants whose last size is 3, but got shape ",
                  shape))
    return;
  shape.pop_back();
  DType dtypes[] = {DType::Int64, op.getDType("dtype"), DType::Int64};
  auto decode = [&](Indices at) {
    StringRef names[] = {"sparse indices", "sparse values", "a dense shape"};
    Tensors parts;
    for (auto [number, dtype] : llvm::enumerate(dtypes)) {
      Tensor variant = getVariant(op[0], join(at, Index(number)));
      parts.push_back(getSlot(
          requireHolder(op, variant, {number, dtype, kSparse}, names[number]),
          0));
      if (!parts.back())
        return Tensors();
    }
    requireSparse(op, parts[0], parts[1], parts[2]);
    return parts;
  };
  if (shape.empty())
    return op.yieldAll(decode({}));

  if (!op.require(product(shape) > 0, "expects at least one sparse tensor"))
    return;
  Tensors lists = collect(op, shape, dtypes, decode);
  if (!op.require(static_cast<bool>(lists[0].container->getItem()),
                  "expects variants that hold sparse tensors of ", dtypes[1]))
    return;
  Tensor shapes = stackItems(op, lists[2]);
  auto [indices, lengths] = joinItems(op, lists[0]);
  Tensor owners = getRowIds(getSplits(lengths), indices.shape[0]);
  Tensor outer = generate(
      op, DType::Int64, {indices.shape[0], Index(shape.size())},
      [&](Indices at) {
        return toPosition(
            op, pick(delinearize(getEntry(owners, at[0]), shape), at[1]));
      });
  op.yield(concatenate({outer, indices}, 1));
  op.yield(joinItems(op, lists[1]).rows);
  Tensor widest = reduce(
      op, Reducer::Max, DType::Int64, shapes.shape[1], shapes.shape[0],
      [&](Indices at, Indices row) { return shapes.at({row[0], at[0]}); });
  op.yield(
      concatenate({Tensor::fromIndices(op, DType::Int64, shape), widest}, 0));
}

void tf::addEncodingOps(OpTable &table) {
  table.add("RaggedTensorToVariant", "value* any", kAnyDType, importToVariant);
  table.add("RaggedTensorFromVariant",
            "value -> output_nested_splits*output_ragged_rank "
            "output_dense_values",
            kAnyDType, importFromVariant);
  table.add("RaggedTensorToVariantGradient", "value int:1- i32:1", kAnyDType,
            importToVariantGradient);
  table.add("SerializeSparse", "i64:2 T:1 i64:1", kAnyDType, [](OpContext &op) {
    if (requireVariantOutput(op))
      op.yield(encodeSparse(op, op.getInputs()));
  });
  table.add("SerializeManySparse", "i64:2 T:1 i64:1", kAnyDType,
            importSerializeMany);
  table.add("DeserializeSparse",
            "value -> sparse_indices sparse_values sparse_shape", kAnyDType,
            importDeserialize);
}
