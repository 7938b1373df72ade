//===- SinkSums.cpp - Add up all steps' terms after the loop --------------===//

#include "PassDetail.h"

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

/// Whether `kernel` adds to its output terms that come only from its inputs.
static bool isPlainSum(GenericOp kernel) {
  if (kernel.getNumResults() != 1 || kernel.getNumReductionLoops() == 0 ||
      kernel.hasDynamicShape() || kernel.hasIndexSemantics() ||
      !isa_and_present<arith::AddFOp>(getCombiner(kernel)) ||
      !llvm::all_of(kernel.getInputs().getTypes(),
                    llvm::IsaPred<RankedTensorType>))
    return false;
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(kernel.getRegion(), captured);
  return llvm::all_of(captured, [&](Value value) {
    return isDefinedOutside(value, kernel->getParentOp());
  });
}

namespace {
/// A kernel that adds to a total that `loop` carries, and that nothing reads.
struct Sum {
  GenericOp kernel;
  unsigned total;
};

class Sinker {
public:
  Sinker(IRRewriter &rewriter, scf::ForOp loop)
      : rewriter(rewriter), loop(loop) {}

  /// Gives how many sums it moved.
  size_t sink(int64_t maxDepth);

private:
  void findSums();
  void choose(int64_t maxDepth);
  tensor::ExtractSliceOp matchStoredRow(Value input);
  Value getAllSteps(Value input);
  void buildAfterLoop(const Sum &sum);

  IRRewriter &rewriter;
  scf::ForOp loop;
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
  tensor::ExtractSliceOp read = matchStepInput(input, loop);
  if (!read)
    return {};
  bool goesBack = getStepOf(read.getOffsets()[0], loop) == -1;
  if (!isBackwards)
    isBackwards = goesBack;
  return isBackwards == goesBack ? read : nullptr;
}

void Sinker::choose(int64_t maxDepth) {
  int64_t budget = 0;
  for (auto read : loop.getOps<tensor::ExtractSliceOp>())
    if (matchStepInput(read, loop))
      budget += kMaxMemoryGrowth * getByteSize(read.getType());

  SmallVector<Sum> chosen;
  for (const Sum &sum : sums) {
    std::optional<Matmul> product = Matmul::match(sum.kernel);
    if (!product || product->depth > maxDepth || !product->left.isTransposed ||
        product->right.isTransposed ||
        isDefinedOutside(product->left.tensor, loop) ||
        isDefinedOutside(product->right.tensor, loop))
      continue;
    SetVector<Value> fresh;
    int64_t bytes = 0;
    for (Value input : product->op.getInputs())
      if (!matchStoredRow(input) && !recorded.contains(input) &&
          fresh.insert(input))
        bytes += getByteSize(cast<RankedTensorType>(input.getType()));
    int64_t totalBytes =
        getByteSize(cast<RankedTensorType>(product->op.getResult(0).getType()));
    if (bytes > budget || totalBytes < std::max(bytes, kMinTotalBytes))
      continue;
    budget -= bytes;
    recorded.insert_range(fresh);
    chosen.push_back(sum);
  }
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
      operand->tensor = tensor::CollapseShapeOp::create(
          rewriter, loc, getAllSteps(operand->tensor),
          ArrayRef<ReassociationIndices>{{0, 1}, {2}});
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
    for (scf::ForOp loop : collectOps<scf::ForOp>(getOperation()))
      if (countsFromZero(loop))
        numSunk += Sinker(rewriter, loop).sink(maxRows);
  }
};
} // namespace
