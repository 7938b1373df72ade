//===- Kernels.cpp - The gradient of a linalg.generic ---------------------===//

#include "Rules/Kernels.h"

#include "Rules/Scatter.h"
#include "Rules/Sweep.h"

#include "spool/Dialect/IR/Gradients.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

static SmallVector<unsigned> getLoops(AffineMap map) {
  SmallVector<unsigned> loops;
  for (AffineExpr expr : map.getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops.push_back(loop.getPosition());
  return loops;
}

/// The op that joins each term to the total of a reduction, or null.
static Operation *findCombiner(GenericOp kernel) {
  Value total = kernel.getRegionOutputArgs().front();
  if (kernel.getNumResults() != 1 || !total.hasOneUse())
    return nullptr;
  Operation *op = *total.user_begin();
  // A product has to go term by term, to be right at zeros and at underflow.
  return isa<arith::AddFOp, arith::MaximumFOp, arith::MaxNumFOp,
             arith::MinimumFOp, arith::MinNumFOp, complex::AddOp>(op) &&
                 op->hasOneUse() && isa<linalg::YieldOp>(*op->user_begin())
             ? op
             : nullptr;
}

bool spool::hasKernelRule(GenericOp kernel) {
  auto isScalar = [](Type type) { return !isa<ShapedType>(type); };
  return llvm::all_of(*kernel.getBody(),
                      [&](Operation &op) {
                        return (op.getNumRegions() == 0 ||
                                isa<CustomGradientOp>(op)) &&
                               llvm::all_of(op.getResultTypes(), isScalar);
                      }) &&
         llvm::all_of(kernel.getDpsInitsMutable(),
                      [&](OpOperand &output) {
                        AffineMap map = kernel.getMatchingIndexingMap(&output);
                        return isPlainAccess(map, output.get()) &&
                               getLoops(map).size() ==
                                   kernel.getNumParallelLoops();
                      }) &&
         (kernel.getNumReductionLoops() == 0 || findCombiner(kernel));
}

void spool::spellOutAccesses(GenericOp kernel) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), kernel.getBody());
  for (OpOperand *input : kernel.getDpsInputOperands()) {
    AffineMap map = kernel.getMatchingIndexingMap(input);
    Value element = kernel.getMatchingBlockArgument(input);
    if (isPlainAccess(map, input->get()) || element.use_empty())
      continue;
    SmallVector<Value> counters;
    for (unsigned loop : llvm::seq(map.getNumDims()))
      counters.push_back(linalg::IndexOp::create(builder, loop));
    element.replaceAllUsesWith(tensor::ExtractOp::create(
        builder, input->get(),
        *affine::expandAffineMap(builder, kernel.getLoc(), map, counters)));
  }
}

namespace {
/// Gives each source of a kernel a sweep that goes back through the body.
class KernelGradient {
public:
  KernelGradient(GenericOp kernel, Backward &backward);
  LogicalResult build();

private:
  AffineMap getResultMap(unsigned result = 0) {
    return kernel.getIndexingMapMatchingResult(kernel->getOpResult(result));
  }
  Value isResult(Sweep &sweep, Value value);
  Value numberTerm(Sweep &sweep);

  Value findWinners();
  Value weighTerm(Sweep &sweep, Value g);
  void addToInitial();
  FailureOr<Value> sumCotangents(Value source, ArrayRef<unsigned> kept);
  void addToOperand(Value operand, Value terms);

  GenericOp kernel;
  Backward &backward;
  SmallVector<OpFoldResult> sizes;
  SmallVector<Value> cotangents;
  /// Of a reduction.
  Operation *combiner = nullptr;
  Value term, initial;
  bool isSum = false, isFirstWinner = false;
  /// Of an extreme: how many terms have it, or the number of the first.
  Value winners;
};
} // namespace

