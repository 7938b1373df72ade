//===- Strings.cpp - Tensors of strings -----------------------------------===//

#include "spool/Import/Build/Strings.h"

#include "spool/Dialect/IR/Strings.h"
#include "spool/Import/Build/Routines.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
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
