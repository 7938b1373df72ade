//===- Matrix.cpp - Diagonals and linear systems --------------------------===//

#include "Ops/Matrix.h"

#include "Ops/Routines.h"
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

static Tensor updateInSteps(Index count, const Tensor &initial,
                            function_ref<Tensor(Index, const Tensor &)> step) {
  return updateEach(count, initial, [&](Indices at, const Tensor &current) {
    return step(at[0], current);
  });
}

/// Column by column. A matrix that is not positive definite gives NaN.
static void importCholesky(OpContext &op) {
  Index size = requireSquare(op, op[0]);
  Tensor x = convert(op[0], widen(op[0].dtype));
  Indices batch = getBatch(x.shape);
  Shape columnShape = join(batch, size);
  DType real = getRealDType(x.dtype);
  auto addColumn = [&](Index j, const Tensor &lower) {
    Tensor known = reduce(
        op, Reducer::Sum, x.dtype, columnShape, j, [&](Indices at, Indices k) {
          return lower.at(join(at, k)) *
                 conjugate(lower.at(join(at.drop_back(), {j, k[0]})));
        });
    Tensor column = generate(op, x.dtype, columnShape, [&](Indices at) {
      auto getRest = [&](Indices row) {
        return x.at(join(row, j)) - known.at(row);
      };
      // The imaginary part of a diagonal entry does not count.
      Scalar square = getRest(join(at.drop_back(), j)).to(real);
      Scalar rest = select(at.back() == j, square.to(x.dtype), getRest(at));
      return select(at.back() < j, 0, rest / sqrt(square).to(x.dtype));
    });
    return insert(column, lower, Window(x.shape).pick(x.getRank() - 1, j));
  };
  Tensor lower = updateInSteps(size, zeros(op, x.dtype, x.shape), addColumn);
  Tensor failed = reduce(
      op, Reducer::Max, DType::Bool, batch, size, [&](Indices at, Indices j) {
        return Scalar::fromCondition(
            op, isNaN(lower.at(join(at, {j[0], j[0]})).to(real)));
      });
  op.yield(generate(op, op[0].dtype, x.shape, [&](Indices at) {
    Condition isLost =
        failed.at(getBatch(at)).isNonZero() && getRow(at) >= at.back();
    return select(isLost, NAN, lower.at(at)).to(op[0].dtype);
  }));
}

/// Gauss-Jordan elimination with partial pivoting on a matrix `[A, B]`, which
/// leaves the solution of `A X = B` in place of `B`.
static Tensor eliminate(OpContext &op, const Tensor &augmented) {
  Index size = augmented.shape[0];
  return updateInSteps(size, augmented, [&](Index k, const Tensor &current) {
    auto weigh = [&](Index row) { return abs(current.at({row, k})); };
    auto compare = [&](Index row, Scalar best) {
      return select(weigh(row) > weigh(best.toIndex()) || isNaN(weigh(row)),
                    Scalar::fromIndex(op, DType::Int64, row), best);
    };
    Index pivotRow =
        accumulate(k + 1, size, Scalar::fromIndex(op, DType::Int64, k), compare)
            .toIndex();
    Scalar pivot = current.at({pivotRow, k});
    // TensorFlow takes NaN for zero only in the first pivot.
    op.require(abs(pivot) > 0 || (k > 0 && isNaN(abs(pivot))),
               "the matrix is not invertible");
    return generate(op, current.dtype, current.shape, [&](Indices at) {
      Index row = select(at[0] == pivotRow, k, at[0]);
      Scalar inPivotRow = current.at({pivotRow, at[1]});
      Scalar factor = current.at({row, k}) / pivot;
      return select(at[0] == k, inPivotRow / pivot,
                    current.at({row, at[1]}) - factor * inPivotRow);
    });
  });
}

/// An element of input 0, or of its transpose if the op asks for the adjoint.
static Scalar readMatrix(OpContext &op, Indices batch, Index row,
                         Index column) {
  if (op.getBool("adjoint"))
    return conjugate(op[0].at(join(batch, {column, row}))).widen();
  return op[0].at(join(batch, {row, column})).widen();
}

