//===- Selects.cpp - Choose whole values by a branch ----------------------===//

#include "Selects.h"
#include "PassDetail.h"

#include "spool/Dialect/Runtime/Runtime.h"

using namespace mlir;
using namespace spool;

static bool choosesWhole(arith::SelectOp select) {
  return select.getCondition().getType().isInteger(1) &&
         (isa<TensorType, BaseMemRefType, rt::RefType>(select.getType()) ||
          getItemType(select.getType()));
}

void spool::replaceSelectsWithBranches(Operation *root) {
  // Neighbours share a branch, in which two values can trade places.
  SmallVector<SmallVector<arith::SelectOp>> groups;
  root->walk([&](arith::SelectOp select) {
    if (!choosesWhole(select))
      return;
    auto isInGroup = [&](Value value) {
      return llvm::is_contained(groups.back(),
                                value.getDefiningOp<arith::SelectOp>());
    };
    if (groups.empty() || groups.back().back()->getNextNode() != select ||
        groups.back().back().getCondition() != select.getCondition() ||
        llvm::any_of(select->getOperands(), isInGroup))
      groups.emplace_back();
    groups.back().push_back(select);
  });

  IRRewriter rewriter(root->getContext());
  for (ArrayRef<arith::SelectOp> group : groups) {
    auto yielding = [&](Value (*getValue)(arith::SelectOp)) {
      return [=](OpBuilder &builder, Location loc) {
        scf::YieldOp::create(builder, loc,
                             llvm::map_to_vector(group, getValue));
      };
    };
    arith::SelectOp first = group.front();
    rewriter.setInsertionPoint(first);
    auto branch = scf::IfOp::create(
        rewriter, first.getLoc(), first.getCondition(),
        yielding([](arith::SelectOp op) { return op.getTrueValue(); }),
        yielding([](arith::SelectOp op) { return op.getFalseValue(); }));
    for (auto [select, result] : llvm::zip_equal(group, branch.getResults()))
      rewriter.replaceOp(select, result);
  }
}
