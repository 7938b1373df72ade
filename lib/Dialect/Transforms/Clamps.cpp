//===- Clamps.cpp - Drop clamps that change no index ----------------------===//

#include "Clamps.h"

#include "PassDetail.h"

#include "spool/Analysis/Indices.h"
#include "spool/Analysis/Loops.h"

using namespace mlir;
using namespace spool;

using arith::CmpIPredicate;

/// What comparing `lhs` and `rhs` gives on every step, if that is known. For
/// operands that are equal, either answer will do if `tiesAreFree`.
static std::optional<bool> decide(CmpIPredicate predicate, Value lhs, Value rhs,
                                  scf::ForOp loop, bool tiesAreFree) {
  if (predicate == CmpIPredicate::eq || predicate == CmpIPredicate::ne)
    return std::nullopt;
  auto holdsFor = [&](int64_t left, int64_t right) {
    return arith::applyCmpPredicate(predicate,
                                    APInt(64, left, /*isSigned=*/true),
                                    APInt(64, right, /*isSigned=*/true));
  };
  bool isUnsigned = holdsFor(-1, 0) != holdsFor(0, 1);
  OpFoldResult zero = Builder(loop).getIndexAttr(0);
  auto isBelow = [&](Value low, Value high, bool outcome) {
    int64_t margin = !tiesAreFree && holdsFor(0, 0) != outcome;
    return isKnownAtMost(low, high, loop, margin) &&
           (!isUnsigned || isKnownAtMost(zero, low, loop) ||
            isKnownAtMost(zero, low));
  };
  if (isBelow(lhs, rhs, holdsFor(0, 1)))
    return holdsFor(0, 1);
  if (isBelow(rhs, lhs, holdsFor(1, 0)))
    return holdsFor(1, 0);
  return std::nullopt;
}

/// The operand that `op` gives on every step, or null.
static Value findOutcome(Operation *op, scf::ForOp loop) {
  std::optional<bool> takesFirst;
  ValueRange choices = op->getOperands().take_back(2);
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    if (auto test = select.getCondition().getDefiningOp<arith::CmpIOp>())
      takesFirst =
          decide(test.getPredicate(), test.getLhs(), test.getRhs(), loop,
                 llvm::is_contained(choices, test.getLhs()) &&
                     llvm::is_contained(choices, test.getRhs()) &&
                     test.getLhs() != test.getRhs());
  } else {
    CmpIPredicate predicate = isa<arith::MinSIOp>(op)   ? CmpIPredicate::sle
                              : isa<arith::MaxSIOp>(op) ? CmpIPredicate::sge
                              : isa<arith::MinUIOp>(op) ? CmpIPredicate::ule
                                                        : CmpIPredicate::uge;
    takesFirst =
        decide(predicate, choices[0], choices[1], loop, /*tiesAreFree=*/true);
  }
  return takesFirst ? choices[*takesFirst ? 0 : 1] : Value();
}

unsigned spool::dropIdleClamps(Operation *root) {
  unsigned count = 0;
  root->walk([&](Operation *op) {
    if (!isa<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp,
             arith::SelectOp>(op) ||
        !isWideCounter(op->getResult(0).getType()))
      return;
    auto loop = op->getParentOfType<scf::ForOp>();
    if (!loop || !countsFromZero(loop))
      return;
    if (Value outcome = findOutcome(op, loop)) {
      op->getResult(0).replaceAllUsesWith(outcome);
      op->erase();
      ++count;
    }
  });
  return count;
}
