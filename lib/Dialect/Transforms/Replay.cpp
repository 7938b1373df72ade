//===- Replay.cpp - Get back the values of a loop's steps -----------------===//
//
// Computing again gives the same bits, since only sums may be reordered and no
// sum is computed again.
//
//===----------------------------------------------------------------------===//

#include "Replay.h"

#include "spool/Analysis/Cost.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/Rows.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace spool;

constexpr double kImpossible = std::numeric_limits<double>::infinity();
/// Writing a number to an outer cache and reading it back takes as long as this
/// many additions.
constexpr double kStoreCost = 24;
/// Bounds the recursion of `build`.
constexpr unsigned kMaxChainLength = 32;

static double countElements(Value value, Operation *loop) {
  auto tensor = dyn_cast<TensorType>(value.getType());
  if (!tensor)
    return value.getType().isIntOrIndexOrFloat() ? 0 : kImpossible;
  if (!isShapeKnownBefore(value, loop))
    return kImpossible;
  return static_cast<double>(guessByteSize(tensor)) /
         static_cast<double>(getByteSize(tensor.getElementType()));
}

static double getStoreCost(Value value, Operation *loop) {
  return isa<TensorType>(value.getType())
             ? kStoreCost * (countElements(value, loop) + 1)
             : kImpossible;
}

/// What `op` costs, apart from its inputs.
static double getComputeCost(Operation *op) {
  if (op->getNumResults() != 1 || !isMemoryEffectFree(op))
    return kImpossible;
  double elements = countElements(op->getResult(0), op->getParentOp());
  if (elements == kImpossible)
    return kImpossible;
  if (auto kernel = dyn_cast<linalg::GenericOp>(op))
    return kernel.getNumReductionLoops() == 0
               ? elements * getBodyCost(*kernel.getBody())
               : kImpossible;
  if (isa<linalg::FillOp, tensor::CollapseShapeOp, tensor::EmptyOp,
          tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op))
    return 0;
  if (isa<BiasAddOp, tensor::ConcatOp, tensor::FromElementsOp>(op))
    return 2 * elements;
  bool isScalar = !isa<TensorType>(op->getResult(0).getType());
  return op->getNumRegions() == 0 && (isScalar || op->getNumOperands() == 0)
             ? 0
             : kImpossible;
}

Replay::Replay(RewriterBase &rewriter, scf::ForOp &loop, ArrayRef<Value> wanted)
    : loop(loop) {
  findRows();
  plan(wanted);
  Block *body = loop.getBody();
  recordRows(rewriter, loop, stored.getArrayRef(), /*backwards=*/false);
  assert(loop.getBody() == body && "the values planned for must live on");
  (void)body;
  this->loop = loop;
  findRows();
}

void Replay::findRows() {
  rows.clear();
  for (auto [carried, next, result] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues(),
                       loop.getResults())) {
    auto write = next.getDefiningOp<tensor::InsertSliceOp>();
    if (write && write.getDest() == carried &&
        getRowIndex(write, write.getType(), write.getSourceType()) ==
            loop.getInductionVar())
      rows.try_emplace(write.getSource(), result);
  }
}

/// Decides in program order, so that what is wanted anyway is free for all that
/// follows.
void Replay::plan(ArrayRef<Value> wanted) {
  struct Choice {
    double cost = 0;
    unsigned chainLength = 0;
    bool isStored = false;
  };
  DenseSet<Value> isWanted(llvm::from_range, wanted);
  DenseMap<Value, Choice> choices;
  auto choose = [&](Value value, Choice again) {
    double storeCost = getStoreCost(value, loop);
    if (rows.contains(value))
      again = {};
    else if (storeCost <= again.cost || again.chainLength > kMaxChainLength)
      again = {storeCost, 0, /*isStored=*/true};
    if (isWanted.contains(value))
      again.cost = 0;
    choices[value] = again;
  };
  for (auto [state, next] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    // A kernel can store a state as it computes it, for both steps that use it.
    if (isWanted.contains(state) && next.getDefiningOp<linalg::GenericOp>() &&
        !isDefinedOutside(next, loop) && rows.try_emplace(next).second)
      stored.insert(next);
    choose(state,
           {rows.contains(next) ? countElements(state, loop) : kImpossible});
  }
  for (Operation &op : loop.getBody()->without_terminator()) {
    Choice again{getComputeCost(&op)};
    if (again.cost != kImpossible) {
      for (Value input : getUsedValues(&op)) {
        Choice choice = choices.lookup(input);
        again.cost += choice.cost;
        again.chainLength = std::max(again.chainLength, choice.chainLength + 1);
      }
    }
    for (Value result : op.getResults())
      choose(result, again);
  }

  SetVector<Value> needed(llvm::from_range, wanted);
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (isDefinedOutside(value, loop) || rows.contains(value))
      continue;
    if (choices.lookup(value).isStored)
      stored.insert(value);
    else if (Operation *op = value.getDefiningOp())
      needed.insert_range(getUsedValues(op));
  }
}

/// The state that a step starts with is the one that the step before recorded.
Value Replay::buildCarried(OpBuilder &builder, BlockArgument state,
                           Value step) {
  Location loc = loop.getLoc();
  Value one = arith::ConstantIndexOp::create(builder, loc, 1);
  Value isFirst =
      arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::slt, step, one);
  Value before = arith::SubIOp::create(
      builder, loc, arith::MaxSIOp::create(builder, loc, step, one), one);
  Value recorded = buildExistingRow(
      builder, loc, rows.at(loop.getTiedLoopYieldedValue(state)->get()),
      before);
  Value blank = tensor::EmptyOp::create(builder, loc,
                                        buildOriginalSizes(builder, loc, state),
                                        getElementTypeOrSelf(state));
  return buildElementwise(builder, loc,
                          {loop.getTiedLoopInit(state)->get(), recorded}, blank,
                          [&](OpBuilder &body, ValueRange scalars) {
                            return arith::SelectOp::create(
                                body, loc, isFirst, scalars[0], scalars[1]);
                          });
}

Value Replay::build(OpBuilder &builder, Value value, Value step) {
  if (isDefinedOutside(value, loop))
    return value;
  if (value == loop.getInductionVar())
    return step;
  if (built.contains(value))
    return built.lookup(value);
  Value again;
  if (Value all = rows.lookup(value)) {
    again = buildExistingRow(builder, value.getLoc(), all, step);
  } else if (auto state = dyn_cast<BlockArgument>(value)) {
    again = buildCarried(builder, state, step);
  } else {
    IRMapping inputs;
    for (Value input : getUsedValues(value.getDefiningOp()))
      inputs.map(input, build(builder, input, step));
    again = builder.clone(*value.getDefiningOp(), inputs)->getResult(0);
  }
  built.map(value, again);
  return again;
}
