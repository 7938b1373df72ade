//===- OpContext.cpp - What the import of one node works with -------------===//

#include "OpContext.h"

#include "spool/Import/Build/Polynomials.h"

#include "mlir/IR/Matchers.h"

using namespace spool;
using namespace spool::onnx;

Tensors onnx::flatten(Emitter &emitter, ArrayRef<Edge> edges) {
  Tensors tensors;
  for (const Edge &edge : edges)
    tensors.append(
        {edge, Tensor::get(Scalar::fromCondition(emitter, edge.isPresent))});
  return tensors;
}

Edges onnx::unflatten(ArrayRef<Tensor> tensors) {
  Edges edges;
  for (; tensors.size() >= 2; tensors = tensors.drop_front(2))
    edges.emplace_back(tensors[0], tensors[1].getScalar().isNonZero());
  return edges;
}

bool OpContext::checkInputs(const OpEntry &entry) {
  ArrayRef<OperandRule> rules = entry.operands;
  bool endsInRun = !rules.empty() && rules.back().isVariadic;
  if (inputs.size() > rules.size() && !endsInRun) {
    emitter.refuse(ErrorCode::InvalidArgument,
                   "expects at most " + Twine(rules.size()) + " inputs");
    return false;
  }
  OperandChecker checker{*this, getOpName(), entry.dtypes, std::nullopt};
  for (size_t index : llvm::seq(std::max(inputs.size(), rules.size()))) {
    const OperandRule &rule = rules[std::min(index, rules.size() - 1)];
    if (!(*this)[index]) {
      if (rule.isOptional && (!rule.isVariadic || index >= inputs.size()))
        continue;
      emitter.refuse(ErrorCode::InvalidArgument,
                     "input " + Twine(index) + " is missing");
      return false;
    }
    if (rule.kind != Kind::Absent)
      require(inputs[index].isPresent, "input ", index,
              " is an empty optional");
    if (!checker.check(index, rule, inputs[index]))
      return false;
  }
  return true;
}

Edges OpContext::import(Importer &importer, const proto::Node &node,
                        const Scope &scope, ArrayRef<Edge> inputs) {
  const OpEntry &entry = *OpTable::get().find(node);
  return unflatten(buildNode(importer.emitter, [&](Choices &choices) {
    OpContext op(importer, node, scope, inputs, choices);
    if (op.checkInputs(entry))
      entry.import(op);
    for (const Tensor &output : op.outputs)
      checkShape(op, output.shape);
    return op.isHalted() ? Tensors() : flatten(op, op.outputs);
  }));
}

Scalar OpContext::getScalar(size_t input, DType dtype, double fallback) {
  const Tensor &tensor = (*this)[input];
  if (!tensor || !require(tensor.getNumElements() == 1, "expects input ", input,
                          " to have one element, but got shape ", tensor.shape))
    return Scalar::get(emitter, dtype, fallback);
  return tensor.getScalar().to(dtype);
}

Index OpContext::getIndex(size_t input, Index fallback) {
  return (*this)[input] ? getScalar(input, DType::Int64).toIndex() : fallback;
}

std::optional<Shape> OpContext::getList(StringRef attribute, size_t input) {
  if ((*this)[input])
    return getIndices((*this)[input], limits::kListedSizes);
  if (!hasAttribute(attribute))
    return std::nullopt;
  SmallVector<int64_t> listed = getInts(attribute);
  return Shape(listed.begin(), listed.end());
}

SmallVector<int64_t> OpContext::getAxes(Indices listed, int64_t rank) {
  SmallVector<int64_t> axes;
  for (Index each : listed) {
    std::optional<int64_t> axis = getAxis(each, rank);
    if (!axis || !require(!llvm::is_contained(axes, *axis), "axis ", *axis,
                          " is listed twice"))
      return {};
    axes.push_back(*axis);
  }
  return axes;
}

/// Makes the sizes that meet known to be equal, where they are or may be taken
/// to be.
static void alignSizes(OpContext &op, Indices lhs, Indices rhs) {
  for (auto [a, b] : llvm::zip(llvm::reverse(lhs), llvm::reverse(rhs)))
    if (!a.resolve().is(1) && !b.resolve().is(1) &&
        (findDifference(a, b) == 0 || op.guess(a == b)))
      assumeEqual(a, b);
}

Shape OpContext::broadcastOrGuess(Indices lhs, Indices rhs) {
  // An error is no reason to compile again, so it comes before the guess.
  require(canBroadcast(lhs, rhs), "shapes ", Shape(lhs), " and ", Shape(rhs),
          " do not broadcast");
  alignSizes(*this, lhs, rhs);
  return llvm::map_to_vector<4>(broadcast(lhs, rhs),
                                std::mem_fn(&Index::resolve));
}

bool OpContext::requireBroadcast(const Tensor &tensor, Indices shape) {
  Condition fits = tensor.shape.size() <= shape.size();
  for (auto [size, full] :
       llvm::zip(llvm::reverse(tensor.shape), llvm::reverse(shape)))
    fits = fits && (size == full || size == 1);
  require(fits, "shape ", tensor.shape, " does not broadcast to ",
          Shape(shape));
  alignSizes(*this, tensor.shape, shape);
  return !isHalted();
}

bool onnx::isShortConstant(const Tensor &tensor) {
  return countUpTo(tensor.shape, kMaxUnrolled / 2) &&
         !isComplex(tensor.dtype) &&
         matchPattern(tensor.value, mlir::m_Constant());
}

Tensor onnx::spellOut(Emitter &emitter, DType dtype, Indices shape,
                      function_ref<Scalar(Indices)> formula) {
  SmallVector<Value> elements;
  for (int64_t offset : llvm::seq(product(shape).getStatic()))
    elements.push_back(formula(delinearize(offset, shape))
                           .materialize(emitter, dtype)
                           .getValue());
  return Tensor::fromElements(emitter, dtype, shape, elements);
}

Tensor OpContext::combine(ArrayRef<Tensor> operands, DType dtype,
                          function_ref<Scalar(ArrayRef<Scalar>)> formula) {
  Shape shape = operands[0].shape;
  for (const Tensor &operand : operands.drop_front())
    shape = broadcastOrGuess(shape, operand.shape);
  if (isHalted())
    return zeros(emitter, dtype, {});
  std::vector<Stored> stored(operands.begin(), operands.end());
  auto evaluate = [&](Indices at) {
    SmallVector<Scalar> elements;
    for (auto [operand, source] : llvm::zip_equal(operands, stored))
      elements.push_back(source.at(unbroadcast(at, operand.shape, shape)));
    return formula(elements).materialize(emitter, dtype).to(dtype);
  };
  if (llvm::all_of(operands, isShortConstant) &&
      countUpTo(shape, kMaxUnrolled) && !isComplex(dtype))
    return spellOut(emitter, dtype, shape, evaluate);

  // The result follows the fullest operand, and of those a transposed one.
  auto getMerit = [&](const Stored &operand) {
    return std::tuple(llvm::count_if(operand.source.shape,
                                     [](Index size) { return !size.is(1); }),
                      operand.order.size(), !llvm::is_sorted(operand.order));
  };
  const Stored &model =
      *llvm::max_element(stored, [&](const Stored &lhs, const Stored &rhs) {
        return getMerit(lhs) < getMerit(rhs);
      });
  if (model.order.size() != shape.size())
    return generate(emitter, dtype, shape, evaluate);
  return generateLike(model, dtype, shape, evaluate);
}
