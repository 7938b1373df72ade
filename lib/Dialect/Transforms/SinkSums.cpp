//===- SinkSums.cpp - Add up all steps' terms after the loop --------------===//

#include "PassDetail.h"

#include "spool/Analysis/Cost.h"
#include "spool/Analysis/Indices.h"
#include "spool/Dialect/Transforms/BuildLayouts.h"
#include "spool/Dialect/Transforms/BuildReductions.h"
#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/Rows.h"

namespace spool {
#define GEN_PASS_DEF_SINKSUMSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-sink-sums"
ALWAYS_ENABLED_STATISTIC(numSunk, "Sums moved after their loops");

using linalg::GenericOp;

/// A smaller total stays in registers.
constexpr int64_t kMinTotalBytes = 1024;
/// How many times the rows that a step reads anyway it may record.
constexpr int64_t kMaxMemoryGrowth = 4;

/// Whether the total of `kernel` has a static shape, and its terms one that is
/// the same on every step.
static bool hasFixedShapes(GenericOp kernel) {
  return cast<ShapedType>(kernel.getType(0)).hasStaticShape() &&
         llvm::all_of(kernel.getInputs(), [&](Value input) {
           return isShapeKnownBefore(input, kernel->getParentOp());
         });
}

/// Whether `kernel` adds to its output terms that come only from its inputs.
static bool isPlainSum(GenericOp kernel) {
  if (kernel.getNumResults() != 1 || kernel.getNumReductionLoops() == 0 ||
      kernel.hasIndexSemantics() ||
      !isa_and_present<arith::AddFOp>(getCombiner(kernel)) ||
      !hasFixedShapes(kernel))
    return false;
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(kernel.getRegion(), captured);
  return llvm::all_of(captured, [&](Value value) {
    return isDefinedOutside(value, kernel->getParentOp());
  });
}

static void explainNotSunk(Location loc, const Twine &reason) {
  explain(loc, "sink", "not sunk: " + reason);
}

/// The value that `product` is added to, and the kernel that does it.
static std::pair<Value, Operation *> findAddition(const Matmul &product) {
  GenericOp kernel = product.op;
  if (!product.startsFromZero() || !kernel->hasOneUse())
    return {kernel.getOutputs()[0], kernel};
  auto add = dyn_cast<GenericOp>(*kernel->user_begin());
  if (!add || add.getNumDpsInputs() != 2 ||
      add.getBody()->getOperations().size() != 2 ||
      !isa<arith::AddFOp>(add.getBody()->front()))
    return {kernel.getOutputs()[0], kernel};
  return {add.getInputs()[add.getInputs()[0] == kernel.getResult(0)], add};
}

/// Says why a product that looks like a weight's gradient is not even a sum
/// that could be sunk.
static void explainObstacle(const Matmul &product) {
  GenericOp kernel = product.op;
  Operation *loop = kernel->getParentOfType<LoopLikeOpInterface>();
  auto [total, addition] = findAddition(product);
  if (!loop || !isa<BlockArgument>(total) || isDefinedOutside(total, loop) ||
      isDefinedOutside(product.left.tensor, loop) ||
      isDefinedOutside(product.right.tensor, loop))
    return;
  if (kernel->getParentOp() != loop)
    return explainNotSunk(kernel->getParentOp()->getLoc(),
                          "the product does not run on every step");
  if (!getCountedParent(kernel)) {
    // A loop with another step has cut one product into tiles.
    if (isa<scf::WhileOp>(loop))
      explainNotSunk(loop->getLoc(),
                     "the number of steps is not known when the loop starts");
    return;
  }
  if (!hasFixedShapes(kernel))
    return explainNotSunk(kernel.getLoc(), "a size in the step is dynamic");
  for (Value version : {total, Value(addition->getResult(0))})
    for (Operation *user : version.getUsers())
      if (!version.hasOneUse() && user != addition && !isa<scf::YieldOp>(user))
        return explainNotSunk(user->getLoc(), "the loop reads the total here");
}

namespace {
/// A kernel that adds to a total that `loop` carries, and that nothing reads.
struct Sum {
  GenericOp kernel;
  unsigned total;
};

class Sinker {
public:
  Sinker(IRRewriter &rewriter, scf::ForOp loop, bool anyRows)
      : rewriter(rewriter), loop(loop), anyRows(anyRows) {}

