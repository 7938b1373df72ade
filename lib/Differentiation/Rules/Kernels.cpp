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

/// The op that joins each term to the total of a reduction, or null.
static Operation *findCombiner(GenericOp kernel) {
  Value total = kernel.getRegionOutputArgs().front();
  if (kernel.getNumResults() != 1 || !total.hasOneUse())
    return nullptr;
  Operation *op = *total.user_begin();
  return isa<arith::AddFOp, arith::MaximumFOp, arith::MaxNumFOp,
             arith::MinimumFOp, arith::MinNumFOp, arith::MulFOp, complex::AddOp,
             complex::MulOp>(op) &&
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
                        return isPlainAccess(
                            kernel.getMatchingIndexingMap(&output),
                            output.get());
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

static SmallVector<unsigned> getLoops(AffineMap map) {
  SmallVector<unsigned> loops;
  for (AffineExpr expr : map.getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops.push_back(loop.getPosition());
  return loops;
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
  /// That of the tensors in `helpers`.
  AffineMap getHelperMap() {
    return AffineMap::getMultiDimMapWithTargets(
        sizes.size(), getLoops(getResultMap()), kernel.getContext());
  }
  Sweep startHelper() {
    return {backward, kernel, sizes, getLoops(getResultMap())};
  }
  Value isResult(Sweep &sweep, Value value);
  Value isZero(Sweep &sweep);
  Value numberTerm(Sweep &sweep);

  void buildHelpers();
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
  bool isSum = false, isProduct = false, isFirstWinner = false;
  /// For a product: that of the terms which are not zero, and how many are. For
  /// an extreme: how many terms have it, or the number of the first.
  SmallVector<Value, 2> helpers;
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
  isProduct = isa<arith::MulFOp, complex::MulOp>(combiner);
  isFirstWinner = kernel->hasAttr(kFirstWinsAttr);
}

Value KernelGradient::isResult(Sweep &sweep, Value value) {
  return arith::CmpFOp::create(sweep.builder, arith::CmpFPredicate::OEQ, value,
                               sweep.read(kernel.getResult(0), getResultMap()));
}

Value KernelGradient::isZero(Sweep &sweep) {
  ImplicitLocOpBuilder &builder = sweep.builder;
  Value x = sweep.copies.lookupOrDefault(term);
  Value zero = buildZero(builder, builder.getLoc(), x.getType());
  if (isa<ComplexType>(x.getType()))
    return complex::EqualOp::create(builder, x, zero);
  return arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, x, zero);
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

static Value buildOne(ImplicitLocOpBuilder &builder, Type type) {
  Type part =
      isa<ComplexType>(type) ? cast<ComplexType>(type).getElementType() : type;
  Value one = arith::ConstantOp::create(builder, builder.getOneAttr(part));
  return convertScalarToDtype(builder, builder.getLoc(), one, type, false);
}

static Value multiply(ImplicitLocOpBuilder &builder, Value lhs, Value rhs) {
  if (isa<ComplexType>(lhs.getType()))
    return complex::MulOp::create(builder, lhs, rhs);
  return arith::MulFOp::create(builder, lhs, rhs);
}

static Value countTruths(Sweep &sweep, Value truth) {
  return sweep.sum(
      arith::ExtUIOp::create(sweep.builder, sweep.builder.getI32Type(), truth));
}

void KernelGradient::buildHelpers() {
  Sweep sweep = startHelper();
  ImplicitLocOpBuilder &builder = sweep.builder;
  Value x = sweep.copies.lookupOrDefault(term);
  if (isProduct) {
    Value one = buildOne(backward.builder, x.getType());
    helpers.push_back(sweep.finish(
        arith::SelectOp::create(builder, isZero(sweep), one, x), one,
        [&](Value lhs, Value rhs) { return multiply(builder, lhs, rhs); }));
    Sweep zeros = startHelper();
    helpers.push_back(countTruths(zeros, isZero(zeros)));
  } else if (isFirstWinner) {
    Value none = arith::ConstantIntOp::create(backward.builder, INT64_MAX, 64);
    Value wins = isResult(sweep, x);
    helpers.push_back(sweep.finish(
        arith::SelectOp::create(builder, wins, numberTerm(sweep), none), none,
        [&](Value lhs, Value rhs) {
          return arith::MinSIOp::create(builder, lhs, rhs);
        }));
  } else {
    helpers.push_back(countTruths(sweep, isResult(sweep, x)));
  }
}

/// The cotangent of a term, from that of its result.
Value KernelGradient::weighTerm(Sweep &sweep, Value g) {
  if (isSum)
    return g;
  ImplicitLocOpBuilder &builder = sweep.builder;
  Value x = sweep.copies.lookupOrDefault(term);
  Value zero = buildZero(builder, builder.getLoc(), g.getType());
  Value count = sweep.read(helpers.back(), getHelperMap());
  auto countIs = [&](Value wanted) {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, count,
                                 wanted);
  };
  if (isFirstWinner)
    return arith::SelectOp::create(builder, countIs(numberTerm(sweep)), g,
                                   zero);
  if (!isProduct) {
    Value share = arith::DivFOp::create(
        builder, g, arith::SIToFPOp::create(builder, g.getType(), count));
    return arith::SelectOp::create(builder, isResult(sweep, x), share, zero);
  }
  Value isNone = isZero(sweep);
  Value others = multiply(builder, sweep.read(helpers.front(), getHelperMap()),
                          sweep.read(initial, getResultMap()));
  x = arith::SelectOp::create(builder, isNone, buildOne(builder, x.getType()),
                              x);
  if (isa<ComplexType>(x.getType()))
    others = complex::ConjOp::create(
        builder, complex::DivOp::create(builder, others, x));
  else
    others = arith::DivFOp::create(builder, others, x);
  return arith::SelectOp::create(
      builder,
      countIs(arith::ExtUIOp::create(builder, count.getType(), isNone)),
      multiply(builder, g, others), zero);
}

/// The first value of an extreme wins only if no term has the result.
void KernelGradient::addToInitial() {
  if (isSum)
    return backward.add(initial, cotangents.front());
  ImplicitLocOpBuilder &outer = backward.builder;
  Location loc = outer.getLoc();
  SmallVector<OpFoldResult> shape = backward.getSizes(initial);
  SmallVector<Value> inputs = {cotangents.front()};
  for (Value helper : helpers)
    inputs.push_back(buildReshape(outer, loc, helper, shape));
  Value empty = tensor::EmptyOp::create(outer, shape, term.getType());
  auto weigh = [&](OpBuilder &body, ValueRange scalars) {
    ImplicitLocOpBuilder builder(loc, body);
    Value g = scalars[0], count = scalars[helpers.size()];
    if (isProduct)
      g = multiply(builder, g,
                   isa<ComplexType>(g.getType())
                       ? complex::ConjOp::create(builder, scalars[1])
                       : scalars[1]);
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
    buildHelpers();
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
