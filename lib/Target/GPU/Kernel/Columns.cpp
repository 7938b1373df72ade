//===- Columns.cpp - Share the columns of a step among groups -------------===//

#include "Columns.h"

#include "spool/Analysis/IndependentRows.h"

#include <numeric>

using namespace mlir;
using namespace spool;
using namespace spool::device;

std::optional<unsigned> device::findIndexedDim(OpOperand &use, unsigned loop,
                                               Value source, int64_t period) {
  if (!isa<linalg::LinalgOp>(use.getOwner()) ||
      !isa<MemRefType>(use.get().getType()))
    return std::nullopt;
  AffineMap map = getAccessMap(use);
  std::optional<unsigned> dim =
      map.getResultPosition(getAffineDimExpr(loop, map.getContext()));
  if (!dim)
    return std::nullopt;
  auto suits = [&](memref::SubViewOp slice, unsigned at) {
    std::optional<int64_t> offset =
        getConstantIntValue(slice.getMixedOffsets()[at]);
    return period == 0
               ? offset == 0
               : offset && *offset % period == 0 && !slice.isDynamicSize(at) &&
                     slice.getStaticSize(at) % period == 0;
  };
  dim = traceDim(use.get(), *dim, source, suits);
  if (!dim || period == 0)
    return dim;
  int64_t size = cast<MemRefType>(source.getType()).getDimSize(*dim);
  return size > 0 && size % period == 0 ? dim : std::nullopt;
}

std::optional<Cut> SharedColumns::findCut(OpOperand &use, Value source) const {
  auto loop = loops.find(use.getOwner());
  if (loop == loops.end())
    return std::nullopt;
  auto [position, period] = loop->second;
  if (std::optional<unsigned> dim =
          findIndexedDim(use, position, source, period))
    return Cut{*dim, period};
  return std::nullopt;
}

bool SharedColumns::isOwn(const BufferAccess &access) const {
  auto dim = dims.find(access.base);
  return dim != dims.end() && findCut(*access.use, access.base) == dim->second;
}

/// Cuts `loop`, if each group then writes only columns that are its own.
bool SharedColumns::tryCut(const Nest &nest, Cut loop) {
  int64_t extent = nest.extents[loop.position];
  if (loops.contains(nest.op) || extent <= 0 || extent % loop.period != 0)
    return false;
  loops[nest.op] = loop;
  llvm::SmallDenseMap<Value, Cut> written;
  for (const BufferAccess &access : collectAccesses(nest.op)) {
    if (!access.writes)
      continue;
    std::optional<Cut> cut = findCut(*access.use, access.base);
    if (!cut || dims.lookup_or(access.base, *cut) != *cut ||
        written.try_emplace(access.base, *cut).first->second != *cut) {
      loops.erase(nest.op);
      return false;
    }
  }
  dims.insert(written.begin(), written.end());
  return true;
}

/// The longest period that fits all the slices of a product's result.
static int64_t findPeriod(const Nest &nest, unsigned loop) {
  // Below this, exchanging the result costs less than the idle groups.
  constexpr int64_t kMinPeriod = 16;
  OpOperand &result = *nest.op.getDpsInitOperand(0);
  Value base = getViewBase(result.get());
  int64_t period = nest.extents[loop];
  std::optional<unsigned> dim =
      findIndexedDim(result, loop, base, /*period=*/1);
  for (Operation *user : base.getUsers())
    if (auto slice = dyn_cast<memref::SubViewOp>(user);
        slice && dim && !slice.isDynamicOffset(*dim) &&
        !slice.isDynamicSize(*dim))
      period = std::gcd(period, std::gcd(slice.getStaticOffset(*dim),
                                         slice.getStaticSize(*dim)));
  return period < kMinPeriod ? nest.extents[loop] : period;
}

SharedColumns::SharedColumns(ArrayRef<Nest> nests, ArrayRef<Weights> weights,
                             const DenseMap<Operation *, unsigned> &rowLoops) {
  for (const Weights &each : weights) {
    Nest nest(cast<linalg::LinalgOp>(each.use->getOwner()));
    tryCut(nest, {each.columnLoop, findPeriod(nest, each.columnLoop)});
  }
  auto follow = [&](const Nest &nest, const BufferAccess &access) {
    auto found = dims.find(access.base);
    if (found == dims.end())
      return false;
    Cut dim = found->second;
    return llvm::any_of(nest.pointLoops, [&](unsigned loop) {
      return rowLoops.lookup_or(nest.op, loop + 1) != loop &&
             findIndexedDim(*access.use, loop, access.base, dim.period) ==
                 dim.position &&
             tryCut(nest, {loop, dim.period});
    });
  };
  for (bool hasSpread = true; std::exchange(hasSpread, false);)
    for (const Nest &nest : nests)
      if (!loops.contains(nest.op))
        for (const BufferAccess &access : collectAccesses(nest.op))
          hasSpread |=
              access.use->getOwner() == nest.op && follow(nest, access);
}
