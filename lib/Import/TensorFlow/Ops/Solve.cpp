//===- Solve.cpp - Linear systems -----------------------------------------===//
//
// A small system stays a few kernels, which can live in a loop's registers. A
// large one goes in blocks, so that most of its work is matrix products.
//
//===----------------------------------------------------------------------===//

#include "Ops/Matrix.h"
#include "Ops/Routines.h"
#include "Ops/Shared.h"

using namespace spool;
using namespace spool::tf;

constexpr int64_t kBlockSize = 32;

static Tensor updateInSteps(Index count, const Tensor &initial,
                            function_ref<Tensor(Index, const Tensor &)> step) {
  return updateEach(count, initial, [&](Indices at, const Tensor &current) {
    return step(at[0], current);
  });
}

/// Calls `step` on each block of `size`, with its start and its length.
static Tensor
updateInBlocks(Index size, const Tensor &initial,
               function_ref<Tensor(Index, Index, const Tensor &)> step) {
  if ((size <= kBlockSize).isTrue())
    return step(0, size, initial);
  return updateInSteps(
      ceilDiv(size, kBlockSize), initial,
      [&](Index block, const Tensor &current) {
        Index first = block * kBlockSize;
        return step(first, max(min(size - first, kBlockSize), 0), current);
      });
}

/// The same rows and columns of each matrix in a batch of `shape`.
static Window getBlock(Indices shape, Index row, Index rows, Index column,
                       Index columns) {
  auto last = static_cast<int64_t>(shape.size()) - 1;
  return Window(shape)
      .narrow(last - 1, row, rows)
      .narrow(last, column, columns);
}

using Entry = function_ref<Scalar(Indices batch, Index row, Index column)>;

/// The matrices of `shape` whose entries are those of `whole`, less the product
/// of `left` and `right` over `depth` terms.
static Tensor subtractProduct(OpContext &op, Indices shape, Index depth,
                              Entry whole, Entry left, Entry right) {
  DType dtype = widen(op[0].dtype);
  auto collect = [&](Index rows, Index columns, Entry entry) {
    return generate(
        op, dtype, join(getBatch(shape), {rows, columns}),
        [&](Indices at) { return entry(getBatch(at), getRow(at), at.back()); });
  };
  if (depth.is(0))
    return collect(getRow(shape), shape.back(), whole);
  // Only whole tensors make a product that the targets know.
  Tensor lhs = collect(getRow(shape), depth, left);
  Tensor rhs = collect(depth, shape.back(), right);
  Tensor known =
      sumWidened(op, dtype, shape, depth, [&](Indices at, Indices k) {
        Scalar factor = lhs.at(join(at.drop_back(), k));
        return factor * rhs.at(join(getBatch(at), {k[0], at.back()}));
      });
  return collect(
      getRow(shape), shape.back(), [&](Indices batch, Index row, Index column) {
        return whole(batch, row, column) - known.at(join(batch, {row, column}));
      });
}

/// The first columns of Cholesky's factor, from those of the matrix.
static Tensor factorColumns(OpContext &op, const Tensor &x) {
  Shape columnShape(Indices(x.shape).drop_back());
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
  return updateInSteps(x.shape.back(), zeros(op, x.dtype, x.shape), addColumn);
}

