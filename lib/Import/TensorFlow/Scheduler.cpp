//===- Scheduler.cpp - Import the steps of a frame in order ---------------===//
//
// Steps are imported once their inputs are, and otherwise in the order of the
// file. Those with the same guard share an `scf.if` as far as their inputs
// allow; Switch and Merge stay between those. So branches need not nest, which
// in gradient graphs they do not.
//
//===----------------------------------------------------------------------===//

#include "Scheduler.h"

#include "CustomGradients.h"
#include "Guards.h"
#include "OpContext.h"

#include "spool/Import/Build/Regions.h"
#include "spool/Support/Limits.h"

#include "llvm/Support/SaveAndRestore.h"

#include <set>

using namespace spool;
using namespace spool::tf;

/// The frame's results, unless the emitter has halted.
static Tensors importFrame(Importer &importer, CallPath path,
                           const Frame &frame, Tensors arguments);

static Tensors importNode(Importer &importer, CallPath path, const Step &step,
                          const Tensors &inputs) {
  return buildNode(importer.emitter, [&](Choices &choices) {
    if (!importer.countBuild())
      return Tensors();
    OpContext op(importer, path, step, inputs, choices);
    op.import();
    return op.takeOutputs();
  });
}

namespace {
/// One pass through a frame. It is copied at the end of a loop's head, to go on
/// both into the body and out of the loop.
class Scheduler {
public:
  Scheduler(Importer &importer, CallPath path, const Frame &frame,
            Tensors arguments);

  /// Imports the head of a loop, or all of any other frame.
  void run();
  /// The values of the head that later steps use.
  Tensors getPassedValues();
  /// Imports the rest of a loop, for a trip that goes on or for the last one.
  void runRest(const Tensors &passed, bool proceeds);

  /// The value at `port`, which has to be alive.
  Tensor take(Port port, bool keepsReference = false);
  Tensors takeResults();

private:
  struct Progress {
    Liveness liveness;
    Tensors outputs;
    /// Of a Switch.
    Condition predicate;
    size_t numWaiting = 0;
    size_t numUses = 0;
    bool isDone = false;
  };

  Role getRole(unsigned id) const { return frame.steps[id].node->getRole(); }
  Liveness getLiveness(Port port);
  Tensor getValue(Port port);
  Tensors getInputs(unsigned id);
  Tensors collectOutputs(ArrayRef<unsigned> ids);
  void replaceOutputs(ArrayRef<unsigned> ids, ArrayRef<Tensor> values);

  void runGuarded(const Guard &guard);
  std::optional<unsigned> pop(const Guard &guard);
  void release(unsigned id);
  void finish(unsigned id);
  void importStep(unsigned id);
  void importSwitch(unsigned id);
  void importMerge(unsigned id);

  Importer &importer;
  Emitter &emitter;
  CallPath path;
  const Frame &frame;
  Tensors arguments;
  std::vector<Progress> progress;
  GuardTable guards;
  std::map<Guard, std::set<unsigned>> ready;
  SmallVector<unsigned> passedSteps;
  bool proceeds = false;
};
} // namespace

Scheduler::Scheduler(Importer &importer, CallPath path, const Frame &frame,
                     Tensors arguments)
    : importer(importer), emitter(importer.emitter), path(path), frame(frame),
      arguments(std::move(arguments)), progress(frame.steps.size()) {
  for (auto [step, state] : llvm::zip_equal(frame.steps, progress)) {
    state.numUses = step.users.size();
    for (unsigned user : step.users)
      ++progress[user].numWaiting;
  }
  for (std::optional<Port> result : frame.results)
    if (result)
      ++progress[result->step].numUses;
  for (const LoopVariable &variable : frame.variables)
    ++progress[variable.next.step].numUses;

  // Each step also waits for its part of the frame to start.
  for (auto [id, step] : llvm::enumerate(frame.steps)) {
    ++progress[id].numWaiting;
    if (step.isInHead || !frame.condition)
      release(id);
  }
}

