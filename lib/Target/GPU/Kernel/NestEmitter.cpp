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

using namespace mlir;
using namespace spool;
using namespace spool::device;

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
    // The odd ones drop out.
    lane = lane / 2 + lane % 2 * width;
  }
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
