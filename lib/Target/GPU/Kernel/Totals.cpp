//===- Totals.cpp - Give each row its part of a total ---------------------===//

#include "Totals.h"

#include "spool/Analysis/BufferUses.h"
#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/BuildReductions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

constexpr int64_t kMaxTotalBytes = 64 << 10;

bool device::canSeparateTotals(Operation *loop, const IndependentRows &rows) {
  return llvm::all_of(
      llvm::make_second_range(rows.totals), [&](Operation *combiner) {
        auto kernel = cast<linalg::GenericOp>(combiner->getParentOp());
        Value total = kernel.getOutputs()[0];
        return isDefinedOutside(total, loop) &&
               cast<MemRefType>(total.getType()).hasStaticShape() &&
               getByteSize(total.getType()) <= kMaxTotalBytes;
      });
}

SmallVector<Operation *> device::separateTotals(Operation *loop,
                                                const IndependentRows &rows) {
  SmallVector<Operation *> added;
  OpBuilder before(loop), after(loop->getNextNode());
  loop->walk([&](linalg::GenericOp kernel) {
    OpOperand &output = kernel->getOpOperands().back();
    Value total = output.get();
    Operation *combiner = rows.totals.lookup(getViewBase(total));
    if (!combiner)
      return;
    Location loc = kernel.getLoc();
    auto type = cast<MemRefType>(total.getType());
    SmallVector<int64_t> shape{rows.count};
    llvm::append_range(shape, type.getShape());
    SmallVector<Value> count;
    if (ShapedType::isDynamic(rows.count))
      count.push_back(Sizes::build(before, loc, rows.size));
    Value parts = memref::AllocOp::create(
        before, loc, MemRefType::get(shape, type.getElementType()), count);
    Value neutral = buildNeutral(before, loc, combiner);
    added.push_back(linalg::FillOp::create(before, loc, neutral, parts));

    unsigned row = rows.loops.lookup(kernel);
    SmallVector<AffineMap> maps = kernel.getIndexingMapsArray();
    maps.back() = maps.back().insertResult(before.getAffineDimExpr(row), 0);
    kernel.setIndexingMapsAttr(before.getAffineMapArrayAttr(maps));
    SmallVector<Attribute> iterators(kernel.getIteratorTypes().getValue());
    iterators[row] =
        before.getAttr<linalg::IteratorTypeAttr>(utils::IteratorType::parallel);
    kernel.setIteratorTypesAttr(before.getArrayAttr(iterators));
    output.set(parts);

    added.push_back(buildFoldOfParts(after, loc, combiner, parts, total));
    rt::ReleaseOp::create(after, loc, parts);
  });
  return added;
}