Liveness Scheduler::getLiveness(Port port) {
  const Progress &source = progress[port.step];
  if (getRole(port.step) != Role::Switch)
    return source.liveness;
  return conjoin(source.liveness,
                 guards.get(source.predicate, port.output == 1));
}

Tensor Scheduler::getValue(Port port) {
  const Tensors &outputs = progress[port.step].outputs;
  if (port.output < outputs.size() && outputs[port.output])
    return outputs[port.output];
  emitter.refuse(ErrorCode::InvalidArgument,
                 "'" + frame.steps[port.step].node->name + "' has no output " +
                     llvm::Twine(port.output));
  return {};
}

Tensors Scheduler::getInputs(unsigned id) {
  Tensors inputs;
  for (std::optional<Port> port : frame.steps[id].inputs)
    inputs.push_back(port ? getValue(*port) : Tensor());
  return inputs;
}

Tensors Scheduler::collectOutputs(ArrayRef<unsigned> ids) {
  Tensors values;
  for (unsigned id : ids)
    values.append(progress[id].outputs);
  return values;
}

void Scheduler::replaceOutputs(ArrayRef<unsigned> ids,
                               ArrayRef<Tensor> values) {
  for (unsigned id : ids)
    for (Tensor &output : progress[id].outputs)
      output = values.consume_front();
}

void Scheduler::release(unsigned id) {
  Progress &state = progress[id];
  if (--state.numWaiting > 0)
    return;
  const Step &step = frame.steps[id];
  Role role = getRole(id);
  state.liveness = Guard();
  if (role != Role::Merge && role != Role::Trigger) {
    for (unsigned control : step.controls)
      state.liveness = conjoin(state.liveness, progress[control].liveness);
    for (std::optional<Port> port : step.inputs)
      if (port)
        state.liveness = conjoin(state.liveness, getLiveness(*port));
  }
  bool isGuarded = state.liveness && role != Role::Switch;
  ready[isGuarded ? *state.liveness : Guard()].insert(id);
}

void Scheduler::finish(unsigned id) {
  const Step &step = frame.steps[id];
  progress[id].isDone = true;
  for (unsigned control : step.controls)
    --progress[control].numUses;
  for (std::optional<Port> port : step.inputs)
    if (port)
      --progress[port->step].numUses;
  for (unsigned user : step.users)
    release(user);
}

std::optional<unsigned> Scheduler::pop(const Guard &guard) {
  auto queue = ready.find(guard);
  if (queue == ready.end() || emitter.isHalted())
    return std::nullopt;
  unsigned id = queue->second.extract(queue->second.begin()).value();
  if (queue->second.empty())
    ready.erase(queue);
  return id;
}

void Scheduler::importSwitch(unsigned id) {
  const Step &step = frame.steps[id];
  Progress &state = progress[id];
  Tensors inputs = getInputs(id);
  state.outputs.assign(2, inputs.front());
  if (step.isLoopSwitch) {
    state.predicate = proceeds;
    return;
  }
  // Any other predicate needs checks, which only a live node may fail.
  Tensors predicate = {inputs.back()};
  if (predicate[0].kind != Kind::Data || predicate[0].dtype != DType::Bool ||
      !predicate[0].isRanked() || predicate[0].getRank() != 0)
    predicate = buildIf(
        emitter, guards.evaluate(*state.liveness),
        [&] { return importNode(importer, path, step, inputs); },
        [] { return Tensors(); });
  if (predicate.empty() || emitter.isHalted())
    state.liveness.reset();
  else
    state.predicate = predicate.front().getScalar().isNonZero();
}