  /// Gives how many sums it moved.
  size_t sink(int64_t maxDepth);

private:
  void findSums();
  bool chooseProduct(const Matmul &product, int64_t maxDepth, int64_t &budget);
  void choose(int64_t maxDepth);
  tensor::ExtractSliceOp matchStoredRow(Value input);
  Value getAllSteps(Value input);
  void buildAfterLoop(const Sum &sum);

  IRRewriter &rewriter;
  scf::ForOp loop;
  bool anyRows;
  SmallVector<Sum> sums;
  /// Whether rows are in the opposite order to the steps.
  std::optional<bool> isBackwards;
  SetVector<Value> recorded;
};
} // namespace

void Sinker::findSums() {
  for (auto [number, carried] : llvm::enumerate(loop.getRegionIterArgs())) {
    size_t before = sums.size();
    Value total = carried;
    while (total.hasOneUse()) {
      auto kernel = dyn_cast<GenericOp>(*total.user_begin());
      if (!kernel || kernel->getParentOp() != loop || !isPlainSum(kernel) ||
          kernel.getOutputs()[0] != total)
        break;
      sums.push_back({kernel, static_cast<unsigned>(number)});
      total = kernel.getResult(0);
    }
    if (!total.hasOneUse() || total != loop.getYieldedValues()[number])
      sums.truncate(before);
  }
}

/// The read that `input` is, if the rows that it visits can serve as a record.
tensor::ExtractSliceOp Sinker::matchStoredRow(Value input) {
  tensor::ExtractSliceOp read = matchStepInput(skipReshapes(input), loop);
  if (!read)
    return {};
  bool goesBack = getStepOf(read.getOffsets()[0], loop) == -1;
  if (!isBackwards)
    isBackwards = goesBack;
  return isBackwards == goesBack ? read : nullptr;
}

static bool decline(Location loc, const Twine &reason) {
  explainNotSunk(loc, reason);
  return false;
}

/// Decides to sink `product` if that pays, and takes what it must record from
/// the `budget`.
bool Sinker::chooseProduct(const Matmul &product, int64_t maxDepth,
                           int64_t &budget) {
  Location loc = product.op->getLoc();
  std::array inputs{skipReshapes(product.op->getOperand(0)),
                    skipReshapes(product.op->getOperand(1))};
  if (isDefinedOutside(inputs[0], loop) || isDefinedOutside(inputs[1], loop))
    return false;
  if (!anyRows && GenericOp(product.op).hasDynamicShape())
    return decline(loc, "a size in the step is dynamic");
  if (!anyRows && product.depth > maxDepth)
    return decline(loc, "with " + Twine(product.depth) +
                            " rows, a step uses the total well");
  SetVector<Value> fresh;
  int64_t bytes = 0;
  for (Value input : inputs)
    if (!matchStoredRow(input) && !recorded.contains(input) &&
        fresh.insert(input))
      bytes += guessByteSize(input.getType());
  if (getByteSize(product.op->getResult(0).getType()) <
      std::max(anyRows ? 0 : bytes, kMinTotalBytes))
    return decline(loc, "the total is too small to gain from it");
  if (bytes > budget)
    return decline(loc, "its operands would take far more memory than the rows "
                        "that the loop reads at an index that moves by one");
  budget -= bytes;
  recorded.insert_range(fresh);
  return true;
}

void Sinker::choose(int64_t maxDepth) {
  int64_t budget = 0;
  for (auto read : loop.getOps<tensor::ExtractSliceOp>())
    if (matchRowRead(read, loop) && followsStep(read.getOffsets()[0], loop))
      budget += kMaxMemoryGrowth * guessByteSize(read.getType());

  SmallVector<Sum> chosen;
  for (const Sum &sum : sums)
    if (std::optional<Matmul> product = Matmul::match(sum.kernel);
        product && chooseProduct(*product, maxDepth, budget))
      chosen.push_back(sum);
  // Any other sum comes along if it needs no more records.
  for (Sum sum : sums)
    if (!Matmul::match(sum.kernel) && sum.kernel.getNumDpsInputs() > 0 &&
        llvm::all_of(sum.kernel.getInputs(),
                     [&](Value input) { return recorded.contains(input); }))
      chosen.push_back(sum);
  sums = chosen;
}

/// `input` with a first dimension for the steps.
Value Sinker::getAllSteps(Value input) {
  const auto *record = llvm::find(recorded, input);
  if (record != recorded.end())
    return loop.getResults().take_back(recorded.end() - record).front();
  // The loop has run, so all the rows that it asked for exist. The count stays
  // dynamic where they do not, to keep the IR valid.
  Location loc = input.getLoc();
  tensor::ExtractSliceOp read = matchStoredRow(input);
  Value all = buildRowsRead(
      rewriter, loc, read.getSource(),
      buildVisitedRows(rewriter, read.getSource(), read.getOffsets()[0], loop));
  auto type = cast<RankedTensorType>(all.getType());
  if (getConstantIntValue(loop.getUpperBound()) == type.getDimSize(0))
    return all;
  SmallVector<int64_t> shape(type.getShape());
  shape[0] = ShapedType::kDynamic;
  return buildCast(rewriter, loc, all, type.clone(shape));
}

void Sinker::buildAfterLoop(const Sum &sum) {
  GenericOp kernel = sum.kernel;
  Location loc = kernel.getLoc();
  Value total = loop.getResult(sum.total), result;
  rewriter.setInsertionPointAfter(loop);
  if (std::optional<Matmul> product = Matmul::match(kernel)) {
    for (MatmulOperand *operand : {&product->left, &product->right})
      operand->tensor = buildStackedMatrices(
          rewriter, loc, getAllSteps(skipReshapes(operand->tensor)),
          cast<ShapedType>(operand->tensor.getType()).getShape(),
          /*transposeEach=*/operand->isTransposed ==
              (operand == &product->right));
    product->left.isTransposed = true;
    product->right.isTransposed = false;
    result = buildMatmul(rewriter, loc, product->left, product->right, total);
  } else {
    SmallVector<AffineMap> maps;
    for (AffineMap map : kernel.getIndexingMapsArray())
      maps.push_back(
          map.shiftDims(1).insertResult(rewriter.getAffineDimExpr(0), 0));
    maps.back() = maps.back().dropResult(0);
    SmallVector<utils::IteratorType> iterators{utils::IteratorType::reduction};
    iterators.append(kernel.getIteratorTypesArray());
    auto whole = GenericOp::create(
        rewriter, loc, total.getType(),
        llvm::map_to_vector(kernel.getInputs(),
                            [&](Value input) { return getAllSteps(input); }),
        total, maps, iterators);
    whole.getRegion().takeBody(kernel.getRegion());
    result = whole.getResult(0);
  }
  total.replaceAllUsesExcept(result, result.getDefiningOp());
  rewriter.replaceOp(kernel, kernel.getOutputs());
  explain(loc, "sink", "sunk: one sum over all steps after the loop");
}

size_t Sinker::sink(int64_t maxDepth) {
  findSums();
  choose(maxDepth);
  if (sums.empty())
    return 0;
  recordRows(rewriter, loop, recorded.getArrayRef(),
             isBackwards.value_or(false));
  for (const Sum &sum : sums)
    buildAfterLoop(sum);
  eraseUnchangedCarried(rewriter, loop);
  return sums.size();
}

namespace {
struct SinkSums : spool::impl::SinkSumsPassBase<SinkSums> {
  using Base::Base;

  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([](GenericOp op) {
      if (std::optional<Matmul> product = Matmul::match(op))
        explainObstacle(*product);
    });
    for (scf::ForOp loop : collectOps<scf::ForOp>(getOperation()))
      if (countsFromZero(loop))
        numSunk += Sinker(rewriter, loop, anyRows).sink(maxRows);
  }
};
} // namespace
