//===- Nest.cpp - Share a linalg op's loops among threads -----------------===//
//
// Partial results are combined in an order that the schedule fixes, and never
// by atomics, so every run gives the same bits.
//
//===----------------------------------------------------------------------===//

#include "Nest.h"

#include "spool/Conversion/IndependentRows.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/Matmul.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// About as many groups as keep a large GPU busy.
constexpr int64_t kManyGroups = 1024;

/// Calls `visit` with each buffer dimension whose subscript is one loop.
static void
forEachLoopSize(linalg::LinalgOp op,
                function_ref<void(unsigned loop, Value, unsigned dim)> visit) {
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [dim, subscript] : llvm::enumerate(map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(subscript))
        visit(loop.getPosition(), operand.get(), dim);
  }
}

static Operation *findCombiner(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1)
    return nullptr;
  Value sum = op.getRegionOutputArgs()[0];
  Operation *last =
      op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  bool isReorderable =
      isa_and_present<arith::AddFOp, arith::AddIOp, arith::MulFOp,
                      arith::MulIOp, arith::MaximumFOp, arith::MinimumFOp,
                      arith::MaxSIOp, arith::MinSIOp, arith::MaxUIOp,
                      arith::MinUIOp, arith::AndIOp, arith::OrIOp,
                      complex::AddOp>(last);
  return isReorderable && last->hasOneUse() && sum.hasOneUse() &&
                 *sum.user_begin() == last && !sum.getType().isIndex()
             ? last
             : nullptr;
}

static linalg::FillOp findFill(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1 || isa<linalg::FillOp>(op) ||
      !op.getIndexingMapsArray().back().isProjectedPermutation())
    return {};
  Operation *previous = op->getPrevNode();
  while (previous && (isa<rt::ReleaseOp, memref::AllocOp>(previous) ||
                      isMemoryEffectFree(previous)))
    previous = previous->getPrevNode();
  auto fill = dyn_cast_if_present<linalg::FillOp>(previous);
  Value output = op.getDpsInits()[0];
  if (!fill || fill.getOutputs()[0] != output ||
      fill.getInputs()[0].getType() != getElementTypeOrSelf(output))
    return {};
  SmallVector<BufferAccess> accesses = collectAccesses(op);
  bool isOnlyUse = llvm::count_if(accesses, [&](const BufferAccess &access) {
                     return access.base == getViewBase(output);
                   }) == 1;
  return isOnlyUse && !mayHaveAliases(accesses) ? fill : nullptr;
}

Nest::Nest(linalg::LinalgOp op)
    : op(op), extents(op.getNumLoops(), ShapedType::kDynamic) {
  forEachLoopSize(op, [&](unsigned loop, Value buffer, unsigned dim) {
    if (ShapedType::isDynamic(extents[loop]))
      extents[loop] = cast<MemRefType>(buffer.getType()).getDimSize(dim);
  });
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  ArrayRef<AffineMap> outputs = ArrayRef(maps).take_back(op.getNumDpsInits());
  for (auto [number, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    auto isIndexed = [loop = number](AffineMap map) {
      return map.isFunctionOfDim(loop);
    };
    if (kind == utils::IteratorType::parallel &&
        llvm::all_of(outputs, isIndexed)) {
      pointLoops.push_back(number);
    } else {
      termLoops.push_back(number);
      accumulates &= llvm::none_of(outputs, isIndexed);
    }
  }
  if (!accumulates)
    return;
  fill = findFill(op);
  if (termLoops.empty())
    return;
  combiner = findCombiner(op);
  if (!isa_and_present<arith::AddFOp>(combiner) ||
      getByteSize(combiner->getResult(0).getType()) < 4)
    return;
  for (Value term : combiner->getOperands())
    if (term.getDefiningOp<arith::MulFOp>() &&
        term.getParentBlock() == op.getBlock())
      product = term.getDefiningOp();
}

bool Nest::isSupported(linalg::LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(),
                      [](AffineMap map) { return map.getNumSymbols() == 0; }) &&
         !op->walk([&](Operation *nested) {
              bool isInner = nested != op && isa<linalg::LinalgOp>(nested);
              return canCopyToKernel(nested) && !isInner
                         ? WalkResult::advance()
                         : WalkResult::interrupt();
            }).wasInterrupted();
}

bool Nest::isPlainCopy(linalg::LinalgOp op) {
  Operation *first = &op.getBlock()->front();
  return op->getNumOperands() == 2 && isa<linalg::YieldOp>(first) &&
         first->getNumOperands() == 1 &&
         first->getOperand(0) == op.getBlock()->getArgument(0) &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           auto type = dyn_cast<MemRefType>(operand.get().getType());
           return type && op.getMatchingIndexingMap(&operand).isIdentity() &&
                  type.areTrailingDimsContiguous(type.getRank());
         });
}

