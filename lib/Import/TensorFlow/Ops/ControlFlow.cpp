//===- ControlFlow.cpp - Calls, branches and loops ------------------------===//

#include "OpContext.h"

using namespace spool;
using namespace spool::tf;

/// A scalar is true unless it is zero, and any other tensor unless it is empty.
static Condition getTruth(const Tensor &tensor) {
  return tensor.getRank() == 0 ? tensor.getScalar().isNonZero()
                               : tensor.getNumElements() != 0;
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
    if (test[0].kind != Kind::Data || !test[0].isRanked()) {
      op.refuseUnsupported("a loop condition that is not a tensor of one rank");
      return {};
    }
    return {getTruth(test[0]), values};
  };
  auto body = [&](const Tensors &values) { return op.call(1, values); };
  op.yieldAll(buildWhile(op, op.getImporter().getVaryingValues(&op.getNode()),
                         Tensors(op.getInputs()), head, body));
}

void tf::addControlFlowOps(OpTable &table) {
  table.add("PartitionedCall StatefulPartitionedCall", "value*", kAnyDType,
            importCall, Role::Call);
  table.add("If StatelessIf", "any value*", kAnyDType, importIf, Role::Branch);
  table.add("Case StatelessCase", "i32:0 value*", kAnyDType, importCase,
            Role::Branch);
  table.add("While StatelessWhile", "value*", kAnyDType, importWhile,
            Role::Loop);
  table.add("ToBool", "T", kAnyDType, [](OpContext &op) {
    op.yield(Tensor::get(Scalar::fromCondition(op, getTruth(op[0]))));
  });

  // The scheduler gives these their meaning. Here they only check and forward
  // their last input, which for a Switch is the predicate.
  auto forward = [](OpContext &op) { op.yield(op.getInputs().back()); };
  table.add("Switch RefSwitch", "value bool:0 -> output_false output_true",
            kAnyDType, forward, Role::Switch);
  table.add("Merge", "value value* -> output value_index", kAnyDType, forward,
            Role::Merge);
  table.add("Enter RefEnter", "value", kAnyDType, forward, Role::Enter);
  table.add("Exit", "value", kAnyDType, forward, Role::Exit);
  table.add("NextIteration", "value", kAnyDType, forward, Role::NextIteration);
  table.add("LoopCond", "bool:0", kBool, forward, Role::LoopCond);
  table.add("ControlTrigger", "", kAnyDType, [](OpContext &) {}, Role::Trigger);
}
