//===- Sparse.cpp - SparseSlice and its gradient --------------------------===//
//
// One sequential loop finds which entries go where. Kernels move the values, so
// that they can be tiled and fused.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace spool::standard {

static void checkLength(Expr vector, Expr length, StringRef name) {
  require(getSize(vector, 0) == length,
          name + " has the wrong number of entries");
}

/// A kernel whose element at each position is `getElement(position)`.
static Expr generate(Code &code, ArrayRef<OpFoldResult> sizes, Type element,
                     function_ref<Expr(ValueRange)> getElement) {
  Value empty = code.make<tensor::EmptyOp>(sizes, element);
  return code.wrap(
      buildElementwise(code, code.loc, {}, empty, [&](OpBuilder &, ValueRange) {
        SmallVector<Value> position;
        for (size_t dim : llvm::seq(sizes.size()))
          position.push_back(code.make<linalg::IndexOp>(dim));
        return getElement(position).value;
      }));
}

/// Whether `test` holds for each index below `count`.
static Expr allOf(Expr count, function_ref<Expr(Expr)> test) {
  Expr yes = count.code->make<arith::ConstantIntOp>(1, 1);
  return fold(count, yes,
              [&](Expr index, Expr soFar) { return soFar & test(index); });
}

static void checkDenseShape(Expr shape) {
  Code &code = *shape.code;
  Expr one = code.make<arith::ConstantIntOp>(1, 64);
  fold(getSize(shape, 0), one, [&](Expr dim, Expr product) {
    Expr size = extract(shape, dim.value);
    auto wide = arith::MulUIExtendedOp::create(code, code.loc, product, size);
    Expr low = code.wrap(wide.getLow());
    Expr fits = code.wrap(wide.getHigh()) == 0;
    require(fits & (min(size, low) >= 0),
            "a dense shape has a negative size or too many elements");
    return low;
  });
}

/// Goes through `count` rows, and takes those for which `isTaken(row, taken)`
/// holds, where `taken` rows have been so far. `note(table, row, taken)`
/// updates a table of indices that starts as -1. Gives the table and the number
/// taken.
static std::pair<Expr, Expr>
takeRows(Expr count, function_ref<Expr(Expr, Expr)> isTaken,
         function_ref<Expr(Expr, Expr, Expr)> note) {
  Code &code = *count.code;
  Value blank =
      buildSplat(code, code.loc, getAsOpFoldResult(count.value), code.word(-1));
  Value zero = code.word(0);
  auto loop = scf::ForOp::create(
      code, code.loc, zero, count, code.word(1), ValueRange{blank, zero},
      [&](OpBuilder &, Location loc, Value step, ValueRange carried) {
        Expr row = code.wrap(step), table = code.wrap(carried[0]),
             taken = code.wrap(carried[1]);
        Expr takes = isTaken(row, taken);
        Expr noted = choose(
            takes, [&] { return note(table, row, taken); },
            [&] { return table; });
        scf::YieldOp::create(
            code, loc, ValueRange{noted, select(takes, taken + 1, taken)});
      });
  return {code.wrap(loop.getResult(0)), code.wrap(loop.getResult(1))};
}

static Expr insert(Expr entry, Expr table, Expr index) {
  return entry.code->make<tensor::InsertOp>(entry.value, table.value,
                                            index.value);
}

static void replaceWithTensors(Code &code, Operation *op,
                               ArrayRef<Expr> results) {
  for (auto [old, result] : llvm::zip_equal(op->getResults(), results)) {
    // The type may promise a size that only the data decides.
    auto type = cast<RankedTensorType>(old.getType());
    Expr tensor = result;
    if (tensor.value.getType() != type) {
      for (int64_t dim : llvm::seq(type.getRank()))
        if (!type.isDynamicDim(dim))
          require(getSize(tensor, dim) == type.getDimSize(dim),
                  "a result does not fit its type");
      tensor = guard(tensor);
    }
    old.replaceAllUsesWith(buildCast(code, code.loc, tensor, type));
  }
  op->erase();
}

