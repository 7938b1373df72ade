//===- AddSparseTerms.cpp - Add only what is not zero ---------------------===//
//
// A view of the total follows each term down through its reshapes, transposes
// and slices, so that only the innermost part is read and written.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "SparseTerms.h"
#include "WidenTotal.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Pass/PassManager.h"

namespace spool {
#define GEN_PASS_DEF_ADDSPARSETERMSPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-add-sparse-terms"
ALWAYS_ENABLED_STATISTIC(numSums, "Sums that add only parts");

using linalg::GenericOp;

/// A smaller sum fuses with its neighbours and stays in registers.
constexpr int64_t kMinTotalBytes = 1024;
/// A term that a loop builds may have many additions to one element. TensorFlow
/// makes those first, and one by one they could be lost in a large total. Up to
/// this many do little harm to a total that began at zero.
constexpr int64_t kFewTrips = 256;

namespace {
/// A view of the total, which has the elements of a term.
struct View {
  explicit View(Value tensor)
      : tensor(tensor),
        dims(llvm::to_vector(llvm::seq<unsigned>(
            cast<RankedTensorType>(tensor.getType()).getRank()))) {}

  Value tensor;
  /// The view's dimension for each of the term's. Any other has a size of 1.
  SmallVector<unsigned> dims;
};

/// Makes a new version of a view's tensor.
using Updater = function_ref<Value(const View &)>;
/// Applies an updater to the right view of a total, and gives the new total.
using Path = function_ref<Value(Value total, Updater)>;

class Adder {
public:
  Adder(IRRewriter &rewriter, SparseTerms &terms, DenseSet<Operation *> &done)
      : rewriter(rewriter), terms(terms), done(done),
        loc(rewriter.getUnknownLoc()) {}

  /// Says whether it has changed `sum`.
  bool rewrite(GenericOp sum);

  /// Of any loop that now adds to the total.
  int64_t mostTrips = 0;

private:
  SmallVector<Value> listTerms(Value sum);
  Value addAll(Value total, ArrayRef<Value> list, Operation *position);
  Value passThrough(Value total, OpResult term);
  Value checkAndAdd(Value total, OpOperand &term);

  Value add(Value total, Value term, Path path, bool isInOrder);
  Value addSince(Value base, Value total, Value term, Path path,
                 bool isInOrder);
  Value addToPart(Value total, Operation *insert, Value part, Path path,
                  bool isInOrder);
  Value addWhole(Value total, Value term, Path path);
  Value repeat(Value total, OpResult term, Path path, bool isInOrder);

  OpFoldResult getSize(Value term, unsigned dim);
  SmallVector<OpFoldResult> getSizes(Value term);
  void forgetSizes(Value term);

