//===- Lowerable.cpp - Find ranks, and refuse what cannot be lowered ------===//

#include "Lowerings.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace spool::standard {

static bool isSpoolOp(Operation *op) {
  return isa_and_present<SpoolDialect>(op->getDialect());
}

static bool isUnranked(Value value) {
  return isa<UnrankedTensorType>(value.getType());
}

static bool isContainer(Type type) { return getItemType(type) != nullptr; }

static bool holdsContainer(Type type) {
  auto visit = [](Type part) {
    return isContainer(part) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return type.walk(visit).wasInterrupted();
}

/// Ops on containers become calls, which need no guard. That of an unranked
/// tensor moves to where the tensor has a rank.
static void dropGuard(GuardOp guard) {
  for (Operation *user : guard->getUsers()) {
    auto cast = dyn_cast<tensor::CastOp>(user);
    if (!cast || isUnranked(cast))
      continue;
    OpBuilder builder(cast->getNextNode());
    auto moved = GuardOp::create(builder, guard.getLoc(), cast.getType(),
                                 cast.getResult());
    cast.getResult().replaceAllUsesExcept(moved, moved);
  }
  guard.replaceAllUsesWith(guard.getValue());
  guard.erase();
}

static RankedTensorType withRank(Value tensor, int64_t rank) {
  return cast<TensorType>(tensor.getType())
      .clone(SmallVector<int64_t>(rank, ShapedType::kDynamic));
}

/// The rank that the item type gives to the tensor that `op` stores or reads.
static std::optional<int64_t> getRankFromItems(Operation *op) {
  Type item = getItemType(op->getOperand(0).getType());
  auto type = dyn_cast_if_present<RankedTensorType>(
      item ? item : getItemType(op->getResult(0).getType()));
  if (!type || isa<ListElementShapeOp>(op))
    return std::nullopt;
  if (isa<ArrayScatterOp, ArrayGatherOp, ListFromTensorOp, ListScatterOp,
          ListScatterIntoOp, ListGatherOp, ListStackOp>(op))
    return type.getRank() + 1;
  if (isa<ArraySplitOp, ArrayConcatOp, ListSplitOp, ListConcatOp>(op))
    return std::max<int64_t>(type.getRank(), 1);
  return type.getRank();
}

/// The rank that a cast, which is certain to run, requires of `result`.
static std::optional<int64_t> getRankFromCasts(Value result) {
  for (Operation *user : result.getUsers())
    if (auto cast = dyn_cast<tensor::CastOp>(user);
        cast && !isUnranked(cast) &&
        cast->getBlock() == result.getParentBlock())
      return cast.getType().getRank();
  return std::nullopt;
}

static void giveRank(OpResult result, int64_t rank) {
  Operation *op = result.getOwner();
  OpBuilder builder(op->getNextNode());
  Type unranked = result.getType();
  result.setType(withRank(result, rank));
  auto erased = tensor::CastOp::create(builder, op->getLoc(), unranked, result);
  result.replaceAllUsesExcept(erased, erased);
}

/// Has the users of a cast that erases a rank take its source. Upstream would
/// make an unranked buffer on the stack at each step of a loop, and fold two
/// casts whose check always fails into an invalid one.
static void bypass(tensor::CastOp erased) {
  Value source = erased.getSource();
  int64_t rank = erased.getSource().getType().getRank();
  IRRewriter rewriter(erased.getContext());
  for (Operation *user : llvm::to_vector(erased->getUsers())) {
    rewriter.setInsertionPoint(user);
    Location loc = user->getLoc();
    if (isa<tensor::RankOp>(user)) {
      rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(user, rank);
    } else if (auto dim = dyn_cast<tensor::DimOp>(user);
               dim && dim.getConstantIndex().value_or(0) < rank) {
      dim.getSourceMutable().set(source);
    } else if (auto cast = dyn_cast<tensor::CastOp>(user);
               cast && !isUnranked(cast)) {
      auto type = llvm::cast<RankedTensorType>(cast.getType());
      if (succeeded(verifyCompatibleShape(source.getType(), type))) {
        cast.getSourceMutable().set(
            GuardOp::create(rewriter, loc, source.getType(), source));
        continue;
      }
      Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
      rewriter.replaceOpWithNewOp<tensor::EmptyOp>(
          cast, type, SmallVector<Value>(type.getNumDynamicDims(), zero));
    }
  }
}

static LogicalResult refuseUnranked(Operation *op, Value tensor) {
  return op->emitOpError("cannot be lowered to upstream dialects, since the "
                         "rank of its ")
         << tensor.getType()
         << " is unknown; give the item type a rank, or cast the tensor to one";
}

static LogicalResult findRanks(Operation *op) {
  OpBuilder builder(op);
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = operand.get();
    if (!isUnranked(tensor))
      continue;
    auto cast = tensor.getDefiningOp<tensor::CastOp>();
    if (cast && !isUnranked(cast.getSource()))
      operand.set(cast.getSource());
    else if (std::optional<int64_t> rank = getRankFromItems(op))
      operand.set(
          GuardOp::create(builder, op->getLoc(), withRank(tensor, *rank),
                          buildCheckedCast(builder, op->getLoc(), tensor,
                                           withRank(tensor, *rank))));
    else
      return refuseUnranked(op, tensor);
  }
  for (OpResult result : op->getResults()) {
    if (!isUnranked(result) || result.use_empty())
      continue;
    std::optional<int64_t> rank = getRankFromItems(op);
    if (!rank)
      rank = getRankFromCasts(result);
    if (!rank)
      return refuseUnranked(op, result);
    giveRank(result, *rank);
  }
  return success();
}