static void yieldSolution(OpContext &op, const Tensor &rhs) {
  Index size = requireSquare(op, op[0]), count = rhs.shape.back();
  Indices batch = getBatch(op[0].shape);
  if (!op.requireShape(rhs.shape, join(batch, {size, count}),
                       "the right-hand side"))
    return;
  auto solve = [&](Indices at, const Tensor &solutions) {
    Tensor matrix = generate(op, rhs.dtype, {size, size}, [&](Indices entry) {
      return readMatrix(op, at, entry[0], entry[1]);
    });
    Window own = getRowWindow(rhs.shape, at);
    Tensor solved = eliminate(op, concatenate({matrix, extract(rhs, own)}, 1));
    return insert(extract(solved, Window(solved.shape).narrow(1, size, count)),
                  solutions, own);
  };
  Tensor none = zeros(op, rhs.dtype, rhs.shape);
  Tensors solutions = updateIf(op, count > 0, {none}, [&]() -> Tensors {
    return {updateEach(skipIfEmpty(batch, size), none, solve)};
  });
  op.yield(convert(solutions.front(), op[0].dtype));
}

static void importInverse(OpContext &op) {
  DType dtype = widen(op[0].dtype);
  yieldSolution(
      op, generate(op, dtype, op[0].shape, [&](Indices at) {
        return Scalar::fromCondition(op, getRow(at) == at.back()).to(dtype);
      }));
}

using Entry = function_ref<Scalar(Indices batch, Index row, Index column)>;

/// Solves triangular systems row by row, for a solution of `shape`. At most
/// `reach` entries beside a row's diagonal one are not zero.
static Tensor substitute(OpContext &op, Indices shape, bool goesDown,
                         Index reach, Entry getCoefficient, Entry getTarget) {
  Index size = getRow(shape);
  Shape rowShape = join(getBatch(shape), shape.back());
  DType dtype = widen(op[0].dtype);
  auto locate = [&](Index step) { return goesDown ? step : size - 1 - step; };
  auto solveRow = [&](Index step, const Tensor &solution) {
    Index row = locate(step);
    Index first = reach.isIdenticalTo(size) ? 0 : max(step - reach, 0);
    Tensor known =
        reduce(op, Reducer::Sum, dtype, rowShape, step - first,
               [&](Indices at, Indices earlier) {
                 Index other = locate(first + earlier[0]);
                 return getCoefficient(at.drop_back(), row, other) *
                        solution.at(join(at.drop_back(), {other, at.back()}));
               });
    Tensor solved = generate(op, dtype, rowShape, [&](Indices at) {
      return (getTarget(at.drop_back(), row, at.back()) - known.at(at)) /
             getCoefficient(at.drop_back(), row, row);
    });
    return insert(
        solved, solution,
        Window(shape).pick(static_cast<int64_t>(shape.size()) - 2, row));
  };
  return updateInSteps(size, zeros(op, dtype, shape), solveRow);
}

/// `getEntry` reads input 0, whose batch broadcasts with that of input 1.
static void yieldSubstitution(OpContext &op, Index reach, Entry getEntry) {
  const Tensor &rhs = op[1];
  Index size = op[0].shape.back();
  op.requireEqual(size, getRow(rhs.shape), "matrices of shapes ", op[0].shape,
                  " and ", rhs.shape, " do not make a system");
  Shape batch = op.broadcast(getBatch(op[0].shape), getBatch(rhs.shape));
  Shape shape = join(batch, {size, rhs.shape.back()});
  bool isAdjoint = op.getBool("adjoint");
  auto getCoefficient = [&](Indices at, Index row, Index column) {
    Shape own = unbroadcast(at, getBatch(op[0].shape), batch);
    return isAdjoint ? conjugate(getEntry(own, column, row)).widen()
                     : getEntry(own, row, column).widen();
  };
  auto getTarget = [&](Indices at, Index row, Index column) {
    return atBroadcast(rhs, join(at, {row, column}), shape).widen();
  };
  op.yield(convert(substitute(op, shape, op.getBool("lower", true) != isAdjoint,
                              reach, getCoefficient, getTarget),
                   rhs.dtype));
}

static void importTriangularSolve(OpContext &op) {
  yieldSubstitution(op, requireSquare(op, op[0]),
                    [&](Indices batch, Index row, Index column) {
                      return op[0].at(join(batch, {row, column}));
                    });
}

