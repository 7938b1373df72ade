//===- Plan.cpp - Which nodes run, and in what order ----------------------===//

#include "Plan.h"

#include "OpTable.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

using namespace spool;
using namespace spool::onnx;

static llvm::Error refuseNesting() {
  return makeError(ErrorCode::Unimplemented,
                   "functions and subgraphs nest more than " +
                       Twine(limits::kNesting) +
                       " deep, or a function calls itself");
}

Expected<const Plan *> Planner::planInner(const proto::Graph &graph,
                                          unsigned depth) {
  if (!plans.contains(&graph)) {
    if (depth > limits::kNesting)
      return refuseNesting();
    auto getName = [](const proto::ValueInfo &info) {
      return StringRef(info.name());
    };
    Expected<Plan> made =
        plan(graph, llvm::map_to_vector(graph.input(), getName),
             llvm::map_to_vector(graph.output(), getName), depth);
    if (!made)
      return made.takeError();
    plans[&graph] = std::make_unique<Plan>(std::move(*made));
  }
  return plans[&graph].get();
}

Expected<SmallVector<StringRef>>
Planner::planNode(const proto::Node &node, Plan &outer, unsigned depth) {
  SmallVector<StringRef> reads(node.input().begin(), node.input().end());
  SmallVector<const proto::Graph *> graphs;
  for (const proto::Attribute &attribute : node.attribute())
    if (attribute.has_g())
      graphs.push_back(&attribute.g());
  const Function *function = file.findFunction(node);
  const OpEntry *entry = OpTable::get().find(node);
  if (function) {
    graphs = {&function->body};
  } else if (!entry) {
    std::string name = isInStandardDomain(node)
                           ? node.op_type()
                           : node.domain() + "." + node.op_type();
    if (missingNames.insert(name).second)
      missingOps.push_back({name, getLabel(node).str()});
  } else if (entry->inputsToBeRandom <= node.input_size()) {
    randomNodes.push_back(&node);
  }

  ++outer.size;
  for (const proto::Graph *graph : graphs) {
    Expected<const Plan *> inner = planInner(*graph, depth + 1);
    if (!inner)
      return inner.takeError();
    if (!function)
      llvm::append_range(reads, (*inner)->captures);
    outer.size += (*inner)->size;
    outer.height = std::max(outer.height, (*inner)->height + 1);
  }
  if (outer.height > limits::kNesting)
    return refuseNesting();
  if (outer.size > limits::kInlinedNodes)
    return makeError(ErrorCode::ResourceExhausted,
                     "the model has more than " + Twine(limits::kInlinedNodes) +
                         " nodes, with its functions inlined");
  return reads;
}

/// Keeps the order of the file, unless a node comes before one that it reads.
static llvm::Error sortNodes(const proto::Graph &graph,
                             ArrayRef<std::optional<SmallVector<int>>> sources,
                             Plan &plan) {
  enum State : uint8_t { New, Open, Done };
  std::vector<State> states(sources.size(), New);
  for (int root : llvm::seq(graph.node_size())) {
    if (!sources[root] || states[root] == Done)
      continue;
    SmallVector<std::pair<int, ArrayRef<int>>> stack = {{root, *sources[root]}};
    while (!stack.empty()) {
      auto &[node, left] = stack.back();
      states[node] = left.empty() ? Done : Open;
      if (left.empty()) {
        plan.nodes.push_back(&graph.node(stack.pop_back_val().first));
        continue;
      }
      int next = left.consume_front();
      if (states[next] == Open)
        return makeError(ErrorCode::InvalidArgument,
                         getLabel(graph.node(next)) +
                             ": the node depends on itself");
      if (states[next] == New)
        stack.emplace_back(next, *sources[next]);
    }
  }
  return llvm::Error::success();
}

Expected<Plan> Planner::plan(const proto::Graph &graph,
                             ArrayRef<StringRef> inputs,
                             ArrayRef<StringRef> outputs, unsigned depth) {
  Plan plan;
  plan.graph = &graph;
  plan.inputs.assign(inputs);
  plan.outputs.assign(outputs);
  llvm::DenseSet<StringRef> settled(llvm::from_range, inputs);
  settled.insert("");
  llvm::DenseMap<StringRef, int> producers;
  for (auto [index, node] : llvm::enumerate(graph.node()))
    for (StringRef name : node.output())
      if (!settled.contains(name) && !producers.try_emplace(name, index).second)
        return makeError(ErrorCode::InvalidArgument,
                         "two nodes give the value '" + name + "'");
  llvm::DenseMap<StringRef, const proto::Tensor *> initializers;
  for (const proto::Tensor &tensor : graph.initializer())
    initializers[tensor.name()] = &tensor;

  // For each node that is needed, those that it reads.
  std::vector<std::optional<SmallVector<int>>> sources(graph.node_size());
  for (SmallVector<StringRef> wanted(outputs); !wanted.empty();) {
    StringRef name = wanted.pop_back_val();
    if (!settled.insert(name).second)
      continue;
    auto producer = producers.find(name);
    if (producer == producers.end()) {
      if (const proto::Tensor *tensor = initializers.lookup(name))
        plan.initializers.push_back(tensor);
      else
        plan.captures.insert(name);
      continue;
    }
    std::optional<SmallVector<int>> &own = sources[producer->second];
    if (own)
      continue;
    auto reads = planNode(graph.node(producer->second), plan, depth);
    if (!reads)
      return reads.takeError();
    own.emplace();
    for (StringRef read : *reads)
      if (auto source = producers.find(read); source != producers.end())
        own->push_back(source->second);
    wanted.append(*reads);
  }
  if (llvm::Error error = sortNodes(graph, sources, plan))
    return error;
  return plan;
}