  IRRewriter &rewriter;
  SparseTerms &terms;
  DenseSet<Operation *> &done;
  Location loc;
};
} // namespace

static RankedTensorType getType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

static Value applyWhole(Value total, Updater update) {
  return update(View(total));
}

/// Whether a copy of `op` can run later in its place.
static bool canRepeat(Operation *op) {
  return op->getNumResults() == 1 && isMemoryEffectFree(op) &&
         !containsOp(op, llvm::IsaPred<scf::WhileOp>);
}

/// Asks the ops that made `term` for its size, so that they need not run.
OpFoldResult Adder::getSize(Value term, unsigned dim) {
  if (!getType(term).isDynamicDim(dim))
    return rewriter.getIndexAttr(getType(term).getDimSize(dim));
  Operation *op = term.getDefiningOp();
  if (auto empty = dyn_cast_or_null<tensor::EmptyOp>(op))
    return empty.getDynamicSize(dim);
  if (auto update = dyn_cast_or_null<DestinationStyleOpInterface>(op))
    return getSize(update.getTiedOpOperand(cast<OpResult>(term))->get(), dim);
  if (auto expand = dyn_cast_or_null<tensor::ExpandShapeOp>(op))
    return expand.getMixedOutputShape()[dim];
  if (auto reshape = dyn_cast_or_null<tensor::ReshapeOp>(op))
    if (auto sizes = reshape.getShape().getDefiningOp<tensor::FromElementsOp>())
      return getValueOrCreateCastToIndexLike(
          rewriter, loc, rewriter.getIndexType(), sizes.getElements()[dim]);
  if (auto collapse = dyn_cast_or_null<tensor::CollapseShapeOp>(op)) {
    Value size = arith::ConstantIndexOp::create(rewriter, loc, 1);
    ReassociationIndices group = collapse.getReassociationIndices()[dim];
    for (int64_t part : group)
      size = rewriter.createOrFold<arith::MulIOp>(
          loc, size,
          getValueOrCreateConstantIndexOp(rewriter, loc,
                                          getSize(collapse.getSrc(), part)));
    return size;
  }
  if (isa_and_present<tensor::CastOp>(op) && getReshapeSource(term))
    return getSize(op->getOperand(0), dim);
  if (op && op->getNumRegions() > 0)
    if (Value base = terms.findBase(term, *term.getParentRegion());
        base != term)
      return getSize(base, dim);
  return tensor::getMixedSize(rewriter, loc, term, dim);
}

SmallVector<OpFoldResult> Adder::getSizes(Value term) {
  SmallVector<OpFoldResult> sizes;
  for (unsigned dim : llvm::seq<unsigned>(getType(term).getRank()))
    sizes.push_back(getSize(term, dim));
  return sizes;
}

/// Keeps questions about its sizes from keeping `term` alive.
void Adder::forgetSizes(Value term) {
  OpBuilder::InsertionGuard guard(rewriter);
  done.insert(term.getDefiningOp());
  for (Operation *user : llvm::to_vector(term.getUsers())) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    std::optional<int64_t> index = dim ? dim.getConstantIndex() : std::nullopt;
    if (!index || *index < 0 || *index >= getType(term).getRank())
      continue;
    rewriter.setInsertionPoint(dim);
    rewriter.replaceAllUsesWith(dim, getValueOrCreateConstantIndexOp(
                                         rewriter, loc, getSize(term, *index)));
  }
}

/// `term` may be a scalar, for a view of one element.
Value Adder::addWhole(Value total, Value term, Path path) {
  return path(total, [&](const View &view) -> Value {
    RankedTensorType type = getType(view.tensor);
    if (!isa<TensorType>(term.getType())) {
      SmallVector<Value> origin(
          type.getRank(), arith::ConstantIndexOp::create(rewriter, loc, 0));
      Value old = tensor::ExtractOp::create(rewriter, loc, view.tensor, origin);
      return tensor::InsertOp::create(rewriter, loc,
                                      buildAdd(rewriter, loc, old, term),
                                      view.tensor, origin);
    }
    auto rank = static_cast<unsigned>(type.getRank());
    AffineMap maps[] = {AffineMap::getMultiDimMapWithTargets(rank, view.dims,
                                                             type.getContext()),
                        rewriter.getMultiDimIdentityMap(rank)};
    auto addUp = [&](OpBuilder &body, ValueRange scalars) {
      return buildAdd(body, loc, scalars[1], scalars[0]);
    };
    return buildKernel(rewriter, loc, term, view.tensor, maps, addUp)
        ->getResult(0);
  });
}

/// Adds `part` where `insert` writes.
Value Adder::addToPart(Value total, Operation *insert, Value part, Path path,
                       bool isInOrder) {
  auto slice = dyn_cast<tensor::InsertSliceOp>(insert);
  auto narrower = [&](Value whole, Updater update) {
    return path(whole, [&](const View &view) -> Value {
      int64_t rank = getType(view.tensor).getRank();
      SmallVector<OpFoldResult> offsets(rank, rewriter.getIndexAttr(0)),
          sizes(rank, rewriter.getIndexAttr(1)), strides = sizes;
      SmallVector<unsigned> kept;
      for (auto [own, dim] : llvm::enumerate(view.dims)) {
        if (!slice) {
          offsets[dim] = cast<tensor::InsertOp>(insert).getIndices()[own];
          continue;
        }
        offsets[dim] = slice.getMixedOffsets()[own];
        sizes[dim] = slice.getMixedSizes()[own];
        strides[dim] = slice.getMixedStrides()[own];
        if (!slice.getDroppedDims().test(own))
          kept.push_back(dim);
      }
      View inner(tensor::ExtractSliceOp::create(rewriter, loc, view.tensor,
                                                offsets, sizes, strides));
      inner.dims = kept;
      return tensor::InsertSliceOp::create(
          rewriter, loc, update(inner), view.tensor, offsets, sizes, strides);
    });
  };
  return add(total, part, narrower, isInOrder);
}

