//===- NestEmitter.cpp - Write a nest's loops into a kernel ---------------===//
//
// Partial results are combined in an order that the schedule fixes, and never
// by atomics, so every run gives the same bits.
//
//===----------------------------------------------------------------------===//

#include "NestEmitter.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/Transforms/BuildReductions.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

NestEmitter::NestEmitter(KernelBuilder &kernel, const Nest &nest,
                         Indices extents, bool hasViews)
    : kernel(kernel), nest(nest), extents(std::move(extents)),
      shares(nest.extents.size()) {
  for (OpOperand &operand : nest.op->getOpOperands()) {
    bool isUsed = nest.op.isDpsInit(&operand) ||
                  nest.op.payloadUsesValueFromOperand(&operand);
    views.push_back(hasViews && isUsed &&
                            isa<MemRefType>(operand.get().getType())
                        ? kernel.getView(operand.get())
                        : View());
  }
}

void NestEmitter::narrow(unsigned loop, const Share &share) {
  shares[loop] = share;
  extents[loop] = share.countOwn(nest.extents[loop]);
}

Index NestEmitter::getStep(unsigned loop, const Indices &counters) const {
  const std::optional<Share> &share = shares[loop];
  return share ? share->locate(counters[loop]) : counters[loop];
}

Indices NestEmitter::getPosition(unsigned operand, const Indices &counters) {
  Indices position;
  AffineMap map = nest.op.getIndexingMapsArray()[operand];
  for (AffineExpr subscript : map.getResults()) {
    if (auto loop = dyn_cast<AffineDimExpr>(subscript)) {
      position.push_back(getStep(loop.getPosition(), counters));
      continue;
    }
    Values all;
    for (unsigned each : llvm::seq(counters.size()))
      all.push_back(getStep(each, counters).materialize(kernel));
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
  if (writesMemoryIf && views[operand].isShared)
    kernel.when(writesMemoryIf, store);
  else
    store();
}

KernelBuilder::Values NestEmitter::emitBody(const Indices &counters,
                                            ValueRange results) {
  return emitPayload(
      counters,
      [&](unsigned operand) { return loadOperand(operand, counters); },
      results);
}

KernelBuilder::Values
NestEmitter::emitPayload(const Indices &counters,
                         function_ref<Value(unsigned operand)> getInput,
                         ValueRange results) {
  Block *body = nest.op.getBlock();
  for (BlockArgument input : nest.op.getRegionInputArgs())
    if (!input.use_empty())
      kernel.map(input, getInput(input.getArgNumber()));
  for (auto [output, value] :
       llvm::zip_equal(nest.op.getRegionOutputArgs(), results))
    kernel.map(output, value);
  body->walk([&](linalg::IndexOp index) {
    kernel.map(index, getStep(index.getDim(), counters).materialize(kernel));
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

KernelBuilder::Values NestEmitter::emitTerms(Indices counters, Index first,
                                             int64_t step, Values results) {
  auto emitRange = [&](Index begin, Index end) {
    results = kernel.loop(
        begin, end, step, results, [&](Index term, ValueRange sums) -> Values {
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
  for (auto [number, weight] : llvm::enumerate(held)) {
    Index term = first + static_cast<int64_t>(number) * step;
    auto getInput = [&, &weight = weight](unsigned operand) {
      return operand == heldOperand ? weight : loadOperand(operand, counters);
    };
    auto add = [&] {
      delinearize(term, extents, nest.termLoops, counters);
      return emitPayload(counters, getInput, results);
    };
    results = static_cast<int64_t>(number + 1) * step <= nest.estimateTerms()
                  ? add()
                  : kernel.whenAll(kernel.isLess(term, nest.estimateTerms()),
                                   add, results);
  }
  if (!held.empty())
    return results;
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
  return buildCombination(kernel, nest.combiner, lhs, rhs);
}

Value NestEmitter::buildNeutral() {
  if (isa<complex::AddOp>(nest.combiner))
    return buildZero(kernel, kernel.getLoc(),
                     nest.combiner->getResult(0).getType());
  return spool::buildNeutral(kernel, kernel.getLoc(), nest.combiner);
}

/// How far apart the threads of one point's lanes are.
static int64_t getLaneStride(const Schedule &schedule, int64_t threads) {
  return schedule.areLanesAdjacent ? 1 : threads / schedule.lanes;
}

bool NestEmitter::usesScratch(const Schedule &schedule) const {
  return schedule.lanes > 1 &&
         (!kernel.hasWarps ||
          schedule.lanes * getLaneStride(schedule, kernel.threads) >
              kWarpThreads);
}

Value NestEmitter::combineLanes(const Schedule &schedule, Index lane,
                                Value partial) {
  int64_t stride = getLaneStride(schedule, kernel.threads),
          width = schedule.lanes;
  // The lanes of one warp need no memory, and then count as one.
  for (; kernel.hasWarps && width > 1 && stride < kWarpThreads; width /= 2) {
    partial = combine(partial, kernel.shuffle(partial, stride));
    stride *= 2;
  }
  if (int64_t merged = schedule.lanes / width; merged > 1 && width > 1)
    lane = lane / merged + lane % merged * width;
  // Two rounds at most keep barriers few.
  while (width > 1) {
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

Indices NestEmitter::getCounters(Index point) const {
  Indices counters(extents.size());
  delinearize(point, extents, nest.pointLoops, counters);
  return counters;
}

NestEmitter::Role NestEmitter::findRole(const Schedule &schedule, Index pass) {
  int64_t lanes = schedule.lanes, slots = kernel.threads / lanes;
  Index thread = kernel.thread, lane = 0, slot = thread;
  if (lanes > 1) {
    lane = schedule.areLanesAdjacent ? thread % lanes : thread / slots;
    slot = schedule.areLanesAdjacent ? thread / lanes : thread % slots;
  }
  Index point = pass * slots + slot;
  Value exists = kernel.isLess(point, countPoints());
  // The last group's share may be short.
  for (auto [loop, share] : llvm::enumerate(shares)) {
    if (!share || share->count.is(share->width))
      continue;
    auto isOwn = [&, loop = loop, share = *share] {
      return kernel.isLess(getCounters(point)[loop] % share.width, share.count);
    };
    exists = kernel.when(exists, isOwn, exists);
  }
  return {lane, point, exists};
}

KernelBuilder::Values NestEmitter::hold(const Schedule &schedule,
                                        unsigned operand, const View &view) {
  Role role = findRole(schedule, 0);
  Indices counters = getCounters(role.point);
  Value zero = buildZero(kernel, kernel.getLoc(), view.element);
  Values terms;
  for (int64_t first = 0; first < nest.estimateTerms();
       first += schedule.lanes) {
    Index term = role.lane + first;
    delinearize(term, extents, nest.termLoops, counters);
    terms.push_back(kernel.when(
        kernel.both(role.exists, kernel.isLess(term, nest.estimateTerms())),
        [&] { return kernel.load(view, getPosition(operand, counters)); },
        zero));
  }
  return terms;
}

void NestEmitter::useHeld(unsigned operand, Values terms) {
  heldOperand = operand;
  held = std::move(terms);
}

// All threads take part in reading registers. Only what else a step does is
// left to those that have a point.
void NestEmitter::emitPassInWarp(int64_t pass,
                                 function_ref<bool(unsigned operand)> isOwn) {
  Role role = findRole({}, pass);
  Indices counters = getCounters(role.point);
  auto readRegisters = [&](unsigned operand) -> Value {
    const View &view = views[operand];
    if (view.registers.empty())
      return {};
    if (isOwn(operand))
      return memref::LoadOp::create(kernel, view.registers[pass]);
    return loadOperand(operand, counters);
  };
  unsigned numInputs = nest.op.getNumDpsInputs();
  Values results;
  for (unsigned result : llvm::seq(nest.op.getNumDpsInits())) {
    Value initial = nest.fill ? Value() : readRegisters(numInputs + result);
    results.push_back(initial
                          ? initial
                          : kernel.when(
                                role.exists,
                                [&] { return loadInitial(result, counters); },
                                buildZero(kernel, kernel.getLoc(),
                                          views[numInputs + result].element)));
  }
  auto addTerm = [&](Index term, ValueRange sums) {
    delinearize(term, extents, nest.termLoops, counters);
    Values read = llvm::map_to_vector(llvm::seq(numInputs), readRegisters);
    auto getInput = [&](unsigned operand) {
      return read[operand] ? read[operand] : loadOperand(operand, counters);
    };
    return kernel.whenAll(
        role.exists, [&] { return emitPayload(counters, getInput, sums); },
        sums);
  };
  results = kernel.loop(0, nest.estimateTerms(), 1, results, addTerm);
  for (unsigned result : llvm::seq(results.size())) {
    if (const View &view = views[numInputs + result]; !view.registers.empty())
      memref::StoreOp::create(kernel, results[result], view.registers[pass]);
    else
      kernel.when(role.exists,
                  [&] { storeResult(results[result], result, counters); });
  }
}

void NestEmitter::emitPass(const Schedule &schedule, Index pass) {
  int64_t lanes = schedule.lanes;
  Role role = findRole(schedule, pass);
  Index lane = role.lane, point = role.point;
  Value exists = role.exists;
  if (lanes == 1)
    return kernel.when(exists, [&] {
      Indices counters = getCounters(point);
      Values results;
      if (nest.accumulates)
        for (unsigned result : llvm::seq(nest.op.getNumDpsInits()))
          results.push_back(loadInitial(result, counters));
      results = emitTerms(counters, 0, 1, results);
      for (auto [result, value] : llvm::enumerate(results))
        storeResult(value, result, counters);
    });

  Value neutral = buildNeutral();
  Value partial = kernel.when(
      exists,
      [&] { return emitTerms(getCounters(point), lane, lanes, {neutral})[0]; },
      neutral);
  partial = combineLanes(schedule, lane, partial);
  kernel.when(kernel.both(exists, kernel.isEqual(lane, 0)), [&] {
    Indices counters = getCounters(point);
    storeResult(combine(loadInitial(0, counters), partial), 0, counters);
  });
}