static InFlightDiagnostic refuse(Operation *op) {
  return op->emitOpError("cannot be lowered to upstream dialects, since ");
}

static LogicalResult verifyPlace(Operation *op, ModuleOp module) {
  auto function =
      isa<func::FuncOp>(op) ? op : op->getParentOfType<func::FuncOp>();
  if (!function || function->getParentOp() != module)
    return refuse(op) << "it is not in a func.func of the pass's module";
  return success();
}

/// Whether it is known who owns a container that `op` takes or gives.
static bool mayPassContainers(Operation *op) {
  if (isa<UnrealizedConversionCastOp>(op))
    return op->getNumOperands() == 1 && op->getNumResults() == 1 &&
           isContainer(op->getOperand(0).getType()) &&
           isContainer(op->getResult(0).getType());
  return isSpoolOp(op) ||
         isa<arith::SelectOp, func::CallOp, func::FuncOp, func::ReturnOp,
             scf::ConditionOp, scf::ExecuteRegionOp, scf::ForOp, scf::IfOp,
             scf::IndexSwitchOp, scf::WhileOp, scf::YieldOp, ub::PoisonOp>(op);
}

static LogicalResult verifyOp(Operation *op, ModuleOp module) {
  if (auto routine = dyn_cast<RoutineOp>(op))
    return refuse(op) << "only Spool's runtime has " << routine.getCalleeAttr();
  SmallVector<Type> types(op->getResultTypes());
  llvm::append_range(types, op->getOperandTypes());
  if (auto function = dyn_cast<FunctionOpInterface>(op)) {
    llvm::append_range(types, function.getArgumentTypes());
    llvm::append_range(types, function.getResultTypes());
  }
  if ((isSpoolOp(op) || llvm::any_of(types, holdsContainer)) &&
      failed(verifyPlace(op, module)))
    return failure();
  for (Type type : types)
    if (holdsContainer(type) && (!isContainer(type) || !mayPassContainers(op)))
      return refuse(op) << "it takes or gives " << type
                        << "; only Spool's ops, structured control flow and "
                           "direct calls may pass containers";

  for (Value operand : op->getOperands()) {
    if (!isContainer(operand.getType()))
      continue;
    Region *home = operand.getParentRegion();
    if (!home->hasOneBlock())
      return refuse(op)
             << "its container is made in a region of several blocks";
    for (Operation *parent = op->getParentOp(); parent != home->getParentOp();
         parent = parent->getParentOp())
      if (isa<scf::ForallOp, scf::ParallelOp>(parent))
        return refuse(op) << "the steps of a parallel loop would share its "
                             "container";
  }
  return success();
}

LogicalResult makeLowerable(ModuleOp module) {
  module.walk([](GuardOp guard) {
    if (isUnranked(guard) || isContainer(guard.getType()))
      dropGuard(guard);
  });
  SmallVector<Operation *> ops;
  WalkResult walked = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isSpoolOp(op))
      ops.push_back(op);
    return WalkResult(verifyOp(op, module));
  });
  // The verifier may have more to say once it knows the ranks.
  if (walked.wasInterrupted() || llvm::any_of(ops, [](Operation *op) {
        return failed(findRanks(op)) || failed(verify(op));
      }))
    return failure();
  SmallVector<tensor::CastOp> erasures;
  module.walk([&](tensor::CastOp cast) {
    if (isUnranked(cast) && !isUnranked(cast.getSource()))
      erasures.push_back(cast);
  });
  llvm::for_each(erasures, bypass);
  return success();
}

} // namespace spool::standard
