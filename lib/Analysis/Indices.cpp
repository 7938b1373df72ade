//===- Indices.cpp - Compare and follow a loop's indices ------------------===//
//
// Upstream's value bounds know only `index`, and nothing of what a tensor
// holds. So casts, offsets and clamps are first added up here, and upstream is
// asked about the sizes that are left. Sums of sizes, steps and small constants
// are taken not to wrap around in 32 bits or more, as for a loop's counter.
//
//===----------------------------------------------------------------------===//

#include "spool/Analysis/Indices.h"

#include "spool/Analysis/Loops.h"

#include "mlir/Dialect/Affine/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Arith/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/SCF/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/Dialect/Vector/IR/ValueBoundsOpInterfaceImpl.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace spool;

/// How many values one question may look at, here or upstream.
constexpr int kBudget = 128;

namespace {
/// A constant, plus multiples of a position and of other values.
struct Sum {
  /// An integer, or with a dimension that size of a tensor.
  using Term = std::pair<Value, int64_t>;
  static constexpr int64_t kInteger = -1;

  static Sum of(Value value, int64_t dim = kInteger) {
    Sum sum;
    sum.terms[{value, dim}] = 1;
    return sum;
  }

  Sum plus(const Sum &other, int64_t factor = 1) const {
    Sum sum = *this;
    sum.constant += factor * other.constant;
    sum.positions += factor * other.positions;
    for (auto [term, count] : other.terms)
      sum.terms[term] += factor * count;
    sum.terms.remove_if([](const auto &entry) { return entry.second == 0; });
    return sum;
  }
  Sum minus(const Sum &other) const { return plus(other, -1); }

  int64_t constant = 0, positions = 0;
  llvm::SmallMapVector<Term, int64_t, 2> terms = {};
};

/// Works out integers at any one position of a vector, or step of a loop.
class Evaluator {
public:
  Evaluator() = default;
  /// `counter` stands for the position, if there is a value that does.
  Evaluator(Sum count, Value counter = {})
      : count(std::move(count)), counter(counter) {}

  Sum evaluate(OpFoldResult integer);
  /// Looks through a clamp at zero, which has no effect if there is a position.
  Sum evaluateCount(OpFoldResult count);
  OpFoldResult getSize(Value tensor, int64_t dim, Sum &otherwise);
  Sum getEntry(Value tensor);
  bool isNonNegative(const Sum &sum);
  /// Whether anything so far had more than sizes, steps and small constants,
  /// and could exceed what the count is made of.
  bool mayWrap() const { return hasWideTerm; }

private:
  Sum evaluateInteger(OpFoldResult integer);
  bool staysWithin(const Sum &sum, Sum::Term term, OpFoldResult integer);
  Sum evaluateOp(Operation *op);

  Sum count;
  Value counter;
  /// The ops whose own position is the position.
  SmallPtrSet<Operation *, 2> aligned;
  int budget = kBudget;
  bool hasWideTerm = false;
};
} // namespace

static Sum getPosition() { return {0, 1}; }

/// The constant that `sum` equals, or is at least.
static std::optional<int64_t> findBound(const Sum &sum,
                                        presburger::BoundType kind) {
  if (sum.positions != 0)
    return std::nullopt;
  if (sum.terms.empty())
    return sum.constant;
  MLIRContext *context = sum.terms.front().first.first.getContext();
  AffineExpr total = getAffineConstantExpr(sum.constant, context);
  SmallVector<ValueBoundsConstraintSet::Variable> operands;
  for (auto [term, count] : sum.terms) {
    total = total + getAffineSymbolExpr(operands.size(), context) * count;
    if (term.second != Sum::kInteger)
      operands.emplace_back(term.first, term.second);
    else if (term.first.getType().isIndex())
      operands.emplace_back(term.first);
    else
      return std::nullopt;
  }
  int budget = kBudget / 4;
  return ValueBoundsConstraintSet::computeConstantBound(
      kind, {AffineMap::get(0, operands.size(), total), operands},
      [&](auto &&...) { return --budget < 0; });
}

static bool isZero(const Sum &sum) {
  return findBound(sum, presburger::BoundType::EQ) == 0;
}

bool Evaluator::isNonNegative(const Sum &sum) {
  Sum least = sum;
  least.positions = 0;
  if (sum.positions < 0)
    least = least.plus(count.minus({1}), sum.positions);
  auto isSize = [](const auto &entry) {
    return entry.first.second != Sum::kInteger && entry.second > 0;
  };
  return (least.constant >= 0 && llvm::all_of(least.terms, isSize)) ||
         findBound(least, presburger::BoundType::LB).value_or(-1) >= 0;
}

static bool isSmall(Sum::Term term) {
  return term.second != Sum::kInteger ||
         scf::getForInductionVarOwner(term.first);
}

/// Whether `integer`, which is `sum`, is kept from wrapping by the count, of
/// which `term` must be a part. The loop may take far fewer steps than that.
bool Evaluator::staysWithin(const Sum &sum, Sum::Term term,
                            OpFoldResult integer) {
  if (!count.terms.contains(term) ||
      (cast<Value>(integer).getType().isInteger(32) &&
       !term.first.getType().isInteger(32)))
    return false;
  return llvm::any_of(
      llvm::make_first_range(count.terms), [&](Sum::Term limit) {
        return isNonNegative(Sum::of(limit.first, limit.second).minus(sum));
      });
}

