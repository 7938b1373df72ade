//===- Demand.cpp - The part of a graph that some results need ------------===//

#include "Graph/Demand.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/SetVector.h"

#include <set>

using namespace spool;
using namespace spool::tf;
using llvm::BitVector;
using llvm::Error;
using llvm::Expected;
using llvm::Twine;

static bool runsFunctions(const Node &node) {
  Role role = node.getRole();
  return role == Role::Call || role == Role::Branch || role == Role::Loop;
}

bool Slice::needsInput(unsigned node, unsigned input) const {
  if (auto call = calls.find(node); call != calls.end())
    return call->second.inputs.test(input);
  const OpEntry *entry = graph->nodes[node].entry;
  return !entry || !entry->isUnused(input);
}

static Error checkCallee(const Node &node, const Graph &callee,
                         size_t numArguments, size_t numResults) {
  if (callee.numArguments == numArguments &&
      callee.results.size() == numResults)
    return Error::success();
  return makeNodeError(node.name, "expects a function of " +
                                      Twine(numArguments) + " arguments and " +
                                      Twine(numResults) + " results, but got " +
                                      Twine(callee.numArguments) + " and " +
                                      Twine(callee.results.size()));
}

static Error refuseNesting(const Node &node) {
  return makeError(ErrorCode::Unimplemented,
                   node.name + ": functions nest more than " +
                       Twine(limits::kNesting) + " deep");
}

static Error refuseSize(const Node &node) {
  return makeError(ErrorCode::ResourceExhausted,
                   node.name + ": the model has more than " +
                       Twine(limits::kInlinedNodes) +
                       " nodes once its functions are inlined");
}

static Error measure(Slice &slice) {
  for (unsigned id : slice.nodes.set_bits()) {
    ++slice.size;
    if (auto call = slice.calls.find(id); call != slice.calls.end())
      for (const Slice *callee : call->second.callees)
        slice.size += callee->size;
    if (slice.size > limits::kInlinedNodes)
      return refuseSize(slice.graph->nodes[id]);
  }
  return Error::success();
}

/// Finds the inputs and the parts of the callees that `call.outputs` need.
Error DemandAnalysis::updateCall(const Node &node, CallDemand &call) {
  auto callees = library.getCallees(node);
  if (!callees)
    return callees.takeError();
  bool isLoop = node.getRole() == Role::Loop;
  unsigned firstArgument = node.getRole() == Role::Branch ? 1 : 0;
  // The body of a For takes its counter in place of the last of three bounds.
  bool isFor = node.op == "For";
  if (isFor && node.inputs.size() < 3)
    return makeNodeError(node.name, "lacks its start, limit or delta");
  if (isFor)
    firstArgument = 2;
  if (node.inputs.size() < firstArgument)
    return makeNodeError(node.name, "has no input to choose a branch by");
  size_t numArguments = node.inputs.size() - firstArgument;
  size_t numResults = isLoop ? numArguments : callees->front()->results.size();
  call.outputs.resize(isFor ? numArguments - 1 : numResults);
  call.inputs.resize(node.inputs.size());
  call.inputs.set(0, firstArgument);
  if (isFor) {
    call.inputs.set();
    call.outputs.set();
  }

  // A loop variable is needed for its final value, or for the next trip.
  do {
    if (isLoop)
      call.outputs = call.inputs |= call.outputs;
    call.callees.clear();
    for (const Graph *callee : *callees) {
      if (llvm::is_contained(active, callee))
        return makeError(ErrorCode::Unimplemented,
                         node.name + ": recursive functions are not supported");
      bool isTest = isLoop && call.callees.empty();
      BitVector results = isTest ? BitVector(1, true) : call.outputs;
      if (Error error =
              checkCallee(node, *callee, numArguments, results.size()))
        return error;
      if (active.size() > limits::kNesting)
        return refuseNesting(node);
      Expected<const Slice &> slice = getSlice(*callee, results);
      if (!slice)
        return slice.takeError();
      if (active.size() + slice->depth > limits::kNesting)
        return refuseNesting(node);
      // Each set of a function's results is analysed anew.
      if (numAnalysed > 16 * limits::kInlinedNodes)
        return refuseSize(node);
      call.callees.push_back(&*slice);
      for (unsigned argument : llvm::seq(callee->numArguments))
        if (slice->nodes.test(argument))
          call.inputs.set(firstArgument + argument);
    }
  } while (isLoop && call.inputs != call.outputs);
  return Error::success();
}

