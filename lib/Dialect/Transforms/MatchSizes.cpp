//===- MatchSizes.cpp - A version for inputs whose sizes agree ------------===//
//
// Each input of a model has its own unknown batch, and an op may broadcast one
// to another. A loop's state then has no fixed shape, though in nearly every
// call the batches are the same.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Sizes.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace spool {
#define GEN_PASS_DEF_MATCHSIZESPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using Size = Sizes::Size;

/// The dimensions of the function's inputs that `size` may be, if each loop's
/// state keeps the shape that it starts with.
static SmallVector<Size> findInputDims(Value size, Sizes &sizes,
                                       func::FuncOp function) {
  SmallVector<Size> found;
  SetVector<Size> pending(llvm::from_range, sizes.getChoices(sizes.get(size)));
  for (size_t next = 0; next < pending.size(); ++next) {
    auto [value, dim] = pending[next];
    auto argument = dyn_cast_if_present<BlockArgument>(value);
    if (!argument || dim == Sizes::kWhole)
      continue;
    Operation *owner = argument.getOwner()->getParentOp();
    if (owner == function)
      found.push_back(pending[next]);
    auto uncounted = dyn_cast<scf::WhileOp>(owner);
    Value source;
    if (uncounted && argument.getOwner() == uncounted.getAfterBody())
      source = uncounted.getConditionOp().getArgs()[argument.getArgNumber()];
    else if (isa<scf::ForOp, scf::WhileOp>(owner))
      source =
          cast<LoopLikeOpInterface>(owner).getTiedLoopInit(argument)->get();
    if (source)
      pending.insert_range(sizes.getChoices(sizes.get(source, dim)));
  }
  return found;
}

/// The sets of inputs' dimensions that some loop compares with each other.
static llvm::EquivalenceClasses<Size> findMeetingDims(func::FuncOp function) {
  llvm::EquivalenceClasses<Size> meeting;
  Sizes sizes;
  function.walk([&](arith::CmpIOp test) {
    if (test.getPredicate() != arith::CmpIPredicate::eq ||
        !test.getLhs().getType().isIndex() ||
        !test->getParentOfType<LoopLikeOpInterface>())
      return;
    for (Size lhs : findInputDims(test.getLhs(), sizes, function))
      for (Size rhs : findInputDims(test.getRhs(), sizes, function))
        if (lhs != rhs)
          meeting.unionSets(lhs, rhs);
  });
  return meeting;
}

/// Adds a copy of the body for when the dimensions agree, in which they are
/// one.
static void addVersion(func::FuncOp function, Location loc,
                       const llvm::EquivalenceClasses<Size> &meeting) {
  Block &entry = function.front();
  Operation *end = entry.getTerminator();
  Block *body = entry.splitBlock(entry.begin());
  auto builder = ImplicitLocOpBuilder::atBlockEnd(loc, &entry);
  Value agree = arith::ConstantIntOp::create(builder, 1, /*width=*/1);
  SmallVector<std::pair<Value, SmallVector<OpFoldResult>>> shapes;
  for (Value input : entry.getArguments()) {
    if (!isa<RankedTensorType>(input.getType()))
      continue;
    SmallVector<OpFoldResult> own = tensor::getMixedSizes(
                                  builder, builder.getLoc(), input),
                              common = own;
    for (auto [dim, size] : llvm::enumerate(common)) {
      Size key(input, dim);
      if (!meeting.contains(key) || meeting.getLeaderValue(key) == key)
        continue;
      Value first =
          Sizes::build(builder, builder.getLoc(), meeting.getLeaderValue(key));
      agree = arith::AndIOp::create(
          builder, agree,
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                cast<Value>(size), first));
      Value most = arith::ConstantIndexOp::create(builder, INT32_MAX);
      agree = arith::AndIOp::create(
          builder, agree,
          arith::CmpIOp::create(builder, arith::CmpIPredicate::sle, first,
                                most));
      size = first;
    }
    if (own != common)
      shapes.emplace_back(input, common);
  }

  auto branch = scf::IfOp::create(builder, end->getOperandTypes(), agree);
  func::ReturnOp::create(builder, end->getLoc(), branch.getResults());
  builder.setInsertionPoint(end);
  scf::YieldOp::create(builder, end->getOperands());
  end->erase();
  body->moveBefore(&branch.getElseRegion(), branch.getElseRegion().end());

  builder.createBlock(&branch.getThenRegion());
  IRMapping values;
  for (auto &[input, sizes] : shapes)
    values.map(
        input,
        tensor::ExtractSliceOp::create(
            builder, cast<RankedTensorType>(input.getType()), input,
            SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(0)),
            sizes,
            SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)))
            .getResult());
  for (Operation &op : *body)
    builder.clone(op, values);
}

/// Whether `size` is a dimension of an input, perhaps as a narrower integer.
static Value matchInputDim(Value size,
                           const llvm::EquivalenceClasses<Size> &meeting) {
  if (auto cast = size.getDefiningOp<arith::IndexCastOp>();
      cast && cast.getIn().getType().isIndex() && isWideCounter(size.getType()))
    size = cast.getIn();
  return size.getType().isIndex() && meeting.contains(Sizes().get(size))
             ? size
             : Value();
}

