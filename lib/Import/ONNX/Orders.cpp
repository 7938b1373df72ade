//===- Orders.cpp - Transposes that cancel --------------------------------===//

#include "Orders.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace spool;
using namespace spool::onnx;

Order onnx::invert(ArrayRef<int64_t> order) {
  return mlir::invertPermutationVector(order);
}

Shape onnx::permute(Indices shape, ArrayRef<int64_t> order) {
  return llvm::map_to_vector<4>(order, [&](int64_t dim) { return shape[dim]; });
}

Order onnx::getMove(int64_t rank, int64_t from, int64_t to) {
  Order order = llvm::to_vector(llvm::seq(rank));
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

Stored::Stored(const Tensor &x)
    : source(x), order(llvm::to_vector(llvm::seq(x.getRank()))) {
  auto copy = x.value.getDefiningOp<mlir::linalg::GenericOp>();
  if (!copy || copy.getNumDpsInputs() != 1 ||
      copy.getNumReductionLoops() != 0 ||
      copy.getBody()->getTerminator()->getOperand(0) !=
          copy.getBody()->getArgument(0))
    return;
  mlir::AffineMap read = copy.getIndexingMapsArray()[0];
  if (!read.isPermutation())
    return;
  for (unsigned dim : llvm::seq(read.getNumResults()))
    order[dim] = read.getDimPosition(dim);
  source = Tensor::get(*x.emitter, copy.getInputs()[0], x.dtype,
                       permute(x.shape, order));
}

Tensor onnx::transpose(const Tensor &x, ArrayRef<int64_t> order) {
  if (llvm::is_sorted(order))
    return x;
  Stored stored(x);
  Order back = invert(order);
  return generate(*x.emitter, x.dtype, permute(x.shape, order),
                  [&](Indices at) { return stored.at(permute(at, back)); });
}

Tensor onnx::generateLike(const Stored &model, DType dtype, Indices shape,
                          function_ref<Scalar(Indices)> formula) {
  Order back = invert(model.order);
  return model.restore(
      generate(*model.source.emitter, dtype, permute(shape, model.order),
               [&](Indices at) { return formula(permute(at, back)); }));
}
