//===- SelectStorage.cpp - Choose slab or ragged storage ------------------===//

#include "PassDetail.h"
#include "Promotion.h"

#include "spool/Analysis/Indices.h"
#include "spool/Analysis/Storage.h"

namespace spool {
#define GEN_PASS_DEF_SELECTSTORAGEPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-select-storage"
ALWAYS_ENABLED_STATISTIC(numSlabs, "Slabs chosen");

static bool movesInBulk(Operation *user) {
  if (updatesList(user))
    return false;
  if (auto access = dyn_cast<AccessOpInterface>(user))
    return access.getValueForm() != ValueForm::Item;
  return isa<ArrayCloseOp, ArraySizeOp, ListElementShapeOp, ListLengthOp>(user);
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

static void explainObstacle(MakeOpInterface make) {
  auto array = dyn_cast<ArrayCreateOp>(*make);
  Obstacle obstacle = array               ? findArrayObstacle(array)
                      : make.getMaxSize() ? findTapeObstacle(make)
                                          : findListObstacle(make);
  if (!obstacle)
    obstacle = {make,
                "what stood in the way went only after promotion had run"};
  if (obstacle.op->getLoc() != make.getLoc())
    obstacle.reason +=
        " (the container from " + getNodeName(make.getLoc()) + ")";
  explain(obstacle.op->getLoc(), "storage", "not promoted: " + obstacle.reason);
}

namespace {
struct SelectStorage
    : WithSizeModels<spool::impl::SelectStoragePassBase<SelectStorage>> {
  void rewriteFunction() override {
    getOperation().walk([&](MakeOpInterface make) {
      // An unused container is only there to check its operands.
      if (getContext().getRemarkEngine() && !make->use_empty())
        explainObstacle(make);
      if (auto why = findReasonForRagged(make.getContainer()))
        return explain(make.getLoc(), "storage", "ragged: " + *why);
      make.setSlab(true);
      ++numSlabs;
      explain(make.getLoc(), "storage",
              "slab: one item shape, but not only read or only filled");
    });
  }
};
} // namespace
