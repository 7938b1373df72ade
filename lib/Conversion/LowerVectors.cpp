//===- LowerVectors.cpp - Bring vector ops down to what LLVM has ----------===//

#include "spool/Analysis/Walks.h"
#include "spool/Conversion/Passes.h"

#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace spool {
#define GEN_PASS_DEF_LOWERVECTORSPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace mlir::vector;
using namespace spool;

/// The offsets of a gather or a scatter count elements, which upstream's
/// lowering takes to be adjacent. So they are given a copy of a view that has
/// gaps.
static void closeGaps(Operation *op) {
  if (!isa<GatherOp, ScatterOp>(op))
    return;
  Value view = op->getOperand(0);
  auto type = dyn_cast<MemRefType>(view.getType());
  if (!type || type.areTrailingDimsContiguous(type.getRank()))
    return;
  OpBuilder builder(op);
  Location loc = op->getLoc();
  Value copy = memref::AllocOp::create(
      builder, loc, memref::getMixedSizes(builder, loc, view),
      type.getElementType());
  memref::CopyOp::create(builder, loc, view, copy);
  op->setOperand(0, copy);
  builder.setInsertionPointAfter(op);
  if (isa<ScatterOp>(op))
    memref::CopyOp::create(builder, loc, copy, view);
}

static void addReductionPatterns(RewritePatternSet &patterns) {
  MaskOp::getCanonicalizationPatterns(patterns, patterns.getContext());
  populateVectorMultiReductionLoweringPatterns(
      patterns, VectorMultiReductionLowering::InnerParallel);
  populateVectorContractLoweringPatterns(patterns,
                                         VectorContractLowering::OuterProduct);
  populateVectorScanLoweringPatterns(patterns);
}

static void addTransferPatterns(RewritePatternSet &patterns) {
  populateVectorTransferPermutationMapLoweringPatterns(patterns);
  // Loops would pass each vector through the stack.
  populateVectorToSCFConversionPatterns(
      patterns, VectorTransferToSCFOptions().enableFullUnroll());
  populateVectorGatherLoweringPatterns(patterns);
  populateVectorGatherToConditionalLoadPatterns(patterns);
}

static void addRemainingPatterns(RewritePatternSet &patterns) {
  populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
  populateVectorMaskMaterializationPatterns(patterns,
                                            /*force32BitVectorIndices=*/false);
  populateVectorMaskOpLoweringPatterns(patterns);
  populateVectorBitCastLoweringPatterns(patterns);
  populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorFromElementsUnrollPatterns(patterns);
  populateVectorToElementsUnrollPatterns(patterns);
  populateVectorInsertExtractStridedSliceTransforms(patterns);
  populateVectorInterleaveLoweringPatterns(patterns);
  populateVectorRankReducingFMAPattern(patterns);
  populateVectorShapeCastLoweringPatterns(patterns);
  populateVectorStepLoweringPatterns(patterns);
  populateVectorTransposeLoweringPatterns(patterns,
                                          VectorTransposeLowering::EltWise);
}

namespace {
struct LowerVectors : spool::impl::LowerVectorsPassBase<LowerVectors> {
  void runOnOperation() override {
    if (!containsOp(getOperation(), [](Operation *op) {
          return isa_and_present<VectorDialect>(op->getDialect());
        }))
      return markAllAnalysesPreserved();
    getOperation().walk(closeGaps);
    GreedyRewriteConfig config;
    config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
    // Each group leaves ops that only the later ones lower.
    for (auto add :
         {addReductionPatterns, addTransferPatterns, addRemainingPatterns}) {
      RewritePatternSet patterns(&getContext());
      add(patterns);
      (void)applyPatternsGreedily(getOperation(), std::move(patterns), config);
    }
  }
};
} // namespace
