//===- IndexOps.cpp - Spell the index dialect in arith --------------------===//

#include "IndexOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"

using namespace mlir;

template <typename From, typename To>
static bool replaceTwin(RewriterBase &rewriter, Operation *op) {
  return isa<From>(op) && rewriter.replaceOpWithNewOp<To>(
                              op, op->getResultTypes(), op->getOperands());
}

void spool::replaceIndexOp(RewriterBase &rewriter, Operation *op) {
  // `arith` has no signed or unsigned types.
  auto isSignless = [](Type type) { return type.isSignlessIntOrIndex(); };
  if (!llvm::all_of(op->getOperandTypes(), isSignless) ||
      !llvm::all_of(op->getResultTypes(), isSignless))
    return;
  if (auto test = dyn_cast<index::CmpOp>(op)) {
    rewriter.replaceOpWithNewOp<arith::CmpIOp>(
        op, *arith::symbolizeCmpIPredicate(stringifyEnum(test.getPred())),
        test.getLhs(), test.getRhs());
    return;
  }
  for (auto replace : {replaceTwin<index::AddOp, arith::AddIOp>,
                       replaceTwin<index::SubOp, arith::SubIOp>,
                       replaceTwin<index::MulOp, arith::MulIOp>,
                       replaceTwin<index::MinSOp, arith::MinSIOp>,
                       replaceTwin<index::MinUOp, arith::MinUIOp>,
                       replaceTwin<index::MaxSOp, arith::MaxSIOp>,
                       replaceTwin<index::MaxUOp, arith::MaxUIOp>,
                       replaceTwin<index::CastSOp, arith::IndexCastOp>,
                       replaceTwin<index::CastUOp, arith::IndexCastUIOp>})
    if (replace(rewriter, op))
      return;
}
