//===- CustomGradients.cpp - Nodes with a gradient of their own -----------===//

#include "CustomGradients.h"

#include "ModelFile.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/Gradients.h"
#include "spool/Import/Build/Kernels.h"

#include "mlir/IR/TypeUtilities.h"

using namespace spool;
using namespace spool::tf;

static bool isDifferentiable(const Tensor &tensor) {
  return tensor.kind == Kind::Data && tensor.isRanked() &&
         hasGradient(tensor.value.getType());
}

namespace {
/// A gradient's function takes `before`, a cotangent for each output, and
/// `after`.
struct Call {
  StringRef function;
  ArrayRef<Tensor> before, after;
  /// What each of its results is the gradient of.
  Tensors targets;
};
} // namespace

/// Builds the function into the region of a `spool.custom_gradient`.
static bool applyFunction(Importer &importer, CallPath path, const Node &node,
                          const Call &call,
                          llvm::MutableArrayRef<Tensor> outputs) {
  Emitter &emitter = importer.emitter;
  const Slice *slice = importer.findGradient(call.function);
  if (!slice || llvm::errorToBool(importer.addFrames(*slice)) ||
      slice->graph->results.size() != call.targets.size() ||
      slice->graph->numArguments !=
          call.before.size() + outputs.size() + call.after.size() ||
      llvm::any_of(outputs,
                   [](const Tensor &x) {
                     return x.kind == Kind::Data && !x.isRanked();
                   }) ||
      llvm::none_of(outputs, isDifferentiable) ||
      llvm::none_of(call.targets, isDifferentiable))
    return false;
  auto block = std::make_unique<mlir::Block>();
  SmallVector<Value> values, inputs;
  {
    Tensors state(emitter.state.begin(), emitter.state.end());
    Emitter::Scope scope(emitter, *block, /*mayHalt=*/true);
    Tensors arguments(call.before);
    for (const Tensor &output : outputs) {
      if (!isDifferentiable(output)) {
        arguments.push_back(output.kind == Kind::Data
                                ? zeros(emitter, output.dtype, output.shape)
                                : output);
        continue;
      }
      values.push_back(output.value);
      arguments.push_back(Tensor::get(
          emitter, block->addArgument(output.value.getType(), emitter.loc),
          output.dtype, output.shape));
    }
    llvm::append_range(arguments, call.after);
    Tensors results = importer.importSlice(
        *slice, arguments, importer.extendPath(path, node, /*callee=*/1));
    SmallVector<Value> gradients;
    for (auto [target, result] : llvm::zip(call.targets, results)) {
      if (!isDifferentiable(target) || emitter.isHalted())
        continue;
      if (!result.value || result.dtype != target.dtype ||
          failed(mlir::verifyCompatibleShape(result.value.getType(),
                                             target.value.getType()))) {
        emitter.halt();
        continue;
      }
      inputs.push_back(target.value);
      gradients.push_back(buildCheckedCast(
          emitter.builder, emitter.loc, result.value, target.value.getType()));
    }
    // The import then starts over without custom gradients.
    if (emitter.isHalted() && !emitter.isOutdated)
      emitter.refuse(ErrorCode::InvalidArgument,
                     "its gradient cannot be built");
    if (emitter.isHalted())
      inputs.clear();
    else
      emitter.create<YieldOp>(gradients);
    emitter.state = state;
  }
  if (inputs.empty()) {
    emitter.discard(std::move(block));
    return false;
  }
  auto op = emitter.create<CustomGradientOp>(
      mlir::ValueRange(values).getTypes(), values, inputs, mlir::StringAttr(),
      mlir::StringAttr());
  op.getBackward().push_back(block.release());
  unsigned next = 0;
  for (Tensor &output : llvm::make_filter_range(outputs, isDifferentiable))
    output =
        Tensor::get(emitter, op.getResult(next++), output.dtype, output.shape);
  return true;
}

static bool applyOverride(Importer &importer, CallPath path, const Node &node,
                          StringRef type, ArrayRef<Tensor> inputs,
                          Tensors &outputs) {
  if (type == "Identity" && outputs.size() == 1 && !inputs.empty() &&
      isDifferentiable(inputs[0]) && isDifferentiable(outputs[0]) &&
      inputs[0].value.getType() == outputs[0].value.getType()) {
    outputs[0] = withRule(outputs[0], "same", inputs[0]);
    return true;
  }
  auto saved = importer.file.savedGradients.find(type);
  if (saved == importer.file.savedGradients.end() || node.op != "IdentityN")
    return false;
  const auto &[function, numCaptured, positions] = saved->second;
  if (numCaptured > inputs.size())
    return false;
  Call call{function, {}, inputs.take_back(numCaptured), {}};
  for (size_t position : positions)
    call.targets.push_back(position < inputs.size() ? inputs[position]
                                                    : Tensor());
  return applyFunction(importer, path, node, call,
                       llvm::MutableArrayRef(outputs).drop_back(numCaptured));
}

void tf::markCustomGradient(Importer &importer, CallPath path, const Node &node,
                            ArrayRef<Tensor> inputs, Tensors &outputs) {
  if (!node.def)
    return;
  const proto::AttrValue *callee = findAttr(*node.def, "f"),
                         *type = findAttr(*node.def, "_gradient_op_type");
  auto pairs = llvm::make_filter_range(
      importer.file.graph.library().gradient(),
      [&](const proto::GradientDef &entry) {
        return entry.function_name() ==
               (callee ? StringRef(callee->func().name()) : node.op);
      });
  // A call always has a type of gradient, which is just that of its body.
  StringRef name;
  if (!pairs.empty() && node.op != "SymbolicGradient") {
    name = pairs.begin()->gradient_func();
    if (applyFunction(importer, path, node, {name, inputs, {}, Tensors(inputs)},
                      outputs))
      return;
  } else if (type && type->s() != node.op && !callee) {
    name = type->s();
    if (applyOverride(importer, path, node, name, inputs, outputs))
      return;
  } else {
    return;
  }
  for (Tensor &output : outputs)
    output = refuseGradient(
        output, inputs,
        "its custom gradient '" + name +
            "' was not saved with the model, or cannot be compiled");
}
