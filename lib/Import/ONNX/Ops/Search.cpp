//===- Search.cpp - Ops that search, sort and select ----------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Sort.h"
#include "spool/Import/Build/Suppression.h"

using namespace spool;
using namespace spool::onnx;

/// The slices of `x` along `axis` that `positions` lists.
static Tensor takeAlong(const Tensor &x, int64_t axis,
                        const Tensor &positions) {
  return generate(
      *x.emitter, x.dtype, replaceDim(x.shape, axis, positions.shape[0]),
      [&](Indices at) {
        return x.at(replaceDim(at, axis, positions.at({at[axis]}).toIndex()));
      });
}

/// Input 0 and the axis, or without that attribute, input 0 as a vector.
static std::pair<Tensor, int64_t> getInputAndAxis(OpContext &op) {
  if (!op.hasAttribute("axis"))
    return {reshape(op[0], {op[0].getNumElements()}), 0};
  return {op[0], op.readAxis(op[0].getRank(), 0)};
}

static void importCompress(OpContext &op) {
  auto [x, axis] = getInputAndAxis(op);
  if (!op.isHalted())
    op.yield(takeAlong(
        x, axis,
        findOffsets(op, {min(x.shape[axis], op[1].shape[0])},
                    [&](Indices at) { return op[1].at(at).isNonZero(); })));
}

static void importNonZero(OpContext &op) {
  const Tensor &x = op[0];
  Tensor offsets = findOffsets(
      op, x.shape, [&](Indices at) { return x.at(at).isNonZero(); });
  Shape divisors =
      llvm::map_to_vector<4>(x.shape, [](Index size) { return max(size, 1); });
  op.yield(generate(
      op, DType::Int64, {x.getRank(), offsets.shape[0]}, [&](Indices at) {
        return toPosition(
            op,
            pick(delinearize(offsets.at({at[1]}).toIndex(), divisors), at[0]));
      }));
}

static void importTopK(OpContext &op) {
  const Tensor &x = op[0];
  int64_t rank = x.getRank(), axis = op.readAxis(rank, -1);
  Index count = op.getSize(op[1] ? op.getIndex(1) : op.getInt("k"), "k");
  if (!op.require(count <= x.shape[axis], "cannot take the top ", count, " of ",
                  x.shape[axis]))
    return;
  Order order = getMove(rank, axis, rank - 1);
  auto [values, positions] =
      takeBest(transpose(x, order), count, op.getBool("largest", true));
  op.yield(transpose(values, invert(order)));
  op.yield(transpose(positions, invert(order)));
}

static void importUnique(OpContext &op) {
  auto [x, axis] = getInputAndAxis(op);
  if (op.isHalted())
    return;
  Tensor keys = listSlices(x, axis);
  Groups groups =
      op.getBool("sorted", true) ? Groups::sort(keys) : Groups::hash(keys);
  op.yield(takeAlong(x, axis, groups.firsts));
  op.yield(groups.firsts);
  op.yield(groups.ids);
  op.yield(countIds(groups.ids, groups.firsts.shape[0]));
}

static void importSuppression(OpContext &op) {
  Tensor boxes = op[0];
  const Tensor &scores = op[1];
  Index images = scores.shape[0], classes = scores.shape[1],
        size = scores.shape[2];
  Index perClass = min(max(op.getIndex(2), 0), size);
  Scalar limit = op.getScalar(3, DType::Float32),
         threshold = op.getScalar(4, DType::Float32, -INFINITY);
  op.require(limit >= 0 && limit <= 1, "iou_threshold must be in [0, 1]");
  if (!op.requireShape(boxes.shape, {images, size, 4}, "the boxes"))
    return;
  if (op.getBool("center_point_box"))
    boxes = generate(op, DType::Float32, boxes.shape, [&](Indices at) {
      Scalar half = op[0].at({at[0], at[1], at[2] % 2 + 2}) / 2;
      half = select(at[2] < 2, -half, half);
      return op[0].at({at[0], at[1], at[2] % 2}) + half;
    });

  auto addClass = [&](Indices at, const Tensors &state) -> Tensors {
    Tensor own = addDim(extract(scores, getRowWindow(scores.shape, at)), 0);
    Picks picks = pickBoxes(op, own, threshold, perClass, perClass,
                            [&](Index, Index winner, Index box, Scalar score) {
                              return select(getOverlap(boxes, {at[0], box},
                                                       {at[0], winner}) > limit,
                                            kGone, score);
                            });
    Tensor rows =
        generate(op, DType::Int64, {picks.count, 3}, [&](Indices entry) {
          return toPosition(
              op,
              pick(join(at, picks.boxes.at({entry[0]}).toIndex()), entry[1]));
        });
    Index count = state[1].getIndex();
    return {insert(rows, state[0],
                   Window(state[0].shape).narrow(0, count, picks.count)),
            Tensor::get(toPosition(op, count + picks.count))};
  };
  Tensors found =
      forEach(op, {images, classes},
              {zeros(op, DType::Int64, {images * classes * perClass, 3}),
               zeros(op, DType::Int64, {})},
              addClass);
  op.yield(extract(
      found[0],
      Window(found[0].shape).narrow(0, 0, max(found[1].getIndex(), 0))));
}

void onnx::addSearchOps(OpTable &table) {
  table.add("Compress", "T bool:1", kAnyDType, importCompress);
  table.add("NonZero", "T", kAnyDType, importNonZero);
  table.add("TopK", "T:1+ int?", kReals, importTopK);
  table.add("Unique", "T", kReals | kBool, importUnique);
  table.add("NonMaxSuppression", "f32:3 f32:3 int? f32? f32?", kFloats,
            importSuppression);
}
