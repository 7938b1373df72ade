//===- FlattenLists.cpp - Keep lists in tensors that have room to grow ----===//
//
// A kernel cannot call the runtime, so a loop that reads a list back, stacks it
// or shrinks it gets a tensor and a length instead. Nor can it allocate. The
// loop stops before a step that would run out of room, and a loop around it
// moves the lists to larger tensors and starts it again.
//
//===----------------------------------------------------------------------===//

#include "FlatLists.h"
#include "Kernel/Region.h"
#include "Scatters.h"

#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Containers.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/BuildReductions.h"
#include "spool/Dialect/Transforms/LoopEdits.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Dialect/Transforms/Rows.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace spool {
#define GEN_PASS_DEF_FLATTENLISTSPASS
#include "spool/Target/GPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using namespace spool::device;
using arith::CmpIPredicate;

// The room that a loop's lists get at first. It doubles when it runs out.
constexpr int64_t kFirstRoomBytes = 4 << 20;
constexpr int64_t kMaxFirstRoom = 1 << 14;
/// A step that stacks a list is planned as if that were full.
constexpr int64_t kFirstStackedRoom = 256;

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// `loop` counts from zero.
static scf::WhileOp convertToWhile(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  SmallVector<Value> inits{loop.getLowerBound()};
  llvm::append_range(inits, loop.getInitArgs());
  auto uncounted = scf::WhileOp::create(
      builder, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &, Location, ValueRange state) {
        scf::ConditionOp::create(
            builder,
            arith::CmpIOp::create(builder, CmpIPredicate::slt, state[0],
                                  loop.getUpperBound()),
            state);
      },
      nullptr);
  uncounted.getAfter().takeBody(loop.getRegion());
  builder.setInsertionPoint(uncounted.getYieldOp());
  Value next = arith::AddIOp::create(builder, uncounted.getAfterArguments()[0],
                                     loop.getStep());
  uncounted.getYieldOp()->insertOperands(0, next);
  loop->replaceAllUsesWith(uncounted.getResults().drop_front());
  loop.erase();
  return uncounted;
}

/// Computes at `builder` what a step will, from the values that `state` maps.
static Value foresee(OpBuilder &builder, Value value, Operation *loop,
                     IRMapping &state) {
  if (!state.contains(value) && !isDefinedOutside(value, loop)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      foresee(builder, operand, loop, state);
    builder.clone(*value.getDefiningOp(), state);
  }
  return state.lookupOrDefault(value);
}

namespace {
/// A version of a list. Only its first `length` rows mean anything.
struct FlatList {
  Value rows;
  Index length, capacity;
  /// How many pushes it allows, or null.
  Value limit;
  /// In a loop whose rounds make the room, which of its lists this is.
  std::optional<size_t> numberInRound;
  /// Whether a resize may leave it longer than its room, with zeros to follow.
  bool mayOutgrow = false;
  /// If set, gives the elements without `rows`, which then need not be made.
  Formula formula;
  bool isZeros = false;
};

/// The slots that a step uses of a list, and those that there are.
struct Need {
  size_t list;
  Value size, capacity;
};

/// A list in a loop's state.
struct Carried {
  unsigned position;
  FlatList list;
  SmallVector<Operation *> growers;
};

class Flattener {
public:
  explicit Flattener(func::FuncOp function)
      : builder(function.getLoc(), function.getContext()),
        chosen(llvm::from_range, chooseFlatLists(function)) {}

  void flattenIn(Block &block);

private:
  Index toIndex(Value value) { return {builder, value}; }
  Value toValue(Index index) { return index.materialize(builder); }
  Value compare(CmpIPredicate predicate, Index lhs, Index rhs);
  void check(Value condition, StringRef message, ArrayRef<Index> values = {});
  void checkSlot(const FlatList &list, Index slot);
  void checkSlots(const FlatList &list, Index worst, Index count);

  Value buildBlank(const FlatList &like, Index count);
  Value readRows(Value rows, Index first, Index count);
  Value writeRows(Value rows, Index first, Value part);
  void zeroRows(FlatList &list, Index begin, Index end);
  void reallocate(FlatList &list, Index capacity);
  void makeRoom(FlatList &list, Index size);

  void scatter(FlatList &list, Value values, Value slots, Value mayGrow);

