//===- Matrix.cpp - Diagonals and bands -----------------------------------===//

#include "Ops/Matrix.h"

#include "Ops/Shared.h"

using namespace spool;
using namespace spool::tf;

static void importBandPart(OpContext &op) {
  const Tensor &x = op[0];
  Index below = op[1].getIndex(), above = op[2].getIndex();
  op.require(below <= getRow(x.shape) && above <= x.shape.back(), "a band of ",
             below, " and ", above, " diagonals does not fit shape ", x.shape);
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Index diagonal = at.back() - getRow(at);
    return select((below < 0 || diagonal + below >= 0) &&
                      (above < 0 || diagonal <= above),
                  x.at(at), 0);
  }));
}

/// Input `index`, or the value that it has for versions of the op without it.
static Tensor getInputOr(OpContext &op, size_t index, DType dtype,
                         double fallback) {
  return index < op.getInputs().size() ? op[index]
                                       : fill(op, dtype, {}, fallback);
}

namespace {
/// A range of diagonals, packed as rows from the highest diagonal down.
struct Band {
  Band(OpContext &op, size_t input) {
    Tensor k = getInputOr(op, input, DType::Int32, 0);
    size_t align = op.getChoice(
        "align", {"LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"},
        StringRef(op.getNode().op).ends_with("V3") ? "RIGHT_LEFT"
                                                   : "LEFT_LEFT");
    padsAbove = align >= 2;
    padsBelow = align % 2 == 1;
    Index count = k.getNumElements();
    op.require(count == 1 || count == 2, "expects 1 or 2 values of k, but got ",
               count);
    low = k.getIndex();
    high = k.getRank() == 0 ? low : k.at({count - 1}).toIndex();
    op.require(low <= high, "the diagonals ", low, " to ", high,
               " are out of order");
    isSingle = op.chooseWhether(low == high);
  }

  void requireInside(OpContext &op, Indices matrices) {
    rows = getRow(matrices);
    columns = matrices.back();
    for (Index diagonal : {low, high})
      op.require(diagonal == 0 || (diagonal + rows > 0 && diagonal < columns),
                 "diagonal ", diagonal, " is outside shape ", Shape(matrices));
  }

  Index getLength(Index lowest, Index highest) const {
    return max(min(rows + min(highest, 0), columns - max(lowest, 0)), 0);
  }
  Shape getPackedShape(Indices batch) const {
    Shape shape = isSingle ? Shape(batch) : join(batch, max(high - low + 1, 0));
    return join(shape, getLength(low, high));
  }
  /// Where a diagonal starts in its row.
  Index getStart(Index diagonal) const {
    Condition isPadded =
        (diagonal < 0 || padsAbove) && (diagonal > 0 || padsBelow);
    return select(isPadded,
                  getLength(low, high) - getLength(diagonal, diagonal), 0);
  }

  /// `background` with the band taken from `packed`.
  Tensor unpack(const Tensor &packed, const Tensor &background) const {
    Emitter &emitter = *packed.emitter;
    auto formula = [&](Indices at) {
      Index diagonal = at.back() - getRow(at),
            nearest = clamp(diagonal, low, high);
      Index place = min(getRow(at), at.back()) + getStart(nearest);
      Shape source =
          isSingle ? Shape(getBatch(at)) : join(getBatch(at), high - nearest);
      source.push_back(clamp(place, 0, packed.shape.back() - 1));
      return select(diagonal == nearest, packed.at(source), background.at(at));
    };
    return updateIf(emitter, packed.shape.back() > 0, {background},
                    [&]() -> Tensors {
                      return {generate(emitter, packed.dtype, background.shape,
                                       formula)};
                    })
        .front();
  }

  Index low, high, rows, columns;
  bool isSingle, padsAbove, padsBelow;
};
} // namespace

static void importDiagPart(OpContext &op) {
  const Tensor &x = op[0];
  Band band(op, 1);
  Scalar padding = getInputOr(op, 2, x.dtype, 0).getScalar();
  band.requireInside(op, x.shape);
  Indices batch = getBatch(x.shape);
  op.yield(generate(op, x.dtype, band.getPackedShape(batch), [&](Indices at) {
    Index diagonal = band.isSingle ? band.high : band.high - getRow(at);
    Index place = at.back() - band.getStart(diagonal);
    Condition isInside = isInRange(place, band.getLength(diagonal, diagonal));
    Shape source = {select(isInside, place - min(diagonal, 0), 0),
                    select(isInside, place + max(diagonal, 0), 0)};
    return select(isInside, x.at(join(at.take_front(batch.size()), source)),
                  padding);
  }));
}