static void lower(Code &code, SparseSliceOp op) {
  Expr indices = code.wrap(op.getIndices()), values = code.wrap(op.getValues()),
       shape = code.wrap(op.getShape()), start = code.wrap(op.getStart()),
       size = code.wrap(op.getSize());
  Expr numRows = getSize(indices, 0), rank = getSize(indices, 1);
  checkLength(values, numRows, "values");
  checkLength(shape, rank, "shape");
  checkLength(start, rank, "start");
  checkLength(size, rank, "size");
  checkDenseShape(shape);
  for (Expr *vector : {&values, &shape, &start, &size})
    *vector = guard(*vector);

  OpFoldResult columns = getAsOpFoldResult(rank.value);
  Type i64 = code.getI64Type();
  Expr window = generate(code, columns, i64, [&](ValueRange dim) {
    Expr extent = extract(shape, dim), first = extract(start, dim),
         wanted = extract(size, dim);
    Expr rest = extent - first;
    rest = select(first < extent, rest, 0);
    return select(first < extent - wanted, wanted, rest);
  });
  checkDenseShape(window);

  auto isInside = [&](Expr row, Expr) {
    return allOf(rank, [&](Expr dim) {
      Expr index = extract(indices, {row, dim}),
           first = extract(start, dim.value);
      Expr hasBegun = index >= first;
      return hasBegun & (index < first + extract(size, dim.value));
    });
  };
  Expr kept, numKept;
  std::tie(kept, numKept) =
      takeRows(numRows, isInside, [](Expr table, Expr row, Expr taken) {
        return insert(row, table, taken);
      });
  Expr shifted =
      generate(code, {numKept.value, columns}, i64, [&](ValueRange position) {
        Expr index =
            extract(indices, {extract(kept, position[0]), position[1]});
        return index - extract(start, position[1]);
      });
  Expr picked =
      generate(code, {numKept.value}, op.getValues().getType().getElementType(),
               [&](ValueRange position) {
                 return extract(values, extract(kept, position).value);
               });
  replaceWithTensors(code, op, {shifted, picked, window});
}

static void lower(Code &code, SparseSliceGradOp op) {
  Expr backprop = code.wrap(op.getBackprop()),
       inputs = code.wrap(op.getInputIndices()),
       start = code.wrap(op.getInputStart()),
       outputs = code.wrap(op.getOutputIndices());
  Expr numInputs = getSize(inputs, 0), numOutputs = getSize(outputs, 0),
       rank = getSize(inputs, 1);
  Expr isNoLonger = numOutputs <= numInputs;
  require(isNoLonger & (getSize(outputs, 1) == rank),
          "output_indices cannot be a slice of input_indices");
  checkLength(backprop, numOutputs, "backprop_val_grad");
  checkLength(start, rank, "input_start");
  for (Expr *tensor : {&backprop, &start, &outputs})
    *tensor = guard(*tensor);

  auto isClaimed = [&](Expr row, Expr next) {
    Expr isLeft = next < numOutputs;
    auto matches = [&] {
      return allOf(rank, [&](Expr dim) {
        Expr index = extract(outputs, {next, dim});
        index = index + extract(start, dim.value);
        return index == extract(inputs, {row, dim});
      });
    };
    return choose(isLeft, matches, [&] { return isLeft; });
  };
  auto [claimers, numClaimed] =
      takeRows(numInputs, isClaimed, [](Expr table, Expr row, Expr taken) {
        return insert(taken, table, row);
      });
  require(numClaimed == numOutputs,
          "a row of output_indices matches none of the rows left in "
          "input_indices; they must be in the same order",
          ErrorCode::Internal);

  Type element = op.getType().getElementType();
  Value empty = code.make<tensor::EmptyOp>(
      getAsOpFoldResult(ValueRange(numInputs.value)), element);
  Value gradient = buildElementwise(
      code, code.loc, claimers.value, empty,
      [&](OpBuilder &, ValueRange scalars) {
        return choose(
            code.wrap(scalars[0]) >= 0,
            [&] { return extract(backprop, scalars[0]); },
            [&] { return code.wrap(buildZero(code, code.loc, element)); });
      });
  replaceWithTensors(code, op, code.wrap(gradient));
}

bool lowerSparseOp(Code &code, Operation *op) {
  if (auto slice = dyn_cast<SparseSliceOp>(op))
    lower(code, slice);
  else if (auto gradient = dyn_cast<SparseSliceGradOp>(op))
    lower(code, gradient);
  else
    return false;
  return true;
}

} // namespace spool::standard
