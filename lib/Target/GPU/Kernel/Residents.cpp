//===- Residents.cpp - Choose the buffers that stay on chip ---------------===//

#include "Residents.h"

#include "spool/Analysis/BufferUses.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"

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
  return getByteSize(RankedTensorType::get(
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

static SmallVector<Resident> findResidents(Operation *root,
                                           const RegionPlan &plan) {
  llvm::MapVector<Value, Resident> found;
  DenseSet<Value> written, unsuited;
  root->walk([&](memref::AllocOp alloc) { found[alloc].isTemporary = true; });
  SmallVector<BufferAccess> accesses = collectAccesses(root);
  for (const BufferAccess &access : accesses)
    if (access.writes)
      written.insert(access.base);
  for (const BufferAccess &access : accesses) {
    // What is written moves whole. Of the rest, only the part that is used.
    bool isWritten = written.contains(access.base);
    Value buffer = access.use->get();
    bool isSameEachStep = isa<LoopLikeOpInterface>(root);
    while (isSimpleView(buffer.getDefiningOp()) &&
           (isWritten || root->isAncestor(buffer.getDefiningOp()))) {
      isSameEachStep &= buffer.getDefiningOp()->getNumOperands() == 1;
      buffer = buffer.getDefiningOp()->getOperand(0);
    }
    Value key = isWritten ? access.base : buffer;
    found[key].isWritten = isWritten;
    // Single elements of a large buffer are a record or a table, and no state.
    constexpr int64_t kMaxScalarStateBytes = 4 << 10;
    auto type = cast<MemRefType>(key.getType());
    bool isUsedWidely = isa<linalg::LinalgOp>(access.use->getOwner()) ||
                        (isWritten && type.hasStaticShape() &&
                         getByteSize(type) <= kMaxScalarStateBytes);
    // Of a buffer that no group owns, one group writes the only copy.
    if (!isSameEachStep || key != buffer || !isUsedWidely ||
        (isWritten && plan.rows && !plan.rows->dims.contains(key)))
      unsuited.insert(key);
  }

  SmallVector<Resident> residents;
  for (auto &[buffer, resident] : found) {
    auto type = cast<MemRefType>(buffer.getType());
    if (!resident.isTemporary &&
        (unsuited.contains(buffer) || !type.hasStaticShape()))
      continue;
    resident.buffer = buffer;
    resident.shape.assign(type.getShape());
    if (plan.rows && plan.rows->dims.contains(buffer)) {
      resident.rowDim = plan.rows->dims.lookup(buffer);
      resident.shape[*resident.rowDim] = plan.rowsPerGroup;
    }
    if (!resident.isWritten && !resident.isTemporary)
      findTermDim(root, resident);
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

SmallVector<Resident> device::placeResidents(Operation *root,
                                             const RegionPlan &plan,
                                             int64_t sharedBytes) {
  // This leaves the threads' scratch memory, and enough to align a resident.
  int64_t room = sharedBytes - (plan.threads + 1) * kMaxElementBytes;
  SmallVector<Resident> placed;
  for (Resident &resident : findResidents(root, plan)) {
    if (countBytes(resident) > room) {
      if (resident.isTemporary) {
        resident.place = Resident::Place::InMemory;
        placed.push_back(resident);
        continue;
      }
      if (!resident.termDim)
        continue;
      int64_t &terms = resident.shape[*resident.termDim];
      while (terms > 0 && countBytes(resident) > room)
        terms = (terms - 1) / 8 * 8;
      if (terms == 0)
        continue;
      resident.place = Resident::Place::PartlyOnChip;
    }
    room -= llvm::alignTo(std::max<int64_t>(countBytes(resident), 1),
                          kMaxElementBytes);
    placed.push_back(resident);
  }
  return placed;
}
