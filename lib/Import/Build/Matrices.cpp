//===- Matrices.cpp - Linear systems --------------------------------------===//
//
// A small system stays a few kernels, which can live in a loop's registers. A
// large one goes in blocks, so that most of its work is matrix products.
//
//===----------------------------------------------------------------------===//

#include "spool/Import/Build/Matrices.h"

#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"
#include "spool/Import/Build/Rows.h"

using namespace spool;
using namespace spool::build;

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

/// The matrices of `shape` whose entries are those of `whole`, less the product
/// of `left` and `right` over `depth` terms.
static Tensor subtractProduct(Emitter &emitter, DType dtype, Indices shape,
                              Index depth, Entry whole, Entry left,
                              Entry right) {
  auto collect = [&](Index rows, Index columns, Entry entry) {
    return generate(
        emitter, dtype, join(getBatch(shape), {rows, columns}),
        [&](Indices at) { return entry(getBatch(at), getRow(at), at.back()); });
  };
  if (depth.is(0))
    return collect(getRow(shape), shape.back(), whole);
  // Only whole tensors make a product that the targets know.
  Tensor lhs = collect(getRow(shape), depth, left);
  Tensor rhs = collect(depth, shape.back(), right);
  Tensor known =
      sumWidened(emitter, dtype, shape, depth, [&](Indices at, Indices k) {
        Scalar factor = lhs.at(join(at.drop_back(), k));
        return factor * rhs.at(join(getBatch(at), {k[0], at.back()}));
      });
  return collect(
      getRow(shape), shape.back(), [&](Indices batch, Index row, Index column) {
        return whole(batch, row, column) - known.at(join(batch, {row, column}));
      });
}

