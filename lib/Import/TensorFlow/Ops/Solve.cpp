//===- Solve.cpp - Linear systems -----------------------------------------===//

#include "Ops/Matrix.h"
#include "Ops/Shared.h"

#include "spool/Import/Build/Gradients.h"
#include "spool/Import/Build/Routines.h"

using namespace spool;
using namespace spool::tf;

static void importCholesky(OpContext &op) {
  requireSquare(op, op[0]);
  Tensor x = convert(op[0], widen(op[0].dtype));
  op.yield(convert(withRule(factorCholesky(x), "cholesky", x), op[0].dtype));
}

static Tensor collect(OpContext &op, Indices shape, Entry entry) {
  return generate(op, widen(op[0].dtype), shape, [&](Indices at) {
    return entry(getBatch(at), getRow(at), at.back());
  });
}

static void yieldSolution(OpContext &op, const Tensor &rhs) {
  Index size = requireSquare(op, op[0]);
  if (!op.requireShape(rhs.shape,
                       join(getBatch(op[0].shape), {size, rhs.shape.back()}),
                       "the right-hand side"))
    return;
  auto getCoefficient = [&](Indices batch, Index row, Index column) {
    if (op.getBool("adjoint"))
      return conjugate(op[0].at(join(batch, {column, row}))).widen();
    return op[0].at(join(batch, {row, column})).widen();
  };
  Tensor solution = solveSystems(rhs, getCoefficient);
  op.yield(convert(withRule(solution, "solve",
                            {collect(op, op[0].shape, getCoefficient), rhs}),
                   op[0].dtype));
}

static void importInverse(OpContext &op) {
  DType dtype = widen(op[0].dtype);
  yieldSolution(
      op, generate(op, dtype, op[0].shape, [&](Indices at) {
        return Scalar::fromCondition(op, getRow(at) == at.back()).to(dtype);
      }));
}

/// `getEntry` reads input 0, whose batch broadcasts with that of input 1.
static void yieldSubstitution(OpContext &op, std::optional<Index> reach,
                              Entry getEntry) {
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
  bool goesDown = op.getBool("lower", true) != isAdjoint;
  DType dtype = widen(rhs.dtype);
  if (reach)
    return op.yield(convert(substituteRows(op, dtype, shape, goesDown, *reach,
                                           getCoefficient, getTarget),
                            rhs.dtype));
  Tensor solution =
      substitute(op, dtype, shape, goesDown, getCoefficient, getTarget);
  Tensor matrices = collect(op, join(batch, {size, size}), getCoefficient);
  op.yield(convert(withRule(solution, goesDown ? "lower_solve" : "upper_solve",
                            {matrices, collect(op, shape, getTarget)}),
                   rhs.dtype));
}

static void importTriangularSolve(OpContext &op) {
  requireSquare(op, op[0]);
  yieldSubstitution(op, /*reach=*/std::nullopt,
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
    inner =
        substitute(op, inner.dtype, shape, /*goesDown=*/false, getTransposed,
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

void tf::addSolveOps(OpTable &table) {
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
