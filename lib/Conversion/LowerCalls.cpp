//===- LowerCalls.cpp - Let a function that was not inlined fail ----------===//
//
// A failed check returns an `i32` from whatever function it is in. So that is
// all that such a function may return.
//
//===----------------------------------------------------------------------===//

#include "LowerCalls.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace spool {
#define GEN_PASS_DEF_LOWERCALLSPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Room for the largest frame that `spool-plan-buffers` makes, and for what
/// that calls.
constexpr int64_t kReservedStackBytes = 192 << 10;

/// The type of the place for a result. No buffer can hold a reference.
static Type getPlaceType(Type type) {
  if (isa<rt::RefType>(type))
    return LLVM::LLVMPointerType::get(type.getContext());
  return MemRefType::get({}, type);
}

static Value castTo(OpBuilder &builder, Type type, Value value) {
  return UnrealizedConversionCastOp::create(builder, value.getLoc(), type,
                                            value)
      .getResult(0);
}

static Value buildPlace(OpBuilder &builder, Location loc, Type type) {
  Type place = getPlaceType(type);
  if (auto buffer = dyn_cast<MemRefType>(place))
    return memref::AllocaOp::create(builder, loc, buffer);
  Value one = LLVM::ConstantOp::create(builder, loc, builder.getI64Type(), 1);
  return LLVM::AllocaOp::create(builder, loc, place, place, one);
}

static void buildStore(OpBuilder &builder, Location loc, Value value,
                       Value place) {
  if (isa<MemRefType>(place.getType()))
    memref::StoreOp::create(builder, loc, value, place);
  else
    LLVM::StoreOp::create(builder, loc, castTo(builder, place.getType(), value),
                          place);
}

static Value buildLoad(OpBuilder &builder, Location loc, Type type,
                       Value place) {
  if (isa<MemRefType>(place.getType()))
    return memref::LoadOp::create(builder, loc, place, ValueRange());
  return castTo(builder, type,
                LLVM::LoadOp::create(builder, loc, place.getType(), place));
}

static void lowerCallee(func::FuncOp function) {
  Location loc = function.getLoc();
  Block &body = function.front();
  auto builder = OpBuilder::atBlockBegin(&body);
  // A recursion may have no loop that would poll.
  CheckOp::create(builder, loc, rt::RunningOp::create(builder, loc),
                  ErrorCode::Cancelled, "the call was cancelled", ValueRange());
  Value reserved =
      arith::ConstantIndexOp::create(builder, loc, kReservedStackBytes);
  rt::CallOp::create(builder, loc, TypeRange(), rt::Function::CheckCallDepth,
                     reserved);

  Operation *end = body.getTerminator();
  builder.setInsertionPoint(end);
  for (Value result : end->getOperands())
    buildStore(builder, loc, result,
               body.addArgument(getPlaceType(result.getType()), loc));
  Value ok = arith::ConstantIntOp::create(builder, loc, 0, /*width=*/32);
  end->setOperands(ok);
  function.setType(
      builder.getFunctionType(body.getArgumentTypes(), ok.getType()));
  function->removeAttr(kCalleeAttr);
}

static void lowerCall(func::CallOp call) {
  Location loc = call.getLoc();
  IRRewriter rewriter(call.getContext());
  rewriter.setInsertionPointToStart(
      &call->getParentOfType<func::FuncOp>().front());
  SmallVector<Value> arguments(call.getOperands());
  for (Type type : call.getResultTypes())
    arguments.push_back(buildPlace(rewriter, loc, type));

  rewriter.setInsertionPoint(call);
  auto status = func::CallOp::create(rewriter, loc, call.getCalleeAttr(),
                                     rewriter.getI32Type(), arguments);
  rt::PropagateOp::create(rewriter, loc, status.getResult(0));
  SmallVector<Value> results;
  for (auto [type, place] :
       llvm::zip_equal(call.getResultTypes(),
                       ArrayRef(arguments).take_back(call.getNumResults())))
    results.push_back(buildLoad(rewriter, loc, type, place));
  rewriter.replaceOp(call, results);
}

namespace {
struct LowerCalls : spool::impl::LowerCallsPassBase<LowerCalls> {
  void runOnOperation() override {
    DenseSet<StringRef> callees;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (!function->hasAttr(kCalleeAttr))
        continue;
      callees.insert(function.getName());
      lowerCallee(function);
    }
    if (callees.empty())
      return markAllAnalysesPreserved();
    getOperation().walk([&](func::CallOp call) {
      if (callees.contains(call.getCallee()))
        lowerCall(call);
    });
  }
};
} // namespace
