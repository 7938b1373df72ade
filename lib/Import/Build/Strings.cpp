//===- Strings.cpp - Tensors of strings -----------------------------------===//

#include "spool/Import/Build/Strings.h"

#include "spool/Dialect/IR/Strings.h"
#include "spool/Import/Build/Routines.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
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

/// Lists the results of a routine that are new strings, until `releaseStrings`.
static constexpr StringLiteral kNewStringsAttr = "new_strings";

void build::markNewStrings(ArrayRef<Tensor> results) {
  SmallVector<int64_t> positions;
  for (auto [position, result] : llvm::enumerate(results))
    if (result.dtype == DType::String)
      positions.push_back(static_cast<int64_t>(position));
  if (positions.empty())
    return;
  Operation *routine = results.front().value.getDefiningOp();
  routine->setDiscardableAttr(kNewStringsAttr,
                              Builder(routine).getDenseI64ArrayAttr(positions));
}

/// Whether `step` makes strings, and no id of one can be in what it leaves.
static bool makesOnlyTemporaries(Block &step) {
  SetVector<Value> ids;
  auto follow = [&](ValueRange values) {
    for (Value value : values)
      if (getElementTypeOrSelf(value).isInteger(64))
        ids.insert(value);
  };
  step.walk([&](RoutineOp routine) {
    if (makesStrings(routine))
      follow(routine.getOutputs());
    if (auto marks = routine->getAttrOfType<DenseI64ArrayAttr>(kNewStringsAttr))
      for (int64_t position : marks.asArrayRef())
        follow(routine->getResult(position));
  });
  for (size_t next = 0; next < ids.size(); ++next) {
    for (Operation *user : ids[next].getUsers()) {
      if (isa<RoutineOp, CheckOp>(user))
        continue;
      if (user == step.getTerminator() || isa<SpoolDialect>(user->getDialect()))
        return false;
      if (user->hasTrait<OpTrait::IsTerminator>())
        user = user->getParentOp();
      follow(user->getResults());
      for (Region &region : user->getRegions())
        follow(region.getArguments());
    }
  }
  return !ids.empty();
}

void build::releaseStrings(FunctionOpInterface function) {
  function.walk([](scf::WhileOp loop) {
    for (Block *step : {loop.getBeforeBody(), loop.getAfterBody()}) {
      if (!makesOnlyTemporaries(*step))
        continue;
      auto builder = OpBuilder::atBlockBegin(step);
      Type scalar = RankedTensorType::get({}, builder.getI64Type());
      auto mark = RoutineOp::create(builder, loop.getLoc(), scalar,
                                    "string_mark", ValueRange());
      builder.setInsertionPoint(step->getTerminator());
      RoutineOp::create(builder, loop.getLoc(), TypeRange(), "string_release",
                        mark.getOutputs());
    }
  });
  function.walk([](RoutineOp routine) {
    routine->removeDiscardableAttr(kNewStringsAttr);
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