  void define(ArrayRef<OpOperand *> uses, const FlatList &list);
  void make(MakeOpInterface op);
  void rewrite(Operation *op, FlatList list);
  void defineCarried(Block &block, ArrayRef<Carried> lists);
  Operation *carryThrough(Operation *loop, ArrayRef<Carried> lists);
  Operation *growInRounds(scf::WhileOp loop, MutableArrayRef<Carried> lists);
  void carry(Operation *loop);

  ImplicitLocOpBuilder builder;
  DenseSet<Operation *> chosen;
  /// By the tensor that has taken a version's place, and is no other value.
  DenseMap<Value, FlatList> versions;
  SmallVector<Need> needs;
};
} // namespace

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

Value Flattener::compare(CmpIPredicate predicate, Index lhs, Index rhs) {
  Value left = toValue(lhs), right = toValue(rhs);
  return arith::CmpIOp::create(builder, predicate, left, right);
}

void Flattener::check(Value condition, StringRef message,
                      ArrayRef<Index> values) {
  CheckOp::create(
      builder, condition, ErrorCode::InvalidArgument, message,
      llvm::map_to_vector(values, [&](Index each) { return toValue(each); }));
}

void Flattener::checkSlot(const FlatList &list, Index slot) {
  check(compare(CmpIPredicate::ult, slot, list.length),
        "slot {} is out of range for a list of length {}", {slot, list.length});
}

void Flattener::checkSlots(const FlatList &list, Index worst, Index count) {
  Value isEmpty = compare(CmpIPredicate::eq, count, 0);
  check(arith::OrIOp::create(builder, isEmpty,
                             compare(CmpIPredicate::ult, worst, list.length)),
        "slot {} is out of range for a list of length {}",
        {worst, list.length});
}

Value Flattener::buildBlank(const FlatList &like, Index count) {
  return tensor::EmptyOp::create(builder, like.rows.getType(), toValue(count));
}

Value Flattener::readRows(Value rows, Index first, Index count) {
  Value offset = toValue(first), size = toValue(count);
  return buildSlice(builder, builder.getLoc(), rows, 0, offset, size);
}

Value Flattener::writeRows(Value rows, Index first, Value part) {
  Location loc = builder.getLoc();
  SmallVector<OpFoldResult> sizes = buildOriginalSizes(builder, loc, part);
  return tensor::InsertSliceOp::create(
      builder, part, rows, buildOffsets(builder, loc, rows, 0, toValue(first)),
      sizes, SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)));
}

/// Leaves out the rows that there is no room for.
void Flattener::zeroRows(FlatList &list, Index begin, Index end) {
  Index first(builder, toValue(getLesser(begin, list.capacity)));
  Index count = getGreater(getLesser(end, list.capacity) - first, 0);
  if (count.is(0))
    return;
  Value zero =
      buildZero(builder, builder.getLoc(), getElementTypeOrSelf(list.rows));
  auto fill =
      linalg::FillOp::create(builder, zero, readRows(list.rows, first, count));
  fill->setAttr(kMostlyEmptyAttr, builder.getUnitAttr());
  list.rows = writeRows(list.rows, first, fill.getResult(0));
}

void Flattener::reallocate(FlatList &list, Index capacity) {
  Index kept = getLesser(list.length, list.capacity);
  list.rows =
      writeRows(buildBlank(list, capacity), 0, readRows(list.rows, 0, kept));
  list.capacity = capacity;
  if (list.mayOutgrow)
    zeroRows(list, kept, list.length);
}

