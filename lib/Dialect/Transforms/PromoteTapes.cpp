//===- PromoteTapes.cpp - Replace a gradient's stacks by tensors ----------===//
//
// A tape is a list or stack that one counted loop pushes to on every step, and
// that another pops on every step. So the second loop's step says which of the
// first loop's steps it reads.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Replay.h"

#include "spool/Analysis/Storage.h"
#include "spool/Dialect/Transforms/LoopEdits.h"

namespace spool {
#define GEN_PASS_DEF_PROMOTETAPESPASS
#include "spool/Dialect/Transforms/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-promote-tapes"
ALWAYS_ENABLED_STATISTIC(numPromoted, "Tapes promoted");
ALWAYS_ENABLED_STATISTIC(numStored, "Tapes stored as tensors");
ALWAYS_ENABLED_STATISTIC(numReplayed, "Tapes computed again");

namespace {
struct Tape {
  Value getLimit() const { return create->getOperand(0); }
  Value getPushed() const { return push->getOperand(1); }
  Value getPopped() const { return pop->getResults().back(); }
  scf::ForOp getWriter() const { return getCountedParent(push); }
  scf::ForOp getReader() const { return getCountedParent(pop); }

  Operation *create, *push, *pop;
};
} // namespace

/// The `OpT` that updates `list` on each step of the loop that takes it over,
/// if nothing else looks at it. Advances `list` to the loop's result.
template <typename OpT>
static OpT followThroughLoop(Value &list) {
  if (!list.hasOneUse())
    return {};
  OpOperand &init = *list.use_begin();
  auto loop = dyn_cast<scf::ForOp>(init.getOwner());
  if (!loop)
    return {};
  BlockArgument carried = loop.getTiedLoopRegionIterArg(&init);
  Value next = loop.getTiedLoopYieldedValue(carried)->get();
  auto update = next.getDefiningOp<OpT>();
  if (!update || update.getList() != carried || !carried.hasOneUse() ||
      !next.hasOneUse())
    return {};
  list = loop.getTiedLoopResult(carried);
  return update;
}

static std::optional<Tape> matchTape(ListEmptyOp create) {
  Value list = create;
  auto push = followThroughLoop<ListPushOp>(list);
  auto pop = push ? followThroughLoop<ListPopOp>(list) : nullptr;
  if (!pop || !list.use_empty())
    return std::nullopt;
  auto type = dyn_cast<RankedTensorType>(push.getValue().getType());
  if (!type || !alwaysFits(type, create) || !alwaysFits(type, pop))
    return std::nullopt;
  return Tape{create, push, pop};
}

static std::optional<Tape> matchTape(StackCreateOp create) {
  if (!create.getStack().hasNUses(2))
    return std::nullopt;
  Operation *push = *create->user_begin();
  Operation *pop = *std::next(create->user_begin());
  if (!isa<StackPushOp>(push))
    std::swap(push, pop);
  // Each loop must run once for the stack, and in this order.
  if (!isa<StackPushOp>(push) || !isa<StackPopOp>(pop) ||
      push->getOperand(0) != create ||
      push->getParentOp()->getBlock() != create->getBlock() ||
      pop->getParentOp()->getBlock() != create->getBlock() ||
      !push->getParentOp()->isBeforeInBlock(pop->getParentOp()))
    return std::nullopt;
  return Tape{create, push, pop};
}

static bool canPromote(const Tape &tape) {
  auto type = dyn_cast<RankedTensorType>(tape.getPushed().getType());
  return tape.getWriter() && tape.getReader() && type &&
         type.hasStaticShape() && type == tape.getPopped().getType() &&
         type == getItemType(tape.create->getResult(0).getType());
}

/// Leaves the lists to be carried through both loops unchanged.
static void erase(IRRewriter &rewriter, const Tape &tape) {
  for (Operation *update : {tape.push, tape.pop}) {
    if (isa<ListEmptyOp>(tape.create))
      update->getResult(0).replaceAllUsesWith(update->getOperand(0));
    rewriter.eraseOp(update);
  }
}

static void buildLimitCheck(IRRewriter &rewriter, const Tape &tape) {
  Location loc = tape.push->getLoc();
  rewriter.setInsertionPoint(tape.push);
  // A negative limit allows any number.
  Value hasRoom = arith::CmpIOp::create(
      rewriter, loc, arith::CmpIPredicate::ult,
      tape.getWriter().getInductionVar(), tape.getLimit());
  CheckOp::create(rewriter, loc, hasRoom, ErrorCode::InvalidArgument,
                  isa<ListEmptyOp>(tape.create)
                      ? "the list is full at its max_num_elements of {}"
                      : "the stack is full at its max_size of {}",
                  tape.getLimit());
}

/// All of `tapes` have the same two loops.
static void promote(IRRewriter &rewriter, ArrayRef<Tape> tapes) {
  scf::ForOp writer = tapes[0].getWriter(), reader = tapes[0].getReader();
  SmallVector<Value> wanted;
  for (const Tape &tape : tapes)
    if (!tape.getPopped().use_empty())
      wanted.push_back(tape.getPushed());
  SmallVector<Tape> ordered(tapes);
  llvm::sort(ordered, [](const Tape &lhs, const Tape &rhs) {
    return lhs.pop->isBeforeInBlock(rhs.pop);
  });
  // These come first, as they bound the rows that the replay stores.
  DenseSet<Value> checkedLimits;
  for (const Tape &tape : ordered)
    if (checkedLimits.insert(tape.getLimit()).second)
      buildLimitCheck(rewriter, tape);
  Replay replay(rewriter, writer, wanted);

  Value pushes = writer.getUpperBound(), step;
  for (const Tape &tape : ordered) {
    bool isList = isa<ListEmptyOp>(tape.create);
    rewriter.setInsertionPoint(tape.pop);
    if (!step) {
      Location loc = tape.pop->getLoc();
      Value isLeft =
          arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::slt,
                                reader.getInductionVar(), pushes);
      CheckOp::create(rewriter, loc, isLeft, ErrorCode::InvalidArgument,
                      isList ? "cannot pop an empty list"
                             : "cannot pop an empty stack",
                      ValueRange());
      step = buildStepFromEnd(rewriter, loc, reader.getInductionVar(), pushes);
    }
    StringRef how = "never read";
    if (!tape.getPopped().use_empty()) {
      bool isStored = replay.isStored(tape.getPushed());
      ++(isStored ? numStored : numReplayed);
      how = isStored ? "stored as rows of a tensor"
                     : "worked out again instead of stored";
      tape.getPopped().replaceAllUsesWith(
          replay.build(rewriter, tape.getPushed(), step));
    }
    explain(tape.create->getLoc(), "storage",
            "promoted: pushed and popped once a step, and " + how);
  }
  for (const Tape &tape : tapes)
    erase(rewriter, tape);
  eraseUnchangedCarried(rewriter, reader);
  eraseUnchangedCarried(rewriter, writer);
  for (const Tape &tape : tapes)
    rewriter.eraseOp(tape.create);
}

namespace {
struct PromoteTapes : spool::impl::PromoteTapesPassBase<PromoteTapes> {
  void rewriteFunction() override {
    // Promoting replaces loops, but keeps their bodies.
    llvm::MapVector<std::pair<Block *, Block *>, SmallVector<Tape>> groups;
    getOperation().walk([&](Operation *op) {
      std::optional<Tape> tape;
      if (auto list = dyn_cast<ListEmptyOp>(op))
        tape = matchTape(list);
      else if (auto stack = dyn_cast<StackCreateOp>(op))
        tape = matchTape(stack);
      if (tape && canPromote(*tape))
        groups[{tape->push->getBlock(), tape->pop->getBlock()}].push_back(
            *tape);
    });
    IRRewriter rewriter(&getContext());
    for (ArrayRef<Tape> tapes : llvm::make_second_range(groups)) {
      promote(rewriter, tapes);
      numPromoted += tapes.size();
    }
  }
};
} // namespace