Error DemandAnalysis::fill(Slice &slice) {
  const Graph &graph = *slice.graph;
  SmallVector<unsigned> pending;
  // Calls wait for the other nodes, as each new output means another analysis.
  std::set<unsigned> pendingCalls;
  auto needNode = [&](unsigned id) {
    if (slice.nodes.test(id))
      return;
    slice.nodes.set(id);
    if (runsFunctions(graph.nodes[id]))
      pendingCalls.insert(id);
    else
      pending.push_back(id);
  };
  auto needEdge = [&](Edge edge) {
    needNode(edge.node);
    if (!runsFunctions(graph.nodes[edge.node]))
      return;
    CallDemand &call = slice.calls[edge.node];
    BitVector &outputs = call.outputs;
    // An output that the call is known to lack is refused later. Asking for it
    // again would never end in a cycle.
    if (!call.callees.empty() && edge.output >= outputs.size())
      return;
    outputs.resize(std::max<size_t>(outputs.size(), edge.output + 1));
    if (!outputs.test(edge.output))
      pendingCalls.insert(edge.node);
    outputs.set(edge.output);
  };

  llvm::for_each(graph.effects, needNode);
  for (unsigned result : slice.results.set_bits())
    needEdge(graph.results[result]);
  while (!pending.empty() || !pendingCalls.empty()) {
    bool isCall = pending.empty();
    unsigned id = isCall ? *pendingCalls.rbegin() : pending.pop_back_val();
    const Node &node = graph.nodes[id];
    if (isCall) {
      pendingCalls.erase(id);
      if (Error error = updateCall(node, slice.calls[id]))
        return error;
      for (const Slice *callee : slice.calls[id].callees)
        slice.depth = std::max(slice.depth, callee->depth + 1);
    }
    llvm::for_each(node.controls, needNode);
    for (auto [index, edge] : llvm::enumerate(node.inputs))
      if (slice.needsInput(id, index))
        needEdge(edge);
  }
  numAnalysed += graph.nodes.size();
  return measure(slice);
}

Expected<const Slice &> DemandAnalysis::getSlice(const Graph &graph,
                                                 const BitVector &results) {
  std::pair<const Graph *, std::vector<unsigned>> key(&graph, {});
  for (unsigned result : results.set_bits())
    key.second.push_back(result);
  auto known = slices.find(key);
  if (known != slices.end())
    return known->second;

  Slice slice{&graph, BitVector(graph.nodes.size()), results, {}};
  active.push_back(&graph);
  Error error = fill(slice);
  active.pop_back();
  if (error)
    return error;
  return slices.emplace(std::move(key), std::move(slice)).first->second;
}

SmallVector<const Slice *> tf::getCalledSlices(const Slice &root) {
  llvm::SetVector<const Slice *, SmallVector<const Slice *>> found;
  found.insert(&root);
  for (size_t next = 0; next < found.size(); ++next)
    for (const auto &[node, call] : found[next]->calls)
      found.insert_range(call.callees);
  return found.takeVector();
}

std::vector<MissingOp> tf::findMissingOps(const Slice &root) {
  std::map<StringRef, StringRef> users;
  for (const Slice *slice : getCalledSlices(root))
    for (unsigned id : slice->nodes.set_bits())
      if (const Node &node = slice->graph->nodes[id]; node.def && !node.entry)
        users.emplace(node.op, node.name);
  std::vector<MissingOp> missing;
  missing.reserve(users.size());
  for (auto [op, node] : users)
    missing.push_back({op.str(), node.str()});
  return missing;
}