KernelGradient::KernelGradient(GenericOp kernel, Backward &backward)
    : kernel(kernel), backward(backward), sizes(kernel.getNumLoops()) {
  for (OpOperand &operand : kernel->getOpOperands()) {
    if (!isa<TensorType>(operand.get().getType()))
      continue;
    for (auto [expr, size] :
         llvm::zip_equal(kernel.getMatchingIndexingMap(&operand).getResults(),
                         backward.getSizes(operand.get())))
      if (auto loop = dyn_cast<AffineDimExpr>(expr);
          loop && (!sizes[loop.getPosition()] || isa<Attribute>(size)))
        sizes[loop.getPosition()] = size;
  }
  for (Value result : kernel.getResults())
    cotangents.push_back(backward.get(result));
  if (kernel.getNumReductionLoops() == 0)
    return;
  combiner = findCombiner(kernel);
  term = combiner->getOperand(combiner->getOperand(0) ==
                              kernel.getRegionOutputArgs().front());
  initial = kernel.getDpsInits().front();
  isSum = isa<arith::AddFOp, complex::AddOp>(combiner);
  isFirstWinner = kernel->hasAttr(kFirstWinsAttr);
}

Value KernelGradient::isResult(Sweep &sweep, Value value) {
  return arith::CmpFOp::create(sweep.builder, arith::CmpFPredicate::OEQ, value,
                               sweep.read(kernel.getResult(0), getResultMap()));
}

/// The place of a term among those of its result.
Value KernelGradient::numberTerm(Sweep &sweep) {
  ImplicitLocOpBuilder &builder = sweep.builder;
  SmallVector<unsigned> reduced;
  kernel.getReductionDims(reduced);
  Value number = arith::ConstantIndexOp::create(builder, 0);
  for (unsigned loop : reduced) {
    Value size =
        getValueOrCreateConstantIndexOp(builder, builder.getLoc(), sizes[loop]);
    number = builder.createOrFold<arith::AddIOp>(
        builder.createOrFold<arith::MulIOp>(number, size),
        sweep.counters[loop]);
  }
  return arith::IndexCastOp::create(builder, builder.getI64Type(), number);
}

Value KernelGradient::findWinners() {
  Sweep sweep(backward, kernel, sizes, getLoops(getResultMap()));
  ImplicitLocOpBuilder &builder = sweep.builder;
  Value wins = isResult(sweep, sweep.copies.lookupOrDefault(term));
  if (!isFirstWinner)
    return sweep.sum(
        arith::ExtUIOp::create(builder, builder.getI32Type(), wins));
  Value none = arith::ConstantIntOp::create(backward.builder, INT64_MAX, 64);
  return sweep.finish(
      arith::SelectOp::create(builder, wins, numberTerm(sweep), none), none,
      [&](Value lhs, Value rhs) {
        return arith::MinSIOp::create(builder, lhs, rhs);
      });
}

/// The cotangent of a term, from that of its result.
Value KernelGradient::weighTerm(Sweep &sweep, Value g) {
  if (isSum)
    return g;
  ImplicitLocOpBuilder &builder = sweep.builder;
  Value x = sweep.copies.lookupOrDefault(term);
  Value zero = buildZero(builder, builder.getLoc(), g.getType());
  Value winner = sweep.read(winners, AffineMap::getMultiDimMapWithTargets(
                                         sizes.size(), getLoops(getResultMap()),
                                         kernel.getContext()));
  if (isFirstWinner)
    return arith::SelectOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, winner,
                              numberTerm(sweep)),
        g, zero);
  Value share = arith::DivFOp::create(
      builder, g, arith::SIToFPOp::create(builder, g.getType(), winner));
  return arith::SelectOp::create(builder, isResult(sweep, x), share, zero);
}

/// The first value of an extreme wins only if no term has the result.
void KernelGradient::addToInitial() {
  if (isSum)
    return backward.add(initial, cotangents.front());
  ImplicitLocOpBuilder &outer = backward.builder;
  Location loc = outer.getLoc();
  SmallVector<OpFoldResult> shape = backward.getSizes(initial);
  SmallVector<Value> inputs = {cotangents.front(),
                               buildReshape(outer, loc, winners, shape)};
  Value empty = tensor::EmptyOp::create(outer, shape, term.getType());
  auto weigh = [&](OpBuilder &body, ValueRange scalars) {
    ImplicitLocOpBuilder builder(loc, body);
    Value g = scalars[0], count = scalars[1];
    Value none = arith::ConstantIntOp::create(builder, count.getType(),
                                              isFirstWinner ? INT64_MAX : 0);
    Value isAlone =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, count, none);
    return arith::SelectOp::create(builder, isAlone, g,
                                   buildZero(builder, loc, g.getType()));
  };
  backward.add(initial, buildElementwise(outer, loc, inputs, empty, weigh));
}

