//===- Guards.cpp - Keep ops behind the checks that they rely on ----------===//

#include "spool/Dialect/IR/Guards.h"
#include "spool/Dialect/IR/Spool.h"

#include "spool/Dialect/IR/Sizes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace spool;

static bool hasDynamicShape(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type && !type.hasStaticShape();
}

/// Whether `value` could turn out not to suit an op that its type suits.
static bool isUnverified(Value value) {
  return value.getType().isIndex() || hasDynamicShape(value);
}

static bool operandsAgree(linalg::LinalgOp kernel, Sizes &sizes) {
  if (!kernel.hasDynamicShape())
    return true;
  SmallVector<std::optional<Sizes::Size>> extents(kernel.getNumLoops());
  for (OpOperand &operand : kernel->getOpOperands()) {
    AffineMap map = kernel.getMatchingIndexingMap(&operand);
    for (auto [dim, expr] : llvm::enumerate(map.getResults())) {
      Sizes::Size size = sizes.get(operand.get(), static_cast<int64_t>(dim));
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop) {
        if (isa<AffineConstantExpr>(expr) &&
            ShapedType::isStatic(kernel.getShape(&operand)[dim]))
          continue;
        return false;
      }
      std::optional<Sizes::Size> &extent = extents[loop.getPosition()];
      if (extent.value_or(size) != size)
        return false;
      extent = size;
    }
  }
  return true;
}

static bool isInBounds(ValueRange indices, Value shaped) {
  return llvm::equal(indices, cast<ShapedType>(shaped.getType()).getShape(),
                     [](Value index, int64_t size) {
                       int64_t known = getConstantIntValue(index).value_or(-1);
                       return known >= 0 && known < size;
                     });
}

static bool forgetsSizes(Operation *op) {
  auto from = cast<ShapedType>(op->getOperand(0).getType());
  auto to = cast<ShapedType>(op->getResult(0).getType());
  if (!to.hasRank() || !from.hasRank())
    return !to.hasRank();
  return llvm::equal(from.getShape(), to.getShape(),
                     [](int64_t known, int64_t size) {
                       return size == known || ShapedType::isDynamic(size);
                     });
}

/// Whether `op`, leaving aside the ops in it, is right for all operands of its
/// types. An op on tensors or buffers that is not listed is so only if the
/// verifier has seen all of its sizes and indices.
static bool isSafe(Operation *op, Sizes &sizes) {
  if (isa_and_nonnull<arith::ArithDialect>(op->getDialect()))
    return canSpeculate(op) || !isPure(op);
  if (op->hasTrait<OpTrait::IsTerminator>() ||
      !isa_and_nonnull<bufferization::BufferizationDialect,
                       linalg::LinalgDialect, memref::MemRefDialect,
                       tensor::TensorDialect, vector::VectorDialect>(
          op->getDialect()))
    return true;
  return TypeSwitch<Operation *, bool>(op)
      .Case<tensor::CastOp, memref::CastOp>(forgetsSizes)
      .Case(
          [&](linalg::LinalgOp kernel) { return operandsAgree(kernel, sizes); })
      .Case([](ShapedDimOpInterface query) {
        auto type = cast<ShapedType>(query.getShapedValue().getType());
        return type.hasRank() && getConstantIntValue(query.getDimension());
      })
      .Case([](tensor::ExtractOp read) {
        return isInBounds(read.getIndices(), read.getTensor());
      })
      .Case([](tensor::InsertOp write) {
        return isInBounds(write.getIndices(), write.getDest());
      })
      .Case([](tensor::EmptyOp empty) {
        return llvm::all_of(empty.getDynamicSizes(), [](Value size) {
          return size.getDefiningOp<tensor::DimOp>();
        });
      })
      // These take sizes or indices from a tensor.
      .Case<tensor::GatherOp, tensor::ReshapeOp, tensor::ScatterOp>(
          [](Operation *) { return false; })
      // These assume nothing, or are kept in place by their effects.
      .Case<memref::LoadOp, memref::StoreOp, tensor::FromElementsOp,
            tensor::RankOp, vector::BroadcastOp, vector::LoadOp,
            vector::PrintOp, vector::StoreOp>([](Operation *) { return true; })
      .Default([](Operation *other) {
        return llvm::none_of(other->getOperands(), isUnverified);
      });
}

bool spool::reliesOnChecks(Operation *root) {
  Sizes sizes;
  auto visit = [&](Operation *op) {
    return isSafe(op, sizes) ? WalkResult::advance() : WalkResult::interrupt();
  };
  return root->walk(visit).wasInterrupted();
}

/// Whether a guard can go in the regions of `op`. It would spoil a kernel.
static bool isControlFlow(Operation *op) {
  return op->getNumRegions() != 0 && !op->hasTrait<OpTrait::IsTerminator>() &&
         isa_and_nonnull<affine::AffineDialect, scf::SCFDialect>(
             op->getDialect());
}

/// The uses, by `root` or in it, that must go through a guard before it.
static llvm::SetVector<OpOperand *> findExposedUses(Operation *root,
                                                    Sizes &sizes) {
  llvm::SetVector<OpOperand *> uses;
  root->walk([&](Operation *op) {
    if (isSafe(op, sizes))
      return;
    auto add = [&](Operation *user, auto isWanted) {
      bool found = false;
      for (OpOperand &use : user->getOpOperands()) {
        if (root->isAncestor(use.get().getParentRegion()->getParentOp()) ||
            !isWanted(use.get()))
          continue;
        uses.insert(&use);
        found = true;
      }
      return found;
    };
    // Any one operand keeps the op in its place.
    auto isAny = [](Value) { return true; };
    if (!add(op, isUnverified) && !add(op, isAny))
      add(root, isAny);
  });
  return uses;
}

Value spool::buildGuard(Value value, Operation *user) {
  OpBuilder builder(user);
  return GuardOp::create(builder, user->getLoc(), value.getType(), value);
}

void spool::guardAccesses(Operation *function) {
  Sizes sizes;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == function || isControlFlow(op))
      return WalkResult::advance();
    // It cannot move, and one of a parallel loop must see the loop's tensors.
    if (op->hasTrait<OpTrait::IsTerminator>())
      return WalkResult::skip();
    llvm::SmallDenseMap<Value, Value> guards;
    for (OpOperand *use : findExposedUses(op, sizes)) {
      Value &guard = guards[use->get()];
      if (!guard)
        guard = buildGuard(use->get(), op);
      use->set(guard);
    }
    return WalkResult::skip();
  });
}

bool spool::dropGuards(Operation *root) {
  bool found = false;
  root->walk([&](GuardOp guard) {
    guard.replaceAllUsesWith(guard.getValue());
    guard.erase();
    found = true;
  });
  return found;
}

bool spool::usesSpoolDialect(Operation *root) {
  auto visit = [](Operation *op) {
    return isa_and_nonnull<SpoolDialect>(op->getDialect())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return root->walk(visit).wasInterrupted();
}