/// Folds what a gradient computes from the sizes that it has recorded, which in
/// the version are from 0 to the largest `i32`.
static void foldSizes(Region &version,
                      const llvm::EquivalenceClasses<Size> &meeting) {
  version.walk([&](Operation *op) {
    if (!isa<arith::IndexCastOp, arith::MaxSIOp>(op) ||
        !op->getResult(0).getType().isIndex() ||
        (isa<arith::MaxSIOp>(op) && !isZeroInteger(op->getOperand(1))))
      return;
    if (Value size = matchInputDim(op->getOperand(0), meeting))
      op->replaceAllUsesWith(ValueRange(size));
  });
  version.walk([&](arith::CmpIOp test) {
    bool isBelow = test.getPredicate() == arith::CmpIPredicate::slt;
    if ((!isBelow && test.getPredicate() != arith::CmpIPredicate::sge) ||
        getConstantIntValue(test.getRhs()).value_or(1) > 0 ||
        !matchInputDim(test.getLhs(), meeting))
      return;
    OpBuilder builder(test);
    test.replaceAllUsesWith(arith::ConstantIntOp::create(builder, test.getLoc(),
                                                         !isBelow, /*width=*/1)
                                .getResult());
  });
}

/// The loop of `kernel` that `index` follows, if it covers all of a dimension
/// of `size`. A broadcast takes entry 0 of a size of 1, which that loop does
/// too.
static std::optional<unsigned> matchLoop(linalg::GenericOp kernel, Value index,
                                         Size size, Sizes &sizes) {
  if (auto choice = index.getDefiningOp<arith::SelectOp>()) {
    auto test = choice.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
        !isOneInteger(test.getRhs()) || !isZeroInteger(choice.getTrueValue()) ||
        sizes.get(test.getLhs()) != size)
      return std::nullopt;
    index = choice.getFalseValue();
  }
  auto loop = index.getDefiningOp<linalg::IndexOp>();
  Value operand;
  unsigned dim = 0;
  if (!loop || loop->getParentOp() != kernel ||
      failed(cast<linalg::LinalgOp>(*kernel).mapIterationSpaceDimToOperandDim(
          loop.getDim(), operand, dim)) ||
      sizes.get(operand, dim) != size)
    return std::nullopt;
  return loop.getDim();
}

/// Turns the reads of a broadcast that stretches nothing into operands.
static void readAsOperands(linalg::GenericOp kernel, Sizes &sizes) {
  for (auto read :
       llvm::make_early_inc_range(kernel.getOps<tensor::ExtractOp>())) {
    Value tensor = read.getTensor();
    SmallVector<AffineExpr> subscripts;
    for (auto [dim, index] : llvm::enumerate(read.getIndices())) {
      Size size = sizes.get(tensor, static_cast<int64_t>(dim));
      if (std::optional<unsigned> loop = matchLoop(kernel, index, size, sizes))
        subscripts.push_back(getAffineDimExpr(*loop, kernel.getContext()));
      else if (size == Size(nullptr, 1) && isZeroInteger(index))
        subscripts.push_back(getAffineConstantExpr(0, kernel.getContext()));
    }
    if (subscripts.size() != read.getIndices().size() ||
        !isDefinedOutside(tensor, kernel))
      continue;
    unsigned number = kernel.getNumDpsInputs();
    SmallVector<AffineMap> maps = kernel.getIndexingMapsArray();
    maps.insert(maps.begin() + number,
                AffineMap::get(kernel.getNumLoops(), 0, subscripts,
                               kernel.getContext()));
    kernel.setIndexingMapsAttr(Builder(kernel).getAffineMapArrayAttr(maps));
    kernel.getInputsMutable().append(tensor);
    read.replaceAllUsesWith(kernel.getBody()->insertArgument(
        number, read.getType(), read.getLoc()));
    read.erase();
  }
}

namespace {
struct MatchSizes : spool::impl::MatchSizesPassBase<MatchSizes> {
  void rewriteFunction() override {
    func::FuncOp function = getOperation();
    llvm::EquivalenceClasses<Size> meeting = findMeetingDims(function);
    if (meeting.empty())
      return;
    explain(function.getLoc(), "storage",
            "versioned: for inputs whose dynamic sizes agree, and for others");
    // Folds replace the branch, but keep its location.
    Location mark = NameLoc::get(StringAttr::get(&getContext(), "sizes agree"));
    addVersion(function, mark, meeting);
    // A size that folds lets a tape be promoted, whose sizes then fold.
    OpPassManager cleanUp(func::FuncOp::getOperationName()),
        promotion = cleanUp;
    addCleanUp(cleanUp);
    addCleanUp(cleanUp);
    addPromotion(promotion);
    for (OpPassManager *passes :
         {&cleanUp, &promotion, &cleanUp, &cleanUp, &promotion, &cleanUp}) {
      if (failed(runPipeline(*passes, function)))
        return signalPassFailure();
      for (auto branch : function.getOps<scf::IfOp>())
        if (branch.getLoc() == mark)
          foldSizes(branch.getThenRegion(), meeting);
    }
    Sizes sizes;
    function.walk(
        [&](linalg::GenericOp kernel) { readAsOperands(kernel, sizes); });
  }
};
} // namespace
