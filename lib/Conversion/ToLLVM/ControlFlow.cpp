//===- ControlFlow.cpp - Early returns and parallel regions ---------------===//

#include "RuntimeCalls.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace spool;

/// The block that every failure in `body` ends in. With a return of its own for
/// each, LLVM takes quadratic time to merge them.
static Block *getFailureBlock(Region &body,
                              DenseMap<Region *, Block *> &blocks) {
  Block *&failure = blocks[&body];
  if (!failure) {
    OpBuilder builder(body.getContext());
    failure = builder.createBlock(&body, body.end());
    Location loc = body.getLoc();
    Value code = buildAddress(builder, loc, RuntimeCalls::getContext(builder),
                              offsetof(abi::Context, failure));
    code = LLVM::LoadOp::create(builder, loc, builder.getI32Type(), code);
    LLVM::ReturnOp::create(builder, loc, code);
  }
  return failure;
}

/// Goes on from `op` if `proceeds`, and otherwise goes to `away`.
static void branchAway(Operation *op, Value proceeds, Block *away) {
  Block *head = op->getBlock();
  Block *rest = head->splitBlock(op);
  auto builder = OpBuilder::atBlockEnd(head);
  LLVM::CondBrOp::create(builder, op->getLoc(), proceeds, rest, ValueRange(),
                         away, ValueRange(), std::make_pair(1U << 20, 1U));
}

static void lowerPropagate(rt::PropagateOp op, Block *failure) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  Value zero = LLVM::ZeroOp::create(builder, loc, builder.getI32Type());
  branchAway(op,
             LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::eq,
                                  op.getStatus(), zero),
             failure);
}

static void lowerCheck(CheckOp op, Block *failure, RuntimeCalls &calls) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  branchAway(op, op.getCondition(), builder.createBlock(failure));
  Type word = builder.getI64Type();
  SmallVector<Value> values;
  for (Value value : op.getValues()) {
    if (value.getType().isInteger(1))
      value = LLVM::ZExtOp::create(builder, loc, word, value);
    else if (value.getType() != word)
      value = LLVM::SExtOp::create(builder, loc, word, value);
    values.push_back(value);
  }
  calls.callForStatus(
      builder, loc, getName(rt::Function::Fail),
      {buildWord(builder, loc, static_cast<int64_t>(op.getCode())),
       calls.getString(builder, loc, op.getMessage()),
       buildWord(builder, loc, static_cast<int64_t>(values.size())),
       calls.getWords(builder, loc, values)});
  LLVM::BrOp::create(builder, loc, failure);
}

/// Moves the body into an `abi::ParallelBody`, and gives what it captures.
static LLVM::LLVMFuncOp outlineBody(rt::ParallelOp op, StringRef name,
                                    SmallVectorImpl<Value> &captures,
                                    Type &recordType) {
  Location loc = op.getLoc();
  OpBuilder builder(op->getParentOp());
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Type word = builder.getI64Type();
  auto function = LLVM::LLVMFuncOp::create(
      builder, loc, name,
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  {pointer, word, word}),
      LLVM::Linkage::Internal);

  SetVector<Value> used;
  getUsedValuesDefinedAbove(op.getBody(), used);
  Region &body = function.getBody();
  body.takeBody(op.getBody());
  Value record = body.insertArgument(0U, pointer, loc);
  builder.setInsertionPointToStart(&body.front());
  for (Value value : used) {
    if (auto constant = value.getDefiningOp<LLVM::ConstantOp>())
      replaceAllUsesInRegionWith(value, builder.clone(*constant)->getResult(0),
                                 body);
    else
      captures.push_back(value);
  }
  recordType = LLVM::LLVMStructType::getLiteral(
      op.getContext(), llvm::to_vector(ValueRange(captures).getTypes()));
  for (auto [number, value] : llvm::enumerate(captures)) {
    Value place = LLVM::GEPOp::create(
        builder, loc, pointer, recordType, record,
        ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(number)});
    replaceAllUsesInRegionWith(
        value, LLVM::LoadOp::create(builder, loc, value.getType(), place),
        body);
  }
  body.walk([&](rt::DoneOp done) {
    builder.setInsertionPoint(done);
    LLVM::ReturnOp::create(builder, loc, ValueRange());
    done.erase();
  });
  return function;
}

static void lowerParallel(rt::ParallelOp op, StringRef name,
                          RuntimeCalls &calls) {
  SmallVector<Value> captures;
  Type recordType;
  LLVM::LLVMFuncOp body = outlineBody(op, name, captures, recordType);

  OpBuilder builder(op);
  Location loc = op.getLoc();
  Value record = RuntimeCalls::allocateInFrame(builder, loc, recordType);
  for (auto [number, value] : llvm::enumerate(captures))
    LLVM::StoreOp::create(
        builder, loc, value,
        LLVM::GEPOp::create(
            builder, loc, record.getType(), recordType, record,
            ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(number)}));

  Block *head = op->getBlock();
  Block *rest = head->splitBlock(op);
  Value count = op->getOperand(0);
  Block *shared = builder.createBlock(rest);
  calls.call(builder, loc, "ParallelFor",
             {count, LLVM::AddressOfOp::create(builder, loc, body), record});
  LLVM::BrOp::create(builder, loc, rest);
  Block *alone = builder.createBlock(rest);
  LLVM::CallOp::create(builder, loc, body,
                       ValueRange{record, buildWord(builder, loc, 0), count});
  LLVM::BrOp::create(builder, loc, rest);
  builder.setInsertionPointToEnd(head);
  LLVM::CondBrOp::create(builder, loc, op.getThreaded(), shared, alone);
}

void spool::lowerRuntimeControlFlow(ModuleOp module, RuntimeCalls &calls) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isa<CheckOp, rt::PropagateOp, rt::ParallelOp>(op))
      ops.push_back(op);
  });
  // A split moves the rest of the block, so going forward would be quadratic.
  unsigned numBodies = 0;
  DenseMap<Region *, Block *> failures;
  for (Operation *op : llvm::reverse(ops)) {
    if (auto check = dyn_cast<CheckOp>(op))
      lowerCheck(check, getFailureBlock(*op->getParentRegion(), failures),
                 calls);
    else if (auto propagate = dyn_cast<rt::PropagateOp>(op))
      lowerPropagate(propagate,
                     getFailureBlock(*op->getParentRegion(), failures));
    else
      lowerParallel(cast<rt::ParallelOp>(op),
                    "spool.share." + std::to_string(numBodies++), calls);
    op->erase();
  }
}
