//===- Prepare.cpp - Bring a function to forms that have rules ------------===//

#include "Prepare.h"

#include "Derivation.h"
#include "Rules/Kernels.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/Transforms/IrregularKernels.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace spool;

/// A copy of `block` for these arguments. Gives its terminator's operands.
static SmallVector<Value> cloneBlock(OpBuilder &builder, Block &block,
                                     ValueRange arguments) {
  IRMapping copies;
  copies.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    builder.clone(op, copies);
  return llvm::map_to_vector(
      block.getTerminator()->getOperands(),
      [&](Value value) { return copies.lookupOrDefault(value); });
}

scf::WhileOp spool::emptyHead(scf::WhileOp loop) {
  OpBuilder builder(loop);
  Block &head = *loop.getBeforeBody();
  SmallVector<Value> first = cloneBlock(builder, head, loop.getInits());
  auto turned = scf::WhileOp::create(
      builder, loop.getLoc(), ValueRange(first).getTypes(), first,
      [](OpBuilder &inner, Location loc, ValueRange values) {
        scf::ConditionOp::create(inner, loc, values.front(), values);
      },
      [&](OpBuilder &inner, Location loc, ValueRange values) {
        SmallVector<Value> next =
            cloneBlock(inner, *loop.getAfterBody(), values.drop_front());
        scf::YieldOp::create(inner, loc, cloneBlock(inner, head, next));
      });
  loop.replaceAllUsesWith(turned.getResults().drop_front());
  loop.erase();
  return turned;
}

static bool hasActiveHead(scf::WhileOp loop, const DenseSet<Value> &active) {
  Block *head = loop.getBeforeBody();
  return llvm::any_of(head->without_terminator(),
                      [&](Operation &op) { return isActive(&op, active); }) ||
         llvm::any_of(loop.getConditionOp().getArgs(), [&](Value passed) {
           return active.contains(passed) && passed.getParentBlock() != head;
         });
}

/// A kernel that fills a tensor with what `region` gives for each position.
static Value generate(OpBuilder &builder, Operation *op, Region &region) {
  Location loc = op->getLoc();
  ReifiedRankedShapedTypeDims shapes;
  (void)reifyResultShapes(builder, op, shapes);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  Value empty =
      tensor::EmptyOp::create(builder, loc, shapes[0], type.getElementType());
  Value filled = buildElementwise(
      builder, loc, {}, empty, [&](OpBuilder &body, ValueRange) {
        SmallVector<Value> position;
        for (int64_t dim : llvm::seq(type.getRank()))
          position.push_back(linalg::IndexOp::create(body, loc, dim));
        return cloneBlock(body, region.front(), position).front();
      });
  return buildCast(builder, loc, filled, type);
}

static Value spellOut(OpBuilder &builder, tensor::PadOp pad) {
  Location loc = pad.getLoc();
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, loc, pad.getSource());
  return tensor::InsertSliceOp::create(
      builder, loc, pad.getSource(), generate(builder, pad, pad.getRegion()),
      pad.getMixedLowPad(), sizes,
      SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)));
}

void spool::hoistFixedViews(func::FuncOp function) {
  // No check has a say in whether such a view exists.
  auto isFixedView = [](Operation *op, Region *) {
    return isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
               tensor::ExtractSliceOp>(op) &&
           op->getNumOperands() == 1 &&
           cast<ShapedType>(op->getOperand(0).getType()).hasStaticShape();
  };
  function.walk([&](LoopLikeOpInterface loop) {
    moveLoopInvariantCode(
        loop.getLoopRegions(),
        [&](Value value, Region *) {
          return loop.isDefinedOutsideOfLoop(value);
        },
        isFixedView, [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
  });
}

bool spool::prepareActiveOps(func::FuncOp function,
                             const DenseSet<Value> &active) {
  // Inner ones come first, and all are chosen before any is changed.
  SmallVector<Operation *> chosen;
  function.walk([&](Operation *op) {
    if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      if (hasActiveHead(loop, active))
        chosen.push_back(op);
    } else if (auto kernel = dyn_cast<linalg::GenericOp>(op)) {
      if (!kernel.hasPureTensorSemantics() || !isActive(op, active) ||
          !llvm::any_of(op->getResultTypes(), hasGradient))
        return;
      if (hasKernelRule(kernel))
        spellOutAccesses(kernel);
      else
        chosen.push_back(op);
    } else if (isa<tensor::GenerateOp, tensor::PadOp>(op) &&
               isActive(op, active)) {
      chosen.push_back(op);
    }
  });
  IRRewriter rewriter(function.getContext());
  for (Operation *op : chosen) {
    rewriter.setInsertionPoint(op);
    if (auto loop = dyn_cast<scf::WhileOp>(op))
      emptyHead(loop);
    else if (auto kernel = dyn_cast<linalg::GenericOp>(op))
      replaceWithLoops(rewriter, kernel);
    else if (auto pad = dyn_cast<tensor::PadOp>(op))
      rewriter.replaceOp(op, spellOut(rewriter, pad));
    else
      rewriter.replaceOp(op, generate(rewriter, op, op->getRegion(0)));
  }
  return !chosen.empty();
}
