//===- Graphs.cpp - Build the nodes of a graph ----------------------------===//

#include "OpContext.h"

#include "spool/Import/Build/Gradients.h"

using namespace spool;
using namespace spool::onnx;

Edges Importer::findAll(ArrayRef<StringRef> names, const Scope &scope) {
  Edges edges;
  for (StringRef name : names) {
    const Edge *edge = scope.find(name);
    if (!edge && !name.empty())
      emitter.refuse(ErrorCode::InvalidArgument,
                     "nothing gives the value '" + name + "'");
    edges.push_back(edge ? *edge : Edge());
  }
  return edges;
}

Edges Importer::importCall(const proto::Node &node, const Function &function,
                           ArrayRef<Edge> inputs, const Frame &caller) {
  const Plan &plan = planner.getPlan(function.body);
  Edges arguments(inputs);
  arguments.resize(std::max(inputs.size(), plan.inputs.size()));
  CallPath path =
      paths.try_emplace({caller.path, &node}, paths.size() + 1).first->second;
  return importGraph(plan, arguments,
                     {function.opset, path, &node, &function, &caller},
                     /*outer=*/nullptr);
}

void Importer::importNode(const proto::Node &node, Scope &scope) {
  locate(getLabel(node));
  if (buildsLeft == 0)
    return emitter.refuse(ErrorCode::ResourceExhausted,
                          "the shapes in the loops and branches around it take "
                          "too many attempts to settle");
  --buildsLeft;
  Edges inputs = findAll(
      SmallVector<StringRef>(node.input().begin(), node.input().end()), scope);
  if (emitter.isHalted())
    return;
  const Function *function = file.findFunction(node);
  Edges outputs = function ? importCall(node, *function, inputs, scope.frame)
                           : OpContext::import(*this, node, scope, inputs);
  outputs.resize(node.output_size());
  for (auto [name, output] : llvm::zip_equal(node.output(), outputs)) {
    if (!name.empty() && !output)
      emitter.refuse(ErrorCode::InvalidArgument,
                     "it has no output to give as '" + name + "'");
    if (!name.empty())
      scope.values.try_emplace(name, output);
  }
}

Edges Importer::importGraph(const Plan &plan, ArrayRef<Edge> arguments,
                            const Frame &frame, const Scope *outer) {
  if (arguments.size() != plan.inputs.size())
    emitter.refuse(ErrorCode::InvalidArgument,
                   "a graph of " + Twine(plan.inputs.size()) +
                       " inputs is given " + Twine(arguments.size()));
  auto goesOn = [&] {
    if (emitter.hasRefused())
      emitter.halt();
    return !emitter.isHalted();
  };
  mlir::Location own = emitter.loc;
  Scope scope{frame, outer};
  auto watched = ArrayRef(plan.outputs)
                     .take_back(&plan == &main ? options.watched.size() : 0);
  auto mark = [&](StringRef name) {
    for (auto [number, wanted] : llvm::enumerate(watched))
      if (name == wanted && goesOn())
        scope.values[name] = watch(scope.values[name], number);
  };
  for (auto [name, argument] : llvm::zip(plan.inputs, arguments)) {
    if (!name.empty())
      scope.values[name] = argument;
    mark(name);
  }
  for (const proto::Tensor *tensor : plan.initializers) {
    locate(tensor->name());
    if (goesOn())
      scope.values[tensor->name()] = readConstant(*tensor);
    mark(tensor->name());
  }
  for (const proto::Node *node : plan.nodes) {
    if (goesOn())
      importNode(*node, scope);
    llvm::for_each(node->output(), mark);
  }
  emitter.loc = own;
  Edges outputs = goesOn() ? findAll(plan.outputs, scope) : Edges();
  if (!llvm::all_of(outputs, [](const Edge &edge) { return !!edge; }))
    emitter.refuse(ErrorCode::InvalidArgument,
                   "an output of a graph has no value");
  return goesOn() ? outputs : Edges();
}
