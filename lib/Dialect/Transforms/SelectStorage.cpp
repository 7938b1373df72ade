//===- SelectStorage.cpp - Choose slab or ragged storage ------------------===//

#include "PassDetail.h"

#include "spool/Analysis/Storage.h"

#include "llvm/ADT/TypeSwitch.h"

namespace spool {
#define GEN_PASS_DEF_SELECTSTORAGEPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-select-storage"
ALWAYS_ENABLED_STATISTIC(numSlabs, "Slabs chosen");

static bool movesInBulk(Operation *user) {
  return isa<ArrayScatterOp, ArrayGatherOp, ArraySplitOp, ArrayConcatOp,
             ArraySizeOp, ArrayCloseOp, ListGatherOp, ListStackOp, ListConcatOp,
             ListLengthOp, ListElementShapeOp>(user);
}

/// Why `container` should stay ragged, or nothing if it should not.
static std::optional<StringRef> findReasonForRagged(Value container) {
  Type itemType = getItemType(container.getType());
  auto tensor = dyn_cast<TensorType>(itemType);
  if (!tensor)
    return "it holds containers";
  if (!tensor.hasStaticShape())
    return "its items have no one static shape";
  if (!suitsSlab(tensor))
    return "its items are large enough to share";
  if (llvm::all_of(container.getUsers(), movesInBulk))
    return "its items only move in bulk";
  return std::nullopt;
}

namespace {
struct SelectStorage : spool::impl::SelectStoragePassBase<SelectStorage> {
  void rewriteFunction() override {
    getOperation().walk([&](Operation *op) {
      TypeSwitch<Operation *>(op)
          .Case<ArrayCreateOp, StackCreateOp, ListEmptyOp, ListReserveOp,
                ListFromTensorOp, ListScatterOp, ListSplitOp>([&](auto create) {
            if (std::optional<StringRef> why = findReasonForRagged(create))
              return explain(op->getLoc(), "storage", "ragged: " + *why);
            create.setSlab(true);
            ++numSlabs;
            explain(op->getLoc(), "storage",
                    "slab: one item shape, but not only read or only filled");
          });
    });
  }
};
} // namespace