bool Nest::onlyListsSlots(linalg::LinalgOp op) {
  SmallVector<BufferAccess> accesses = collectAccesses(op);
  if (accesses.size() != 1 ||
      !accesses[0].base.getDefiningOp<memref::AllocOp>())
    return false;
  auto namesSlots = [](OpOperand &use) {
    auto call = dyn_cast<rt::CallOp>(use.getOwner());
    unsigned position = StringSwitch<unsigned>(call ? call.getFunction() : "")
                            .Cases({"ArrayScatter", "ArrayGather"}, 1)
                            .Cases({"ListScatterInto", "ListGather"}, 1)
                            .Case("ListScatter", 4)
                            .Default(~0U);
    return isa<rt::ReleaseOp>(use.getOwner()) ||
           use.getOperandNumber() == position;
  };
  return llvm::all_of(accesses[0].base.getUsers(), [&](Operation *user) {
    return user == op || isa<rt::ReleaseOp>(user) ||
           (isa<rt::WrapOp>(user) && llvm::all_of(user->getUses(), namesSlots));
  });
}

static int64_t multiplyUpToLimit(int64_t lhs, int64_t rhs) {
  constexpr uint64_t kLimit = uint64_t{1} << 40;
  return std::min(llvm::SaturatingMultiply<uint64_t>(lhs, rhs), kLimit);
}

int64_t Nest::estimate(ArrayRef<unsigned> loops, int64_t guess) const {
  int64_t count = 1;
  for (unsigned loop : loops)
    count = multiplyUpToLimit(
        count, ShapedType::isDynamic(extents[loop]) ? guess : extents[loop]);
  return count;
}

Indices Nest::getExtents(OpBuilder &host) const {
  Indices sizes(extents.begin(), extents.end());
  forEachLoopSize(op, [&](unsigned loop, Value buffer, unsigned dim) {
    if (sizes[loop].is(ShapedType::kDynamic))
      sizes[loop] = {
          host, Value(memref::DimOp::create(host, op.getLoc(), buffer, dim))};
  });
  return sizes;
}

OpOperand *Nest::findLargestInput() const {
  OpOperand *largest = nullptr;
  int64_t most = 0;
  for (OpOperand *input : op.getDpsInputOperands()) {
    int64_t count = op.payloadUsesValueFromOperand(input);
    for (int64_t size : op.getShape(input))
      count = multiplyUpToLimit(count, ShapedType::isDynamic(size) ? 64 : size);
    if (count > std::max<int64_t>(most, 1)) {
      most = count;
      largest = input;
    }
  }
  return largest;
}

bool Nest::hasAdjacentTerms(OpOperand &operand) const {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  for (unsigned dim : llvm::reverse(llvm::seq(map.getNumResults())))
    if (op.getShape(&operand)[dim] != 1)
      return llvm::any_of(termLoops, [&](unsigned loop) {
        return map.getResult(dim).isFunctionOfDim(loop);
      });
  return false;
}

void device::convertCopiesToNests(Operation *root) {
  root->walk([](memref::CopyOp copy) {
    OpBuilder builder(copy);
    linalg::makeMemRefCopyOp(builder, copy.getLoc(), copy.getSource(),
                             copy.getTarget());
    copy.erase();
  });
}

Indices device::passExtents(KernelBuilder &kernel, const Indices &extents) {
  return llvm::map_to_vector<4>(extents, [&](Index extent) {
    return extent.isConstant()
               ? extent
               : kernel.getIndex(extent.materialize(kernel.host));
  });
}

//===----------------------------------------------------------------------===//
// Schedules
//===----------------------------------------------------------------------===//

/// A lane is worth its barrier if it saves this many terms.
constexpr int64_t kMinTermsPerLane = 8;

/// A warp reads neighbouring terms together, if there are enough.
static Schedule startSchedule(int64_t terms, bool areAdjacent,
                              int64_t threads) {
  Schedule schedule;
  schedule.areLanesAdjacent = areAdjacent;
  if (areAdjacent && terms >= 2 * kWarpThreads)
    schedule.lanes = std::min(kWarpThreads, threads);
  return schedule;
}

