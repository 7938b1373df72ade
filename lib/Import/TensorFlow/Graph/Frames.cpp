//===- Frames.cpp - A graph as a tree of loops without cycles -------------===//

#include "Graph/Frames.h"

#include "spool_graph.pb.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

using namespace spool;
using namespace spool::tf;
using llvm::Error;
using llvm::Expected;
using llvm::Twine;

namespace {
/// A frame under construction, and where it sits.
struct FramePlace {
  Frame *frame = nullptr;
  FramePlace *parent = nullptr;
  unsigned depth = 0;
  /// The frame itself, until it moves into its step of the parent.
  std::unique_ptr<Frame> owned;
  unsigned stepInParent = 0;
  std::map<std::string, std::unique_ptr<FramePlace>> children;
};

class FrameBuilder {
public:
  explicit FrameBuilder(const Slice &slice)
      : slice(slice), nodes(slice.graph->nodes), places(nodes.size()),
        steps(nodes.size()), exitNumbers(nodes.size()) {}

  Expected<std::unique_ptr<Frame>> build();

private:
  bool isBackEdge(unsigned user, unsigned source) const {
    return nodes[user].getRole() == Role::Merge &&
           nodes[source].getRole() == Role::NextIteration;
  }
  SmallVector<unsigned> getSources(unsigned id) const;
  /// The frame in which a node's outputs are used.
  FramePlace *getOutputPlace(unsigned id) const {
    return nodes[id].getRole() == Role::Exit ? places[id]->parent : places[id];
  }
  Port getPort(Edge edge) const;

  Error placeNodes();
  Error placeNode(unsigned id);
  void addStep(unsigned id);
  Error connect(unsigned id);
  Error addLoopVariable(unsigned merge, Edge next);
  Error finish(Frame &frame);

  const Slice &slice;
  const std::vector<Node> &nodes;
  FramePlace root;
  /// By node. Both Enter and Exit nodes belong to the inner frame.
  std::vector<FramePlace *> places;
  std::vector<unsigned> steps, exitNumbers;
};
} // namespace

static Error refuseLoop(const Node &node, const Twine &trait) {
  return makeError(ErrorCode::Unimplemented,
                   node.name + ": a loop " + trait + " is not supported");
}

static bool isInvariant(const Node &enter) {
  const proto::AttrValue *attr = findAttr(*enter.def, "is_constant");
  return attr && attr->b();
}

SmallVector<unsigned> FrameBuilder::getSources(unsigned id) const {
  SmallVector<unsigned> sources = llvm::to_vector(nodes[id].controls);
  for (auto [index, edge] : llvm::enumerate(nodes[id].inputs))
    if (slice.needsInput(id, index) && !isBackEdge(id, edge.node))
      sources.push_back(edge.node);
  return sources;
}

Error FrameBuilder::placeNode(unsigned id) {
  const Node &node = nodes[id];
  if (node.entry && !node.entry->getRules(node.inputs.size()))
    return makeNodeError(node.name, node.op + " cannot take " +
                                        Twine(node.inputs.size()) + " inputs");
  SmallVector<unsigned> sources = getSources(id);
  FramePlace *place = sources.empty() ? &root : getOutputPlace(sources[0]);
  for (unsigned source : sources)
    if (getOutputPlace(source) != place)
      return makeNodeError(node.name, "its inputs '" + nodes[sources[0]].name +
                                          "' and '" + nodes[source].name +
                                          "' are in different loops");

  Role role = node.getRole();
  if (place == &root && (role == Role::Exit || role == Role::NextIteration))
    return makeNodeError(node.name, node.op + " is outside every loop");
  if (role == Role::Enter) {
    const proto::AttrValue *name = findAttr(*node.def, "frame_name");
    if (!name || !name->has_s())
      return makeNodeError(node.name, "Enter needs a frame_name");
    if (const proto::AttrValue *flag = findAttr(*node.def, "is_constant");
        flag && !flag->has_b())
      return makeNodeError(node.name,
                           "the attribute 'is_constant' has the wrong type");
    if (place->depth == limits::kNesting)
      return refuseLoop(node, "inside " + Twine(limits::kNesting) + " others");
    std::unique_ptr<FramePlace> &child = place->children[name->s()];
    if (!child) {
      child = std::make_unique<FramePlace>();
      child->owned = std::make_unique<Frame>();
      child->frame = child->owned.get();
      child->parent = place;
      child->depth = place->depth + 1;
    }
    place = child.get();
  }
  places[id] = place;
  return Error::success();
}

/// Visits the nodes in topological order.
Error FrameBuilder::placeNodes() {
  std::vector<SmallVector<unsigned, 2>> users(nodes.size());
  std::vector<size_t> waiting(nodes.size());
  SmallVector<unsigned> ready;
  for (unsigned id : slice.nodes.set_bits()) {
    for (unsigned source : getSources(id)) {
      users[source].push_back(id);
      ++waiting[id];
    }
    if (!waiting[id])
      ready.push_back(id);
  }
  while (!ready.empty()) {
    unsigned id = ready.pop_back_val();
    if (Error error = placeNode(id))
      return error;
    for (unsigned user : users[id])
      if (--waiting[user] == 0)
        ready.push_back(user);
  }
  for (unsigned id : slice.nodes.set_bits())
    if (!places[id])
      return makeNodeError(nodes[id].name,
                           "it depends on a cycle that is not a loop");
  return Error::success();
}

