//===- ControlFlow.cpp - Calls, branches and loops ------------------------===//

#include "Ops/Variants.h"

using namespace spool;
using namespace spool::tf;

/// A scalar is true unless it is zero, and any other tensor unless it is empty.
static Condition getTruth(const Tensor &tensor) {
  return tensor.getRank() == 0 ? tensor.getScalar().isNonZero()
                               : tensor.getNumElements() != 0;
}

static Tensor toBool(const Tensor &tensor) {
  return Tensor::get(Scalar::fromCondition(*tensor.emitter, getTruth(tensor)));
}

static void importCall(OpContext &op) {
  op.yieldAll(op.call(0, op.getInputs()));
}

static void importIf(OpContext &op) {
  if (!op.require(op.getNumCallees() == 2, "expects two branches"))
    return;
  ArrayRef<Tensor> arguments = op.getInputs().drop_front();
  op.yieldAll(buildIf(
      op, getTruth(op[0]), [&] { return op.call(0, arguments); },
      [&] { return op.call(1, arguments); }));
}

static void importCase(OpContext &op) {
  Index chosen = op[0].getIndex();
  op.yieldAll(buildCases(
      op, op.getNumCallees(),
      [&](size_t branch) { return chosen == static_cast<int64_t>(branch); },
      [&](size_t branch) {
        return op.call(branch, op.getInputs().drop_front());
      }));
}

static void importWhile(OpContext &op) {
  auto head = [&](const Tensors &values) -> LoopTest {
    Tensors test = op.call(0, values);
    if (op.isHalted())
      return {};
    if (test[0].kind != Kind::Data) {
      op.refuseUnsupported("a loop condition that is not a tensor");
      return {};
    }
    test = withRank(test[0], [](const Tensor &ranked) -> Tensors {
      return {toBool(ranked)};
    });
    if (op.isHalted())
      return {};
    return {getTruth(test[0]), values};
  };
  auto body = [&](const Tensors &values) { return op.call(1, values); };
  op.yieldAll(buildWhile(op, op.getImporter().getVaryingValues(&op.getNode()),
                         Tensors(op.getInputs()), head, body));
}

static void importFor(OpContext &op) {
  Index start = op[0].getIndex(), limit = op[1].getIndex(),
        delta = op[2].getIndex();
  if (!op.require(start == limit || (delta > 0 && start < limit) ||
                      (delta < 0 && start > limit),
                  "steps of ", delta, " do not lead from ", start, " to ",
                  limit))
    return;
  Index stride = max(max(delta, 0 - delta), 1);
  Index count = ceilDiv(max(limit - start, start - limit), stride);
  // The loop carries the number of trips so far, and then the values.
  Tensors initial(op.getInputs().drop_front(2));
  initial[0] = Tensor::fromIndex(op, DType::Int64, 0);
  auto head = [&](const Tensors &values) -> LoopTest {
    return {values[0].getIndex() < count, values};
  };
  auto body = [&](Tensors values) {
    Index trip = values[0].getIndex();
    values[0] = Tensor::fromIndex(op, DType::Int32, start + trip * delta);
    Tensors next = op.call(0, values);
    next.insert(next.begin(), Tensor::fromIndex(op, DType::Int64, trip + 1));
    return next;
  };
  Tensors last =
      buildWhile(op, op.getImporter().getVaryingValues(&op.getNode()), initial,
                 head, body);
  if (!op.isHalted())
    op.yieldAll(Tensors(llvm::drop_begin(last)));
}

static void importRefSelect(OpContext &op) {
  ArrayRef<Tensor> choices = op.getInputs().drop_front();
  Index chosen = op[0].getIndex();
  Index count(choices.size());
  if (!op.require(isInRange(chosen, count), "index ", chosen, " is not in [0, ",
                  count, ")"))
    return;
  // Which variable a reference means cannot be left until run time.
  op.yieldAll(buildCases(
      op, choices.size(), [&](size_t index) { return chosen == Index(index); },
      [&](size_t index) -> Tensors {
        if (chosen.isStatic())
          return {choices[index]};
        return {op.getImporter().variables.readReference(choices[index])};
      }));
}

void tf::addControlFlowOps(OpTable &table) {
  table.add("For", "i32:0 i32:0 i32:0 value*", kAnyDType, importFor,
            Role::Call);
  table.add("RefSelect", "i32:0 ref*", kAnyDType, importRefSelect);
  table.add("RefIdentity", "value~", kAnyDType,
            [](OpContext &op) { op.yield(op[0]); });
  table.add("PartitionedCall StatefulPartitionedCall SymbolicGradient",
            "value*", kAnyDType, importCall, Role::Call);
  table.add("If StatelessIf", "any value*", kAnyDType, importIf, Role::Branch);
  table.add("Case StatelessCase", "i32:0 value*", kAnyDType, importCase,
            Role::Branch);
  table.add("While StatelessWhile", "value*", kAnyDType, importWhile,
            Role::Loop);
  table.add("ToBool", "T", kAnyDType,
            [](OpContext &op) { op.yield(toBool(op[0])); });

  // The scheduler gives these their meaning. Here they only check and forward
  // their last input, which for a Switch is the predicate.
  auto forward = [](OpContext &op) { op.yield(op.getInputs().back()); };
  table.add("Switch RefSwitch", "value bool:0 -> output_false output_true",
            kAnyDType, forward, Role::Switch);
  table.add("Merge RefMerge", "value value* -> output value_index", kAnyDType,
            forward, Role::Merge);
  table.add("Enter RefEnter", "value", kAnyDType, forward, Role::Enter);
  table.add("Exit", "value", kAnyDType, forward, Role::Exit);
  table.add("RefExit", "value~", kAnyDType, forward, Role::Exit);
  table.add("NextIteration", "value", kAnyDType, forward, Role::NextIteration);
  table.add("RefNextIteration", "value~", kAnyDType, forward,
            Role::NextIteration);
  table.add("LoopCond", "bool:0", kBool, forward, Role::LoopCond);
  table.add("ControlTrigger", "", kAnyDType, [](OpContext &) {}, Role::Trigger);
}
