//===- FractionalPooling.cpp - Pooling over cells of uneven size ----------===//

#include "Ops/Random.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "spool/Import/Build/Gradients.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// How the rows, or the columns, of an image are divided into cells.
struct Cells {
  Index getCount() const { return edges.shape[0] - 1; }
  Index getStart(Index cell) const { return edges.at({cell}).toIndex(); }
  Index getEnd(Index cell) const {
    return min(getStart(cell + 1) + (overlap ? 1 : 0), size);
  }
  /// Repeats the cell's last position for a `tap` beyond it.
  Index locate(Index cell, Index tap) const {
    return min(getStart(cell) + tap, getEnd(cell) - 1);
  }
  Index getLength(Index cell) const { return getEnd(cell) - getStart(cell); }

  /// Where each cell starts, and then where the last one ends.
  Tensor edges;
  Index size;
  bool overlap;
};
} // namespace

/// Graham, "Fractional max-pooling", 2014: even steps from a random start.
static Tensor drawEvenEdges(OpContext &op, Index size, Index count,
                            const Stream &stream) {
  auto toReal = [&](Index x) {
    return Scalar::fromIndex(op, DType::Float64, x);
  };
  Scalar step = toReal(size) / toReal(count), least = toReal(size / count);
  // A later start would make the first cell too long, or the last too short.
  Scalar latest = min((least + 2) / step - 1,
                      (toReal(size + 1) - least) / step - toReal(count - 1));
  Scalar start =
      drawUniform(op, DType::Float64, {}, stream).getScalar() * latest;
  return generate(op, DType::Int64, {count + 1}, [&](Indices at) {
    Scalar next = apply<mlir::math::CeilOp>(step * (toReal(at[0]) + start));
    Index edge = clamp(next.to(DType::Int64).toIndex() - 1, 0, size);
    return toPosition(
        op, select(at[0] == 0, 0, select(at[0] == count, size, edge)));
  });
}

/// Shuffles cells whose lengths differ by at most one.
static Tensor drawShuffledEdges(OpContext &op, Index size, Index count,
                                const Stream &stream) {
  return getSplits(map(
      drawOrder(op, count, count - 1, stream), DType::Int64, [&](Scalar cell) {
        return toPosition(
            op,
            size / count + select(cell.toIndex() < size % count, Index(1), 0));
      }));
}

/// Gives nothing if the op is misused.
static SmallVector<Cells, 2> drawCells(OpContext &op, Indices image) {
  SmallVector<float> ratios = op.getFloats("pooling_ratio");
  bool isFixed = op.getBool("deterministic"),
       isEven = op.getBool("pseudo_random");
  if (!op.require(ratios.size() == 4 &&
                      llvm::all_of(ratios, [](float x) { return x >= 1; }),
                  "expects 4 pooling ratios of at least 1"))
    return {};
  op.check(ratios[0] == 1 && ratios[3] == 1, ErrorCode::Unimplemented,
           "cannot pool across the batch or the channels");
  op.require(isFixed ||
                 (op.getInt("seed", 0) == 0 && op.getInt("seed2", 0) == 0),
             "only deterministic pooling takes a seed");
  Shape counts;
  for (auto [size, ratio] : llvm::zip_equal(image, ratios)) {
    Index count = (Scalar::fromIndex(op, DType::Float32, size) / ratio)
                      .to(DType::Int64)
                      .toIndex();
    op.require(count > 0, "an image of shape ", Shape(image),
               " is smaller than a cell");
    counts.push_back(clamp(count, 1, max(size, 1)));
  }
  if (op.isHalted())
    return {};
  Stream stream = reserveOwnBlocks(op, isFixed ? 0 : counts[1] + counts[2]);
  SmallVector<Cells, 2> cells;
  for (size_t dim : {1, 2}) {
    auto draw = isEven ? drawEvenEdges : drawShuffledEdges;
    cells.push_back({draw(op, image[dim], counts[dim], stream), image[dim],
                     op.getBool("overlapping")});
    stream = stream.skip(Scalar::fromIndex(
        op, DType::UInt64, isEven ? 1 : ceilDiv(counts[dim], 4)));
  }
  return cells;
}

static void importPool(OpContext &op, Reducer reducer) {
  const Tensor &image = op[0];
  SmallVector<Cells, 2> cells = drawCells(op, image.shape);
  if (op.isHalted())
    return;
  const Cells &rows = cells[0], &columns = cells[1];
  Shape shape = {image.shape[0], rows.getCount(), columns.getCount(),
                 image.shape[3]};
  Shape taps;
  for (const Cells &axis : cells)
    taps.push_back(axis.size / max(axis.getCount(), 1) +
                   (axis.overlap ? 2 : 1));
  Tensor pooled = reduce(
      op, reducer, image.dtype, shape, taps, [&](Indices at, Indices tap) {
        Scalar pixel = image.at({at[0], rows.locate(at[1], tap[0]),
                                 columns.locate(at[2], tap[1]), at[3]});
        return select(reducer == Reducer::Max ||
                          (tap[0] < rows.getLength(at[1]) &&
                           tap[1] < columns.getLength(at[2])),
                      pixel, 0);
      });
  if (reducer == Reducer::Sum)
    pooled = generate(op, image.dtype, shape, [&](Indices at) {
      Index area = rows.getLength(at[1]) * columns.getLength(at[2]);
      return pooled.at(at) / Scalar::fromIndex(op, image.dtype, max(area, 1));
    });
  op.yieldAll({reducer == Reducer::Max ? preferFirst(pooled) : pooled,
               rows.edges, columns.edges});
}