/// A matrix that is not positive definite gives NaN.
static void importCholesky(OpContext &op) {
  Index size = requireSquare(op, op[0]);
  Tensor x = convert(op[0], widen(op[0].dtype));
  Indices batch = getBatch(x.shape);
  DType real = getRealDType(x.dtype);
  auto addBlock = [&](Index first, Index count, const Tensor &lower) {
    Window block = getBlock(x.shape, first, max(size - first, 0), first, count);
    auto getKnown = [&](Indices at, Index row, Index column) {
      return lower.at(join(at, {first + row, column}));
    };
    Tensor rest = subtractProduct(
        op, block.getShape(), first,
        [&](Indices at, Index row, Index column) {
          return x.at(join(at, {first + row, first + column}));
        },
        getKnown,
        [&](Indices at, Index row, Index column) {
          return conjugate(getKnown(at, column, row));
        });
    return insert(factorColumns(op, rest), lower, block);
  };
  Tensor lower = updateInBlocks(size, zeros(op, x.dtype, x.shape), addBlock);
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

/// Solves triangular systems row by row, for a solution of `shape`. At most
/// `reach` entries beside a row's diagonal one are not zero.
static Tensor substituteRows(OpContext &op, Indices shape, bool goesDown,
                             Index reach, Entry getCoefficient,
                             Entry getTarget) {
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

/// The same for full triangles.
static Tensor substitute(OpContext &op, Indices shape, bool goesDown,
                         Entry getCoefficient, Entry getTarget) {
  Index size = getRow(shape);
  if ((size <= kBlockSize).isTrue())
    return substituteRows(op, shape, goesDown, size, getCoefficient, getTarget);
  auto solveBlock = [&](Index done, Index count, const Tensor &solution) {
    Index first = goesDown ? done : max(size - done - count, 0);
    Index firstDone = goesDown ? 0 : size - done;
    Window block = getBlock(shape, first, count, 0, shape.back());
    Tensor rest = subtractProduct(
        op, block.getShape(), done,
        [&](Indices at, Index row, Index column) {
          return getTarget(at, first + row, column);
        },
        [&](Indices at, Index row, Index column) {
          return getCoefficient(at, first + row, firstDone + column);
        },
        [&](Indices at, Index row, Index column) {
          return solution.at(join(at, {firstDone + row, column}));
        });
    Tensor solved = substituteRows(
        op, rest.shape, goesDown, count,
        [&](Indices at, Index row, Index column) {
          return getCoefficient(at, first + row, first + column);
        },
        [&](Indices at, Index row, Index column) {
          return rest.at(join(at, {row, column}));
        });
    return insert(solved, solution, block);
  };
  return updateInBlocks(size, zeros(op, widen(op[0].dtype), shape), solveBlock);
}

/// The row from `k` down whose entry in column `k` is the largest.
static Index findPivot(OpContext &op, const Tensor &matrix, Index k,
                       Condition isFirst) {
  auto weigh = [&](Index row) { return abs(matrix.at({row, k})); };
  auto compare = [&](Index row, Scalar best) {
    return select(weigh(row) > weigh(best.toIndex()) || isNaN(weigh(row)),
                  Scalar::fromIndex(op, DType::Int64, row), best);
  };
  Index row = accumulate(k + 1, matrix.shape[0],
                         Scalar::fromIndex(op, DType::Int64, k), compare)
                  .toIndex();
  // TensorFlow takes NaN for zero only in the first pivot.
  op.require(weigh(row) > 0 || (!isFirst && isNaN(weigh(row))),
             "the matrix is not invertible");
  return row;
}

/// Gauss-Jordan elimination with partial pivoting on a matrix `[A, B]`, which
/// leaves the solution of `A X = B` in place of `B`.
static Tensor eliminate(OpContext &op, const Tensor &augmented) {
  Index size = augmented.shape[0];
  return updateInSteps(size, augmented, [&](Index k, const Tensor &current) {
    Index pivotRow = findPivot(op, current, k, k == 0);
    Scalar pivot = current.at({pivotRow, k});
    return generate(op, current.dtype, current.shape, [&](Indices at) {
      Index row = select(at[0] == pivotRow, k, at[0]);
      Scalar inPivotRow = current.at({pivotRow, at[1]});
      Scalar factor = current.at({row, k}) / pivot;
      return select(at[0] == k, inPivotRow / pivot,
                    current.at({row, at[1]}) - factor * inPivotRow);
    });
  });
}

/// L and U of some columns in one matrix, and the row that each row came from.
static Tensors factorPanel(OpContext &op, const Tensor &panel,
                           Condition isFirst) {
  Tensor order = generate(op, DType::Int64, {panel.shape[0]}, [&](Indices at) {
    return Scalar::fromIndex(op, DType::Int64, at[0]);
  });
  return buildFor(
      op, 0, panel.shape[1], {panel, order},
      [&](Index k, const Tensors &state) -> Tensors {
        const Tensor &current = state[0];
        Index pivotRow = findPivot(op, current, k, isFirst && k == 0);
        Scalar pivot = current.at({pivotRow, k});
        Scalar upper = state[1].at({k}), lower = state[1].at({pivotRow});
        return {generate(op, current.dtype, current.shape,
                         [&](Indices at) {
                           Index row =
                               select(at[0] == k, pivotRow,
                                      select(at[0] == pivotRow, k, at[0]));
                           Scalar entry = current.at({row, at[1]}),
                                  factor = current.at({row, k}) / pivot;
                           return select(
                               at[0] <= k || at[1] < k, entry,
                               select(at[1] == k, factor,
                                      entry - factor * current.at(
                                                           {pivotRow, at[1]})));
                         }),
                state[1].with({k}, lower).with({pivotRow}, upper)};
      });
}

/// Gauss's elimination with partial pivoting on a matrix `[A, B]`, which leaves
/// a system with the same solution in the upper triangle.
static Tensor triangulate(OpContext &op, const Tensor &augmented) {
  Indices shape = augmented.shape;
  return updateInBlocks(
      shape[0], augmented,
      [&](Index first, Index count, const Tensor &current) {
        Index next = first + count, rows = max(shape[0] - next, 0),
              columns = max(shape[1] - next, 0);
        Window own = getBlock(shape, first, rows + count, first, count);
        Tensors factors = factorPanel(op, extract(current, own), first == 0);
        auto getRest = [&](Indices, Index row, Index column) {
          return current.at(
              {first + factors[1].at({row}).toIndex(), next + column});
        };
        Tensor top = substituteRows(
            op, {count, columns}, /*goesDown=*/true, count,
            [&](Indices, Index row, Index column) {
              return select(row == column, 1, factors[0].at({row, column}));
            },
            getRest);
        Tensor rest = subtractProduct(
            op, {rows, columns}, count,
            [&](Indices, Index row, Index column) {
              return getRest({}, count + row, column);
            },
            [&](Indices, Index row, Index column) {
              return factors[0].at({count + row, column});
            },
            [&](Indices, Index row, Index column) {
              return top.at({row, column});
            });
        Tensor result =
            insert(rest, current, getBlock(shape, next, rows, next, columns));
        result =
            insert(top, result, getBlock(shape, first, count, next, columns));
        return insert(factors[0], result, own);
      });
}

/// The solution of `A X = B`, given `[A, B]` and the solution's `shape`.
static Tensor solveAugmented(OpContext &op, const Tensor &augmented,
                             Indices shape) {
  auto solveWhole = [&]() -> Tensors {
    return {extract(eliminate(op, augmented),
                    Window(augmented.shape).narrow(1, shape[0], shape[1]))};
  };
  auto solveInBlocks = [&]() -> Tensors {
    Tensor upper = triangulate(op, augmented);
    return {substitute(
        op, shape, /*goesDown=*/false,
        [&](Indices, Index row, Index column) {
          return upper.at({row, column});
        },
        [&](Indices, Index row, Index column) {
          return upper.at({row, shape[0] + column});
        })};
  };
  Tensors solved =
      buildIf(op, shape[0] <= kBlockSize, solveWhole, solveInBlocks);
  return solved.empty() ? zeros(op, augmented.dtype, shape) : solved.front();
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
    return insert(solveAugmented(op,
                                 concatenate({matrix, extract(rhs, own)}, 1),
                                 {size, count}),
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
  op.yield(convert(
      reach ? substituteRows(op, shape, goesDown, *reach, getCoefficient,
                             getTarget)
            : substitute(op, shape, goesDown, getCoefficient, getTarget),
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
    inner = substitute(op, shape, /*goesDown=*/false, getTransposed,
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
