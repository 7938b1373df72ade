//===- PromoteTapes.cpp - Replace a gradient's stacks by tensors ----------===//
//
// A tape is a list or stack that one counted loop pushes to on every step, and
// that another pops on every step. So the second loop's step says which of the
// first loop's steps it reads.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Promotion.h"
#include "Replay.h"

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
  bool isList() const { return isa<ListEmptyOp>(create); }
  Value getLimit() const { return MakeOpInterface(create).getMaxSize(); }
  Value getPushed() const { return WriteOpInterface(push).getValue(); }
  Value getPopped() const { return ReadOpInterface(pop).getValue(); }
  scf::ForOp getWriter() const { return getCountedParent(push); }
  scf::ForOp getReader() const { return getCountedParent(pop); }

  MakeOpInterface create;
  WriteOpInterface push = {};
  ReadOpInterface pop = {};
};
} // namespace

static Obstacle checkOneUse(Value list) {
  return list.hasNUsesOrMore(2) ? isUsedBy(*list.user_begin()) : Obstacle();
}

/// Finds the one `update` of `list` on each step of the loop that takes it
/// over, if nothing else looks at it. Advances `list` to the loop's result.
static Obstacle followThroughLoop(Value &list, Operation *&update) {
  if (list.use_empty())
    return {list.getDefiningOp(), "it is not pushed and then popped"};
  if (Obstacle found = checkOneUse(list))
    return found;
  OpOperand &init = *list.use_begin();
  auto loop = dyn_cast<scf::ForOp>(init.getOwner());
  if (!loop)
    return {init.getOwner(),
            "it is not pushed by one counted loop and popped by another"};
  BlockArgument carried = loop.getTiedLoopRegionIterArg(&init);
  Value next = loop.getTiedLoopYieldedValue(carried)->get();
  update = next.getDefiningOp();
  if (!update || !updatesList(update) || update->getOperand(0) != carried)
    return {update ? update : loop, "it is not updated just once on each step"};
  for (Operation *user : carried.getUsers())
    if (user != update)
      return isUsedBy(user);
  list = loop.getTiedLoopResult(carried);
  return checkOneUse(next);
}

static Obstacle matchList(Tape &tape) {
  Value list = tape.create.getContainer();
  Operation *update = nullptr;
  if (Obstacle found = followThroughLoop(list, update))
    return found;
  tape.push = matchPush(update);
  if (!tape.push)
    return isUsedBy(update);
  if (Obstacle found = followThroughLoop(list, update))
    return found;
  tape.pop = matchPop(update);
  if (!tape.pop)
    return isUsedBy(update);
  return list.use_empty() ? Obstacle() : isUsedBy(*list.user_begin());
}

static Obstacle matchStack(Tape &tape) {
  for (Operation *user : tape.create->getUsers()) {
    if (!matchPush(user) && !matchPop(user))
      return isUsedBy(user);
    if (matchPush(user) ? bool(std::exchange(tape.push, matchPush(user)))
                        : bool(std::exchange(tape.pop, matchPop(user))))
      return {user, "more than one op pushes it, or pops it"};
  }
  if (!tape.push || !tape.pop)
    return {tape.create, "it is not pushed and then popped"};
  // Each loop must run once for the stack, and in this order.
  Operation *writer = tape.push->getParentOp(),
            *reader = tape.pop->getParentOp();
  StringRef reason =
      "it is not pushed by one counted loop and popped by another";
  if (writer->getBlock() != tape.create->getBlock())
    return {tape.push, reason.str()};
  if (reader->getBlock() != writer->getBlock() ||
      !writer->isBeforeInBlock(reader))
    return {tape.pop, reason.str()};
  return {};
}

/// Finds the push and the pop of `tape`.
static Obstacle match(Tape &tape) {
  if (Obstacle found = tape.isList() ? matchList(tape) : matchStack(tape))
    return found;
  Type itemType = getItemType(tape.create.getContainer().getType());
  for (auto access :
       {AccessOpInterface(tape.push), AccessOpInterface(tape.pop)}) {
    if (!getCountedParent(access))
      return {access, "it is not pushed and popped once on each step of a "
                      "counted loop"};
    if (access.getValue().getType() != itemType)
      return {access, "a value does not have the type of its items"};
  }
  Value item = tape.getPushed();
  if (Obstacle found = checkOneShape(tape.create, item, tape.getWriter()))
    return found;
  if (Obstacle found = checkFits(itemType, tape.pop, item))
    return found;
  return checkFits(itemType, tape.create, item);
}

Obstacle spool::findTapeObstacle(MakeOpInterface make) {
  Tape tape{make};
  return match(tape);
}

/// Leaves the lists to be carried through both loops unchanged.
static void erase(IRRewriter &rewriter, const Tape &tape) {
  for (Operation *update : std::array<Operation *, 2>{tape.push, tape.pop}) {
    if (tape.isList())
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
                  tape.isList()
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
    rewriter.setInsertionPoint(tape.pop);
    if (!step) {
      Location loc = tape.pop->getLoc();
      Value isLeft =
          arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::slt,
                                reader.getInductionVar(), pushes);
      CheckOp::create(rewriter, loc, isLeft, ErrorCode::InvalidArgument,
                      tape.isList() ? "cannot pop an empty list"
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
    getOperation().walk([&](MakeOpInterface make) {
      if (Tape tape{make}; make.getMaxSize() && !match(tape))
        groups[{tape.push->getBlock(), tape.pop->getBlock()}].push_back(tape);
    });
    IRRewriter rewriter(&getContext());
    for (ArrayRef<Tape> tapes : llvm::make_second_range(groups)) {
      promote(rewriter, tapes);
      numPromoted += tapes.size();
    }
  }
};
} // namespace