Sum Evaluator::evaluate(OpFoldResult integer) {
  Sum sum = evaluateInteger(integer);
  hasWideTerm |=
      !llvm::isInt<25>(sum.constant) ||
      llvm::any_of(llvm::make_first_range(sum.terms), [&](Sum::Term term) {
        return !isSmall(term) && !staysWithin(sum, term, integer);
      });
  return sum;
}

Sum Evaluator::evaluateInteger(OpFoldResult integer) {
  auto value = dyn_cast<Value>(integer);
  if (std::optional<int64_t> known = getConstantIntValue(integer);
      known && (!value || llvm::isInt<48>(*known)))
    return {std::clamp(*known, llvm::minIntN(48), llvm::maxIntN(48))};
  if (value == counter)
    return getPosition();
  if (--budget < 0 || !isWideCounter(value.getType()))
    return Sum::of(value);
  if (Operation *op = value.getDefiningOp())
    return op->getNumResults() == 1 ? evaluateOp(op) : Sum::of(value);

  auto argument = cast<BlockArgument>(value);
  Operation *parent = argument.getOwner()->getParentOp();
  if (!aligned.contains(parent))
    return Sum::of(value);
  auto kernel = dyn_cast<linalg::LinalgOp>(parent);
  if (!kernel)
    return getPosition();
  OpOperand *input = kernel.getMatchingOpOperand(argument);
  AffineMap map = kernel.getMatchingIndexingMap(input);
  if (!isa<ShapedType>(input->get().getType()))
    return evaluate(input->get());
  return map.isIdentity() || map.getNumResults() == 0 ? getEntry(input->get())
                                                      : Sum::of(value);
}

Sum Evaluator::evaluateOp(Operation *op) {
  Sum opaque = Sum::of(op->getResult(0));
  if (isa<linalg::IndexOp>(op) && aligned.contains(op->getParentOp()))
    return getPosition();
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    int64_t index = dim.getConstantIndex().value_or(-1);
    if (!type || index < 0 || index >= type.getRank())
      return opaque;
    OpFoldResult size = getSize(dim.getSource(), index, opaque);
    return size ? evaluate(size) : opaque;
  }
  bool isUnsigned = isa<arith::ExtUIOp, arith::IndexCastUIOp>(op);
  if (isUnsigned ||
      isa<arith::ExtSIOp, arith::IndexCastOp, arith::TruncIOp>(op)) {
    if (!isWideCounter(op->getOperand(0).getType()))
      return opaque;
    Sum source = evaluate(op->getOperand(0));
    return !isUnsigned || isNonNegative(source) ? source : opaque;
  }

  if (isa<arith::MulIOp>(op) && isConstantIntValue(op->getOperand(1), -1))
    return Sum().minus(evaluate(op->getOperand(0)));

  bool isMin = isa<arith::MinSIOp, arith::MinUIOp>(op);
  isUnsigned = isa<arith::MaxUIOp, arith::MinUIOp>(op);
  if (!isMin && !isUnsigned &&
      !isa<arith::AddIOp, arith::MaxSIOp, arith::SubIOp>(op))
    return opaque;
  Sum lhs = evaluate(op->getOperand(0)), rhs = evaluate(op->getOperand(1));
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return lhs.plus(rhs, isa<arith::AddIOp>(op) ? 1 : -1);
  if (!isNonNegative(lhs.minus(rhs))) {
    std::swap(lhs, rhs);
    if (!isNonNegative(lhs.minus(rhs)))
      return opaque;
  }
  if (isUnsigned && !isNonNegative(rhs))
    return opaque;
  return isMin ? rhs : lhs;
}

Sum Evaluator::evaluateCount(OpFoldResult count) {
  auto value = dyn_cast<Value>(count);
  while (value && isWideCounter(value.getType())) {
    Operation *op = value.getDefiningOp();
    if (auto clamp = dyn_cast_if_present<arith::MaxSIOp>(op);
        clamp && isZeroInteger(clamp.getRhs()))
      return evaluateCount(clamp.getLhs());
    if (!isa_and_present<arith::ExtSIOp, arith::IndexCastOp>(op))
      break;
    value = op->getOperand(0);
  }
  return evaluate(count);
}

/// The size that `tensor` was made with. If none is stated, gives null and
/// sets `otherwise`.
OpFoldResult Evaluator::getSize(Value tensor, int64_t dim, Sum &otherwise) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(dim))
    return getAsIndexOpFoldResult(tensor.getContext(), type.getDimSize(dim));
  otherwise = Sum::of(tensor, dim);
  Operation *op = tensor.getDefiningOp();
  if (!op || --budget < 0)
    return {};
  if (isa<tensor::EmptyOp, tensor::GenerateOp>(op))
    return op->getOperand(type.getDynamicDimIndex(dim));
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return slice.getSizes()[type.getDynamicDimIndex(dim)];
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op))
    return getSize(update.getTiedOpOperand(cast<OpResult>(tensor))->get(), dim,
                   otherwise);
  if (auto cast = dyn_cast<tensor::CastOp>(op);
      cast && cast.getSource().getType().hasRank())
    return getSize(cast.getSource(), dim, otherwise);
  return {};
}