Schedule Schedule::forGrid(int64_t points, int64_t terms, bool areAdjacent,
                           int64_t threads) {
  Schedule schedule = startSchedule(terms, areAdjacent, threads);
  int64_t &lanes = schedule.lanes;
  // Otherwise a warp reads neighbouring points together.
  int64_t minSlots = areAdjacent ? 1 : std::min(kWarpThreads, points);
  while (2 * lanes * minSlots <= threads &&
         2 * lanes * kMinTermsPerLane <= terms &&
         points * lanes < kManyGroups * threads / 2)
    lanes *= 2;
  constexpr int64_t kMinTermsPerChunkAndLane = 32;
  int64_t groups = llvm::divideCeilSigned(points, threads / lanes);
  int64_t most = terms / lanes / kMinTermsPerChunkAndLane;
  if (most > 4)
    schedule.chunks = std::clamp<int64_t>(kManyGroups / groups, 1, most);
  return schedule;
}

Schedule Schedule::forGroup(int64_t points, int64_t terms, bool areAdjacent,
                            int64_t threads) {
  Schedule schedule = startSchedule(terms, areAdjacent, threads);
  while (terms >= 4 * kMinTermsPerLane &&
         2 * schedule.lanes * std::max<int64_t>(points, 1) <= threads &&
         2 * schedule.lanes * kMinTermsPerLane <= terms)
    schedule.lanes *= 2;
  return schedule;
}

//===----------------------------------------------------------------------===//
// Code
//===----------------------------------------------------------------------===//

NestEmitter::NestEmitter(KernelBuilder &kernel, const Nest &nest,
                         Indices extents)
    : kernel(kernel), nest(nest), extents(std::move(extents)),
      origins(nest.extents.size()) {
  for (OpOperand &operand : nest.op->getOpOperands()) {
    bool isUsed = nest.op.isDpsInit(&operand) ||
                  nest.op.payloadUsesValueFromOperand(&operand);
    views.push_back(isUsed && isa<MemRefType>(operand.get().getType())
                        ? kernel.getView(operand.get())
                        : View());
  }
}

void NestEmitter::narrow(unsigned loop, Index first, int64_t count) {
  origins[loop] = first;
  extents[loop] = count;
}

Indices NestEmitter::getPosition(unsigned operand, const Indices &counters) {
  Indices position;
  AffineMap map = nest.op.getIndexingMapsArray()[operand];
  for (AffineExpr subscript : map.getResults()) {
    if (auto loop = dyn_cast<AffineDimExpr>(subscript)) {
      position.push_back(origins[loop.getPosition()] +
                         counters[loop.getPosition()]);
      continue;
    }
    Values all;
    for (auto [origin, counter] : llvm::zip_equal(origins, counters))
      all.push_back((origin + counter).materialize(kernel));
    position.emplace_back(kernel, affine::expandAffineExpr(
                                      kernel, kernel.getLoc(), subscript, all,
                                      /*symbolValues=*/{}));
  }
  return position;
}

Value NestEmitter::loadOperand(unsigned operand, const Indices &counters) {
  if (!views[operand].memory)
    return kernel.get(nest.op->getOperand(operand));
  return kernel.load(views[operand], getPosition(operand, counters));
}

Value NestEmitter::loadInitial(unsigned result, const Indices &counters) {
  if (nest.fill)
    return kernel.get(nest.fill->getOperand(0));
  return loadOperand(nest.op.getNumDpsInputs() + result, counters);
}

void NestEmitter::storeResult(Value value, unsigned result,
                              const Indices &counters) {
  unsigned operand = nest.op.getNumDpsInputs() + result;
  auto store = [&] {
    kernel.store(value, views[operand], getPosition(operand, counters));
  };
  if (writesMemoryIf && views[operand].argument)
    kernel.when(writesMemoryIf, store);
  else
    store();
}

KernelBuilder::Values NestEmitter::emitBody(const Indices &counters,
                                            ValueRange results) {
  Block *body = nest.op.getBlock();
  for (BlockArgument input : nest.op.getRegionInputArgs())
    if (!input.use_empty())
      kernel.map(input, loadOperand(input.getArgNumber(), counters));
  for (auto [output, value] :
       llvm::zip_equal(nest.op.getRegionOutputArgs(), results))
    kernel.map(output, value);
  body->walk([&](linalg::IndexOp index) {
    Index counter = origins[index.getDim()] + counters[index.getDim()];
    kernel.map(index, counter.materialize(kernel));
  });
  for (Operation &op : body->without_terminator()) {
    if (&op == nest.combiner && nest.product) {
      Value lhs = kernel.get(nest.product->getOperand(0));
      Value rhs = kernel.get(nest.product->getOperand(1));
      kernel.map(op.getResult(0),
                 math::FmaOp::create(kernel, lhs, rhs, results[0]));
    } else {
      kernel.copy(&op);
    }
  }
  return llvm::map_to_vector(body->getTerminator()->getOperands(),
                             [&](Value result) { return kernel.get(result); });
}

