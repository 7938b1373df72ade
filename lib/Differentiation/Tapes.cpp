//===- Tapes.cpp - Take values out of loops and branches ------------------===//

#include "Tapes.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace spool;

bool spool::canBePlaceholder(Type type) {
  return type.isIndex() || isElementType(type) ||
         isa<ListType, TensorType>(type);
}

Value spool::buildPlaceholder(OpBuilder &builder, Location loc, Type type) {
  if (type.isIndex() || isElementType(type))
    return buildZero(builder, loc, type);
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  if (isa<ListType>(type))
    return ListEmptyOp::create(builder, loc, type, zero, ValueRange());
  auto ranked = dyn_cast<RankedTensorType>(type);
  if (!ranked)
    ranked = RankedTensorType::get({}, getElementTypeOrSelf(type));
  SmallVector<Value> sizes(ranked.getNumDynamicDims(), zero);
  return buildCast(builder, loc,
                   tensor::EmptyOp::create(builder, loc, ranked, sizes), type);
}

/// The type as which a list holds a value of `type`, or null.
static Type getRecordType(Type type) {
  if (isa<ListType>(type))
    return type;
  auto tensor = dyn_cast<TensorType>(type);
  Type element = tensor ? tensor.getElementType() : type;
  if (element.isIndex())
    element = IntegerType::get(type.getContext(), 64);
  if (!isElementType(element))
    return {};
  return tensor ? Type(tensor.clone(element))
                : RankedTensorType::get({}, element);
}

static Value toRecord(OpBuilder &builder, Value value) {
  Location loc = value.getLoc();
  Type type = getRecordType(value.getType());
  if (value.getType() == type)
    return value;
  if (isa<TensorType>(value.getType()))
    return arith::IndexCastOp::create(builder, loc, type, value);
  if (value.getType().isIndex())
    value =
        arith::IndexCastOp::create(builder, loc, builder.getI64Type(), value);
  return tensor::FromElementsOp::create(builder, loc, type, value);
}

static Value fromRecord(OpBuilder &builder, Value record, Type type) {
  Location loc = record.getLoc();
  if (!isa<ListType, TensorType>(type))
    record = tensor::ExtractOp::create(builder, loc, record, ValueRange());
  return record.getType() == type
             ? record
             : arith::IndexCastOp::create(builder, loc, type, record);
}

void spool::countBytes(Storage &storage, Type type) {
  auto tensor = dyn_cast_if_present<RankedTensorType>(getRecordType(type));
  if (!tensor)
    return;
  auto bytes = static_cast<double>(getByteSize(tensor.getElementType()));
  for (int64_t size : tensor.getShape())
    bytes *= ShapedType::isDynamic(size) ? 1 : static_cast<double>(size);
  (tensor.hasStaticShape() ? storage.fixed : storage.scaled) += bytes;
}

Value spool::countSteps(ImplicitLocOpBuilder &builder, scf::ForOp loop) {
  auto widen = [&](Value bound) {
    return getValueOrCreateCastToIndexLike(builder, builder.getLoc(),
                                           builder.getIndexType(), bound);
  };
  Value low = widen(loop.getLowerBound()), high = widen(loop.getUpperBound());
  high = loop.getUnsignedCmp()
             ? builder.createOrFold<arith::MaxUIOp>(high, low)
             : builder.createOrFold<arith::MaxSIOp>(high, low);
  Value span = builder.createOrFold<arith::SubIOp>(high, low);
  return builder.createOrFold<arith::CeilDivUIOp>(span, widen(loop.getStep()));
}

Value spool::buildCounter(ImplicitLocOpBuilder &builder, scf::ForOp loop,
                          Value step) {
  Type type = loop.getInductionVar().getType();
  step = getValueOrCreateCastToIndexLike(builder, builder.getLoc(), type, step);
  return builder.createOrFold<arith::AddIOp>(
      loop.getLowerBound(),
      builder.createOrFold<arith::MulIOp>(step, loop.getStep()));
}