/// Copies the loop or branch behind `term`, with the total in place of the
/// tensor that it adds to.
Value Adder::repeat(Value total, OpResult term, Path path, bool isInOrder) {
  Operation *copy = rewriter.clone(*term.getOwner());
  OpBuilder::InsertionGuard guard(rewriter);
  unsigned number = term.getResultNumber();
  // What the copy adds to is now dead, and the next clean-up removes it.
  if (auto loop = dyn_cast<scf::ForOp>(copy)) {
    mostTrips = std::max(mostTrips, countTrips(loop));
    auto longer = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
        rewriter, total, /*replaceInitOperandUsesInLoop=*/false,
        [](OpBuilder &, Location, ArrayRef<BlockArgument> added) {
          return SmallVector<Value>(added);
        }));
    rewriter.setInsertionPoint(longer.getBody()->getTerminator());
    MutableArrayRef<OpOperand> next = *longer.getYieldedValuesMutable();
    Value base = longer.getRegionIterArg(number);
    next.back().set(
        addSince(base, next.back().get(), next[number].get(), path, isInOrder));
    next[number].set(base);
    return longer.getResults().back();
  }
  auto branch = scf::IfOp::create(
      rewriter, loc, total.getType(), cast<scf::IfOp>(copy).getCondition(),
      /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (auto [from, to] :
       llvm::zip_equal(copy->getRegions(), branch->getRegions())) {
    to.takeBody(from);
    Operation *yield = to.front().getTerminator();
    rewriter.setInsertionPoint(yield);
    Value end = yield->getOperand(number);
    Value base = end.getParentRegion() == &to ? terms.findBase(end, to) : end;
    yield->setOperands(addSince(base, total, end, path, isInOrder));
  }
  copy->erase();
  return branch.getResult(0);
}

/// Adds what `term` has more than `base`, which `findBase` has given.
Value Adder::addSince(Value base, Value total, Value term, Path path,
                      bool isInOrder) {
  SmallVector<Value> steps;
  for (; term != base; term = terms.getPrevious(term))
    steps.push_back(term);
  for (Value step : llvm::reverse(steps)) {
    forgetSizes(step);
    if (std::optional<PartialSum> sum = PartialSum::match(step)) {
      done.insert(sum->insert->getOperand(0).getDefiningOp());
      total = addToPart(total, sum->insert, sum->addend, path, isInOrder);
    } else if (GenericOp sum = matchSum(step)) {
      for (Value input : sum.getInputs())
        if (input != base)
          total = add(total, input, path, isInOrder);
    } else {
      total = repeat(total, cast<OpResult>(step), path, isInOrder);
    }
    base = step;
  }
  return total;
}

