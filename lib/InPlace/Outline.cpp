//===- Outline.cpp - Take a stretch of ops out of its function ------------===//
//
// The host is left with this, where each case is a run of foreign ops:
//
//   create the coroutine, and send it the values that it captures
//   while ((stop = resume()) != kLastStop)
//     switch (stop) { case 1: receive operands; run the ops; send results ... }
//   receive the stretch's results, and free the coroutine
//
// So a foreign op never leaves its function, and keeps whatever it used there.
//
//===----------------------------------------------------------------------===//

#include "Outline.h"

#include "Channel.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;
using namespace spool::embed;

bool Stretch::contains(Operation *op) const {
  op = first->getBlock()->findAncestorOpInBlock(*op);
  return op && !op->isBeforeInBlock(first) && !last->isBeforeInBlock(op);
}

static Operation *getOwner(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

/// The values from outside that `stretch` uses.
static SetVector<Value> getCaptures(Stretch stretch) {
  SetVector<Value> captures;
  for (Operation &op : stretch.getOps())
    op.walk([&](Operation *user) {
      for (Value value : user->getOperands())
        if (!stretch.contains(getOwner(value)))
          captures.insert(value);
    });
  return captures;
}

/// The results of `stretch` that are used outside it.
static SmallVector<Value> getEscapes(Stretch stretch) {
  SmallVector<Value> escapes;
  for (Operation &op : stretch.getOps())
    for (Value result : op.getResults())
      if (!llvm::all_of(result.getUsers(), [&](Operation *user) {
            return stretch.contains(user);
          }))
        escapes.push_back(result);
  return escapes;
}

/// The op that makes `value`, if the other side does better to run a copy of it
/// than to be sent the value.
static Operation *getCopyable(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<arith::ConstantOp, tensor::EmptyOp>(op) &&
                 op->getNumOperands() == 0
             ? op
             : nullptr;
}

/// A value that the channel cannot carry must be made where it is used, or else
/// before the stretch. That is possible for a view, a cast or an allocation.
static void relocateForeignValues(Stretch stretch) {
  auto givesForeignValue = [](Operation *op) {
    return op->getNumRegions() == 0 &&
           llvm::any_of(op->getResultTypes(), [](Type type) {
             return !isPlainType(type) && !isContainer(type);
           });
  };
  SmallVector<Operation *> ops;
  for (Operation &op : stretch.getOps())
    op.walk([&](Operation *inner) {
      if (givesForeignValue(inner) && !isSpoolOp(inner))
        ops.push_back(inner);
    });

  SmallVector<Operation *> repeatable;
  for (Operation *op : ops) {
    bool isIndependent =
        op->getBlock() == stretch.first->getBlock() &&
        llvm::none_of(op->getOperands(), [&](Value operand) {
          return !getCopyable(operand) && stretch.contains(getOwner(operand));
        });
    if (isIndependent &&
        (canSpeculate(op) || hasSingleEffect<MemoryEffects::Allocate>(op))) {
      op->moveBefore(stretch.first);
      for (OpOperand &operand : op->getOpOperands())
        if (stretch.contains(getOwner(operand.get())))
          operand.set(
              OpBuilder(op).clone(*getCopyable(operand.get()))->getResult(0));
    } else if (isMemoryEffectFree(op)) {
      repeatable.push_back(op);
    }
  }
  for (Operation *op : llvm::reverse(repeatable)) {
    for (Operation *user :
         SetVector<Operation *>(op->user_begin(), op->user_end())) {
      Operation *copy = OpBuilder(user).clone(*op);
      for (auto [old, fresh] :
           llvm::zip_equal(op->getResults(), copy->getResults()))
        user->replaceUsesOfWith(old, fresh);
    }
    op->erase();
  }
}

/// Appends the runs of neighbouring foreign ops, in the order of the text.
static void findForeignRuns(llvm::iterator_range<Block::iterator> ops,
                            Ownership &ownership,
                            SmallVectorImpl<Stretch> &runs) {
  for (Operation &op : ops) {
    if (!ownership.isForeign(&op)) {
      for (Region &region : op.getRegions())
        for (Block &block : region)
          findForeignRuns(block, ownership, runs);
    } else if (!runs.empty() && runs.back().last->getNextNode() == &op) {
      runs.back().last = &op;
    } else {
      runs.push_back({&op, &op});
    }
  }
}

static LogicalResult checkForeignRun(Stretch run) {
  for (Operation &op : run.getOps()) {
    WalkResult walked = op.walk([&](Operation *user) -> WalkResult {
      for (Value value : user->getOperands())
        if (isContainer(value.getType()) && !run.contains(getOwner(value)))
          return op.emitError("cannot use a container from outside: only "
                              "Spool's ops can, in scf.for, scf.while and "
                              "scf.if whose other values are scalars or "
                              "tensors");
      return WalkResult::advance();
    });
    if (walked.wasInterrupted())
      return failure();
  }
  for (Value value : getEscapes(run))
    if (!isPlainType(value.getType()))
      return getOwner(value)->emitError("gives ")
             << value.getType()
             << " while a container is live, and Spool can carry only scalars "
                "and tensors past its ops; make the value before the container";
  return success();
}

namespace {
class Outliner {
public:
  Outliner(Stretch stretch, func::FuncOp guest, SymbolTable &symbols)
      : function(guest), hostBuilder(guest.getLoc(), stretch.first),
        guestBuilder(guest.getLoc(), guest.getContext()),
        host(hostBuilder, symbols, (kEntryPointPrefix + guest.getName()).str()),
        guest(guestBuilder) {}

  void run(Stretch stretch, ArrayRef<Stretch> runs,
           SmallVectorImpl<Block *> &left);

private:
  /// These build both ends, and give the value as the receiver has it.
  Value passToHost(Value value);
  Value passToGuest(Value value);
  scf::IndexSwitchOp buildDispatch(int64_t numCases);
  void moveToHost(Stretch run, int64_t stop, Block &block);

  func::FuncOp function;
  ImplicitLocOpBuilder hostBuilder;
  ImplicitLocOpBuilder guestBuilder;
  HostEnd host;
  GuestEnd guest;
};
} // namespace

Value Outliner::passToHost(Value value) {
  if (Operation *op = getCopyable(value))
    return hostBuilder.clone(*op)->getResult(0);
  guest.send(value);
  return host.receive(value.getType());
}

Value Outliner::passToGuest(Value value) {
  if (Operation *op = getCopyable(value))
    return guestBuilder.clone(*op)->getResult(0);
  host.send(value);
  return guest.receive(value.getType());
}

scf::IndexSwitchOp Outliner::buildDispatch(int64_t numCases) {
  OpBuilder::InsertionGuard guard(hostBuilder);
  Type index = hostBuilder.getIndexType();
  auto loop = scf::WhileOp::create(hostBuilder, index, ValueRange());
  hostBuilder.createBlock(&loop.getBefore());
  Value stop = host.resume();
  Value goesOn = arith::CmpIOp::create(
      hostBuilder, arith::CmpIPredicate::ne, stop,
      arith::ConstantIndexOp::create(hostBuilder, kLastStop));
  scf::ConditionOp::create(hostBuilder, goesOn, stop);

  Block *body = hostBuilder.createBlock(&loop.getAfter(), {}, index,
                                        hostBuilder.getLoc());
  auto dispatch = scf::IndexSwitchOp::create(
      hostBuilder, TypeRange(), body->getArgument(0),
      llvm::to_vector(llvm::seq_inclusive<int64_t>(1, numCases)), numCases);
  scf::YieldOp::create(hostBuilder);
  for (Region &region : dispatch->getRegions()) {
    hostBuilder.createBlock(&region);
    scf::YieldOp::create(hostBuilder);
  }
  return dispatch;
}

void Outliner::moveToHost(Stretch run, int64_t stop, Block &block) {
  OpBuilder::InsertionGuard guard(hostBuilder);
  hostBuilder.setInsertionPoint(block.getTerminator());
  guestBuilder.setInsertionPoint(run.first);
  SmallVector<Value> escapes = getEscapes(run);
  for (Value value : getCaptures(run))
    if (function->isAncestor(getOwner(value)))
      value.replaceUsesWithIf(passToHost(value), [&](OpOperand &use) {
        return run.contains(use.getOwner());
      });
  guest.stop(stop);

  guestBuilder.setInsertionPointAfter(run.last);
  block.getOperations().splice(block.getTerminator()->getIterator(),
                               run.first->getBlock()->getOperations(),
                               run.getOps().begin(), run.getOps().end());
  for (Value value : escapes)
    value.replaceUsesWithIf(passToGuest(value), [&](OpOperand &use) {
      return function->isAncestor(use.getOwner());
    });
}

void Outliner::run(Stretch stretch, ArrayRef<Stretch> runs,
                   SmallVectorImpl<Block *> &left) {
  SmallVector<Value> escapes = getEscapes(stretch);
  Operation *created = stretch.first->getPrevNode();
  hostBuilder.setInsertionPointAfter(stretch.last);
  Block *body = function.addEntryBlock();
  body->getOperations().splice(
      body->end(), stretch.first->getBlock()->getOperations(),
      stretch.getOps().begin(), stretch.getOps().end());

  scf::IndexSwitchOp dispatch;
  if (runs.empty())
    host.resume();
  else
    dispatch = buildDispatch(static_cast<int64_t>(runs.size()));
  guestBuilder.setInsertionPointToEnd(body);
  for (Value value : escapes)
    value.replaceUsesWithIf(passToHost(value), [&](OpOperand &use) {
      return !function->isAncestor(use.getOwner());
    });
  guest.stop(kLastStop);
  func::ReturnOp::create(guestBuilder);
  host.finish();

  for (auto [index, run] : llvm::enumerate(runs)) {
    left.push_back(&dispatch.getCaseBlock(index));
    moveToHost(run, static_cast<int64_t>(index) + 1, *left.back());
  }

  hostBuilder.setInsertionPointAfter(created);
  guestBuilder.setInsertionPointToStart(body);
  for (Value value : getCaptures({&body->front(), &body->back()}))
    value.replaceUsesWithIf(passToGuest(value), [&](OpOperand &use) {
      return function->isAncestor(use.getOwner());
    });
}

LogicalResult embed::outline(Stretch stretch, func::FuncOp guest,
                             SymbolTable &symbols, Ownership &ownership,
                             SmallVectorImpl<Block *> &left) {
  relocateForeignValues(stretch);
  SmallVector<Stretch> runs;
  findForeignRuns(stretch.getOps(), ownership, runs);
  for (Stretch run : runs)
    if (failed(checkForeignRun(run)))
      return failure();
  Outliner(stretch, guest, symbols).run(stretch, runs, left);
  return success();
}
