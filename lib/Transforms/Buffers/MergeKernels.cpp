//===- MergeKernels.cpp - One pass over neighbouring kernels --------------===//
//
// This runs on buffers, where the copies to slots, slices and carried state
// have appeared and can join in.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Analysis/Cost.h"
#include "spool/Dialect/IR/Sizes.h"

namespace spool {
#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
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

/// The element of a buffer that each point of a kernel uses.
using Element = std::pair<Value, AffineMap>;

static Element getElement(OpOperand &use) {
  return {use.get(), getAccessMap(use)};
}

static MemRefType getResultType(Operation *kernel) {
  return dyn_cast<MemRefType>(kernel->getOperands().back().getType());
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
  if (!type || guessByteSize(type) <= kMaxRegisterBytes)
    return false;
  auto generic = dyn_cast<linalg::GenericOp>(op);
  // A transposed operand would make the whole merged kernel go lane by lane.
  return !generic || (generic.getNumReductionLoops() == 0 &&
                      llvm::all_of(*generic.getBody(),
                                   [](Operation &nested) {
                                     return isMemoryEffectFree(&nested);
                                   }) &&
                      llvm::all_of(op->getOpOperands(), [](OpOperand &use) {
                        AffineMap map = getAccessMap(use);
                        return isWrite(use)
                                   ? map.isIdentity()
                                   : map.isMinorIdentityWithBroadcasting();
                      }));
}

/// Whether each point of one access is independent of all other points of the
/// other.
static bool canInterleave(OpOperand &lhs, OpOperand &rhs) {
  if (!isWrite(lhs) && !isWrite(rhs))
    return true;
  return lhs.get() == rhs.get() ? getAccessMap(lhs) == getAccessMap(rhs)
                                : areApart(lhs.get(), rhs.get());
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
      !Sizes().agree(first->getOperands().back(),
                     second->getOperands().back()) ||
      first->getNumOperands() + second->getNumOperands() > kMaxBuffers ||
      countOps(first) + countOps(second) > kMaxOps)
    return false;
  return llvm::all_of(first->getOpOperands(), [&](OpOperand &lhs) {
    return llvm::all_of(second->getOpOperands(), [&](OpOperand &rhs) {
      return canInterleave(lhs, rhs);
    });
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
  SetVector<Element> inputs, outputs, written;
  for (Operation *kernel : {first, second}) {
    for (OpOperand &use : kernel->getOpOperands()) {
      bool reads = kernel->getNumRegions() == 0
                       ? !isWrite(use)
                       : !kernel->getRegion(0)
                              .getArgument(use.getOperandNumber())
                              .use_empty();
      if (reads && !written.contains(getElement(use)))
        inputs.insert(getElement(use));
    }
    for (OpOperand &use : kernel->getOpOperands())
      if (isWrite(use))
        written.insert(getElement(use));
  }
  for (const Element &element : written)
    if (element == written.back() || !isTemporary(element.first, first, second))
      outputs.insert(element);

  SmallVector<AffineMap> maps(llvm::make_second_range(inputs));
  llvm::append_range(maps, llvm::make_second_range(outputs));
  OpBuilder builder(second);
  Operation *merged = linalg::GenericOp::create(
      builder, first->getLoc(), llvm::to_vector(llvm::make_first_range(inputs)),
      llvm::to_vector(llvm::make_first_range(outputs)), maps,
      SmallVector<utils::IteratorType>(getResultType(first).getRank(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &body, Location loc, ValueRange scalars) {
        DenseMap<Element, Value> current;
        for (auto [element, scalar] : llvm::zip(inputs, scalars))
          current[element] = scalar;
        for (Operation *kernel : {first, second}) {
          auto elements =
              llvm::map_to_vector(kernel->getOpOperands(), getElement);
          if (kernel->getNumRegions() == 0) {
            Value copied = current.lookup(elements[0]);
            current[elements[1]] = copied;
            continue;
          }
          Block &source = kernel->getRegion(0).front();
          IRMapping mapping;
          for (auto [argument, element] :
               llvm::zip_equal(source.getArguments(), elements))
            mapping.map(argument, current.lookup(element));
          for (Operation &op : source.without_terminator())
            body.clone(op, mapping);
          OperandRange results = source.getTerminator()->getOperands();
          for (auto [element, result] : llvm::zip_equal(
                   ArrayRef(elements).take_back(results.size()), results))
            current[element] = mapping.lookupOrDefault(result);
        }
        linalg::YieldOp::create(
            body, loc,
            llvm::map_to_vector(outputs, [&](const Element &element) {
              return current.lookup(element);
            }));
      });
  first->erase();
  second->erase();
  for (const Element &element : written)
    if (element.first.use_empty())
      element.first.getDefiningOp()->erase();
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
