//===- TimeNodes.cpp - Tell a profile what runs, and how much work it is --===//

#include "PassDetail.h"

#include "spool/Analysis/Aliasing.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace spool {
#define GEN_PASS_DEF_TIMENODESPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Reading the clock would take longer than a smaller kernel.
constexpr double kMinTimedPoints = 1024;

static SmallVector<int64_t> getLoopSizes(Operation *kernel) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(kernel))
    return structured.getStaticLoopRanges();
  return llvm::to_vector(
      cast<MemRefType>(kernel->getOperand(0).getType()).getShape());
}

/// What a profile calls `op`. It is empty if `op` is not timed by itself.
static std::string describe(Operation *op) {
  if (auto routine = dyn_cast<rt::RoutineOp>(op))
    return llvm::convertToSnakeFromCamelCase(
        routine.getFunction().substr(StringRef("Routine").size()));
  if (isa<rt::ParallelOp>(op))
    return "loop on threads";
  if (auto call = dyn_cast<rt::CallOp>(op))
    return llvm::any_of(call.getOperandTypes(), llvm::IsaPred<rt::RefType>) &&
                   !call->getParentOfType<LoopLikeOpInterface>()
               ? call.getFunction().str()
               : "";
  if (isa<LoopLikeOpInterface>(op)) {
    auto outer = op->getParentOfType<LoopLikeOpInterface>();
    return outer && outer.getLoc() == op->getLoc() ? "" : "loop";
  }
  if (!isKernel(op))
    return "";
  double points = 1;
  SmallVector<std::string> sizes;
  for (int64_t size : getLoopSizes(op)) {
    bool isKnown = ShapedType::isStatic(size);
    points *= isKnown ? static_cast<double>(size) : kMinTimedPoints;
    if (size != 1)
      sizes.push_back(isKnown ? std::to_string(size) : "?");
  }
  if (points < kMinTimedPoints)
    return "";
  return (isa<memref::CopyOp>(op) ? "copy " : "kernel ") +
         llvm::join(sizes, "x");
}

static Value buildProduct(ImplicitLocOpBuilder &builder, int64_t factor,
                          ArrayRef<OpFoldResult> sizes) {
  Value product = arith::ConstantIndexOp::create(builder, factor);
  for (OpFoldResult size : sizes)
    product = builder.createOrFold<arith::MulIOp>(
        product,
        getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size));
  return product;
}

/// The float operations of a kernel, and the bytes of the buffers that it uses.
static std::pair<Value, Value> buildWork(ImplicitLocOpBuilder &builder,
                                         Operation *op) {
  Value flops = buildProduct(builder, 0, {}), bytes = flops;
  if (!isKernel(op))
    return {flops, bytes};
  SetVector<Value> buffers(llvm::from_range, op->getOperands());
  Value points;
  if (auto kernel = dyn_cast<linalg::LinalgOp>(op)) {
    auto sizes =
        llvm::map_to_vector(kernel.createLoopRanges(builder, builder.getLoc()),
                            [](Range range) { return range.size; });
    int64_t count = llvm::count_if(*kernel.getBlock(), [](Operation &each) {
      return isa<arith::ArithDialect, math::MathDialect>(each.getDialect()) &&
             each.getNumOperands() != 0 &&
             isa<FloatType>(each.getOperand(0).getType());
    });
    flops = buildProduct(builder, count, sizes);
    points = buildProduct(builder, 1, sizes);
    for (auto load : kernel.getBlock()->getOps<memref::LoadOp>())
      if (load.getMemref().getParentBlock() != kernel.getBlock())
        buffers.insert(load.getMemref());
  }
  for (Value buffer : buffers) {
    if (!isa<MemRefType>(buffer.getType()))
      continue;
    Value count = buildProduct(
        builder, 1, memref::getMixedSizes(builder, builder.getLoc(), buffer));
    // A lookup reads only some of its table.
    if (points)
      count = builder.createOrFold<arith::MinUIOp>(count, points);
    bytes = builder.createOrFold<arith::AddIOp>(
        bytes, buildProduct(builder, getByteSize(getElementTypeOrSelf(buffer)),
                            {count}));
  }
  return {flops, bytes};
}

static Operation *findAbsorbedBy(Operation *op) {
  auto kernel = dyn_cast_if_present<linalg::GenericOp>(op);
  return kernel ? findAbsorbed(kernel) : nullptr;
}

static void time(Operation *op, StringRef what) {
  // What a kernel takes in must stay next to it.
  Operation *absorbed = findAbsorbedBy(op);
  ImplicitLocOpBuilder builder(op->getLoc(), absorbed ? absorbed : op);
  auto [flops, bytes] = buildWork(builder, op);
  rt::CallOp::create(
      builder, TypeRange(), rt::Function::SpanBegin,
      ValueRange{rt::StringOp::create(builder, what), flops, bytes});
  builder.setInsertionPointAfter(op);
  rt::CallOp::create(builder, TypeRange(), rt::Function::SpanEnd,
                     ValueRange{buildProduct(builder, 0, {})});
}

namespace {
struct TimeNodes : spool::impl::TimeNodesPassBase<TimeNodes> {
  void runOnOperation() override {
    SmallVector<std::pair<Operation *, std::string>> timed;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (std::string what = describe(op);
          !what.empty() && !findAbsorbedBy(op->getNextNode()))
        timed.emplace_back(op, std::move(what));
      // Only the call's own thread has a profile.
      return isKernel(op) || isa<rt::ParallelOp>(op) ? WalkResult::skip()
                                                     : WalkResult::advance();
    });
    for (auto &[op, what] : timed)
      time(op, what);
  }
};
} // namespace
