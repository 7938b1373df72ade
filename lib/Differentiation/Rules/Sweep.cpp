//===- Sweep.cpp - Another kernel over the points of a kernel -------------===//

#include "Rules/Sweep.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace spool;

bool spool::isPlainAccess(AffineMap map, Value operand) {
  auto type = dyn_cast<ShapedType>(operand.getType());
  if (!type)
    return true;
  for (auto [expr, size] : llvm::zip_equal(map.getResults(), type.getShape()))
    if (isa<AffineConstantExpr>(expr) && size != 1)
      return false;
  return llvm::all_of(map.getResults(), [&](AffineExpr expr) {
    return expr == 0 || (isa<AffineDimExpr>(expr) &&
                         llvm::count(map.getResults(), expr) == 1);
  });
}

Sweep::Sweep(Backward &backward, linalg::GenericOp kernel,
             ArrayRef<OpFoldResult> allSizes, ArrayRef<unsigned> kept)
    : backward(backward), order(kept), rank(kept.size()),
      builder(kernel.getLoc(), kernel.getContext()), counters(allSizes.size()) {
  builder.setInsertionPointToEnd(body.get());
  for (unsigned loop : llvm::seq<unsigned>(allSizes.size()))
    if (!llvm::is_contained(kept, loop))
      order.push_back(loop);
  for (auto [position, loop] : llvm::enumerate(order)) {
    sizes.push_back(allSizes[loop]);
    counters[loop] = linalg::IndexOp::create(builder, position);
  }
  for (OpOperand &operand : kernel->getOpOperands())
    if (Value element = kernel.getMatchingBlockArgument(&operand);
        !element.use_empty())
      copies.map(element,
                 read(operand.get(), kernel.getMatchingIndexingMap(&operand)));
  for (Operation &op : kernel.getBody()->without_terminator()) {
    if (auto counter = dyn_cast<linalg::IndexOp>(op))
      copies.map(counter, counters[counter.getDim()]);
    else
      builder.clone(op, copies);
  }
}

Value Sweep::read(Value tensor, AffineMap map) {
  SmallVector<AffineExpr> loops(order.size());
  for (auto [position, loop] : llvm::enumerate(order))
    loops[loop] = builder.getAffineDimExpr(position);
  operands.push_back(tensor);
  maps.push_back(map.replaceDimsAndSymbols(loops, {}, loops.size(), 0));
  return body->addArgument(getElementTypeOrSelf(tensor), builder.getLoc());
}

void Sweep::readInstead(Value value, Value tensor, AffineMap map) {
  if (value.getDefiningOp() && value.getParentBlock() == body.get())
    value.replaceAllUsesWith(read(tensor, map));
}

Value Sweep::finish(Value term, Value initial, Combiner combine) {
  ImplicitLocOpBuilder &outer = backward.builder;
  bool reduces = rank < order.size();
  AffineMap result =
      outer.getMultiDimIdentityMap(order.size()).getSliceMap(0, rank);
  if (auto element = dyn_cast<BlockArgument>(term);
      element && element.getOwner() == body.get() && !reduces &&
      maps[element.getArgNumber()] == result &&
      isa<TensorType>(operands[element.getArgNumber()].getType())) {
    body->dropAllDefinedValueUses();
    return operands[element.getArgNumber()];
  }

  Value total = body->addArgument(term.getType(), builder.getLoc());
  linalg::YieldOp::create(builder, reduces ? combine(total, term) : term);
  eraseDeadOps(*body);
  for (size_t index : llvm::reverse(llvm::seq(operands.size()))) {
    if (!body->getArgument(index).use_empty())
      continue;
    body->eraseArgument(index);
    operands.erase(operands.begin() + index);
    maps.erase(maps.begin() + index);
  }
  // Linalg takes each loop's extent from an operand.
  for (size_t loop : llvm::seq(rank, order.size())) {
    if (llvm::any_of(maps,
                     [&](AffineMap map) { return map.isFunctionOfDim(loop); }))
      continue;
    body->insertArgument(operands.size(), outer.getI8Type(), builder.getLoc());
    operands.push_back(
        tensor::EmptyOp::create(outer, sizes[loop], outer.getI8Type()));
    maps.push_back(
        AffineMap::get(order.size(), 0, outer.getAffineDimExpr(loop)));
  }
  maps.push_back(result);

  auto shape = ArrayRef(sizes).take_front(rank);
  Value output = reduces
                     ? buildSplat(outer, outer.getLoc(), shape, initial)
                     : tensor::EmptyOp::create(outer, shape, term.getType());
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.resize(order.size(), utils::IteratorType::reduction);
  auto kernel = linalg::GenericOp::create(outer, output.getType(), operands,
                                          output, maps, iterators);
  kernel.getRegion().push_back(body.release());
  return kernel.getResult(0);
}

Value Sweep::sum(Value term) {
  ImplicitLocOpBuilder &outer = backward.builder;
  Location loc = builder.getLoc();
  Type type = term.getType();
  bool widens = rank < order.size() && (type.isF16() || type.isBF16());
  if (widens) {
    auto narrowing = term.getDefiningOp<arith::TruncFOp>();
    term = narrowing && narrowing.getIn().getType().isF32()
               ? narrowing.getIn()
               : arith::ExtFOp::create(builder, builder.getF32Type(), term);
  }
  Value total = finish(
      term, buildZero(outer, loc, term.getType()),
      [&](Value lhs, Value rhs) { return buildAdd(builder, loc, lhs, rhs); });
  return widens ? convertElements(outer, total, type) : total;
}
