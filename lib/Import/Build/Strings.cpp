//===- Strings.cpp - Tensors of strings -----------------------------------===//

#include "spool/Import/Build/Strings.h"

#include "spool/Dialect/IR/Strings.h"
#include "spool/Import/Build/Regions.h"
#include "spool/Import/Build/Routines.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

Scalar build::makeString(Emitter &emitter, StringRef bytes) {
  return Scalar::getBits(emitter, DType::String, emitter.getStringId(bytes));
}

std::optional<StringRef> build::findBytes(Scalar string) {
  ArrayRef<StringRef> constants = string.getEmitter().getStrings();
  APInt id;
  if (!matchPattern(string.getValue(), m_ConstantInt(&id)) ||
      id.uge(constants.size()))
    return std::nullopt;
  return constants[id.getZExtValue()];
}

Tensor build::joinStrings(const Tensor &parts, StringRef separator) {
  Emitter &emitter = *parts.emitter;
  return callRoutine(
             emitter, "string_join",
             {parts, Tensor::get(makeString(emitter, separator))},
             getOutline(DType::String, Indices(parts.shape).drop_back()))
      .front();
}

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

/// Whether a step may change only a few elements of `carried`, and so take less
/// time than going through all of them would.
static bool isUpdatedInPart(Value carried) {
  auto type = dyn_cast<RankedTensorType>(carried.getType());
  return type && type.getRank() > 0 &&
         llvm::any_of(carried.getUses(), isUpdatedBy);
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
  for (size_t next = 0; next < ids.size(); ++next) {
    for (OpOperand &use : ids[next].getUses()) {
      Operation *user = use.getOwner();
      unsigned position = use.getOperandNumber();
      if (isa<RoutineOp, CheckOp>(user))
        continue;
      if (isa<SpoolDialect>(user->getDialect()))
        return failure();
      if (user == loop.getConditionOp()) {
        Value passed = loop.getAfterArguments()[position - 1];
        if (isUpdatedInPart(passed))
          return failure();
        follow(passed);
      } else if (user == loop.getYieldOp()) {
        if (!llvm::is_contained(getMarks(loop), position))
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

void build::declareStrings(FunctionOpInterface function,
                           ArrayRef<StringRef> constants) {
  if (constants.size() == 1 || !readsStrings(function))
    return;
  std::string bytes;
  SmallVector<int64_t> ends, order;
  for (StringRef constant : constants.drop_front()) {
    bytes += constant;
    ends.push_back(static_cast<int64_t>(bytes.size()));
    order.push_back(static_cast<int64_t>(ends.size()));
  }
  llvm::sort(order, [&](int64_t lhs, int64_t rhs) {
    return constants[lhs] < constants[rhs];
  });

  auto builder = OpBuilder::atBlockBegin(&function.front());
  SmallVector<Value> operands;
  auto addConstant = [&](auto values) {
    auto type =
        RankedTensorType::get(static_cast<int64_t>(values.size()),
                              builder.getIntegerType(8 * sizeof(values[0])));
    operands.push_back(arith::ConstantOp::create(
        builder, function.getLoc(), DenseElementsAttr::get(type, values)));
  };
  addConstant(llvm::arrayRefFromStringRef(bytes));
  addConstant(ArrayRef(ends));
  addConstant(ArrayRef(order));
  // The inputs got their ids before the runtime knew the constants.
  SmallVector<Value> inputs;
  for (BlockArgument argument : function.getArguments())
    if (function.getArgAttr(argument.getArgNumber(), kStringAttr))
      inputs.push_back(argument);
  operands.append(inputs);
  auto routine = RoutineOp::create(builder, function.getLoc(),
                                   ValueRange(inputs).getTypes(),
                                   kStringConstants, operands);
  for (auto [input, output] : llvm::zip_equal(inputs, routine.getOutputs()))
    input.replaceAllUsesExcept(output, routine);
}
