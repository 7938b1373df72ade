//===- SlotPattern.cpp - Reach a slab's slot in line ----------------------===//
//
// Emits the table in the comment on abi::Container.
//
//===----------------------------------------------------------------------===//

#include "RuntimeCalls.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using LLVM::ICmpPredicate;
using rt::SlotAccess;

namespace {
/// Builds tests that each leave for `slow` if they fail, and then the access.
class FastPath {
public:
  FastPath(OpBuilder &builder, Location loc, Value container, Block *slow)
      : builder(builder), loc(loc), container(container), slow(slow) {}

  /// Gives the slot's address.
  Value build(rt::SlotOp op, ValueRange arguments);

private:
  Value address(size_t offset) {
    return buildAddress(builder, loc, container, offset);
  }
  Value load(Type type, size_t offset) {
    return LLVM::LoadOp::create(builder, loc, type, address(offset));
  }
  Value loadWord(size_t offset) { return load(builder.getI64Type(), offset); }
  Value getByteAt(size_t pointerOffset, Value bytes) {
    return LLVM::GEPOp::create(builder, loc, container.getType(),
                               builder.getI8Type(),
                               load(container.getType(), pointerOffset), bytes);
  }
  Value getState(abi::SlotState state) {
    return LLVM::ConstantOp::create(
        builder, loc, builder.getI8IntegerAttr(static_cast<int8_t>(state)));
  }
  Value add(Value word, int64_t amount) {
    return LLVM::AddOp::create(builder, loc, word,
                               buildWord(builder, loc, amount));
  }
  void require(ICmpPredicate predicate, Value lhs, Value rhs);

  OpBuilder &builder;
  Location loc;
  Value container;
  Block *slow;
};
} // namespace

void FastPath::require(ICmpPredicate predicate, Value lhs, Value rhs) {
  Value holds = LLVM::ICmpOp::create(builder, loc, predicate, lhs, rhs);
  Block *current = builder.getInsertionBlock();
  Block *next = builder.createBlock(slow);
  builder.setInsertionPointToEnd(current);
  LLVM::CondBrOp::create(builder, loc, holds, next, ValueRange(), slow,
                         ValueRange(), std::make_pair(2000U, 1U));
  builder.setInsertionPointToEnd(next);
}

Value FastPath::build(rt::SlotOp op, ValueRange arguments) {
  SlotAccess access = op.getAccess();
  bool pushes =
      access == SlotAccess::ListPush || access == SlotAccess::StackPush;
  bool pops = access == SlotAccess::ListPop || access == SlotAccess::StackPop;
  bool sets = access == SlotAccess::ListSet;
  bool grows = sets && matchPattern(op.getArguments()[1], m_One());
  bool writes = pushes || sets || access == SlotAccess::ArrayWrite;

  if (op.getUpdated())
    require(ICmpPredicate::eq, loadWord(offsetof(abi::Object, references)),
            buildWord(builder, loc, 1));
  Value size = loadWord(offsetof(abi::Container, size));
  Value index = pushes ? size : pops ? add(size, -1) : arguments[0];
  if (!pushes && !pops)
    require(grows ? ICmpPredicate::ule : ICmpPredicate::ult, index, size);
  if (writes)
    require(ICmpPredicate::ult, index,
            loadWord(offsetof(abi::Container, writable)));

  Value state = getByteAt(offsetof(abi::Container, states), index);
  if (!pushes && !sets)
    require(ICmpPredicate::eq,
            LLVM::LoadOp::create(builder, loc, builder.getI8Type(), state),
            getState(writes ? abi::kSlotUnset : abi::kSlotInSlab));
  Value itemBytes =
      buildWord(builder, loc, getByteSize(op.getView().getType()));
  Value slot = getByteAt(offsetof(abi::Container, slab),
                         LLVM::MulOp::create(builder, loc, index, itemBytes));

  if (writes)
    LLVM::StoreOp::create(builder, loc, getState(abi::kSlotInSlab), state);
  if (access == SlotAccess::ArrayRead)
    LLVM::StoreOp::create(
        builder, loc,
        load(builder.getI8Type(), offsetof(abi::Container, stateAfterRead)),
        state);
  if (pushes || pops || grows) {
    Value newSize = pops ? index : add(index, 1);
    if (grows)
      newSize = LLVM::UMaxOp::create(builder, loc, size, newSize);
    LLVM::StoreOp::create(builder, loc, newSize,
                          address(offsetof(abi::Container, size)));
  }
  return slot;
}

namespace {
struct SlotLowering : RuntimePattern<rt::SlotOp> {
  using RuntimePattern::RuntimePattern;

  /// Gives the updated list, if there is one, and then the slot's address.
  SmallVector<Value> callRuntime(rt::SlotOp op, OpAdaptor adaptor,
                                 OpBuilder &builder) const {
    Location loc = op.getLoc();
    SmallVector<Value> dims;
    for (int64_t size : op.getView().getType().getShape())
      dims.push_back(buildWord(builder, loc, size));
    SmallVector<Value> arguments(adaptor.getOperands());
    arguments.push_back(calls.getShape(builder, loc, dims));
    return calls.callOrReturn(
        builder, loc, (stringifySlotAccess(op.getAccess()) + "Slot").str(),
        arguments, SmallVector<Type>(op.getNumResults(), getPtrType()));
  }

  SmallVector<Value> tryInlineFirst(rt::SlotOp op, OpAdaptor adaptor,
                                    ConversionPatternRewriter &rewriter) const {
    Location loc = op.getLoc();
    Block *head = op->getBlock();
    Block *rest = rewriter.splitBlock(head, op->getIterator());
    Block *join = rewriter.createBlock(
        rest, SmallVector<Type>(op.getNumResults(), getPtrType()),
        SmallVector<Location>(op.getNumResults(), loc));
    LLVM::BrOp::create(rewriter, loc, rest);
    Block *slow = rewriter.createBlock(join);
    LLVM::BrOp::create(rewriter, loc, callRuntime(op, adaptor, rewriter), join);

    rewriter.setInsertionPointToEnd(head);
    SmallVector<Value> results;
    if (op.getUpdated())
      results.push_back(adaptor.getContainer());
    results.push_back(FastPath(rewriter, loc, adaptor.getContainer(), slow)
                          .build(op, adaptor.getArguments()));
    LLVM::BrOp::create(rewriter, loc, results, join);
    rewriter.setInsertionPoint(op);
    return llvm::to_vector_of<Value>(join->getArguments());
  }

  LogicalResult
  matchAndRewrite(rt::SlotOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    bool adds = op.getAccess() == SlotAccess::ArrayAdd ||
                op.getAccess() == SlotAccess::ListAdd;
    SmallVector<Value> results = adds ? callRuntime(op, adaptor, rewriter)
                                      : tryInlineFirst(op, adaptor, rewriter);
    Value slot = results.pop_back_val();
    Value none = LLVM::ZeroOp::create(rewriter, op.getLoc(), getPtrType());
    results.insert(results.begin(),
                   MemRefDescriptor::fromStaticShape(
                       rewriter, op.getLoc(), *getTypeConverter(),
                       op.getView().getType(), none, slot));
    rewriter.replaceOp(op, results);
    return success();
  }
};
} // namespace

void spool::populateSlotPattern(const LLVMTypeConverter &converter,
                                RuntimeCalls &calls,
                                RewritePatternSet &patterns) {
  patterns.add<SlotLowering>(converter, calls);
}
