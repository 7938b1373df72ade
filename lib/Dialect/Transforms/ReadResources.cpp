//===- ReadResources.cpp - Turn resources into ordinary constants ---------===//

#include "spool/Dialect/IR/Weights.h"
#include "spool/Dialect/Transforms/Passes.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace spool {
#define GEN_PASS_DEF_READRESOURCESPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;

static FailureOr<DenseElementsAttr> read(DenseResourceElementsAttr resource,
                                         Location loc) {
  auto refuse = [&] {
    return emitError(loc, "the resource '")
           << resource.getRawHandle().getKey() << "' ";
  };
  if (!resource.getRawHandle().getBlob())
    return refuse() << "has no data";
  ArrayRef<char> data = resource.getData();
  ShapedType type = resource.getType();
  if (!spool::hasAllData(resource))
    return refuse() << "has " << data.size() << " bytes, which do not fit "
                    << type;
  // A `dense` constant packs these into bits.
  if (type.getElementType().isInteger(1)) {
    SmallVector<bool> values(data.begin(), data.end());
    return DenseElementsAttr::get(type, values);
  }
  return DenseElementsAttr::getFromRawBuffer(type, data);
}

namespace {
struct ReadResources : spool::impl::ReadResourcesPassBase<ReadResources> {
  void runOnOperation() override {
    WalkResult result = getOperation().walk([](Operation *op) -> WalkResult {
      for (StringAttr name : op->getName().getAttributeNames()) {
        auto resource = op->getAttrOfType<DenseResourceElementsAttr>(name);
        if (!resource || !spool::getWeightsSymbol(resource).empty())
          continue;
        FailureOr<DenseElementsAttr> dense = read(resource, op->getLoc());
        if (failed(dense))
          return failure();
        op->setAttr(name, *dense);
      }
      return success();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