/// What a tensor of rank 0 or 1 holds. Nothing else is equal to a term that is
/// the tensor itself.
Sum Evaluator::getEntry(Value tensor) {
  Sum opaque = Sum::of(tensor);
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  Operation *op = tensor.getDefiningOp();
  if (!op || !type || type.getRank() > 1 ||
      !isWideCounter(type.getElementType()) || --budget < 0)
    return opaque;
  if (DenseIntElementsAttr known; matchPattern(tensor, m_Constant(&known))) {
    if (known.empty())
      return getPosition();
    APInt first = *known.begin();
    if (!first.isSignedIntN(32))
      return opaque;
    Sum start{first.getSExtValue()};
    if (known.isSplat())
      return start;
    for (const APInt &entry : known)
      if (entry != first++)
        return opaque;
    return start.plus(getPosition());
  }
  if (auto listed = dyn_cast<tensor::FromElementsOp>(op)) {
    if (listed.getElements().empty())
      return getPosition();
    Sum start = evaluate(listed.getElements()[0]);
    int64_t place = 0;
    for (Value entry : listed.getElements())
      if (!isZero(evaluate(entry).minus(start).minus({place++})))
        return opaque;
    return listed.getElements().size() == 1 ? start : start.plus(getPosition());
  }
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return getEntry(cast.getSource());
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return type.getRank() == 1 && slice.hasUnitStride() && slice.hasZeroOffset()
               ? getEntry(slice.getSource())
               : opaque;
  auto kernel = dyn_cast<linalg::LinalgOp>(op);
  if (kernel ? kernel.getNumDpsInits() != 1 ||
                   !kernel.getIndexingMapsArray().back().isIdentity()
             : !isa<tensor::GenerateOp>(op))
    return opaque;
  aligned.insert(op);
  return evaluate(op->getRegion(0).front().getTerminator()->getOperand(0));
}

void spool::registerSizeModels(DialectRegistry &registry) {
  affine::registerValueBoundsOpInterfaceExternalModels(registry);
  arith::registerValueBoundsOpInterfaceExternalModels(registry);
  linalg::registerValueBoundsOpInterfaceExternalModels(registry);
  memref::registerValueBoundsOpInterfaceExternalModels(registry);
  scf::registerValueBoundsOpInterfaceExternalModels(registry);
  tensor::registerValueBoundsOpInterfaceExternalModels(registry);
  vector::registerValueBoundsOpInterfaceExternalModels(registry);
}

/// A length that is clamped at zero counts as what was clamped.
static Sum getLength(Value vector) {
  Evaluator sizes;
  Sum length;
  OpFoldResult stated = sizes.getSize(vector, 0, length);
  return stated ? sizes.evaluateCount(stated) : length;
}

bool spool::countsUp(Value indices) {
  Evaluator entries(getLength(indices));
  Sum error = entries.getEntry(indices).minus(getPosition());
  // One entry shows no step, so this asks for the bounds.
  return isZero(error) || (entries.isNonNegative(error) &&
                           entries.isNonNegative(Sum().minus(error)));
}

bool spool::countsUpTo(Value indices, Value size) {
  Evaluator sizes;
  Sum length = getLength(indices), made;
  OpFoldResult stated = sizes.getSize(indices, 0, made);
  // A size that is clamped would hide that the indices have a negative count.
  bool isClamped = stated && !isZero(sizes.evaluate(stated).minus(length));
  return (isZero(length.minus(sizes.evaluate(size))) ||
          (isClamped && isZero(length.minus(sizes.evaluateCount(size))))) &&
         countsUp(indices);
}

bool spool::staysBelow(Value index, Value size, scf::ForOp loop) {
  Evaluator steps(Evaluator().evaluateCount(loop.getUpperBound()),
                  loop.getInductionVar());
  Sum slot = steps.evaluate(index);
  return steps.isNonNegative(slot) &&
         steps.isNonNegative(steps.evaluate(size).minus(slot).minus({1}));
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
  auto holds = [&](Evaluator &integers) {
    Sum room = integers.evaluate(high).minus(integers.evaluate(low));
    return !integers.mayWrap() && (!loop || room.positions != 0) &&
           integers.isNonNegative(room.minus({margin}));
  };
  if (!loop) {
    Evaluator integers;
    return holds(integers);
  }
  SmallVector<Value> limits;
  collectLimits(loop.getUpperBound(), limits);
  return llvm::any_of(limits, [&](Value limit) {
    Evaluator steps(Evaluator().evaluate(limit), loop.getInductionVar());
    return holds(steps);
  });
}

static bool isCounterCast(Operation *op) {
  return isa_and_present<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(
             op) &&
         isWideCounter(op->getOperand(0).getType()) &&
         isWideCounter(op->getResult(0).getType());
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