/// The cotangents of a scalar that the body uses, summed over all loops but
/// `kept`. Null if they are zero.
FailureOr<Value> KernelGradient::sumCotangents(Value source,
                                               ArrayRef<unsigned> kept) {
  Sweep sweep(backward, kernel, sizes, kept);
  Block *body = sweep.getBody();
  Value start = sweep.copies.lookupOrDefault(source);
  Derivation local;
  local.active.insert(start);
  for (Operation &op : kernel.getBody()->without_terminator())
    if (llvm::any_of(op.getOperands(), [&](Value operand) {
          return local.active.contains(sweep.copies.lookupOrDefault(operand));
        }))
      for (Value result : op.getResults())
        if (backward.isActive(result))
          local.active.insert(sweep.copies.lookup(result));
  auto ops = llvm::to_vector(llvm::make_pointer_range(*body));

  Backward inner(local, nullptr, body, body, kernel.getLoc());
  auto yielded = llvm::map_to_vector(
      kernel.getBody()->getTerminator()->getOperands(),
      [&](Value value) { return sweep.copies.lookupOrDefault(value); });
  for (auto [result, cotangent] : llvm::enumerate(cotangents)) {
    if (!cotangent)
      continue;
    Value g = sweep.read(cotangent, getResultMap(result));
    if (combiner)
      inner.add(sweep.copies.lookupOrDefault(term), weighTerm(sweep, g));
    else
      inner.add(yielded[result], g);
  }
  for (Operation *op : llvm::reverse(ops))
    if (op != start.getDefiningOp() && failed(inner.run(op)))
      return failure();
  Value found = inner.get(start);
  if (!found) {
    body->dropAllDefinedValueUses();
    return Value();
  }
  if (!combiner)
    for (auto [result, value] : llvm::enumerate(yielded))
      if (value != found)
        sweep.readInstead(value, kernel.getResult(result),
                          getResultMap(result));
  return sweep.sum(found);
}

void KernelGradient::addToOperand(Value operand, Value terms) {
  ImplicitLocOpBuilder &builder = backward.builder;
  if (!terms)
    return;
  auto type = dyn_cast<RankedTensorType>(operand.getType());
  if (!type)
    terms = tensor::ExtractOp::create(builder, terms, ValueRange());
  else if (type.getRank() != cast<TensorType>(terms.getType()).getRank())
    terms = buildReshape(builder, builder.getLoc(), terms,
                         backward.getSizes(operand));
  backward.add(operand, terms);
}

LogicalResult KernelGradient::build() {
  if (combiner && !isSum)
    winners = findWinners();
  if (combiner && backward.isActive(initial))
    addToInitial();
  if (llvm::any_of(sizes, isZeroInteger))
    return success();

  // Each scalar that the body gets, what it is an element of, and its loops.
  SmallVector<std::tuple<Value, Value, SmallVector<unsigned>>> sources;
  for (OpOperand &operand : kernel->getOpOperands())
    if (!combiner || kernel.isDpsInput(&operand))
      sources.emplace_back(kernel.getMatchingBlockArgument(&operand),
                           operand.get(),
                           getLoops(kernel.getMatchingIndexingMap(&operand)));
  for (Value value : findCaptured(kernel))
    if (!isa<TensorType>(value.getType()))
      sources.emplace_back(value, value, SmallVector<unsigned>());
  for (auto &[source, operand, loops] : sources) {
    if (!backward.isActive(source) || !backward.isActive(operand))
      continue;
    FailureOr<Value> terms = sumCotangents(source, loops);
    if (failed(terms))
      return failure();
    addToOperand(operand, *terms);
  }

  for (auto read : kernel.getBody()->getOps<tensor::ExtractOp>()) {
    if (!backward.isActive(read))
      continue;
    Scatter scatter(backward, kernel, sizes, read);
    FailureOr<Value> terms = sumCotangents(read, scatter.getKept());
    if (failed(terms))
      return failure();
    if (*terms)
      scatter.add(*terms);
  }
  return success();
}

void spool::attachKernelRules(MLIRContext &context) {
  attach<GenericOp>(
      context, [](GenericOp kernel, Backward &backward) -> LogicalResult {
        if (!kernel.hasPureTensorSemantics() || !hasKernelRule(kernel))
          return emitError(kernel.getLoc(),
                           "a kernel on buffers has no gradient");
        return KernelGradient(kernel, backward).build();
      });
}
