//===- Sparse.cpp - Sparse tensors ----------------------------------------===//

#include "Ops/Shared.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

static void importSparseSlice(OpContext &op) {
  const Tensor &indices = op[0], &values = op[1];
  Index rank = indices.shape[1];
  op.requireShape(values.shape, {indices.shape[0]}, "the values");
  op.requireShape(op[2].shape, {rank}, "the dense shape");
  op.requireShape(op[3].shape, {rank}, "the start");
  op.requireShape(op[4].shape, {rank}, "the size");
  Outline kept(DType::Int64, {std::nullopt, rank});
  auto slice = op.emitter.create<SparseSliceOp>(
      kept.getType(op), Outline(values.dtype, PartialShape(1)).getType(op),
      getTensorType(op, DType::Int64, rank), indices.value, values.value,
      op[2].value, op[3].value, op[4].value);
  Tensor keptIndices = kept.describe(op, slice.getOutputIndices());
  op.yieldAll({keptIndices,
               Tensor::get(op, slice.getOutputValues(), values.dtype,
                           keptIndices.shape[0]),
               Tensor::get(op, slice.getOutputShape(), DType::Int64, rank)});
}

static void importSparseSliceGrad(OpContext &op) {
  const Tensor &gradient = op[0], &indices = op[1];
  Index rank = indices.shape[1];
  op.requireShape(op[2].shape, {rank}, "the start");
  op.requireShape(op[3].shape, {gradient.shape[0], rank},
                  "the slice's indices");
  Shape shape = {indices.shape[0]};
  Value result = op.emitter.create<SparseSliceGradOp>(
      getTensorType(op, gradient.dtype, shape), gradient.value, indices.value,
      op[2].value, op[3].value);
  op.yield(Tensor::get(op, result, gradient.dtype, shape));
}

static void requireColumnInRange(OpContext &op, const Tensor &indices,
                                 int64_t column, Index end) {
  op.requireInRange(
      indices.shape[0], [&](Indices at) { return indices.at({at[0], column}); },
      end, "index");
}

static void importSparseMatMul(OpContext &op) {
  const Tensor &indices = op[0], &values = op[1], &dense = op[3];
  op.requireShape(indices.shape, {values.shape[0], 2}, "the indices");
  op.requireShape(op[2].shape, {2}, "the dense shape");
  Shape sparseShape = op.getShape(op[2]);
  if (op.isHalted())
    return;
  bool adjointA = op.getBool("adjoint_a"), adjointB = op.getBool("adjoint_b");
  int64_t outer = adjointA ? 1 : 0, inner = 1 - outer;
  op.requireEqual(sparseShape[inner], dense.shape[adjointB ? 1 : 0],
                  "matrices of shapes ", sparseShape, " and ", dense.shape,
                  " cannot be multiplied");
  Shape shape = {sparseShape[outer], dense.shape[adjointB ? 0 : 1]};
  DType working = widen(values.dtype);

  auto addEntry = [&](Indices entry, const Tensor &sum) {
    Window window =
        getRowWindow(shape, indices.at({entry[0], outer}).toIndex());
    Index k = indices.at({entry[0], inner}).toIndex();
    Scalar factor = adjointA ? conjugate(values.at(entry)) : values.at(entry);
    Tensor old = extract(sum, window);
    Tensor row = generate(op, working, old.shape, [&](Indices at) {
      Scalar term =
          adjointB ? conjugate(dense.at({at[0], k})) : dense.at({k, at[0]});
      return old.at(at) + factor.widen() * term.widen();
    });
    return insert(row, sum, window);
  };
  Tensor none = zeros(op, working, shape);
  Condition hasTerms = product(shape) > 0 && dense.getNumElements() > 0;
  Tensors sum = updateIf(op, hasTerms, {none}, [&]() -> Tensors {
    for (int64_t column : {0, 1})
      requireColumnInRange(op, indices, column, sparseShape[column]);
    return {updateEach(values.shape, none, addEntry)};
  });
  op.yield(convert(sum.front(), values.dtype));
}

static void importSparseToDense(OpContext &op) {
  const Tensor &values = op[2];
  Shape listed = op[0].shape;
  listed.resize(2, 1);
  Tensor indices = reshape(op[0], listed);
  op.requireShape(op[1].shape, {listed[1]}, "the dense shape");
  if (values.getRank() == 1)
    op.requireShape(values.shape, {listed[0]}, "the values");
  Shape shape = op.getShape(op[1]);
  for (auto [column, size] : llvm::enumerate(shape))
    requireColumnInRange(op, indices, static_cast<int64_t>(column), size);

  auto getPosition = [&](Index entry) {
    Shape position;
    for (int64_t column : llvm::seq(static_cast<int64_t>(shape.size())))
      position.push_back(indices.at({entry, column}).toIndex());
    return position;
  };
  if (op.getBool("validate_indices", true)) {
    Condition rises = holdsEverywhere(op, listed[0], [&](Indices at) {
      return at[0] == 0 || linearize(getPosition(max(at[0] - 1, 0)), shape) <
                               linearize(getPosition(at[0]), shape);
    });
    op.require(rises, "the indices must be sorted and distinct");
  }
  op.yield(updateEach(
      listed[0], fill(op, values.dtype, shape, op[3].getScalar()),
      [&](Indices at, const Tensor &dense) {
        return dense.with(getPosition(at[0]),
                          values.at(at.take_front(values.getRank())));
      }));
}

void tf::addSparseOps(OpTable &table) {
  table.add("SparseSlice",
            "i64:2 T:1 i64:1 i64:1 i64:1 -> output_indices output_values "
            "output_shape",
            kAnyDType, importSparseSlice);
  table.add("SparseSliceGrad", "T:1 i64:2 i64:1 i64:2", kNumbers,
            importSparseSliceGrad);
  table.add("SparseTensorDenseMatMul", "int:2 T:1 i64:1 T:2", kNumbers,
            importSparseMatMul);
  table.add("SparseToDense", "int:2- int:1 T:1- T:0", kAnyDType,
            importSparseToDense);
}