void Scheduler::importMerge(unsigned id) {
  const Step &step = frame.steps[id];
  Progress &state = progress[id];
  SmallVector<Guard> alternatives;
  SmallVector<int64_t> positions;
  for (auto [position, port] : llvm::enumerate(step.inputs)) {
    if (Liveness liveness = getLiveness(*port)) {
      alternatives.push_back(*liveness);
      positions.push_back(static_cast<int64_t>(position));
    }
  }
  state.liveness = guards.disjoin(alternatives);
  if (!state.liveness)
    return;
  bool isLoopVariable = step.inputs.size() < step.node->inputs.size();
  // Which variable a reference means cannot be left until run time.
  bool keepsReference =
      step.node->op == "RefMerge" &&
      llvm::all_equal(llvm::map_range(positions, [&](int64_t position) {
        return getValue(*step.inputs[position]).variable;
      }));
  state.outputs = buildCases(
      emitter, alternatives.size(),
      [&](size_t index) {
        return guards.evaluate(alternatives[index], *state.liveness);
      },
      [&](size_t index) {
        int64_t position = positions[index];
        Tensors outputs = {getValue(*step.inputs[position])};
        if (!keepsReference)
          outputs[0] = importer.variables.readReference(outputs[0]);
        if (!isLoopVariable)
          outputs.push_back(Tensor::fromIndex(emitter, DType::Int32, position));
        return outputs;
      });
}

void Scheduler::importStep(unsigned id) {
  const Step &step = frame.steps[id];
  Progress &state = progress[id];
  if (!state.liveness)
    return;
  importer.locate(*step.node);
  Tensors inputs;
  if (state.liveness->size() > limits::kSwitchNesting)
    emitter.refuse(ErrorCode::Unimplemented,
                   "branches nest more than " +
                       llvm::Twine(limits::kSwitchNesting) + " deep");
  else if (step.argument)
    state.outputs = {arguments[*step.argument]};
  else if (step.loop)
    state.outputs = importFrame(importer, path, *step.loop, getInputs(id));
  else if (getRole(id) == Role::Switch)
    importSwitch(id);
  else if (getRole(id) == Role::Merge)
    importMerge(id);
  else
    state.outputs = importNode(importer, path, step, inputs = getInputs(id));
  if (step.loop || emitter.isHalted())
    return;
  markCustomGradient(importer, path, *step.node, inputs, state.outputs);
  importer.markWatched(*step.node, state.outputs);
}

void Scheduler::runGuarded(const Guard &guard) {
  SmallVector<unsigned> members, exported;
  bool ends = false;
  auto importMembers = [&] {
    while (std::optional<unsigned> id = pop(guard)) {
      importStep(*id);
      members.push_back(*id);
      finish(*id);
    }
    ends = !emitter.isHalted();
    llvm::copy_if(members, std::back_inserter(exported),
                  [&](unsigned id) { return progress[id].numUses > 0; });
    return collectOutputs(exported);
  };
  Tensors values = buildIf(emitter, guards.evaluate(guard), importMembers,
                           [] { return Tensors(); });
  if (emitter.isHalted())
    return;
  if (ends && !members.empty())
    return replaceOutputs(exported, values);

  // The call has ended if the guard held, so all that it guards is dead.
  for (unsigned id : members)
    progress[id].liveness.reset();
  for (auto &[other, queue] : ready)
    for (unsigned id : queue)
      if (conjoin(progress[id].liveness, guard) == progress[id].liveness)
        progress[id].liveness.reset();
  while (std::optional<unsigned> id = pop(guard))
    finish(*id);
}

void Scheduler::run() {
  while (!ready.empty() && !emitter.isHalted()) {
    if (std::optional<unsigned> id = pop({})) {
      importStep(*id);
      finish(*id);
    } else {
      runGuarded(Guard(ready.begin()->first));
    }
  }
}

Tensors Scheduler::getPassedValues() {
  for (auto [id, state] : llvm::enumerate(progress)) {
    if (!state.isDone || state.numUses == 0 || !state.liveness)
      continue;
    if (!state.liveness->empty() || !state.predicate.isStatic())
      emitter.refuse(ErrorCode::Unimplemented,
                     "a branch that starts in a loop's condition and ends in "
                     "its body is not supported");
    passedSteps.push_back(id);
  }
  return collectOutputs(passedSteps);
}

