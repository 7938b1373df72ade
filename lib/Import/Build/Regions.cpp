//===- Regions.cpp - Branches and loops -----------------------------------===//

#include "spool/Import/Build/Regions.h"

#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Outline.h"
#include "spool/Import/Build/StringLifetimes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

namespace {
/// The values that cross the border of a region in one direction.
struct Border {
  Border() = default;
  explicit Border(ArrayRef<Tensor> tensors)
      : outlines(tensors.begin(), tensors.end()) {}

  void forgetValuesOf(Block &block) {
    for (Outline &outline : outlines)
      outline.forget(
          [&](Value value) { return value.getParentBlock() == &block; });
  }

  SmallVector<Type> getTypes(Emitter &emitter) const {
    SmallVector<Type> types;
    for (const Outline &outline : outlines)
      if (outline.travels())
        types.push_back(outline.getTravelType(emitter));
    return types;
  }

  /// The positions among those types of the strings that have ranks.
  SmallVector<int64_t> findStrings(Emitter &emitter) const {
    SmallVector<int64_t> positions;
    for (auto [position, outline] : llvm::enumerate(
             llvm::make_filter_range(outlines, std::mem_fn(&Outline::travels))))
      if (outline.dtype == DType::String &&
          isa<IntegerType, RankedTensorType>(outline.getTravelType(emitter)))
        positions.push_back(static_cast<int64_t>(position));
    return positions;
  }

  /// Values missing from the end of `tensors` count as absent.
  SmallVector<Value> send(Emitter &emitter, Tensors tensors) const {
    tensors.resize(outlines.size());
    SmallVector<Value> values;
    for (auto [outline, tensor] : llvm::zip_equal(outlines, tensors))
      if (outline.travels())
        values.push_back(outline.send(emitter, tensor));
    return values;
  }

  Tensors receive(Emitter &emitter, ValueRange values) const {
    Tensors tensors;
    auto next = values.begin();
    for (const Outline &outline : outlines)
      tensors.push_back(
          outline.receive(emitter, outline.travels() ? *next++ : Value()));
    return tensors;
  }

  Tensors receiveArguments(Emitter &emitter, Block &block) const {
    for (Type type : getTypes(emitter))
      block.addArgument(type, emitter.loc);
    return receive(emitter, block.getArguments());
  }

  std::vector<Outline> outlines;
};

struct Branch {
  std::unique_ptr<Block> block = std::make_unique<Block>();
  bool ends = false;
  Tensors results;
};
} // namespace

/// Variables cross a border in front of the other values.
static Tensors addState(Emitter &emitter, const Tensors &tensors) {
  Tensors all(emitter.state.begin(), emitter.state.end());
  all.append(tensors);
  return all;
}

static Tensors takeState(Emitter &emitter, Tensors all) {
  size_t count = emitter.state.size();
  std::move(all.begin(), all.begin() + count, emitter.state.begin());
  all.erase(all.begin(), all.begin() + count);
  return all;
}

static Branch buildBranch(Emitter &emitter, function_ref<Tensors()> build) {
  Branch branch;
  Tensors stateBefore(emitter.state.begin(), emitter.state.end());
  Emitter::Scope scope(emitter, *branch.block, /*mayHalt=*/true);
  Tensors results = build();
  branch.ends = !emitter.isHalted();
  if (branch.ends)
    branch.results = addState(emitter, results);
  emitter.state = std::move(stateBefore);
  return branch;
}

Tensors build::buildIf(Emitter &emitter, Condition condition,
                       function_ref<Tensors()> thenBranch,
                       function_ref<Tensors()> elseBranch) {
  if (emitter.isHalted())
    return {};
  if (condition.isStatic())
    return condition.isTrue() ? thenBranch() : elseBranch();

  Branch branches[] = {buildBranch(emitter, thenBranch),
                       buildBranch(emitter, elseBranch)};
  Border border;
  for (Branch &branch : branches) {
    Border own(branch.results);
    own.forgetValuesOf(*branch.block);
    if (border.outlines.size() < own.outlines.size())
      border.outlines.resize(own.outlines.size());
    for (auto [joined, outline] : llvm::zip(border.outlines, own.outlines))
      joined.join(emitter, outline);
  }
  // A variable is initialized only if it is so on every path.
  for (Branch &branch : branches)
    for (size_t index : llvm::seq(emitter.state.size()))
      if (branch.ends && !branch.results[index])
        border.outlines[index] = {};
  if (emitter.hasRefused())
    border = {};

  auto op = emitter.create<scf::IfOp>(
      border.getTypes(emitter), condition.getDynamic(), /*addThenBlock=*/false,
      /*addElseBlock=*/false);
  for (auto [branch, region] : llvm::zip_equal(branches, op->getRegions())) {
    region.push_back(branch.block.release());
    Emitter::Scope scope(emitter, region.front(), /*mayHalt=*/false);
    emitter.create<scf::YieldOp>(border.send(emitter, branch.results));
  }
  if (emitter.hasRefused() || (!branches[0].ends && !branches[1].ends)) {
    emitter.halt();
    return {};
  }
  return takeState(emitter, border.receive(emitter, op.getResults()));
}