/// The last three inputs are the gradient and the edges of its cells.
static SmallVector<Cells, 2> getGivenCells(OpContext &op, Indices image) {
  ArrayRef<Tensor> inputs = op.getInputs().take_back(3);
  SmallVector<Cells, 2> cells;
  for (size_t dim : {1, 2})
    cells.push_back({inputs[dim], image[dim], op.getBool("overlapping")});
  if (!op.requireShape(
          inputs[0].shape,
          {image[0], cells[0].getCount(), cells[1].getCount(), image[3]},
          "the gradient"))
    return {};
  for (const Cells &axis : cells)
    op.require(holdsEverywhere(op, {max(axis.getCount(), 0)},
                               [&](Indices at) {
                                 return axis.getStart(at[0]) >= 0 &&
                                        axis.getLength(at[0]) > 0;
                               }),
               "a pooling sequence must rise, and stay inside ", axis.size);
  return cells;
}

/// Calls `visit` for each pixel of the cell of the pooled position `at`.
static Tensors forEachPixel(OpContext &op, ArrayRef<Cells> cells, Indices at,
                            Tensors initial,
                            function_ref<Tensors(Indices, Tensors)> visit) {
  Index top = cells[0].getStart(at[1]), left = cells[1].getStart(at[2]);
  return forEach(op, {cells[0].getLength(at[1]), cells[1].getLength(at[2])},
                 std::move(initial), [&](Indices tap, Tensors values) {
                   return visit({at[0], top + tap[0], left + tap[1], at[3]},
                                std::move(values));
                 });
}

/// The first of a cell's highest pixels gets the gradient.
static void importMaxGrad(OpContext &op) {
  const Tensor &image = op[0], &gradient = op[2];
  op.requireShape(op[1].shape, gradient.shape, "the pooled image");
  SmallVector<Cells, 2> cells = getGivenCells(op, image.shape);
  if (op.isHalted())
    return;
  op.yield(updateEach(
      gradient.shape, zeros(op, image.dtype, image.shape),
      [&](Indices at, const Tensor &sums) {
        auto toTensors = [&](Index row, Index column) -> Tensors {
          return {Tensor::get(toPosition(op, row)),
                  Tensor::get(toPosition(op, column))};
        };
        auto toPixel = [&](const Tensors &place) -> Shape {
          return {at[0], place[0].getIndex(), place[1].getIndex(), at[3]};
        };
        Shape highest = toPixel(forEachPixel(
            op, cells, at,
            toTensors(cells[0].getStart(at[1]), cells[1].getStart(at[2])),
            [&](Indices pixel, const Tensors &place) {
              Shape best = toPixel(place);
              Condition isHigher = image.at(pixel) > image.at(best);
              return toTensors(select(isHigher, pixel[1], best[1]),
                               select(isHigher, pixel[2], best[2]));
            }));
        return sums.with(highest, sums.at(highest) + gradient.at(at));
      }));
}

static void importAvgGrad(OpContext &op) {
  const Tensor &gradient = op[1];
  if (!op.requireShape(op[0].shape, {4}, "the image's shape"))
    return;
  Shape shape = op.getShape(op[0]);
  if (op.isHalted())
    return;
  SmallVector<Cells, 2> cells = getGivenCells(op, shape);
  if (op.isHalted())
    return;
  DType working = isFloat(gradient.dtype) ? gradient.dtype : DType::Float64;
  auto share = [&](Indices at, const Tensor &sums) {
    Index area = cells[0].getLength(at[1]) * cells[1].getLength(at[2]);
    Scalar part =
        gradient.at(at).to(working) / Scalar::fromIndex(op, working, area);
    return forEachPixel(op, cells, at, {sums},
                        [&](Indices pixel, const Tensors &old) -> Tensors {
                          return {old[0].with(pixel, old[0].at(pixel) + part)};
                        })[0];
  };
  op.yield(convert(updateEach(gradient.shape, zeros(op, working, shape), share),
                   gradient.dtype));
}

void tf::addFractionalPoolingOps(OpTable &table) {
  constexpr DTypeSet kDTypes =
      kIndices | getDTypeSet(DType::Float32, DType::Float64);
  constexpr StringRef kPool =
      "T:4 -> output row_pooling_sequence col_pooling_sequence";
  table.add("FractionalMaxPool", kPool, kDTypes,
            [](OpContext &op) { importPool(op, Reducer::Max); });
  table.add("FractionalAvgPool", kPool, kDTypes,
            [](OpContext &op) { importPool(op, Reducer::Sum); });
  table.add("FractionalMaxPoolGrad", "T:4 T:4 T:4 i64:1 i64:1", kDTypes,
            importMaxGrad);
  table.add("FractionalAvgPoolGrad", "i64:1 T:4 i64:1 i64:1", kDTypes,
            importAvgGrad);
}
