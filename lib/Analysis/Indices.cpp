//===- Indices.cpp - Compare and follow a loop's indices ------------------===//
//
// `ValueBoundsConstraintSet` stops at a cast, and knows no trip count that is a
// minimum or a choice. So counters are put in terms of sizes here, and it is
// asked only about those.
//
//===----------------------------------------------------------------------===//

#include "spool/Analysis/Indices.h"

#include "spool/Analysis/Loops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;
using namespace spool;

/// How many values one question may visit, which keeps compile time linear.
constexpr int kMaxVisits = 48;

static bool isCounterCast(Operation *op) {
  return isa_and_present<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(
             op) &&
         isWideCounter(op->getOperand(0).getType()) &&
         isWideCounter(op->getResult(0).getType());
}

namespace {
/// Integers as sums of a loop's step, which is dimension 0, and of symbols.
class Sums {
public:
  Sums(MLIRContext *context, scf::ForOp loop) : context(context), loop(loop) {}

  /// Null if `value` may wrap around. Unless it `isLimit` of the loop, its
  /// terms must be sizes, steps, small constants or terms of that limit.
  AffineExpr get(OpFoldResult value, bool isLimit = false);
  bool isNonNegative(AffineExpr sum);

private:
  MLIRContext *context;
  scf::ForOp loop;
  SetVector<Value> symbols;
  int visits = 0;
};
} // namespace

AffineExpr Sums::get(OpFoldResult integer, bool isLimit) {
  if (std::optional<int64_t> known = getConstantIntValue(integer))
    return llvm::isInt<25>(*known) ? getAffineConstantExpr(*known, context)
                                   : nullptr;
  auto value = cast<Value>(integer);
  if (++visits > kMaxVisits || !isWideCounter(value.getType()))
    return {};
  if (loop && value == loop.getInductionVar())
    return getAffineDimExpr(0, context);
  Operation *op = value.getDefiningOp();
  if (isCounterCast(op))
    return get(op->getOperand(0), isLimit);
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op) ||
      (isa_and_present<arith::MulIOp>(op) &&
       isConstantIntValue(op->getOperand(1), -1))) {
    AffineExpr lhs = get(op->getOperand(0), isLimit);
    AffineExpr rhs = get(op->getOperand(1), isLimit);
    if (!lhs || !rhs)
      return {};
    if (isa<arith::MulIOp>(op))
      return -lhs;
    return isa<arith::AddIOp>(op) ? lhs + rhs : lhs - rhs;
  }
  if (isLimit || isa_and_present<tensor::DimOp>(op) ||
      scf::getForInductionVarOwner(value))
    symbols.insert(value);
  const Value *symbol = llvm::find(symbols, value);
  return symbol == symbols.end()
             ? nullptr
             : getAffineSymbolExpr(symbol - symbols.begin(), context);
}

bool Sums::isNonNegative(AffineExpr sum) {
  SmallVector<Value> operands;
  sum = simplifyAffineExpr(sum, /*numDims=*/1, symbols.size());
  if (auto known = dyn_cast<AffineConstantExpr>(sum))
    return known.getValue() >= 0;
  for (auto [number, symbol] : llvm::enumerate(symbols))
    if (sum.isFunctionOfSymbol(number))
      operands.push_back(symbol);
  if (!llvm::all_of(operands, [](Value v) { return v.getType().isIndex(); }))
    return false;
  int left = kMaxVisits;
  FailureOr<int64_t> least = ValueBoundsConstraintSet::computeConstantBound(
      presburger::BoundType::LB,
      {compressUnusedSymbols(AffineMap::get(0, symbols.size(), sum)),
       ValueRange(operands)},
      [&](auto &&...) { return --left < 0; });
  return least.value_or(-1) >= 0;
}

/// Adds values that the trip `count` does not exceed, if the loop runs at all.
static void collectLimits(Value count, SmallVectorImpl<Value> &limits,
                          unsigned depth = 5) {
  Operation *op = count.getDefiningOp();
  if (depth == 0 || !op)
    return limits.push_back(count);
  Value last = op->getNumOperands() < 2 ? Value() : op->getOperands().back();
  if (isa<arith::MinSIOp>(op))
    collectLimits(last, limits, depth - 1);
  if (isa<arith::MinSIOp>(op) ||
      (isa<arith::MinUIOp>(op) && isConstantIntValue(last, int64_t{1} << 62)) ||
      (isa<arith::MaxSIOp, arith::SelectOp>(op) && isZeroInteger(last)))
    return collectLimits(op->getOperands().drop_back().back(), limits,
                         depth - 1);
  limits.push_back(count);
}

bool spool::isKnownAtMost(OpFoldResult low, OpFoldResult high, scf::ForOp loop,
                          int64_t margin) {
  MLIRContext *context = low.getContext();
  Sums sums(context, loop);
  SmallVector<Value> limits;
  if (loop)
    collectLimits(loop.getUpperBound(), limits);
  auto counts = llvm::map_to_vector(
      limits, [&](Value limit) { return sums.get(limit, /*isLimit=*/true); });
  AffineExpr lhs = sums.get(low), rhs = sums.get(high);
  if (!lhs || !rhs)
    return false;
  AffineExpr room = rhs - lhs - margin;
  if (!loop)
    return sums.isNonNegative(room);

  // The room is least on the first step or on the last.
  AffineExpr first = room.replaceDims(getAffineConstantExpr(0, context));
  AffineExpr growth =
      room.replaceDims(getAffineConstantExpr(1, context)) - first;
  if (sums.isNonNegative(growth - 1))
    return sums.isNonNegative(first);
  return sums.isNonNegative(-growth - 1) &&
         llvm::any_of(counts, [&](AffineExpr count) {
           return count && sums.isNonNegative(room.replaceDims(count - 1));
         });
}

/// Whether `value` is chosen from values that move by one or not at all.
static bool isChoiceOfCounters(Value value, scf::ForOp loop, unsigned depth) {
  if (std::optional<int64_t> step = getStepOf(value, loop))
    return std::abs(*step) <= 1;
  Operation *op = value.getDefiningOp();
  return depth > 0 &&
         (isCounterCast(op) ||
          isa_and_present<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp,
                          arith::MaxUIOp, arith::SelectOp, arith::CmpIOp>(
              op)) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isChoiceOfCounters(operand, loop, depth - 1);
         });
}

bool spool::followsStep(Value index, scf::ForOp loop) {
  return getStepOf(index, loop) != 0 &&
         isChoiceOfCounters(index, loop, /*depth=*/7);
}