void FrameBuilder::addStep(unsigned id) {
  FramePlace &place = *places[id];
  const Node &node = nodes[id];
  if (node.getRole() == Role::Enter && place.owned) {
    std::vector<Step> &outer = place.parent->frame->steps;
    place.stepInParent = outer.size();
    outer.emplace_back().node = &node;
    outer.back().loop = std::move(place.owned);
  }

  Frame &frame = *place.frame;
  steps[id] = frame.steps.size();
  Step &step = frame.steps.emplace_back();
  step.node = &node;
  if (auto call = slice.calls.find(id); call != slice.calls.end())
    step.call = &call->second;
  if (!node.def)
    step.argument = id;
  if (node.getRole() == Role::Exit) {
    exitNumbers[id] = frame.results.size();
    frame.results.push_back(Port{steps[id], 0});
  }
}

Port FrameBuilder::getPort(Edge edge) const {
  if (nodes[edge.node].getRole() == Role::Exit)
    return {places[edge.node]->stepInParent, exitNumbers[edge.node]};
  return {steps[edge.node], edge.output};
}

Error FrameBuilder::connect(unsigned id) {
  const Node &node = nodes[id];
  FramePlace &place = *places[id];
  Step *step = &place.frame->steps[steps[id]];
  if (node.getRole() == Role::Enter) {
    // Its inputs are those of the loop as a whole.
    Step &loop = place.parent->frame->steps[place.stepInParent];
    step->argument = loop.inputs.size();
    step = &loop;
  }

  for (unsigned control : node.controls)
    step->controls.push_back(getPort({control, 0}).step);
  for (auto [index, edge] : llvm::enumerate(node.inputs)) {
    if (!slice.needsInput(id, index)) {
      step->inputs.emplace_back();
    } else if (place.parent && node.getRole() == Role::Switch && index == 1 &&
               nodes[edge.node].getRole() == Role::LoopCond) {
      std::optional<Port> &condition = place.frame->condition;
      if (condition && condition->step != steps[edge.node])
        return refuseLoop(node, "with two conditions");
      condition = getPort(edge);
      step->isLoopSwitch = true;
    } else if (!isBackEdge(id, edge.node)) {
      step->inputs.push_back(getPort(edge));
    }
  }
  return Error::success();
}

Error FrameBuilder::addLoopVariable(unsigned merge, Edge next) {
  Frame &frame = *places[merge]->frame;
  const Step &step = frame.steps[steps[merge]];
  const Step *enter =
      step.inputs.size() == 1 ? &frame.steps[step.inputs[0]->step] : nullptr;
  if (places[next.node] != places[merge] || nodes[merge].inputs.size() != 2 ||
      !enter || !enter->argument || isInvariant(*enter->node))
    return makeNodeError(nodes[merge].name,
                         "a loop variable merges one Enter with one "
                         "NextIteration of the same loop");
  frame.variables.push_back(
      {*enter->argument, getPort(next), nodes[merge].op == "RefMerge"});
  return Error::success();
}

static void markHead(Frame &frame) {
  SmallVector<unsigned> pending = {frame.condition->step};
  for (Step &step : frame.steps)
    if (step.argument && !isInvariant(*step.node))
      pending.append(step.users);
  while (!pending.empty()) {
    Step &step = frame.steps[pending.pop_back_val()];
    if (std::exchange(step.isInHead, true))
      continue;
    pending.append(step.controls);
    for (std::optional<Port> input : step.inputs)
      if (input)
        pending.push_back(input->step);
  }
}

Error FrameBuilder::finish(Frame &frame) {
  for (auto [id, step] : llvm::enumerate(frame.steps)) {
    for (unsigned control : step.controls)
      frame.steps[control].users.push_back(id);
    for (std::optional<Port> input : step.inputs)
      if (input)
        frame.steps[input->step].users.push_back(id);
    if (step.loop)
      if (Error error = finish(*step.loop))
        return error;
  }
  if (!frame.condition)
    return frame.variables.empty()
               ? Error::success()
               : refuseLoop(*frame.steps.front().node, "without a LoopCond");

  markHead(frame);
  llvm::DenseSet<unsigned> carried;
  for (const LoopVariable &variable : frame.variables)
    carried.insert(variable.argument);
  for (const Step &step : frame.steps) {
    if (step.isInHead && step.isLoopSwitch)
      return refuseLoop(*step.node, "whose condition depends on its body");
    if (step.argument && !isInvariant(*step.node) && !step.users.empty() &&
        (step.users.size() > 1 || !carried.contains(*step.argument)))
      return refuseLoop(*step.node, "with a value for its first trip only");
  }
  return Error::success();
}

Expected<std::unique_ptr<Frame>> FrameBuilder::build() {
  auto frame = std::make_unique<Frame>();
  root.frame = frame.get();
  if (Error error = placeNodes())
    return error;
  for (unsigned id : slice.nodes.set_bits())
    addStep(id);
  for (unsigned id : slice.nodes.set_bits())
    if (Error error = connect(id))
      return error;
  for (unsigned id : slice.nodes.set_bits())
    for (Edge edge : nodes[id].inputs)
      if (isBackEdge(id, edge.node))
        if (Error error = addLoopVariable(id, edge))
          return error;

  frame->results.resize(slice.results.size());
  for (unsigned index : slice.results.set_bits()) {
    Edge edge = slice.graph->results[index];
    if (getOutputPlace(edge.node) != &root)
      return makeNodeError(nodes[edge.node].name,
                           "a tensor inside a loop cannot be fetched");
    frame->results[index] = getPort(edge);
  }
  if (Error error = finish(*frame))
    return error;
  return frame;
}

Expected<std::unique_ptr<Frame>> tf::buildFrames(const Slice &slice) {
  return FrameBuilder(slice).build();
}
