//===- MergeKernels.cpp - One pass over neighbouring kernels --------------===//
//
// This runs on buffers, where the copies to slots, slices and carried state
// have appeared and can join in.
//
//===----------------------------------------------------------------------===//

#include "BufferUses.h"

#include "spool/Conversion/IndependentRows.h"
#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/Statistic.h"

namespace spool {
#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-merge-kernels"
ALWAYS_ENABLED_STATISTIC(numMerged, "Kernels merged");

/// More streams than this would run out of registers and cache ways.
constexpr size_t kMaxBuffers = 20;
constexpr size_t kMaxOps = 80;
/// Keeps the search linear.
constexpr size_t kMaxOpen = 8;

namespace {
struct Access {
  Value buffer;
  AffineMap map;
  bool writes;
};
} // namespace

static MemRefType getResultType(Operation *kernel) {
  return dyn_cast<MemRefType>(kernel->getOperands().back().getType());
}

static SmallVector<Access> getAccesses(Operation *kernel) {
  SmallVector<Access> accesses;
  for (OpOperand &use : kernel->getOpOperands())
    accesses.push_back({use.get(), getAccessMap(use), isWrite(use)});
  return accesses;
}

static size_t countOps(Operation *kernel) {
  return kernel->getNumRegions() == 0
             ? 0
             : kernel->getRegion(0).front().getOperations().size();
}

static bool isCandidate(Operation *op) {
  if (!isa<linalg::GenericOp, memref::CopyOp>(op) ||
      op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    return false;
  MemRefType type = getResultType(op);
  if (!type.hasStaticShape() || getByteSize(type) <= kMaxRegisterBytes)
    return false;
  auto generic = dyn_cast<linalg::GenericOp>(op);
  // A transposed operand would make the whole merged kernel go lane by lane.
  return !generic ||
         (generic.getNumReductionLoops() == 0 &&
          llvm::all_of(
              *generic.getBody(),
              [](Operation &nested) { return isMemoryEffectFree(&nested); }) &&
          llvm::all_of(getAccesses(op), [](const Access &access) {
            return access.writes ? access.map.isIdentity()
                                 : access.map.isMinorIdentityWithBroadcasting();
          }));
}

static bool areDisjointSlices(Value lhs, Value rhs) {
  auto left = lhs.getDefiningOp<memref::SubViewOp>();
  auto right = rhs.getDefiningOp<memref::SubViewOp>();
  if (!left || !right || left.getSource() != right.getSource() ||
      !left.hasUnitStride() || !right.hasUnitStride())
    return false;
  auto endsBefore = [](memref::SubViewOp low, memref::SubViewOp high,
                       unsigned dim) {
    return !low.isDynamicOffset(dim) && !low.isDynamicSize(dim) &&
           !high.isDynamicOffset(dim) &&
           low.getStaticOffset(dim) + low.getStaticSize(dim) <=
               high.getStaticOffset(dim);
  };
  return llvm::any_of(
      llvm::seq<unsigned>(left.getSourceType().getRank()), [&](unsigned dim) {
        return endsBefore(left, right, dim) || endsBefore(right, left, dim);
      });
}

static bool isUnaliasedRoot(Value root) {
  // What a loop or a branch passes on may be any buffer. The runtime never lets
  // compiled code write to memory that another object shows.
  return isa<rt::RefType>(root.getType()) ||
         isa_and_present<memref::AllocOp, memref::GetGlobalOp>(
             root.getDefiningOp());
}

static bool areApart(Value lhs, Value rhs) {
  Value left = getViewRoot(lhs), right = getViewRoot(rhs);
  return left == right ? areDisjointSlices(lhs, rhs)
                       : isUnaliasedRoot(left) && isUnaliasedRoot(right);
}

/// Whether each point of one access is independent of all other points of the
/// other.
static bool canInterleave(const Access &lhs, const Access &rhs) {
  if (!lhs.writes && !rhs.writes)
    return true;
  return lhs.buffer == rhs.buffer ? lhs.map == rhs.map
                                  : areApart(lhs.buffer, rhs.buffer);
}

static bool areIndependent(Operation *first, Operation *second) {
  SmallVector<BufferAccess> later = collectAccesses(second);
  return llvm::all_of(collectAccesses(first), [&](const BufferAccess &lhs) {
    return llvm::all_of(later, [&](const BufferAccess &rhs) {
      return (!lhs.writes && !rhs.writes) ||
             areApart(lhs.use->get(), rhs.use->get());
    });
  });
}

static bool canMerge(Operation *first, Operation *second) {
  if (getResultType(first).getShape() != getResultType(second).getShape() ||
      first->getNumOperands() + second->getNumOperands() > kMaxBuffers ||
      countOps(first) + countOps(second) > kMaxOps)
    return false;
  SmallVector<Access> later = getAccesses(second);
  return llvm::all_of(getAccesses(first), [&](const Access &lhs) {
    return llvm::all_of(
        later, [&](const Access &rhs) { return canInterleave(lhs, rhs); });
  });
}

/// Whether `kernel` can run after `op` instead of before it.
static bool canWaitFor(Operation *kernel, Operation *op) {
  if (auto slot = dyn_cast<rt::SlotOp>(op))
    return canGoBefore(slot, kernel);
  if (isa<linalg::FillOp, linalg::GenericOp, memref::CopyOp>(op))
    return areIndependent(kernel, op);
  return isa<CheckOp, memref::AllocOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
          !op->hasTrait<OpTrait::IsTerminator>());
}

/// Whether the merged kernel is the last to need what it would store in
/// `buffer`.
static bool isTemporary(Value buffer, Operation *first, Operation *second) {
  return buffer.getDefiningOp<memref::AllocOp>() &&
         buffer.getParentBlock() == first->getBlock() &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           return user == first || user == second;
         });
}