Tensors build::buildCases(Emitter &emitter, size_t count,
                          function_ref<Condition(size_t)> isTaken,
                          function_ref<Tensors(size_t)> branch) {
  // Many cases are halved, since a chain of them would nest as deep.
  constexpr size_t kMaxChained = 8;
  std::function<Tensors(size_t, size_t)> build = [&](size_t begin, size_t end) {
    if (begin + 1 == end)
      return branch(begin);
    size_t middle = end - begin > kMaxChained ? (begin + end) / 2 : begin + 1;
    Condition isInFront = false;
    for (size_t index : llvm::seq(begin, middle))
      isInFront = isInFront || isTaken(index);
    return buildIf(
        emitter, isInFront, [&] { return build(begin, middle); },
        [&] { return build(middle, end); });
  };
  return build(0, count);
}

namespace {
/// One try at a loop, given what is assumed of the values that it carries.
class LoopAttempt {
public:
  LoopAttempt(Emitter &emitter, Border &carried)
      : emitter(emitter), carried(carried) {}

  void buildHead(function_ref<LoopTest(Tensors)> head) {
    Emitter::Scope scope(emitter, *before, /*mayHalt=*/true);
    LoopTest test =
        head(takeState(emitter, carried.receiveArguments(emitter, *before)));
    headEnds = !emitter.isHalted();
    emitter.resume();
    proceed = headEnds ? test.proceed : false;
    Tensors all = headEnds ? addState(emitter, test.passed) : Tensors();
    passed = Border(all);
    passed.forgetValuesOf(*before);
    emitter.create<scf::ConditionOp>(proceed.materialize(emitter),
                                     passed.send(emitter, all));
  }

  /// Returns whether the assumptions held. If not, they are weaker now.
  bool buildBody(function_ref<Tensors(Tensors)> body) {
    Emitter::Scope scope(emitter, *after, /*mayHalt=*/true);
    Tensors arguments = passed.receiveArguments(emitter, *after);
    Tensors next;
    if (!proceed.isFalse()) {
      Tensors results = body(takeState(emitter, arguments));
      if (!emitter.isHalted())
        next = addState(emitter, results);
      emitter.resume();
    }
    bool changed = false;
    for (auto [outline, tensor] : llvm::zip(carried.outlines, next))
      if (outline)
        changed |= outline.join(emitter, Outline(tensor));
    if (changed || emitter.hasRefused())
      return false;
    emitter.create<scf::YieldOp>(carried.send(emitter, next));
    return true;
  }

  void discard() {
    emitter.discard(std::move(before));
    emitter.discard(std::move(after));
  }

  Tensors finish(const Tensors &initial) {
    auto op = emitter.create<scf::WhileOp>(passed.getTypes(emitter),
                                           carried.send(emitter, initial));
    op.getBefore().push_back(before.release());
    op.getAfter().push_back(after.release());
    markCarriedStrings(op, carried.findStrings(emitter));
    if (headEnds)
      return takeState(emitter, passed.receive(emitter, op.getResults()));
    emitter.halt();
    return {};
  }

private:
  Emitter &emitter;
  Border &carried;
  Border passed;
  std::unique_ptr<Block> before = std::make_unique<Block>();
  std::unique_ptr<Block> after = std::make_unique<Block>();
  Condition proceed;
  bool headEnds = false;
};
} // namespace