void Scheduler::runRest(const Tensors &passed, bool proceeds) {
  this->proceeds = proceeds;
  guards = {};
  replaceOutputs(passedSteps, passed);
  for (auto [id, step] : llvm::enumerate(frame.steps))
    if (!step.isInHead)
      release(id);
  run();
}

Tensor Scheduler::take(Port port, bool keepsReference) {
  if (emitter.isHalted())
    return {};
  importer.locate(*frame.steps[port.step].node);
  if (!progress[port.step].isDone)
    emitter.refuse(ErrorCode::Unimplemented,
                   "a loop that needs its own result is not supported");
  Liveness liveness = getLiveness(port);
  if (!build::check(emitter, liveness ? guards.evaluate(*liveness) : false,
                    ErrorCode::InvalidArgument,
                    Message("its value is needed, but it is in a branch that "
                            "was not taken")))
    return {};
  Tensor value = getValue(port);
  return keepsReference ? value : importer.variables.readReference(value);
}

Tensors Scheduler::takeResults() {
  Tensors results;
  for (std::optional<Port> port : frame.results)
    results.push_back(
        port ? take(*port, frame.steps[port->step].node->op == "RefExit")
             : Tensor());
  return results;
}

static Tensors importLoop(Importer &importer, CallPath path, const Frame &frame,
                          Tensors arguments) {
  Emitter &emitter = importer.emitter;
  Tensors initial;
  for (const LoopVariable &variable : frame.variables)
    initial.push_back(variable.isReference ? arguments[variable.argument]
                                           : importer.variables.readReference(
                                                 arguments[variable.argument]));

  std::optional<Scheduler> afterHead;
  auto head = [&](const Tensors &carried) -> LoopTest {
    for (auto [variable, value] : llvm::zip_equal(frame.variables, carried))
      arguments[variable.argument] = value;
    afterHead.emplace(importer, path, frame, arguments);
    afterHead->run();
    Tensor condition = afterHead->take(*frame.condition);
    if (emitter.isHalted())
      return {};
    return {condition.getScalar().isNonZero(), afterHead->getPassedValues()};
  };
  auto body = [&](const Tensors &passed) {
    Scheduler trip = *afterHead;
    trip.runRest(passed, /*proceeds=*/true);
    Tensors next;
    for (const LoopVariable &variable : frame.variables)
      next.push_back(trip.take(variable.next, variable.isReference));
    return next;
  };
  Tensors last = buildWhile(emitter, importer.getVaryingValues(&frame), initial,
                            head, body);
  if (emitter.isHalted())
    return {};
  afterHead->runRest(last, /*proceeds=*/false);
  return afterHead->takeResults();
}

static Tensors importFrame(Importer &importer, CallPath path,
                           const Frame &frame, Tensors arguments) {
  llvm::SaveAndRestore depth(importer.depth, importer.depth + 1);
  if (importer.depth > 2 * limits::kNesting + 1)
    importer.emitter.refuse(ErrorCode::Unimplemented,
                            "functions and loops together nest more than " +
                                llvm::Twine(2 * limits::kNesting) + " deep");
  if (importer.emitter.isHalted())
    return {};
  if (frame.condition)
    return importLoop(importer, path, frame, std::move(arguments));
  Scheduler scheduler(importer, path, frame, std::move(arguments));
  scheduler.run();
  return scheduler.takeResults();
}

Tensors SchedulingImporter::importSlice(const Slice &slice, Tensors arguments,
                                        CallPath path) {
  llvm::SaveAndRestore callerLoc(emitter.loc);
  if (path == 0)
    variables.beginCall();
  return importFrame(*this, path, *frames.at(&slice), std::move(arguments));
}