static Operation *merge(Operation *first, Operation *second) {
  using Key = std::pair<Value, AffineMap>;
  SetVector<Key> inputs, outputs, written;
  for (Operation *kernel : {first, second}) {
    SmallVector<Access> accesses = getAccesses(kernel);
    for (auto [number, access] : llvm::enumerate(accesses)) {
      bool reads = kernel->getNumRegions() == 0
                       ? !access.writes
                       : !kernel->getRegion(0).getArgument(number).use_empty();
      if (reads && !written.contains({access.buffer, access.map}))
        inputs.insert({access.buffer, access.map});
    }
    for (const Access &access : accesses)
      if (access.writes)
        written.insert({access.buffer, access.map});
  }
  for (const Key &key : written)
    if (key == written.back() || !isTemporary(key.first, first, second))
      outputs.insert(key);

  SmallVector<AffineMap> maps(llvm::make_second_range(inputs));
  llvm::append_range(maps, llvm::make_second_range(outputs));
  OpBuilder builder(second);
  Operation *merged = linalg::GenericOp::create(
      builder, first->getLoc(), llvm::to_vector(llvm::make_first_range(inputs)),
      llvm::to_vector(llvm::make_first_range(outputs)), maps,
      SmallVector<utils::IteratorType>(getResultType(first).getRank(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &body, Location loc, ValueRange scalars) {
        DenseMap<Key, Value> current;
        for (auto [key, scalar] : llvm::zip(inputs, scalars))
          current[key] = scalar;
        for (Operation *kernel : {first, second}) {
          SmallVector<Key> keys;
          for (const Access &access : getAccesses(kernel))
            keys.emplace_back(access.buffer, access.map);
          if (kernel->getNumRegions() == 0) {
            Value copied = current.lookup(keys[0]);
            current[keys[1]] = copied;
            continue;
          }
          Block &source = kernel->getRegion(0).front();
          IRMapping mapping;
          for (auto [argument, key] :
               llvm::zip_equal(source.getArguments(), keys))
            mapping.map(argument, current.lookup(key));
          for (Operation &op : source.without_terminator())
            body.clone(op, mapping);
          OperandRange results = source.getTerminator()->getOperands();
          for (auto [key, result] : llvm::zip_equal(
                   ArrayRef(keys).take_back(results.size()), results))
            current[key] = mapping.lookupOrDefault(result);
        }
        linalg::YieldOp::create(
            body, loc, llvm::map_to_vector(outputs, [&](const Key &key) {
              return current.lookup(key);
            }));
      });
  first->erase();
  second->erase();
  for (const Key &key : written)
    if (key.first.use_empty())
      key.first.getDefiningOp()->erase();
  return merged;
}

namespace {
struct MergeKernels : spool::impl::MergeKernelsPassBase<MergeKernels> {
  void mergeIn(Block &block) {
    // The kernels that could still run as late as the current op.
    SmallVector<Operation *> open;
    for (Operation &next : llvm::make_early_inc_range(block)) {
      Operation *op = &next;
      bool isOpen = isCandidate(op);
      for (size_t number = open.size(); isOpen && number-- > 0;) {
        if (!canMerge(open[number], op))
          continue;
        op = merge(open[number], op);
        open.erase(open.begin() + number);
        ++numMerged;
      }
      llvm::erase_if(
          open, [&](Operation *kernel) { return !canWaitFor(kernel, op); });
      if (open.size() == kMaxOpen)
        open.erase(open.begin());
      if (isOpen)
        open.push_back(op);
    }
  }

  void runOnOperation() override {
    getOperation().walk([&](Block *block) {
      if (!block->empty() &&
          block->front().getParentOfType<LoopLikeOpInterface>())
        mergeIn(*block);
    });
  }
};
} // namespace
