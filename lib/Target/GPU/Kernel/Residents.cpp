//===- Residents.cpp - Choose the buffers that stay on chip ---------------===//

#include "Residents.h"

#include "spool/Analysis/BufferUses.h"
#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

#include <map>

using namespace mlir;
using namespace spool;
using namespace spool::device;

SmallVector<int64_t> Resident::getStoredShape() const {
  SmallVector<int64_t> stored = shape;
  if (isPadded)
    ++stored.back();
  return stored;
}

static int64_t countBytes(const Resident &resident) {
  return std::max<int64_t>(resident.depth, 1) *
         getByteSize(RankedTensorType::get(
             resident.getStoredShape(), getElementTypeOrSelf(resident.buffer)));
}

static void findTermDim(Operation *root, Resident &weights) {
  bool hasViews = false;
  for (OpOperand &use : weights.buffer.getUses()) {
    hasViews |= isSimpleView(use.getOwner());
    auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
    if (!op || !root->isAncestor(op))
      continue;
    Nest nest(op);
    if (nest.termLoops.size() == 1)
      weights.termDim = op.getMatchingIndexingMap(&use).getResultPosition(
          getAffineDimExpr(nest.termLoops[0], op.getContext()));
  }
  // Threads then read a row each, and an odd stride spreads them over banks.
  // A view might take the rows to be contiguous.
  weights.isPadded = !hasViews && weights.shape.size() > 1 &&
                     weights.termDim == weights.shape.size() - 1 &&
                     weights.shape.back() % 2 == 0;
}

/// Narrows `resident` to the rows and columns that one group's `accesses`
/// touch. Gives whether that leaves its shape static.
static bool findOwnPart(Resident &resident, ArrayRef<BufferAccess> accesses,
                        const RegionPlan &plan) {
  Value buffer = resident.buffer;
  resident.shape.assign(cast<MemRefType>(buffer.getType()).getShape());
  auto findCommon = [&](auto find) -> decltype(find(accesses[0])) {
    auto found = llvm::map_range(accesses, find);
    if (accesses.empty() || !llvm::all_equal(llvm::to_vector(found)))
      return std::nullopt;
    return *found.begin();
  };
  if (resident.isWritten || resident.isTemporary) {
    if (plan.rows && plan.rows->dims.contains(buffer))
      resident.rowDim = plan.rows->dims.lookup(buffer);
    if (plan.columns && plan.columns->dims.contains(buffer)) {
      resident.cut = plan.columns->dims.at(buffer);
      resident.isExchanged =
          llvm::any_of(accesses, [&](const BufferAccess &access) {
            return !plan.columns->isOwn(access);
          });
    }
  } else {
    resident.rowDim = findCommon([&](const BufferAccess &access) {
      std::optional<unsigned> loop = plan.getRowLoop(access.use->getOwner());
      return loop ? findIndexedDim(*access.use, *loop, buffer) : std::nullopt;
    });
    resident.cut = findCommon([&](const BufferAccess &access) {
      return plan.columns ? plan.columns->findCut(*access.use, buffer)
                          : std::nullopt;
    });
  }
  if (resident.rowDim)
    resident.shape[*resident.rowDim] = plan.rowsPerTeam;
  if (std::optional<Cut> cut = resident.cut; cut && !resident.isExchanged)
    resident.shape[cut->position] =
        resident.shape[cut->position] / cut->period * plan.getWidth(*cut);
  return ShapedType::isStaticShape(resident.shape);
}