/// Each row of input 0 is a diagonal, and each column a row of the matrix.
static void importBandedSolve(OpContext &op) {
  const Tensor &bands = op[0];
  if (!op.require(bands.getNumElements() > 0 && op[1].getNumElements() > 0,
                  "expects inputs that are not empty, but got shapes ",
                  bands.shape, " and ", op[1].shape))
    return;
  Index reach = getRow(bands.shape) - 1;
  Index main = op.getBool("lower", true) ? 0 : reach;
  // TensorFlow looks only at the first matrix.
  Shape first = join(Shape(bands.shape.size() - 2, 0), main);
  op.require(holdsEverywhere(
                 op, bands.shape.back(),
                 [&](Indices row) { return bands.at(join(first, row)) != 0; }),
             "the matrix is not invertible");
  yieldSubstitution(op, reach, [&](Indices batch, Index row, Index column) {
    return bands.at(join(batch, {main + row - column, row}));
  });
}

/// With P the lower triangle of L^T G mirrored, this is L^-T P L^-1 / 2.
static void importCholeskyGrad(OpContext &op) {
  Index size = requireSquare(op, op[0]);
  Indices shape = op[0].shape;
  if (!op.requireShape(op[1].shape, shape, "the gradient"))
    return;
  auto getTransposed = [&](Indices batch, Index row, Index column) {
    return op[0].at(join(batch, {column, row})).widen();
  };
  Tensor inner = sumWidened(
      op, widen(op[0].dtype), shape, size, [&](Indices at, Indices k) {
        Index row = max(getRow(at), at.back());
        Index column = min(getRow(at), at.back());
        Scalar slope = op[1].at(join(getBatch(at), {k[0], column})).widen();
        return select(k[0] >= row,
                      getTransposed(getBatch(at), row, k[0]) * slope, 0);
      });
  for ([[maybe_unused]] int side : {0, 1})
    inner = substitute(op, shape, /*goesDown=*/false, size, getTransposed,
                       [&](Indices batch, Index row, Index column) {
                         return inner.at(join(batch, {column, row}));
                       });
  op.yield(map(inner, op[0].dtype,
               [&](Scalar x) { return (0.5 * x).to(op[0].dtype); }));
}

static void importTridiagonalSolve(OpContext &op) {
  const Tensor &rhs = op[1];
  bool pivots = op.getBool("partial_pivoting", true);
  bool perturbs = op.getBool("perturb_singular");
  op.require(pivots || !perturbs, "perturb_singular needs partial_pivoting");
  if (op.requireShape(op[0].shape,
                      join(getBatch(rhs.shape), {3, getRow(rhs.shape)}),
                      "the diagonals"))
    op.yieldAll(callRoutine(
        op, "tridiagonal_solve",
        {op[0], rhs, getFlagOperand(op, pivots), getFlagOperand(op, perturbs)},
        getOutline(rhs.dtype, rhs.shape)));
}

static void importTridiagonalProduct(OpContext &op) {
  const Tensor &rhs = op[3];
  Index size = getRow(rhs.shape);
  for (const Tensor &diagonal : op.getInputs().drop_back())
    if (!op.requireShape(diagonal.shape, join(getBatch(rhs.shape), {1, size}),
                         "each diagonal"))
      return;
  op.yield(generate(op, rhs.dtype, rhs.shape, [&](Indices at) {
    auto getTerm = [&](int64_t input) {
      Index other = getRow(at) + 1 - input;
      Scalar term =
          op[input].at(join(getBatch(at), {0, getRow(at)})) *
          rhs.at(join(getBatch(at), {clamp(other, 0, size - 1), at.back()}));
      return select(isInRange(other, size), term, 0);
    };
    return getTerm(0) + getTerm(1) + getTerm(2);
  }));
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

  constexpr DTypeSet kFields = kFloats | kComplex;
  constexpr DTypeSet kWideFields =
      getDTypeSet(DType::Float32, DType::Float64) | kComplex;
  table.add("Cholesky", "T:2+", kFields, importCholesky);
  table.add("CholeskyGrad", "T:2+ T:2+", kFloats, importCholeskyGrad);
  table.add("BandedTriangularSolve", "T:2+ T:2+", kFields, importBandedSolve);
  table.add("TridiagonalSolve", "T:2+ T:2+", kWideFields,
            importTridiagonalSolve);
  table.add("TridiagonalMatMul", "T:2+ T:2+ T:2+ T:2+", kWideFields,
            importTridiagonalProduct);
  table.add("MatrixInverse", "T:2+", kFields, importInverse);
  table.add("MatrixSolve", "T:2+ T:2+", kFields, [](OpContext &op) {
    yieldSolution(op, convert(op[1], widen(op[1].dtype)));
  });
  table.add("MatrixTriangularSolve", "T:2+ T:2+", kFields,
            importTriangularSolve);
}