Tensors build::buildWhile(Emitter &emitter, llvm::BitVector &varying,
                          Tensors initial, function_ref<LoopTest(Tensors)> head,
                          function_ref<Tensors(Tensors)> body) {
  if (emitter.isHalted())
    return {};
  initial = addState(emitter, initial);
  if (varying.size() != initial.size())
    varying = llvm::BitVector(initial.size());
  Border carried(initial);
  for (unsigned index : varying.set_bits())
    carried.outlines[index].forgetContents();

  while (!emitter.hasRefused()) {
    LoopAttempt attempt(emitter, carried);
    attempt.buildHead(head);
    if (attempt.buildBody(body))
      return attempt.finish(initial);
    attempt.discard();
    for (auto [index, outline] : llvm::enumerate(carried.outlines))
      if (outline.travels())
        varying.set(index);
  }
  emitter.halt();
  return {};
}

static Border getShapeBorder(const Tensors &tensors) {
  Border border(tensors);
  for (Outline &outline : border.outlines)
    outline.forgetContents();
  return border;
}

Tensors build::buildFor(Emitter &emitter, Index begin, Index end,
                        Tensors initial,
                        function_ref<Tensors(Index, Tensors)> body) {
  if (emitter.isHalted() || (begin >= end).isTrue())
    return initial;
  Border border = getShapeBorder(initial);
  auto op = emitter.create<scf::ForOp>(
      begin.materialize(emitter), end.materialize(emitter),
      Index(1).materialize(emitter), border.send(emitter, initial),
      [](OpBuilder &, Location, Value, ValueRange) {});
  if (begin.isKnownNonNegative())
    emitter.markNonNegative(op.getInductionVar());
  {
    Emitter::Scope scope(emitter, *op.getBody(), /*mayHalt=*/false);
    Tensors next = body({emitter, op.getInductionVar()},
                        border.receive(emitter, op.getRegionIterArgs()));
    emitter.create<scf::YieldOp>(border.send(emitter, next));
  }
  return border.receive(emitter, op.getResults());
}

Shape build::skipIfEmpty(Indices counts, Indices work) {
  Shape skipped(counts);
  // So few steps take no time, and a static count is worth keeping.
  constexpr int64_t kMaxIdleSteps = 1 << 20;
  if (countUpTo(counts, kMaxIdleSteps))
    return skipped;
  for (Index size : work)
    if (!size.isIdenticalTo(counts[0]))
      skipped[0] = select(size == 0, Index(0), skipped[0]);
  return skipped;
}

Tensors build::forEach(Emitter &emitter, Indices shape, Tensors initial,
                       function_ref<Tensors(Indices, Tensors)> body) {
  if (isKnownEmpty(shape))
    return initial;
  std::optional<int64_t> count = countUpTo(shape, kMaxUnrolled);
  if (count && llvm::all_of(initial, [](const Tensor &tensor) {
        return !tensor.elements.empty() && isInteger(tensor.dtype);
      })) {
    for (int64_t offset = 0; offset < *count && !emitter.isHalted(); ++offset)
      initial = body(delinearize(offset, shape), initial);
    return initial;
  }

  Shape counts = skipIfEmpty(shape, shape), position(shape.size());
  std::function<Tensors(size_t, Tensors)> nest = [&](size_t dim,
                                                     Tensors carried) {
    if (dim == shape.size())
      return body(position, std::move(carried));
    return buildFor(emitter, 0, counts[dim], std::move(carried),
                    [&](Index counter, Tensors inner) {
                      position[dim] = counter;
                      return nest(dim + 1, std::move(inner));
                    });
  };
  return nest(0, std::move(initial));
}

Tensor build::updateEach(Indices shape, const Tensor &initial,
                         function_ref<Tensor(Indices, const Tensor &)> body) {
  auto update = [&](Indices position, const Tensors &carried) {
    return Tensors{body(position, carried.front())};
  };
  return forEach(*initial.emitter, shape, {initial}, update).front();
}

Scalar build::accumulate(Index begin, Index end, Scalar initial,
                         function_ref<Scalar(Index, Scalar)> body) {
  auto update = [&](Index counter, const Tensors &carried) {
    return Tensors{Tensor::get(body(counter, carried.front().getScalar()))};
  };
  return buildFor(initial.getEmitter(), begin, end, {Tensor::get(initial)},
                  update)
      .front()
      .getScalar();
}

Tensors build::updateIf(Emitter &emitter, Condition condition,
                        Tensors unchanged, function_ref<Tensors()> update) {
  Tensors results =
      buildIf(emitter, condition, update, [&] { return unchanged; });
  return emitter.isHalted() ? unchanged : results;
}