/// Adds `term` at the insertion point. `isInOrder` says that no transposition
/// lies on the path, so that a view can be reshaped.
Value Adder::add(Value total, Value term, Path path, bool isInOrder) {
  if (!terms.isSparse(term))
    return addWhole(total, term, path);
  if (isZeros(term))
    return total;
  forgetSizes(term);
  Operation *op = term.getDefiningOp();
  if (isa<tensor::CastOp>(op))
    return add(total, op->getOperand(0), path, isInOrder);
  if (Value source = getReshapeSource(term); source && isInOrder) {
    auto reshaped = [&](Value whole, Updater update) {
      return path(whole, [&](const View &view) {
        Value updated = update(
            View(buildReshape(rewriter, loc, view.tensor, getSizes(source))));
        return buildCast(
            rewriter, loc,
            buildReshape(rewriter, loc, updated, getSizes(view.tensor)),
            view.tensor.getType());
      });
    };
    return add(total, source, reshaped, isInOrder);
  }
  if (std::optional<SmallVector<unsigned>> order = matchTranspose(term)) {
    auto transposed = [&](Value whole, Updater update) {
      return path(whole, [&](const View &view) {
        View inner = view;
        inner.dims = llvm::map_to_vector(
            *order, [&](unsigned dim) { return view.dims[dim]; });
        return update(inner);
      });
    };
    return add(total, op->getOperand(0), transposed, /*isInOrder=*/false);
  }
  if (GenericOp sum = matchSum(term)) {
    for (Value input : sum.getInputs())
      total = add(total, input, path, isInOrder);
    return total;
  }
  Value base = terms.findBase(term, *term.getParentRegion());
  bool isRepeatable = isZeros(base);
  for (Value step = term; isRepeatable && step != base;
       step = terms.getPrevious(step))
    isRepeatable = !isa<scf::SCFDialect>(step.getDefiningOp()->getDialect()) ||
                   canRepeat(step.getDefiningOp());
  if (isRepeatable)
    return addSince(base, total, term, path, isInOrder);
  if (isa<tensor::InsertOp, tensor::InsertSliceOp>(op) &&
      isZeros(op->getOperand(1)))
    return addToPart(total, op, op->getOperand(0), path, isInOrder);
  return addWhole(total, term, path);
}

/// Adds what `term` uses, ahead of its user, which precedes the sum's checks.
Value Adder::checkAndAdd(Value total, OpOperand &term) {
  rewriter.setInsertionPoint(term.getOwner());
  for (auto [found, wanted] :
       llvm::zip_equal(getSizes(term.get()), getSizes(total)))
    buildCheckEqual(rewriter, loc,
                    getValueOrCreateConstantIndexOp(rewriter, loc, found),
                    getValueOrCreateConstantIndexOp(rewriter, loc, wanted),
                    "operands have sizes {} and {}, which must agree");
  Value sum = addAll(total, listTerms(term.get()), term.getOwner());
  return buildCast(rewriter, loc, sum, term.get().getType());
}

/// Has the loop or branch behind `term` give `total + term`. It may have
/// effects.
Value Adder::passThrough(Value total, OpResult term) {
  Operation *op = term.getOwner();
  if (isa<scf::IfOp>(op)) {
    for (Region &region : op->getRegions()) {
      OpOperand &given =
          region.front().getTerminator()->getOpOperand(term.getResultNumber());
      given.set(checkAndAdd(total, given));
    }
  } else {
    mostTrips = std::max(mostTrips, countTrips(op));
    OpOperand &start = getStart(term);
    start.set(checkAndAdd(total, start));
  }
  rewriter.setInsertionPointAfter(op);
  return buildCast(rewriter, loc, term, total.getType());
}

/// Opens the sums and casts that nothing else reads.
SmallVector<Value> Adder::listTerms(Value sum) {
  SmallVector<Value> list, pending{sum};
  while (!pending.empty()) {
    Value term = pending.pop_back_val();
    GenericOp kernel = matchSum(term);
    bool isCast =
        term.getDefiningOp<tensor::CastOp>() && getReshapeSource(term);
    if ((!kernel && !isCast) ||
        (term != sum && (!hasOneReader(term) ||
                         term.getParentBlock() != sum.getParentBlock()))) {
      list.push_back(term);
      continue;
    }
    forgetSizes(term);
    llvm::append_range(
        pending, llvm::reverse(isCast ? term.getDefiningOp()->getOperands()
                                      : kernel.getInputs()));
  }
  return list;
}

/// The sizes of all terms are known to agree by `position`, where this ends.
Value Adder::addAll(Value total, ArrayRef<Value> list, Operation *position) {
  Block *block = position->getBlock();
  SetVector<Value> passed;
  for (Value term : list)
    if (isa_and_present<scf::IfOp, scf::ForOp, scf::WhileOp>(
            term.getDefiningOp()) &&
        term.getParentBlock() == block && terms.isSparse(term))
      passed.insert(term);
  SmallVector<Value> ordered(passed.getArrayRef());
  llvm::sort(ordered, [](Value lhs, Value rhs) {
    if (lhs.getDefiningOp() == rhs.getDefiningOp())
      return cast<OpResult>(lhs).getResultNumber() <
             cast<OpResult>(rhs).getResultNumber();
    return lhs.getDefiningOp()->isBeforeInBlock(rhs.getDefiningOp());
  });
  for (Value term : ordered) {
    Operation *maker = total.getDefiningOp();
    if (maker && maker->getBlock() == block &&
        !maker->isBeforeInBlock(term.getDefiningOp()))
      passed.remove(term);
    else
      total = passThrough(total, cast<OpResult>(term));
  }
  rewriter.setInsertionPoint(position);
  for (Value term : list)
    if (!passed.contains(term))
      total = add(total, term, applyWhole, /*isInOrder=*/true);
  return total;
}