KernelBuilder::Values NestEmitter::emitTerms(Index point, Indices counters,
                                             Index first, int64_t step,
                                             Values results) {
  auto emitRange = [&](Index begin, Index end) {
    results = kernel.loop(
        begin, end, step, results, [&](Index term, ValueRange sums) -> Values {
          if (combinesPartials)
            return {combine(sums[0], kernel.load(*partials, {term, point}))};
          delinearize(term, extents, nest.termLoops, counters);
          if (nest.accumulates)
            return emitBody(counters, sums);
          Values old;
          for (unsigned result : llvm::seq(nest.op.getNumDpsInits()))
            old.push_back(loadInitial(result, counters));
          for (auto [result, value] : llvm::enumerate(emitBody(counters, old)))
            storeResult(value, result, counters);
          return {};
        });
  };
  if (combinesPartials) {
    emitRange(first, partials->sizes[0]);
    return results;
  }
  // The first terms may have their part of one input on chip.
  for (auto [view, map] :
       llvm::zip_equal(views, nest.op.getIndexingMapsArray())) {
    if (!view.head || nest.termLoops.size() != 1 ||
        map.getResult(view.headDim) !=
            kernel.getAffineDimExpr(nest.termLoops[0]))
      continue;
    View whole = view;
    view = *whole.head;
    Index count = view.sizes[whole.headDim];
    emitRange(first, count);
    view = whole;
    first = first + count;
    break;
  }
  emitRange(first, multiply(extents, nest.termLoops));
  return results;
}

Value NestEmitter::combine(Value lhs, Value rhs) {
  Operation *op = kernel.clone(*nest.combiner);
  op->setOperands({lhs, rhs});
  return op->getResult(0);
}

Value NestEmitter::buildNeutral() {
  if (isa<complex::AddOp>(nest.combiner))
    return buildZero(kernel, kernel.getLoc(),
                     nest.combiner->getResult(0).getType());
  return spool::buildNeutral(kernel, kernel.getLoc(), nest.combiner);
}

/// Gives lane 0 the result of all. Two rounds at most keep barriers few.
Value NestEmitter::combineLanes(const Schedule &schedule, Index lane,
                                Value partial) {
  int64_t stride =
      schedule.areLanesAdjacent ? 1 : kernel.threads / schedule.lanes;
  for (int64_t width = schedule.lanes; width > 1;) {
    View scratch = kernel.getScratch(partial.getType());
    kernel.when(kernel.isLess(lane, width),
                [&] { kernel.store(partial, scratch, kernel.thread); });
    kernel.barrier();
    int64_t next = width > kWarpThreads ? 16 : 1;
    auto add = [&](Index other, ValueRange sum) -> Values {
      return {combine(sum[0],
                      kernel.load(scratch, kernel.thread + other * stride))};
    };
    partial = kernel.when(
        kernel.isLess(lane, next),
        [&] { return kernel.loop(next, width, next, partial, add)[0]; },
        partial);
    width = next;
  }
  return partial;
}

void NestEmitter::emitPass(const Schedule &schedule, Index pass, Index chunk) {
  int64_t lanes = schedule.lanes, slots = kernel.threads / lanes;
  Index thread = kernel.thread, lane = 0, slot = thread;
  if (lanes > 1) {
    lane = schedule.areLanesAdjacent ? thread % lanes : thread / slots;
    slot = schedule.areLanesAdjacent ? thread / lanes : thread % slots;
  }
  Index point = pass * slots + slot;
  Value exists = kernel.isLess(point, multiply(extents, nest.pointLoops));
  auto getCounters = [&] {
    Indices counters(extents.size());
    delinearize(point, extents, nest.pointLoops, counters);
    return counters;
  };

  if (lanes == 1 && schedule.chunks == 1)
    return kernel.when(exists, [&] {
      Indices counters = getCounters();
      Values results;
      if (nest.accumulates)
        for (unsigned result : llvm::seq(nest.op.getNumDpsInits()))
          results.push_back(loadInitial(result, counters));
      results = emitTerms(point, counters, 0, 1, results);
      for (auto [result, value] : llvm::enumerate(results))
        storeResult(value, result, counters);
    });

  Value neutral = buildNeutral();
  Value partial = kernel.when(
      exists,
      [&] {
        return emitTerms(point, getCounters(), chunk * lanes + lane,
                         lanes * schedule.chunks, {neutral})[0];
      },
      neutral);
  partial = combineLanes(schedule, lane, partial);
  kernel.when(kernel.both(exists, kernel.isEqual(lane, 0)), [&] {
    if (schedule.chunks > 1)
      return kernel.store(partial, *partials, {chunk, point});
    Indices counters = getCounters();
    storeResult(combine(loadInitial(0, counters), partial), 0, counters);
  });
}