/// The first columns of Cholesky's factor, from those of the matrix.
static Tensor factorColumns(Emitter &emitter, const Tensor &x) {
  Shape columnShape(Indices(x.shape).drop_back());
  DType real = getRealDType(x.dtype);
  auto addColumn = [&](Index j, const Tensor &lower) {
    Tensor known =
        reduce(emitter, Reducer::Sum, x.dtype, columnShape, j,
               [&](Indices at, Indices k) {
                 return lower.at(join(at, k)) *
                        conjugate(lower.at(join(at.drop_back(), {j, k[0]})));
               });
    Tensor column = generate(emitter, x.dtype, columnShape, [&](Indices at) {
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
  return updateInSteps(x.shape.back(), zeros(emitter, x.dtype, x.shape),
                       addColumn);
}

Tensor build::factorCholesky(const Tensor &x) {
  Emitter &emitter = *x.emitter;
  Index size = x.shape.back();
  Indices batch = getBatch(x.shape);
  DType real = getRealDType(x.dtype);
  auto addBlock = [&](Index first, Index count, const Tensor &lower) {
    Window block = getBlock(x.shape, first, max(size - first, 0), first, count);
    auto getKnown = [&](Indices at, Index row, Index column) {
      return lower.at(join(at, {first + row, column}));
    };
    Tensor rest = subtractProduct(
        emitter, x.dtype, block.getShape(), first,
        [&](Indices at, Index row, Index column) {
          return x.at(join(at, {first + row, first + column}));
        },
        getKnown,
        [&](Indices at, Index row, Index column) {
          return conjugate(getKnown(at, column, row));
        });
    return insert(factorColumns(emitter, rest), lower, block);
  };
  Tensor lower =
      updateInBlocks(size, zeros(emitter, x.dtype, x.shape), addBlock);
  Tensor failed =
      reduce(emitter, Reducer::Max, DType::Bool, batch, size,
             [&](Indices at, Indices j) {
               return Scalar::fromCondition(
                   emitter, isNaN(lower.at(join(at, {j[0], j[0]})).to(real)));
             });
  return generate(emitter, x.dtype, x.shape, [&](Indices at) {
    Condition isLost =
        failed.at(getBatch(at)).isNonZero() && getRow(at) >= at.back();
    return select(isLost, NAN, lower.at(at));
  });
}

Tensor build::substituteRows(Emitter &emitter, DType dtype, Indices shape,
                             bool goesDown, Index reach, Entry getCoefficient,
                             Entry getTarget) {
  Index size = getRow(shape);
  Shape rowShape = join(getBatch(shape), shape.back());
  auto locate = [&](Index step) { return goesDown ? step : size - 1 - step; };
  auto solveRow = [&](Index step, const Tensor &solution) {
    Index row = locate(step);
    Index first = reach.isIdenticalTo(size) ? 0 : max(step - reach, 0);
    Tensor known =
        reduce(emitter, Reducer::Sum, dtype, rowShape, step - first,
               [&](Indices at, Indices earlier) {
                 Index other = locate(first + earlier[0]);
                 return getCoefficient(at.drop_back(), row, other) *
                        solution.at(join(at.drop_back(), {other, at.back()}));
               });
    Tensor solved = generate(emitter, dtype, rowShape, [&](Indices at) {
      return (getTarget(at.drop_back(), row, at.back()) - known.at(at)) /
             getCoefficient(at.drop_back(), row, row);
    });
    return insert(
        solved, solution,
        Window(shape).pick(static_cast<int64_t>(shape.size()) - 2, row));
  };
  return updateInSteps(size, zeros(emitter, dtype, shape), solveRow);
}

Tensor build::substitute(Emitter &emitter, DType dtype, Indices shape,
                         bool goesDown, Entry getCoefficient, Entry getTarget) {
  Index size = getRow(shape);
  if ((size <= kBlockSize).isTrue())
    return substituteRows(emitter, dtype, shape, goesDown, size, getCoefficient,
                          getTarget);
  auto solveBlock = [&](Index done, Index count, const Tensor &solution) {
    Index first = goesDown ? done : max(size - done - count, 0);
    Index firstDone = goesDown ? 0 : size - done;
    Window block = getBlock(shape, first, count, 0, shape.back());
    Tensor rest = subtractProduct(
        emitter, dtype, block.getShape(), done,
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
        emitter, dtype, rest.shape, goesDown, count,
        [&](Indices at, Index row, Index column) {
          return getCoefficient(at, first + row, first + column);
        },
        [&](Indices at, Index row, Index column) {
          return rest.at(join(at, {row, column}));
        });
    return insert(solved, solution, block);
  };
  return updateInBlocks(size, zeros(emitter, dtype, shape), solveBlock);
}

/// The row from `k` down whose entry in column `k` is the largest.
static Index findPivot(Emitter &emitter, const Tensor &matrix, Index k,
                       Condition isFirst) {
  auto weigh = [&](Index row) { return abs(matrix.at({row, k})); };
  auto compare = [&](Index row, Scalar best) {
    return select(weigh(row) > weigh(best.toIndex()) || isNaN(weigh(row)),
                  Scalar::fromIndex(emitter, DType::Int64, row), best);
  };
  Index row = accumulate(k + 1, matrix.shape[0],
                         Scalar::fromIndex(emitter, DType::Int64, k), compare)
                  .toIndex();
  // TensorFlow takes NaN for zero only in the first pivot.
  check(emitter, weigh(row) > 0 || (!isFirst && isNaN(weigh(row))),
        ErrorCode::InvalidArgument, Message("the matrix is not invertible"));
  return row;
}

/// Gauss-Jordan elimination with partial pivoting on a matrix `[A, B]`, which
/// leaves the solution of `A X = B` in place of `B`.
static Tensor eliminate(Emitter &emitter, const Tensor &augmented) {
  Index size = augmented.shape[0];
  return updateInSteps(size, augmented, [&](Index k, const Tensor &current) {
    Index pivotRow = findPivot(emitter, current, k, k == 0);
    Scalar pivot = current.at({pivotRow, k});
    return generate(emitter, current.dtype, current.shape, [&](Indices at) {
      Index row = select(at[0] == pivotRow, k, at[0]);
      Scalar inPivotRow = current.at({pivotRow, at[1]});
      Scalar factor = current.at({row, k}) / pivot;
      return select(at[0] == k, inPivotRow / pivot,
                    current.at({row, at[1]}) - factor * inPivotRow);
    });
  });
}

/// L and U of some columns in one matrix, and the row that each row came from.
static Tensors factorPanel(Emitter &emitter, const Tensor &panel,
                           Condition isFirst) {
  Tensor order =
      generate(emitter, DType::Int64, {panel.shape[0]}, [&](Indices at) {
        return Scalar::fromIndex(emitter, DType::Int64, at[0]);
      });
  return buildFor(
      emitter, 0, panel.shape[1], {panel, order},
      [&](Index k, const Tensors &state) -> Tensors {
        const Tensor &current = state[0];
        Index pivotRow = findPivot(emitter, current, k, isFirst && k == 0);
        Scalar pivot = current.at({pivotRow, k});
        Scalar upper = state[1].at({k}), lower = state[1].at({pivotRow});
        return {generate(emitter, current.dtype, current.shape,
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
static Tensor triangulate(Emitter &emitter, const Tensor &augmented) {
  Indices shape = augmented.shape;
  return updateInBlocks(
      shape[0], augmented,
      [&](Index first, Index count, const Tensor &current) {
        Index next = first + count, rows = max(shape[0] - next, 0),
              columns = max(shape[1] - next, 0);
        Window own = getBlock(shape, first, rows + count, first, count);
        Tensors factors =
            factorPanel(emitter, extract(current, own), first == 0);
        auto getRest = [&](Indices, Index row, Index column) {
          return current.at(
              {first + factors[1].at({row}).toIndex(), next + column});
        };
        Tensor top = substituteRows(
            emitter, current.dtype, {count, columns}, /*goesDown=*/true, count,
            [&](Indices, Index row, Index column) {
              return select(row == column, 1, factors[0].at({row, column}));
            },
            getRest);
        Tensor rest = subtractProduct(
            emitter, current.dtype, {rows, columns}, count,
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
static Tensor solveAugmented(Emitter &emitter, const Tensor &augmented,
                             Indices shape) {
  auto solveWhole = [&]() -> Tensors {
    return {extract(eliminate(emitter, augmented),
                    Window(augmented.shape).narrow(1, shape[0], shape[1]))};
  };
  auto solveInBlocks = [&]() -> Tensors {
    Tensor upper = triangulate(emitter, augmented);
    return {substitute(
        emitter, upper.dtype, shape, /*goesDown=*/false,
        [&](Indices, Index row, Index column) {
          return upper.at({row, column});
        },
        [&](Indices, Index row, Index column) {
          return upper.at({row, shape[0] + column});
        })};
  };
  Tensors solved =
      buildIf(emitter, shape[0] <= kBlockSize, solveWhole, solveInBlocks);
  return solved.empty() ? zeros(emitter, augmented.dtype, shape)
                        : solved.front();
}

Tensor build::solveSystems(const Tensor &rhs, Entry getCoefficient) {
  Emitter &emitter = *rhs.emitter;
  Index size = getRow(rhs.shape), count = rhs.shape.back();
  auto solve = [&](Indices at, const Tensor &solutions) {
    Tensor matrix =
        generate(emitter, rhs.dtype, {size, size}, [&](Indices entry) {
          return getCoefficient(at, entry[0], entry[1]);
        });
    Window own = getRowWindow(rhs.shape, at);
    return insert(solveAugmented(emitter,
                                 concatenate({matrix, extract(rhs, own)}, 1),
                                 {size, count}),
                  solutions, own);
  };
  Tensor none = zeros(emitter, rhs.dtype, rhs.shape);
  return updateIf(emitter, count > 0, {none},
                  [&]() -> Tensors {
                    return {updateEach(skipIfEmpty(getBatch(rhs.shape), size),
                                       none, solve)};
                  })
      .front();
}
