//===- KeepOnlySizes.cpp - Push the sizes of what is only measured --------===//

#include "PassDetail.h"

#include "spool/Analysis/Loops.h"
#include "spool/Dialect/IR/Containers.h"

#include "llvm/ADT/EquivalenceClasses.h"

namespace spool {
#define GEN_PASS_DEF_KEEPONLYSIZESPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-keep-only-sizes"
ALWAYS_ENABLED_STATISTIC(numShrunk, "Tapes that keep only sizes");

/// Whether `use` of a container would work as well with the items' sizes.
static bool needsOnlySizes(OpOperand &use, RankedTensorType item) {
  Operation *op = use.getOwner();
  if (WriteOpInterface push = matchPush(op))
    return matchContainerUse(use) &&
           tensor::preservesStaticInformation(item, push.getValue().getType());
  ReadOpInterface pop = matchPop(op);
  if (!pop)
    return !getSuccessorValues(use).empty();
  return alwaysFits(item, pop) && pop.getValue().getType() == item &&
         llvm::all_of(pop.getValue().getUsers(), llvm::IsaPred<tensor::DimOp>);
}

static bool holdsOnlyWhatIsPushed(Value container, RankedTensorType item) {
  Operation *op = container.getDefiningOp();
  if (auto make = dyn_cast_if_present<MakeOpInterface>(op))
    return make.getMaxSize() && alwaysFits(item, make);
  if (op && updatesList(op))
    return container == op->getResult(0) && (matchPush(op) || matchPop(op));
  return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(
      op ? op : container.getParentBlock()->getParentOp());
}

template <typename OpT>
static void dropShape(Operation *op) {
  if (auto shaped = dyn_cast_or_null<OpT>(op)) {
    shaped.getShapeMutable().clear();
    shaped.setHasShape(false);
  }
}

static void storeSizes(IRRewriter &rewriter, Value container,
                       RankedTensorType sizesType) {
  if (isa<ListType>(container.getType()))
    container.setType(ListType::get(sizesType));
  else
    container.setType(StackType::get(sizesType));
  dropShape<ListEmptyOp>(container.getDefiningOp());
  for (Operation *op : container.getUsers()) {
    Location loc = op->getLoc();
    if (WriteOpInterface push = matchPush(op)) {
      rewriter.setInsertionPoint(op);
      SmallVector<Value> sizes;
      for (int64_t dim : llvm::seq(sizesType.getNumElements()))
        sizes.push_back(rewriter.createOrFold<arith::IndexCastOp>(
            loc, sizesType.getElementType(),
            rewriter.createOrFold<tensor::DimOp>(loc, push.getValue(), dim)));
      op->setOperand(1, tensor::FromElementsOp::create(rewriter, loc, sizes));
    } else if (ReadOpInterface pop = matchPop(op)) {
      dropShape<ListPopOp>(op);
      Value sizes = pop.getValue();
      sizes.setType(sizesType);
      for (Operation *dim : llvm::to_vector(sizes.getUsers())) {
        rewriter.setInsertionPoint(dim);
        rewriter.replaceOpWithNewOp<arith::IndexCastOp>(
            dim, rewriter.getIndexType(),
            tensor::ExtractOp::create(rewriter, loc, sizes,
                                      dim->getOperand(1)));
      }
    }
  }
}

namespace {
struct KeepOnlySizes : spool::impl::KeepOnlySizesPassBase<KeepOnlySizes> {
  void rewriteFunction() override {
    llvm::EquivalenceClasses<Value> versions;
    SmallVector<Value> made;
    getOperation().walk([&](Operation *op) {
      if (auto make = dyn_cast<MakeOpInterface>(op); make && make.getMaxSize())
        versions.insert(made.emplace_back(make.getContainer()));
      if (updatesList(op))
        versions.unionSets(op->getOperand(0), op->getResult(0));
      for (OpOperand &use : op->getOpOperands())
        if (isa<ListType, StackType>(use.get().getType()))
          for (Value next : getSuccessorValues(use))
            versions.unionSets(use.get(), next);
    });
    IRRewriter rewriter(&getContext());
    for (Value container : made) {
      auto item = dyn_cast<RankedTensorType>(getItemType(container.getType()));
      if (!item || item.hasStaticShape() ||
          !llvm::all_of(versions.members(container), [&](Value version) {
            return holdsOnlyWhatIsPushed(version, item) &&
                   llvm::all_of(version.getUses(), [&](OpOperand &use) {
                     return needsOnlySizes(use, item);
                   });
          }))
        continue;
      for (Value version : versions.members(container))
        storeSizes(
            rewriter, version,
            RankedTensorType::get(item.getRank(), rewriter.getI64Type()));
      explain(container.getLoc(), "storage",
              "holds only the sizes of its items, since no more is read");
      ++numShrunk;
    }
  }
};
} // namespace