/// In a loop, that is left to the round.
void Flattener::makeRoom(FlatList &list, Index size) {
  if (list.numberInRound)
    return needs.push_back(
        {*list.numberInRound, toValue(size), toValue(list.capacity)});
  auto branch = scf::IfOp::create(
      builder, compare(CmpIPredicate::sle, size, list.capacity),
      [&](OpBuilder &, Location) { scf::YieldOp::create(builder, list.rows); },
      [&](OpBuilder &, Location) {
        FlatList larger = list;
        reallocate(larger, getGreater(size, list.capacity * 2));
        scf::YieldOp::create(builder, larger.rows);
      });
  list.rows = branch.getResult(0);
  list.capacity = toIndex(tensor::DimOp::create(builder, list.rows, 0));
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static SmallVector<OpOperand *> listUses(Value version) {
  return llvm::to_vector(llvm::make_pointer_range(version.getUses()));
}

/// Gives the `uses` of a version its new form.
void Flattener::define(ArrayRef<OpOperand *> uses, const FlatList &list) {
  Value name = tensor::CastOp::create(builder, list.rows.getType(), list.rows);
  for (OpOperand *use : uses)
    use->set(name);
  versions[name] = list;
}

void Flattener::scatter(FlatList &list, Value values, Value slots,
                        Value mayGrow) {
  auto countRows = [&](Value tensor) {
    return toIndex(builder.createOrFold<tensor::DimOp>(tensor, 0));
  };
  Index count = countRows(slots);
  check(compare(CmpIPredicate::eq, count, countRows(values)),
        "there are {} indices for {} rows", {count, countRows(values)});
  Index worst = toIndex(buildWorstSlot(builder, slots)), before = list.length;
  Index grown = getGreater(before, worst + 1);
  list.length = toIndex(arith::SelectOp::create(
      builder, mayGrow, toValue(grown), toValue(before)));
  checkSlots(list, worst, count);

  Value zero =
      buildZero(builder, builder.getLoc(), getElementTypeOrSelf(values));
  Value end = toValue(before), rows = list.isZeros ? Value() : list.rows;
  Formula old = [=](OpBuilder &body, ValueRange position) -> Value {
    if (!rows)
      return zero;
    Location loc = rows.getLoc();
    return scf::IfOp::create(
               body, loc,
               arith::CmpIOp::create(body, loc, CmpIPredicate::slt, position[0],
                                     end),
               [&](OpBuilder &inside, Location) {
                 scf::YieldOp::create(inside, loc,
                                      readFrom(rows)(inside, position));
               },
               [&](OpBuilder &inside, Location) {
                 scf::YieldOp::create(inside, loc, zero);
               })
        .getResult(0);
  };
  list.formula =
      buildScatter(builder, values, slots, toValue(list.length), old);
  list.rows = buildCast(
      builder, builder.getLoc(),
      buildRows(builder, list.rows, toValue(list.length), list.formula),
      list.rows.getType());
  list.capacity = list.length;
  list.isZeros = false;
}

void Flattener::make(MakeOpInterface op) {
  auto item = cast<RankedTensorType>(getItemType(op.getContainer().getType()));
  SmallVector<int64_t> shape{ShapedType::kDynamic};
  llvm::append_range(shape, item.getShape());
  FlatList list;
  list.limit = op.getMaxSize();
  if (auto source = dyn_cast<ListFromTensorOp>(*op)) {
    list.rows =
        buildCast(builder, op.getLoc(), source.getValue(), item.clone(shape));
    list.capacity = list.length =
        toIndex(tensor::DimOp::create(builder, list.rows, 0));
  } else {
    auto scattered = dyn_cast<ListScatterOp>(*op);
    Value isOpen;
    if (auto reserve = dyn_cast<ListReserveOp>(*op))
      list.length = toIndex(reserve.getSize());
    if (scattered) {
      isOpen = compare(CmpIPredicate::eq, toIndex(scattered.getSize()), -1);
      list.length = toIndex(arith::SelectOp::create(builder, isOpen, toValue(0),
                                                    scattered.getSize()));
    }
    check(compare(CmpIPredicate::sge, list.length, 0),
          "a list cannot have length {}", list.length);
    list.capacity = list.length;
    list.rows = tensor::EmptyOp::create(builder, item.clone(shape),
                                        toValue(list.length));
    zeroRows(list, 0, list.length);
    list.isZeros = true;
    if (scattered)
      scatter(list, scattered.getValue(), scattered.getIndices(), isOpen);
  }
  explain(op.getLoc(), "storage",
          "flattened: a tensor with room to grow, for a kernel to use");
  define(listUses(op.getContainer()), list);
}

void Flattener::rewrite(Operation *op, FlatList list) {
  Location loc = op->getLoc();
  // Saying that it is no more than the room gives sizes a bound.
  Index length = getLesser(list.length, list.capacity);
  auto read = [&](Index slot) {
    return buildExistingRow(builder, loc, list.rows, toValue(slot));
  };
  auto write = [&](Index slot, Value item) {
    list.rows =
        buildExistingRowWrite(builder, loc, list.rows, toValue(slot), item);
  };
  auto access = dyn_cast<AccessOpInterface>(op);
  Index slot =
      access && access.getIndex() ? toIndex(access.getIndex()) : list.length;
  Formula formula = std::exchange(list.formula, nullptr);
  list.isZeros &= isa<ListScatterIntoOp>(op);
  Value value;
  TypeSwitch<Operation *>(op)
      .Case([&](ListLengthOp) { value = toValue(length); })
      .Case([&](ListGetOp) {
        checkSlot(list, slot);
        value = read(slot);
      })
      .Case([&](ListPopOp) {
        check(compare(CmpIPredicate::sgt, list.length, 0),
              "cannot pop an empty list");
        list.length = list.length - 1;
        value = read(list.length);
      })
      .Case([&](ListStackOp stack) {
        if (IntegerAttr wanted = stack.getNumElementsAttr();
            wanted && wanted.getInt() != -1)
          check(compare(CmpIPredicate::eq, length, wanted.getInt()),
                "expected a list of length {}, but got one of length {}",
                {wanted.getInt(), length});
        value = buildCheckedCast(builder, loc, readRows(list.rows, 0, length),
                                 stack.getType());
      })
      .Case([&](ListGatherOp gather) {
        Value slots = gather.getIndices(),
              count = builder.createOrFold<tensor::DimOp>(slots, 0);
        checkSlots(list, toIndex(buildWorstSlot(builder, slots)),
                   toIndex(count));
        Formula rows =
            gatherFrom(formula ? formula : readFrom(list.rows), slots);
        value = buildCheckedCast(builder, loc,
                                 buildRows(builder, list.rows, count, rows),
                                 gather.getType());
      })
      .Case([&](ListScatterIntoOp into) {
        scatter(list, into.getValue(), into.getIndices(),
                arith::ConstantIntOp::create(builder, 1, /*width=*/1));
      })
      .Case([&](ListAccumulateOp add) {
        checkSlot(list, slot);
        write(slot, buildSumOf(builder, loc, read(slot), add.getValue()));
      })
      .Case([&](ListPushOp push) {
        if (list.limit)
          check(compare(CmpIPredicate::ult, slot, toIndex(list.limit)),
                "the list is full at its max_num_elements of {}",
                toIndex(list.limit));
        makeRoom(list, slot + 1);
        write(slot, push.getValue());
        list.length = slot + 1;
      })
      .Case([&](ListSetOp set) {
        if (set.getGrow()) {
          // The round must not make room for a slot that is refused.
          Value exists = compare(CmpIPredicate::slt, slot, INT32_MAX);
          CheckOp::create(
              builder, exists, ErrorCode::ResourceExhausted,
              "cannot make slot {}, as there can be only 2147483647 slots",
              toValue(slot));
          Index size = toIndex(arith::SelectOp::create(
              builder, exists, toValue(slot + 1), toValue(0)));
          makeRoom(list, size);
          zeroRows(list, list.length, slot);
          list.length = getGreater(list.length, size);
        }
        checkSlot(list, slot);
        write(slot, set.getValue());
      })
      .Case([&](ListResizeOp resize) {
        Index size = toIndex(resize.getSize());
        check(compare(CmpIPredicate::sge, size, 0),
              "a list cannot have length {}", size);
        // A step cannot tell this in advance, so the next one asks for the
        // room.
        if (!list.numberInRound)
          makeRoom(list, size);
        zeroRows(list, list.length, size);
        list.length = size;
      });
  if (value)
    op->getResults().back().replaceAllUsesWith(value);
  if (updatesList(op))
    define(listUses(op->getResult(0)), list);
}

//===----------------------------------------------------------------------===//
// Carrying
//===----------------------------------------------------------------------===//

/// Gives `block` an argument for the length of each list.
void Flattener::defineCarried(Block &block, ArrayRef<Carried> lists) {
  bool isCounted = isa<scf::ForOp>(block.getParentOp());
  bool isCondition = isa<scf::ConditionOp>(block.getTerminator());
  builder.setInsertionPointToStart(&block);
  for (const Carried &carried : lists) {
    FlatList list = carried.list;
    list.rows = block.getArgument(carried.position + isCounted);
    list.rows.setType(carried.list.rows.getType());
    list.length =
        toIndex(block.addArgument(builder.getIndexType(), builder.getLoc()));
    // A condition may see a list that has outgrown its room.
    if (isCondition)
      list.capacity = list.length;
    else if (list.mayOutgrow)
      makeRoom(list, list.length);
    define(listUses(list.rows), list);
  }
  flattenIn(block);
  Operation *end = block.getTerminator();
  builder.setInsertionPoint(end);
  for (const Carried &carried : lists)
    end->insertOperands(
        end->getNumOperands(),
        toValue(versions.at(end->getOperand(carried.position + isCondition))
                    .length));
}

/// Gives an op like `loop`, with its regions, that has these `inits` and the
/// results that its body now gives.
static Operation *rebuild(Operation *loop, ValueRange inits) {
  Operation *end = loop->getRegion(0).front().getTerminator();
  bool isCounted = isa<scf::ForOp>(loop);
  OperationState state(loop->getLoc(), loop->getName(),
                       loop->getOperands().take_front(isCounted ? 3 : 0),
                       end->getOperands().drop_front(!isCounted).getTypes(),
                       loop->getAttrs());
  state.addOperands(inits);
  for (Region &region : loop->getRegions())
    state.addRegion()->takeBody(region);
  Operation *fresh = OpBuilder(loop).create(state);
  loop->replaceAllUsesWith(
      fresh->getResults().take_front(loop->getNumResults()));
  loop->erase();
  return fresh;
}

/// Gives a loop whose last results are the lengths.
Operation *Flattener::carryThrough(Operation *loop, ArrayRef<Carried> lists) {
  SmallVector<Value> inits(cast<LoopLikeOpInterface>(loop).getInits());
  builder.setInsertionPoint(loop);
  for (const Carried &carried : lists) {
    inits[carried.position] = carried.list.rows;
    inits.push_back(toValue(carried.list.length));
  }
  for (Region &region : loop->getRegions())
    defineCarried(region.front(), lists);
  return rebuild(loop, inits);
}

static int64_t chooseFirstRoom(Operation *loop, ArrayRef<Carried> lists) {
  int64_t bytes = 1;
  for (const Carried &carried : lists)
    if (!carried.growers.empty())
      bytes += getByteSize(getRowType(carried.list.rows.getType()));
  return std::clamp<int64_t>(kFirstRoomBytes / bytes, 1,
                             containsOp(loop, llvm::IsaPred<ListStackOp>)
                                 ? kFirstStackedRoom
                                 : kMaxFirstRoom);
}

/// Gives a loop whose results are those of `loop`, the lengths, the rooms, and
/// whether there are steps left.
Operation *Flattener::growInRounds(scf::WhileOp loop,
                                   MutableArrayRef<Carried> lists) {
  size_t numStates = loop.getNumResults();
  SmallVector<Value> inits(loop.getInits());
  builder.setInsertionPoint(loop);
  for (const Carried &carried : lists)
    inits.push_back(toValue(carried.list.length));
  inits.append(lists.size(), toValue(chooseFirstRoom(loop, lists)));
  inits.push_back(arith::ConstantIntOp::create(builder, 1, /*width=*/1));
  auto outer = scf::WhileOp::create(
      builder, ValueRange(inits).getTypes(), inits,
      [&](OpBuilder &, Location, ValueRange state) {
        scf::ConditionOp::create(builder, state.back(), state);
      },
      nullptr);
  loop->replaceAllUsesWith(outer.getResults().take_front(numStates));
  loop->moveBefore(outer.getAfterBody(), outer.getAfterBody()->end());

  ValueRange state = outer.getAfterArguments().drop_back();
  loop.getInitsMutable().assign(state.take_front(numStates));
  ValueRange rooms = state.take_back(lists.size());
  builder.setInsertionPoint(loop);
  for (auto [number, carried] : llvm::enumerate(lists)) {
    FlatList &list = carried.list;
    Value old = list.rows = state[carried.position];
    list.length = toIndex(state[numStates + number]);
    if (carried.growers.empty())
      continue;
    list.capacity = toIndex(tensor::DimOp::create(builder, old, 0));
    reallocate(list, list.length + toIndex(rooms[number]));
    list.rows = rt::TakeOverOp::create(builder, old, list.rows);
    list.numberInRound = number;
  }
  SmallVector<Need> outerNeeds = std::exchange(needs, {});
  loop = cast<scf::WhileOp>(carryThrough(loop, lists));

  scf::ConditionOp test = loop.getConditionOp();
  builder.setInsertionPoint(test);
  IRMapping step;
  step.map(loop.getAfterArguments(), test.getArgs());
  Value goesOn = test.getCondition(), fits = goesOn;
  Indices shortages(lists.size(), 0);
  for (Need need : std::exchange(needs, outerNeeds)) {
    Index size = toIndex(foresee(builder, need.size, loop, step));
    fits = arith::AndIOp::create(
        builder, fits,
        compare(CmpIPredicate::sle, size, toIndex(need.capacity)));
    Index &shortage = shortages[need.list];
    shortage = getGreater(shortage, size - toIndex(need.capacity));
  }
  test.getConditionMutable().set(fits);
  // Only a list that has run short gets more room.
  SmallVector<Value> results;
  for (auto [room, shortage] : llvm::zip_equal(rooms, shortages))
    results.push_back(
        toValue(toIndex(room) * (getLesser(shortage, 1) + 1) + shortage));
  results.push_back(goesOn);
  for (Value more : results) {
    test.getArgsMutable().append(more);
    loop.getAfter().addArgument(more.getType(), loop.getLoc());
  }
  Operation *inner = rebuild(loop, loop.getInits());

  builder.setInsertionPointAfter(inner);
  scf::YieldOp::create(builder, inner->getResults());
  return outer;
}

/// The ops in a step of `loop` that may make a list longer.
static SmallVector<Operation *> findGrowers(Value version, Operation *loop) {
  SmallVector<Operation *> growers;
  while (version) {
    for (OpOperand &use : std::exchange(version, nullptr).getUses()) {
      Operation *user = use.getOwner();
      if (mayGrow(user))
        growers.push_back(user);
      SmallVector<Value, 2> successors = getSuccessorValues(use);
      if (updatesList(user))
        version = user->getResult(0);
      else if (!successors.empty() &&
               !(isa<scf::YieldOp>(user) && user->getParentOp() == loop))
        version = user->getParentOp() == loop && isa<scf::ConditionOp>(user)
                      ? successors.front()
                      : successors.back();
    }
  }
  return growers;
}

void Flattener::carry(Operation *loop) {
  IRRewriter rewriter(builder);
  if (auto uncounted = dyn_cast<scf::WhileOp>(loop))
    loop = forwardCarriedValues(rewriter, uncounted);
  SmallVector<Carried> lists;
  auto like = cast<LoopLikeOpInterface>(loop);
  for (auto [position, first, argument] :
       llvm::enumerate(like.getInits(), like.getRegionIterArgs()))
    if (versions.contains(first))
      lists.push_back({static_cast<unsigned>(position), versions.at(first),
                       findGrowers(argument, loop)});
  for (Carried &carried : lists) {
    carried.list.formula = nullptr;
    carried.list.isZeros = false;
  }
  bool grows = llvm::any_of(
      lists, [](const Carried &carried) { return !carried.growers.empty(); });
  for (Carried &carried : lists)
    carried.list.mayOutgrow =
        llvm::any_of(carried.growers, llvm::IsaPred<ListResizeOp>);
  if (auto counted = dyn_cast<scf::ForOp>(loop); counted && grows) {
    loop = convertToWhile(counted);
    for (Carried &carried : lists)
      ++carried.position;
  }
  SmallVector<Carried> inside = lists;
  loop = grows ? growInRounds(cast<scf::WhileOp>(loop), inside)
               : carryThrough(loop, inside);

  builder.setInsertionPointAfter(loop);
  ValueRange lengths = loop->getResults()
                           .drop_back(grows ? lists.size() + 1 : 0)
                           .take_back(lists.size());
  for (auto [carried, length] : llvm::zip_equal(lists, lengths)) {
    FlatList &list = carried.list;
    Value result = list.rows = loop->getResult(carried.position);
    SmallVector<OpOperand *> uses = listUses(result);
    list.length = toIndex(length);
    if (!carried.growers.empty())
      list.capacity = toIndex(tensor::DimOp::create(builder, result, 0));
    if (list.mayOutgrow)
      makeRoom(list, list.length);
    list.mayOutgrow = false;
    define(uses, list);
  }
}

void Flattener::flattenIn(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    builder.setInsertionPoint(&op);
    builder.setLoc(op.getLoc());
    auto isList = [&](Value value) { return versions.contains(value); };
    if (chosen.erase(&op)) {
      make(cast<MakeOpInterface>(op));
      op.erase();
    } else if (isa<ContainerOpInterface>(op) && op.getNumOperands() != 0 &&
               isList(op.getOperand(0))) {
      rewrite(&op, versions.at(op.getOperand(0)));
      op.erase();
    } else if (isa<scf::ForOp, scf::WhileOp>(op) &&
               llvm::any_of(op.getOperands(), isList)) {
      carry(&op);
    } else {
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          flattenIn(nested);
    }
  }
}

namespace {
struct FlattenLists : spool::impl::FlattenListsPassBase<FlattenLists> {
  void runOnOperation() override {
    Flattener flattener(getOperation());
    for (Block &block : getOperation().getBody())
      flattener.flattenIn(block);
  }
};
} // namespace
