//===- StringLifetimes.cpp - Free the strings that loops make -------------===//

#include "spool/Import/Build/StringLifetimes.h"

#include "spool/Dialect/IR/Strings.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

/// Lists the results of a routine that are new strings, or the operands of a
/// loop that are strings, until `releaseStrings`.
static constexpr StringLiteral kStringsAttr = "strings";

static void setMarks(Operation *op, ArrayRef<int64_t> positions) {
  if (!positions.empty())
    op->setDiscardableAttr(kStringsAttr,
                           Builder(op).getDenseI64ArrayAttr(positions));
}

static ArrayRef<int64_t> getMarks(Operation *op) {
  auto marks = op->getAttrOfType<DenseI64ArrayAttr>(kStringsAttr);
  return marks ? marks.asArrayRef() : ArrayRef<int64_t>();
}

void build::markNewStrings(ArrayRef<Tensor> results) {
  SmallVector<int64_t> positions;
  for (auto [position, result] : llvm::enumerate(results))
    if (result.dtype == DType::String)
      positions.push_back(static_cast<int64_t>(position));
  if (!positions.empty())
    setMarks(results.front().value.getDefiningOp(), positions);
}

void build::markCarriedStrings(Operation *loop, ArrayRef<int64_t> positions) {
  setMarks(loop, positions);
}

/// Whether a step that gives `carried` takes as long as going through all of it
/// would. One that appends, slices or changes an element does not.
static bool isMadeAnew(Value carried) {
  constexpr int64_t kFewElements = 64;
  auto type = dyn_cast<RankedTensorType>(carried.getType());
  if (!type || (type.hasStaticShape() && type.getNumElements() <= kFewElements))
    return true;
  Operation *maker = carried.getDefiningOp();
  if (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                      tensor::ExpandShapeOp>(maker))
    return isMadeAnew(maker->getOperand(0));
  return isa_and_present<RoutineOp, linalg::GenericOp>(maker);
}

/// The operands of the yield of `loop` that may hold strings which it made.
/// Fails if it makes none, or if an id of one may last in any other way.
static FailureOr<SetVector<OpOperand *>> findCarriedIds(scf::WhileOp loop) {
  SetVector<Value> ids;
  auto follow = [&](ValueRange values) {
    for (Value value : values)
      if (getElementTypeOrSelf(value).isInteger(64))
        ids.insert(value);
  };
  loop.walk([&](RoutineOp routine) {
    if (makesStrings(routine))
      follow(routine.getOutputs());
    for (int64_t position : getMarks(routine))
      follow(routine->getResult(position));
  });
  SetVector<OpOperand *> carried;
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds to `ids`.
  for (size_t next = 0; next < ids.size(); ++next) {
    for (OpOperand &use : ids[next].getUses()) {
      Operation *user = use.getOwner();
      unsigned position = use.getOperandNumber();
      if (isa<RoutineOp, CheckOp>(user))
        continue;
      if (isa<SpoolDialect>(user->getDialect()))
        return failure();
      if (user == loop.getConditionOp()) {
        follow(loop.getAfterArguments()[position - 1]);
      } else if (user == loop.getYieldOp()) {
        if (!llvm::is_contained(getMarks(loop), position) ||
            !isMadeAnew(use.get()))
          return failure();
        carried.insert(&use);
        follow(loop.getBeforeArguments()[position]);
      } else if (isa<scf::YieldOp>(user) &&
                 isa<scf::IfOp>(user->getParentOp())) {
        follow(user->getParentOp()->getResult(position));
      } else {
        if (user->hasTrait<OpTrait::IsTerminator>())
          user = user->getParentOp();
        follow(user->getResults());
        for (Region &region : user->getRegions())
          follow(region.getArguments());
      }
    }
  }
  if (ids.empty())
    return failure();
  return carried;
}

void build::releaseStrings(FunctionOpInterface function) {
  function.walk([](scf::WhileOp loop) {
    FailureOr<SetVector<OpOperand *>> carried = findCarriedIds(loop);
    if (failed(carried))
      return;
    OpBuilder builder(loop);
    Location loc = loop.getLoc();
    Type scalar = RankedTensorType::get({}, builder.getI64Type());
    SmallVector<Value> operands =
        RoutineOp::create(builder, loc, scalar, "string_mark", ValueRange())
            .getOutputs();
    builder.setInsertionPoint(loop.getYieldOp());
    for (OpOperand *use : *carried)
      operands.push_back(isa<TensorType>(use->get().getType())
                             ? use->get()
                             : tensor::FromElementsOp::create(
                                   builder, loc, scalar, use->get()));
    auto release = RoutineOp::create(
        builder, loc, ValueRange(operands).drop_front().getTypes(),
        "string_release", operands);
    for (auto [use, kept] : llvm::zip_equal(*carried, release.getOutputs()))
      use->set(
          kept.getType() == use->get().getType()
              ? Value(kept)
              : tensor::ExtractOp::create(builder, loc, kept, ValueRange()));
    setMarks(release,
             llvm::to_vector(llvm::seq<int64_t>(release->getNumResults())));
  });
  function.walk([](Operation *op) {
    if (isa<RoutineOp, scf::WhileOp>(op))
      op->removeDiscardableAttr(kStringsAttr);
  });
}