bool device::usesOwnElements(const Nest &nest, OpOperand &use,
                             const Resident &resident, const RegionPlan &plan) {
  Value view = use.get();
  while (isa_and_present<memref::CollapseShapeOp, memref::ExpandShapeOp,
                         memref::CastOp>(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  SmallVector<AffineExpr> points, subscripts;
  for (unsigned loop : nest.pointLoops)
    if (nest.extents[loop] != 1)
      points.push_back(getAffineDimExpr(loop, view.getContext()));
  for (auto [subscript, size] :
       llvm::zip_equal(getAccessMap(use).getResults(), nest.op.getShape(&use)))
    if (size != 1)
      subscripts.push_back(subscript);
  return view == resident.buffer && points == subscripts &&
         plan.getRowLoop(nest.op).has_value() == resident.rowDim.has_value();
}

/// Registers are read by shuffles, which no branch may skip, and each is
/// written by the thread that has it.
static bool suitsRegisters(const Resident &resident,
                           ArrayRef<BufferAccess> accesses,
                           const RegionPlan &plan) {
  auto type = RankedTensorType::get(resident.shape,
                                    getElementTypeOrSelf(resident.buffer));
  return plan.isOneWarp && resident.isWritten &&
         type.getElementType().isIntOrFloat() && type.getNumElements() > 0 &&
         type.getNumElements() <= kMaxWarpElements &&
         llvm::all_of(accesses, [&](const BufferAccess &access) {
           Operation *user = access.use->getOwner();
           auto op = dyn_cast<linalg::LinalgOp>(user);
           if (!op)
             return !user->getParentOfType<linalg::LinalgOp>();
           Nest nest(op);
           return nest.accumulates &&
                  (!access.writes ||
                   usesOwnElements(nest, *access.use, resident, plan));
         });
}

/// The buffers that every step uses whole, most urgent first.
static SmallVector<Resident> findResidents(Operation *root,
                                           ArrayRef<BufferAccess> accesses,
                                           const DenseSet<Value> &written,
                                           const RegionPlan &plan) {
  llvm::MapVector<Value, Resident> found;
  DenseMap<Value, SmallVector<BufferAccess>> uses;
  DenseSet<Value> unsuited;
  root->walk([&](memref::AllocOp alloc) { found[alloc].isTemporary = true; });
  for (const BufferAccess &access : accesses) {
    if (plan.held.lookup(access.use->getOwner()).use == access.use)
      continue;
    // What is written moves whole. Of the rest, only the part that is used.
    bool isWritten = written.contains(access.base);
    Value buffer = access.use->get();
    bool isSameEachStep = isa<LoopLikeOpInterface>(root);
    while (isSimpleView(buffer.getDefiningOp()) &&
           (isWritten || root->isAncestor(buffer.getDefiningOp()))) {
      isSameEachStep &= llvm::all_of(
          buffer.getDefiningOp()->getOperands().drop_front(), [&](Value size) {
            return plan.rows && Sizes().get(size) == plan.rows->size;
          });
      buffer = buffer.getDefiningOp()->getOperand(0);
    }
    Value key = isWritten ? access.base : buffer;
    found[key].isWritten = isWritten;
    uses[key].push_back(access);
    // Single elements of a large buffer are a record or a table, and no state.
    constexpr int64_t kMaxScalarStateBytes = 4 << 10;
    auto type = cast<MemRefType>(key.getType());
    bool isUsedWidely = isa<linalg::LinalgOp>(access.use->getOwner()) ||
                        (isWritten && type.hasStaticShape() &&
                         getByteSize(type) <= kMaxScalarStateBytes);
    // Of a buffer that no team owns, one team writes the only copy.
    if (!isSameEachStep || key != buffer || !isUsedWidely ||
        (isWritten && plan.rows && !plan.rows->dims.contains(key)))
      unsuited.insert(key);
  }

  SmallVector<Resident> residents;
  for (auto &[buffer, resident] : found) {
    resident.buffer = buffer;
    if (!resident.isTemporary && unsuited.contains(buffer))
      continue;
    if (!findOwnPart(resident, uses[buffer], plan)) {
      if (!resident.isTemporary)
        continue;
      resident.place = Resident::Place::InMemory;
    } else if (suitsRegisters(resident, uses[buffer], plan)) {
      resident.place = Resident::Place::InRegisters;
    } else if (!resident.isWritten && !resident.isTemporary) {
      findTermDim(root, resident);
    }
    residents.push_back(resident);
  }
  auto getUrgency = [&](const Resident &resident) {
    bool isReplicated = plan.rows && resident.isTemporary && !resident.rowDim;
    return std::tuple(!isReplicated, !resident.isWritten, countBytes(resident));
  };
  std::multimap<std::tuple<bool, bool, int64_t>, Resident> ordered;
  for (const Resident &resident : residents)
    ordered.emplace(getUrgency(resident), resident);
  return llvm::to_vector(llvm::make_second_range(ordered));
}

std::optional<unsigned> device::findMovingDim(memref::SubViewOp slice,
                                              Operation *loop, int64_t &step) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  if (!counted || slice->getParentOp() != loop ||
      !isOneInteger(counted.getStep()) ||
      !counted.getInductionVar().getType().isIndex() ||
      slice.getOffsets().size() != 1)
    return std::nullopt;
  unsigned dim = llvm::find(slice.getStaticOffsets(), ShapedType::kDynamic) -
                 slice.getStaticOffsets().begin();
  step = getStepOf(slice.getOffsets()[0], counted).value_or(0);
  bool isRestFixed =
      isDefinedOutside(slice.getSource(), loop) && slice.getStrides().empty() &&
      llvm::all_of(slice.getSizes(),
                   [&](Value size) { return isDefinedOutside(size, loop); });
  if (step == 0 || !isRestFixed || slice.getStaticSizes()[dim] != 1)
    return std::nullopt;
  return dim;
}

/// The inputs of a step that are small enough for the group to fetch those of
/// several steps with all of the loads in flight at once.
static SmallVector<Resident> findStreams(Operation *root,
                                         ArrayRef<BufferAccess> accesses,
                                         const DenseSet<Value> &written,
                                         const RegionPlan &plan) {
  constexpr int64_t kLoadsInFlight = 8, kMaxDepth = 64;
  SmallVector<Resident> streams;
  root->walk([&](memref::SubViewOp slice) {
    int64_t step = 0;
    if (!findMovingDim(slice, root, step) ||
        written.contains(getViewBase(slice)))
      return;
    auto uses =
        llvm::filter_to_vector(accesses, [&](const BufferAccess &access) {
          Value view = access.use->get();
          while (view != slice && isSimpleView(view.getDefiningOp()))
            view = view.getDefiningOp()->getOperand(0);
          return view == slice;
        });
    Resident stream;
    stream.buffer = slice;
    if (uses.empty() || !findOwnPart(stream, uses, plan))
      return;
    int64_t elements = ShapedType::getNumElements(stream.shape);
    if (elements == 0 || elements > plan.threads)
      return;
    stream.depth =
        std::min(plan.threads / elements * kLoadsInFlight, kMaxDepth);
    streams.push_back(stream);
  });
  return streams;
}

SmallVector<Resident> device::placeResidents(Operation *root,
                                             const RegionPlan &plan,
                                             const GPUMachine &machine) {
  SmallVector<BufferAccess> accesses = collectAccesses(root);
  DenseSet<Value> written = findWrittenBases(accesses);
  SmallVector<Resident> residents =
      findResidents(root, accesses, written, plan);
  // A fetch is a branch with barriers in it, of which OpenCL can have few.
  if (machine.isCUDA())
    residents.append(findStreams(root, accesses, written, plan));

  // This leaves the threads' scratch memory, and enough to align a resident.
  int64_t room = machine.sharedBytes - (plan.threads + 1) * kMaxElementBytes;
  SmallVector<Resident> placed;
  for (Resident &resident : residents) {
    if (resident.place == Resident::Place::OnChip &&
        countBytes(resident) > room) {
      bool mustBeOwn =
          resident.isTemporary || (resident.isWritten && plan.columns &&
                                   (resident.isExchanged || !resident.cut));
      if (mustBeOwn) {
        resident.place = Resident::Place::InMemory;
      } else if (resident.termDim) {
        int64_t &terms = resident.shape[*resident.termDim];
        while (terms > 0 && countBytes(resident) > room)
          terms = (terms - 1) / 8 * 8;
        if (terms == 0)
          continue;
        resident.place = Resident::Place::PartlyOnChip;
      } else {
        continue;
      }
    }
    if (resident.place == Resident::Place::OnChip ||
        resident.place == Resident::Place::PartlyOnChip)
      room -= llvm::alignTo(std::max<int64_t>(countBytes(resident), 1),
                            kMaxElementBytes);
    placed.push_back(resident);
  }
  return placed;
}
