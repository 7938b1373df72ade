//===- CopiesToLinalg.cpp - Turn copies between buffers into linalg -------===//

#include "spool/Conversion/Passes.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace spool {
#define GEN_PASS_DEF_CONVERTCOPIESTOLINALGPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

void spool::convertCopiesToLinalg(Operation *root) {
  root->walk([](memref::CopyOp copy) {
    if (!llvm::all_of(copy->getOperandTypes(), llvm::IsaPred<MemRefType>))
      return;
    OpBuilder builder(copy);
    // Bufferization leaves such a copy where a slice is updated in place.
    if (copy.getSource() != copy.getTarget())
      linalg::makeMemRefCopyOp(builder, copy.getLoc(), copy.getSource(),
                               copy.getTarget());
    copy.erase();
  });
}

namespace {
struct ConvertCopiesToLinalg
    : spool::impl::ConvertCopiesToLinalgPassBase<ConvertCopiesToLinalg> {
  void runOnOperation() override { convertCopiesToLinalg(getOperation()); }
};
} // namespace