namespace {
/// The values of a forward block that its way back uses.
class Crossing {
public:
  Crossing(Derivation &derivation, Block *forward, Block &backward)
      : derivation(derivation), forward(forward), backward(backward),
        builder(derivation.entry->getParentOp()->getContext()) {}

  /// Leaves in `recorded` those that cannot be had otherwise.
  LogicalResult find();
  /// Makes the way back use `copies`.
  void finish();

  SmallVector<Value> recorded;
  IRMapping copies;

  Derivation &derivation;
  Block *forward;
  Block &backward;
  /// Before the first op that `backward` had.
  OpBuilder builder;

private:
  bool isFree(Value value);
  Value copy(Value value);
  Value stackArray(Value array);

  SmallVector<OpOperand *> uses;
  DenseMap<Value, bool> free;
};
} // namespace

/// Whether `value` is a constant, a view or arithmetic on what is at hand.
bool Crossing::isFree(Value value) {
  return value.getParentBlock() != forward || copies.contains(value) ||
         free.lookup(value);
}

Value Crossing::copy(Value value) {
  if (value.getParentBlock() != forward || copies.contains(value))
    return copies.lookupOrDefault(value);
  for (Value operand : getUsedValues(value.getDefiningOp()))
    copy(operand);
  return builder.clone(*value.getDefiningOp(), copies)->getResult(0);
}

/// No list holds an array. One stack for the whole call serves any depth.
Value Crossing::stackArray(Value array) {
  Location loc = array.getLoc();
  auto early = OpBuilder::atBlockBegin(derivation.entry);
  Value stack =
      StackCreateOp::create(early, loc, StackType::get(array.getType()),
                            arith::ConstantIndexOp::create(early, loc, -1));
  early.setInsertionPoint(forward->getTerminator());
  StackPushOp::create(early, loc, stack, array);
  return StackPopOp::create(builder, loc, array.getType(), stack);
}

LogicalResult Crossing::find() {
  // Bounds the recursion of `copy`.
  constexpr unsigned kMaxDepth = 32;
  DenseMap<Value, unsigned> depths;
  DenseSet<Value> invariant;
  for (Operation &op : *forward) {
    if (op.getNumResults() != 1 || !isMemoryEffectFree(&op) ||
        isa<ContainerOpInterface>(op))
      continue;
    SetVector<Value> inputs = findCaptured(&op);
    inputs.insert_range(op.getOperands());
    bool isCheap =
        (op.getNumRegions() == 0 || isa<linalg::FillOp>(op)) &&
        !isa<tensor::ConcatOp, tensor::InsertOp, tensor::InsertSliceOp>(op);
    // A later pass moves what is the same on each step out of the loop.
    if (isa<LoopLikeOpInterface>(forward->getParentOp()) &&
        llvm::all_of(inputs, [&](Value x) {
          return x.getParentBlock() != forward || invariant.contains(x);
        }))
      invariant.insert(op.getResult(0));
    if ((!isCheap && !invariant.contains(op.getResult(0))) ||
        !llvm::all_of(inputs, [&](Value x) { return isFree(x); }))
      continue;
    unsigned depth = 0;
    for (Value operand : inputs)
      depth = std::max(depth, depths.lookup(operand) + 1);
    depths[op.getResult(0)] = depth;
    free[op.getResult(0)] = depth < kMaxDepth;
  }

  SetVector<Value> used;
  backward.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      if (use.get().getParentBlock() != forward)
        continue;
      uses.push_back(&use);
      used.insert(use.get());
    }
  });
  for (Value value : used) {
    if (isFree(value)) {
      copy(value);
    } else if (isa<ArrayType>(value.getType())) {
      copies.map(value, stackArray(value));
    } else if (getRecordType(value.getType())) {
      recorded.push_back(value);
      countBytes(derivation.recorded, value.getType());
    } else {
      return emitError(value.getLoc(), "a gradient cannot record a value of ")
             << value.getType();
    }
  }
  return success();
}