static void importSetDiag(OpContext &op) {
  Band band(op, 2);
  band.requireInside(op, op[0].shape);
  if (op.requireShape(op[1].shape, band.getPackedShape(getBatch(op[0].shape)),
                      "the diagonals"))
    op.yield(band.unpack(op[1], op[0]));
}

static void importDiag(OpContext &op) {
  const Tensor &packed = op[0];
  Band band(op, 1);
  if (!op.require(band.isSingle || packed.getRank() >= 2,
                  "several diagonals need a matrix, but got shape ",
                  packed.shape))
    return;
  // A size of -1 is the least that fits, or for both, the least square.
  Index leastRows = packed.shape.back() - min(band.high, 0);
  Index leastColumns = packed.shape.back() + max(band.low, 0);
  Index rows = getInputOr(op, 2, DType::Int32, -1).getIndex();
  Index columns = getInputOr(op, 3, DType::Int32, -1).getIndex();
  Index side =
      select(rows == -1 && columns == -1, max(leastRows, leastColumns), 0);
  band.rows = select(rows == -1, max(leastRows, side), rows);
  band.columns = select(columns == -1, max(leastColumns, side), columns);
  op.require(band.rows >= leastRows && band.columns >= leastColumns &&
                 (band.rows == leastRows || band.columns == leastColumns),
             "diagonals of shape ", packed.shape, " do not make a matrix of ",
             band.rows, " by ", band.columns);

  Indices batch = Indices(packed.shape).drop_back(band.isSingle ? 1 : 2);
  if (!op.requireShape(packed.shape, band.getPackedShape(batch),
                       "the diagonals"))
    return;
  Shape shape = join(batch, {max(band.rows, 0), max(band.columns, 0)});
  Scalar padding = getInputOr(op, 4, packed.dtype, 0).getScalar();
  op.yield(band.unpack(packed, fill(op, packed.dtype, shape, padding)));
}

static void importTensorDiag(OpContext &op) {
  const Tensor &x = op[0];
  Shape shape = join(x.shape, x.shape);
  op.requireAddressable(shape);
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Indices row = at.take_front(x.getRank());
    return select(linearize(row, x.shape) ==
                      linearize(at.take_back(x.getRank()), x.shape),
                  x.at(row), 0);
  }));
}

static void importTensorDiagPart(OpContext &op) {
  const Tensor &x = op[0];
  Indices half = Indices(x.shape).take_front(x.getRank() / 2);
  if (op.requireShape(x.shape, join(half, half), "the input"))
    op.yield(generate(op, x.dtype, half,
                      [&](Indices at) { return x.at(join(at, at)); }));
}

void tf::addMatrixOps(OpTable &table) {
  table.add("MatrixBandPart", "T:2+ int:0 int:0", kAnyDType, importBandPart);
  table.add("MatrixDiagPartV3", "T:2+ i32:1- T:0", kAnyDType, importDiagPart);
  table.add("MatrixDiagV3", "T:1+ i32:1- i32:0 i32:0 T:0", kAnyDType,
            importDiag);
  table.add("MatrixSetDiagV3", "T:2+ T:1+ i32:1-", kAnyDType, importSetDiag);
  table.add("MatrixDiagPartV2", "T:2+ i32:1- T:0", kAnyDType, importDiagPart);
  table.add("MatrixDiagV2", "T:1+ i32:1- i32:0 i32:0 T:0", kAnyDType,
            importDiag);
  table.add("MatrixSetDiagV2", "T:2+ T:1+ i32:1-", kAnyDType, importSetDiag);
  table.add("MatrixDiagPart", "T:2+", kAnyDType, importDiagPart);
  table.add("MatrixDiag", "T:1+", kAnyDType, importDiag);
  table.add("MatrixSetDiag", "T:2+ T:1+", kAnyDType, importSetDiag);
  table.add("Diag", "T:1+", kNumbers, importTensorDiag);
  table.add("DiagPart", "T:2+", kNumbers, importTensorDiagPart);
  addSolveOps(table);
}
