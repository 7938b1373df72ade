//===- JournalWrites.cpp - Let a failed call undo its writes --------------===//
//
// The runtime tells by the address whether a write reaches a variable, so the
// analysis here need only not miss one.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"

#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"

namespace spool {
#define GEN_PASS_DEF_JOURNALWRITESPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-journal-writes"
ALWAYS_ENABLED_STATISTIC(numInPlace, "Writes to variables in place");

/// Has the runtime record the part of `buffer` that `op` writes.
static void preserve(Operation *op, Value buffer) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  auto addProduct = [&](Value sum, Value lhs, Value rhs) {
    return builder.createOrFold<arith::AddIOp>(
        sum, builder.createOrFold<arith::MulIOp>(lhs, rhs));
  };
  auto buildShape = [&](ValueRange dims) -> Value {
    SmallVector<Value> words{constant(static_cast<int64_t>(dims.size()))};
    llvm::append_range(words, dims);
    return rt::ShapeOp::create(builder, words);
  };

  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  ValueRange sizes = layout.getSizes(), strides = layout.getStrides();
  Value offset = layout.getOffset();
  if (auto store = dyn_cast<memref::StoreOp>(op)) {
    for (auto [index, stride] : llvm::zip_equal(store.getIndices(), strides))
      offset = addProduct(offset, index, stride);
    sizes = strides = {};
  }
  Value width = constant(getByteSize(getElementTypeOrSelf(buffer)));
  Value address = addProduct(
      memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer), offset,
      width);
  rt::CallOp::create(
      builder, TypeRange(), rt::Function::Preserve,
      ValueRange{address, width, buildShape(sizes), buildShape(strides)});
}

namespace {
struct JournalWrites : spool::impl::JournalWritesPassBase<JournalWrites> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    auto variables = llvm::filter_to_vector(
        function.getOps<rt::ViewOp>(),
        [](rt::ViewOp view) { return view.getWritable(); });
    if (variables.empty())
      return;
    BufferViewFlowAnalysis flow(function);
    DenseSet<Value> aliases;
    for (rt::ViewOp variable : variables)
      aliases.insert_range(flow.resolve(variable));
    function.walk([&](MemoryEffectOpInterface op) {
      for (Value operand : op->getOperands()) {
        if (!isa<MemRefType>(operand.getType()) || !aliases.contains(operand) ||
            !op.getEffectOnValue<MemoryEffects::Write>(operand))
          continue;
        preserve(op, operand);
        ++numInPlace;
        explain(op.getLoc(), "update",
                "updated in place: the rest of the variable is not copied");
      }
    });
  }
};
} // namespace