bool Adder::rewrite(GenericOp sum) {
  loc = sum.getLoc();
  Value result = sum.getResult(0);
  SmallVector<Value> list = listTerms(result);
  auto isSparse = [&](Value term) { return terms.isSparse(term); };
  // The total is what a loop carries, or else the term that has to be computed.
  Value *total = llvm::find_if(list, llvm::IsaPred<BlockArgument>);
  if (total == list.end())
    total = llvm::find_if_not(list, isSparse);
  if (total == list.end())
    total = list.begin();
  Value first = *total;
  list.erase(total);
  if (llvm::none_of(
          list, [&](Value term) { return isSparse(term) && !isZeros(term); }))
    return false;
  Value whole = addAll(first, list, sum);
  rewriter.replaceAllUsesWith(
      result, buildCast(rewriter, loc, whole, result.getType()));
  explain(loc, "sparse",
          "added in place: only the parts of a term that are not zero");
  return true;
}

/// How long a loop may be that adds straight to a total, which `accumulator`
/// ends with unless that is null. It is negative for 16-bit floats, where any
/// change of order matters.
static int64_t countSafeTrips(Type element, OpResult accumulator) {
  if (!getWiderElement(element))
    return INT64_MAX;
  if (element.isF16() || element.isBF16())
    return -1;
  return accumulator && isZeros(getStart(accumulator).get()) ? kFewTrips : 1;
}

namespace {
struct AddSparseTerms : spool::impl::AddSparseTermsPassBase<AddSparseTerms> {
  using Base::Base;

  void rewriteFunction() override {
    // A sum goes before those that it takes in, and before those in its loops.
    SmallVector<std::pair<GenericOp, OpResult>> sums;
    SparseTerms untouched(INT64_MAX);
    getOperation().walk<WalkOrder::PreOrder, ReverseIterator>(
        [&](GenericOp kernel) {
          if (kernel.getNumResults() != 1 || !matchSum(kernel.getResult(0)))
            return;
          RankedTensorType type = getType(kernel.getResult(0));
          if (!type.hasStaticShape() || getByteSize(type) >= kMinTotalBytes)
            sums.emplace_back(kernel,
                              untouched.findAccumulator(kernel.getResult(0)));
        });
    IRRewriter rewriter(&getContext());
    DenseSet<Operation *> done;
    llvm::MapVector<Value, Type> toWiden;
    bool hasChanged = false;
    for (auto [sum, accumulator] : sums) {
      if (done.contains(sum))
        continue;
      Type element = getElementTypeOrSelf(sum.getResult(0));
      int64_t safeTrips = countSafeTrips(element, accumulator);
      bool canWiden = accumulator && (hasFloat64 || safeTrips < 0);
      if (safeTrips < 0 && !canWiden)
        continue;
      SparseTerms terms(canWiden ? INT64_MAX : safeTrips);
      Adder adder(rewriter, terms, done);
      if (!adder.rewrite(sum))
        continue;
      if (adder.mostTrips > safeTrips)
        toWiden[accumulator] = accumulator.getType();
      hasChanged = true;
      ++numSums;
    }
    for (auto [total, type] : toWiden)
      if (total.getType() == type)
        widenTotal(cast<OpResult>(total));
    OpPassManager cleanUp(func::FuncOp::getOperationName());
    cleanUp.addPass(createSimplifyPass());
    if (hasChanged && failed(runPipeline(cleanUp, getOperation())))
      signalPassFailure();
  }
};
} // namespace
