//===- SpoolToLinalg.cpp - Turn bias ops into linalg ----------------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/GuardedPass.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {
#define GEN_PASS_DEF_CONVERTSPOOLTOLINALGPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

static Value lower(OpBuilder &builder, BiasAddOp op) {
  Location loc = op.getLoc();
  RankedTensorType type = op.getType();
  int64_t rank = type.getRank();
  int64_t channel = getChannelDim(op.getDataFormat(), rank);
  auto wanted =
      builder.createOrFold<tensor::DimOp>(loc, op.getValue(), channel);
  auto found = builder.createOrFold<tensor::DimOp>(loc, op.getBias(), 0);
  buildCheckEqual(builder, loc, found, wanted,
                  "the bias has {} entries, but the value has {} channels");

  AffineMap all = builder.getMultiDimIdentityMap(rank);
  Value empty = tensor::EmptyOp::create(
      builder, loc, tensor::getMixedSizes(builder, loc, op.getValue()),
      type.getElementType());
  Operation *sum =
      buildKernel(builder, loc, {op.getValue(), op.getBias()}, empty,
                  {all, all.getSubMap(channel), all},
                  [&](OpBuilder &body, ValueRange scalars) {
                    return buildAdd(body, loc, scalars[0], scalars[1]);
                  });
  return buildCast(builder, loc, sum->getResult(0), type);
}

static Value lower(OpBuilder &builder, BiasAddGradOp op) {
  Location loc = op.getLoc();
  int64_t rank = op.getBackprop().getType().getRank();
  int64_t channel = getChannelDim(op.getDataFormat(), rank);
  Type element = op.getType().getElementType();
  bool widens = element.isF16() || element.isBF16();
  Type wide = widens ? builder.getF32Type() : element;

  OpFoldResult size =
      tensor::getMixedSize(builder, loc, op.getBackprop(), channel);
  Value zeros = buildSplat(builder, loc, size, buildZero(builder, loc, wide));
  auto addTerm = [&](OpBuilder &body, ValueRange scalars) {
    Value term = scalars[0];
    if (widens)
      term = arith::ExtFOp::create(body, loc, wide, term);
    return buildAdd(body, loc, scalars[1], term);
  };
  AffineMap all = builder.getMultiDimIdentityMap(rank);
  Value sums = buildKernel(builder, loc, op.getBackprop(), zeros,
                           {all, all.getSubMap(channel)}, addTerm)
                   ->getResult(0);
  if (widens) {
    Value empty = tensor::EmptyOp::create(builder, loc, size, element);
    sums = buildElementwise(
        builder, loc, sums, empty, [&](OpBuilder &body, ValueRange scalars) {
          return arith::TruncFOp::create(body, loc, element, scalars[0]);
        });
  }
  return buildCheckedCast(builder, loc, sums, op.getType());
}

namespace {
struct ConvertSpoolToLinalg
    : spool::impl::ConvertSpoolToLinalgPassBase<ConvertSpoolToLinalg> {
  bool takesBranches() override { return true; }

  void rewriteFunction() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      if (auto add = dyn_cast<BiasAddOp>(op))
        rewriter.replaceOp(op, lower(rewriter, add));
      else if (auto grad = dyn_cast<BiasAddGradOp>(op))
        rewriter.replaceOp(op, lower(rewriter, grad));
    });
  }
};
} // namespace