void Crossing::finish() {
  for (OpOperand *use : uses)
    use->set(copies.lookup(use->get()));
}

Operation *spool::extend(Derivation &derivation, Operation *op,
                         ValueRange operands, TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addOperands(operands);
  state.addTypes(types);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *twin = OpBuilder(op).create(state);
  op->replaceAllUsesWith(twin->getResults().drop_back(types.size()));
  for (auto [old, result] : llvm::zip(op->getResults(), twin->getResults()))
    derivation.successors[old] = result;
  op->remove();
  op->dropAllReferences();
  derivation.replaced.emplace_back(op);
  return twin;
}

static void append(Block *block, Value operand) {
  Operation *end = block->getTerminator();
  end->insertOperands(end->getNumOperands(), operand);
}

ValueRange
spool::carryMore(Derivation &derivation, Operation *&loop, ValueRange initial,
                 function_ref<Value(OpBuilder &, size_t, Value)> next) {
  loop = extend(derivation, loop, initial, initial.getTypes());
  Block *body = getLoopBody(loop);
  OpBuilder builder(body->getTerminator());
  for (auto [index, value] : llvm::enumerate(initial)) {
    for (Region &head : loop->getRegions().drop_back())
      append(&head.front(), head.addArgument(value.getType(), value.getLoc()));
    append(body, next(builder, index,
                      body->addArgument(value.getType(), value.getLoc())));
  }
  return loop->getResults().take_back(initial.size());
}

FailureOr<SmallVector<Value>> spool::recordSteps(Derivation &derivation,
                                                 Operation *loop, Block &block,
                                                 Value counter) {
  Crossing crossing(derivation, getLoopBody(loop), block);
  crossing.builder.setInsertionPointToStart(&block);
  if (counter) {
    crossing.copies.map(cast<scf::ForOp>(loop).getInductionVar(), counter);
    crossing.builder.setInsertionPointAfterValue(counter);
  }
  if (failed(crossing.find()))
    return failure();

  OpBuilder early(loop);
  SmallVector<Value> tapes;
  for (Value value : crossing.recorded) {
    Location loc = value.getLoc();
    Type item = getRecordType(value.getType()), type = ListType::get(item);
    tapes.push_back(ListEmptyOp::create(
        early, loc, type, arith::ConstantIndexOp::create(early, loc, -1),
        ValueRange()));
    auto pop = ListPopOp::create(crossing.builder, loc, type, item,
                                 block.addArgument(type, loc), ValueRange());
    append(&block, pop.getUpdated());
    crossing.copies.map(
        value, fromRecord(crossing.builder, pop.getValue(), value.getType()));
  }
  crossing.finish();
  return llvm::to_vector(carryMore(
      derivation, loop, tapes, [&](OpBuilder &body, size_t index, Value tape) {
        Value value = crossing.recorded[index];
        return ListPushOp::create(body, value.getLoc(), tape,
                                  toRecord(body, value));
      }));
}

LogicalResult spool::recordBranches(Derivation &derivation, scf::IfOp branch,
                                    ArrayRef<Block *> blocks) {
  Operation *op = branch;
  for (auto [side, block] : llvm::enumerate(blocks)) {
    Block *own = &op->getRegion(side).front(),
          *other = &op->getRegion(1 - side).front();
    Crossing crossing(derivation, own, *block);
    crossing.builder.setInsertionPointToStart(block);
    if (failed(crossing.find()))
      return failure();
    OpBuilder builder(other->getTerminator());
    for (Value value : crossing.recorded) {
      append(own, value);
      append(other, buildPlaceholder(builder, value.getLoc(), value.getType()));
    }
    op = extend(derivation, op, {}, ValueRange(crossing.recorded).getTypes());
    crossing.copies.map(crossing.recorded,
                        op->getResults().take_back(crossing.recorded.size()));
    crossing.finish();
  }
  return success();
}
