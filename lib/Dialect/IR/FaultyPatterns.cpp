//===- FaultyPatterns.cpp - Write IR that upstream's faults miss ----------===//
//
// Each function here answers a pattern of MLIR 22 that changes a program's
// meaning. test/Embed/faulty-patterns.mlir shows the faults, and so fails once
// upstream has mended one.
//
//===----------------------------------------------------------------------===//

#include "spool/Dialect/IR/FaultyPatterns.h"
#include "spool/Dialect/IR/Guards.h"

#include "spool/Dialect/IR/Sizes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;

/// Upstream gives what an `scf.for` carries the shape that it starts with, if
/// that comes from a cast, and never asks whether a step changes it.
static void guardChangingShapes(scf::ForOp loop, Sizes &sizes) {
  for (auto [start, carried, next] :
       llvm::zip_equal(loop.getInitArgsMutable(), loop.getRegionIterArgs(),
                       loop.getYieldedValues())) {
    auto type = dyn_cast<TensorType>(carried.getType());
    if (!type)
      continue;
    auto keeps = [&, &start = start, &carried = carried,
                  &next = next](int64_t dim) {
      Sizes::Size size = sizes.get(next, dim);
      return size == sizes.get(carried, dim) ||
             size == sizes.get(start.get(), dim);
    };
    if (!type.hasRank() || !llvm::all_of(llvm::seq(type.getRank()), keeps))
      start.set(buildGuard(start.get(), loop));
  }
}

/// Upstream moves a branch on an `scf.while`'s condition into its body, and
/// loses a result of the branch that is passed on twice. Any fold could make
/// it so, and any call could hold such a branch.
static void guardCondition(scf::WhileOp loop) {
  scf::ConditionOp test = loop.getConditionOp();
  if (llvm::any_of(*loop.getBeforeBody(), [](Operation &op) {
        return op.getNumResults() > 0 &&
               isa<CallOpInterface, RegionBranchOpInterface>(op);
      }))
    test.getConditionMutable().set(buildGuard(test.getCondition(), test));
}

void spool::guardLoops(Operation *function) {
  Sizes sizes;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto counted = dyn_cast<scf::ForOp>(op))
      guardChangingShapes(counted, sizes);
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      guardCondition(loop);
  });
}

/// Upstream makes a plain `linalg.matmul` of a product with a transposed
/// operand or several batch dimensions, unless the operand that gives the
/// result's columns comes first.
static void orderFactors(linalg::GenericOp product) {
  if (product.getNumDpsInputs() != 2 || product.getNumDpsInits() != 1 ||
      product.getNumReductionLoops() == 0)
    return;
  SmallVector<AffineMap> maps = product.getIndexingMapsArray();
  if (llvm::any_of(maps, [](AffineMap map) { return map.getNumResults() < 2; }))
    return;
  ArrayRef<AffineExpr> left = maps[0].getResults(),
                       right = maps[1].getResults(),
                       result = maps[2].getResults();
  bool isPlain = result.size() <= 3 && right.back() == result.back() &&
                 !llvm::is_contained(result, left.back());
  if (isPlain || llvm::is_contained(left, result.back()) ||
      !linalg::isaContractionOpInterface(product))
    return;

  Value first = product.getInputs()[0];
  product->setOperand(0, product.getInputs()[1]);
  product->setOperand(1, first);
  std::swap(maps[0], maps[1]);
  product.setIndexingMapsAttr(Builder(product).getAffineMapArrayAttr(maps));
  Block *body = product.getBody();
  BlockArgument moved = body->getArgument(0);
  moved.replaceAllUsesWith(
      body->insertArgument(2, moved.getType(), moved.getLoc()));
  body->eraseArgument(0);
}

void spool::avoidFaultyPatterns(Operation *function) {
  guardLoops(function);
  function->walk(orderFactors);
}
