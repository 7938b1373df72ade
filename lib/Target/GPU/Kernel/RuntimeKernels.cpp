//===- RuntimeKernels.cpp - The kernels that the runtime launches ---------===//
//
// Each takes its arguments in the order in which they are added here, which
// lib/Runtime/Device has to follow.
//
//===----------------------------------------------------------------------===//

#include "RuntimeKernels.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;
using Values = KernelBuilder::Values;

namespace {
class RuntimeKernel : public KernelBuilder {
public:
  explicit RuntimeKernel(ModuleOp module)
      : KernelBuilder(module, spool::abi::kRuntimeKernelThreads),
        id(group * threads + thread) {}

  void emitMoveRows(Type unit, bool adds);
  void emitSparseCount();
  void emitSparseSelect(Type unit);
  void emitSparseGrad(Type unit);

private:
  /// The rows of a sparse tensor's indices, each shifted by `start` if given.
  struct Rows {
    View indices;
    const View *start;
    Index count;
  };

  View addWords() { return addVector(getIndexType()); }
  Index loadWord(const View &words, Index at) {
    return {*this, load(words, at)};
  }
  Value select(Value condition, Index lhs, Index rhs) {
    Value chosen = lhs.materialize(*this), other = rhs.materialize(*this);
    return arith::SelectOp::create(*this, condition, chosen, other);
  }
  Value forEachRowInWindow(const View &indices, const View &start,
                           const View &size, Index numRows, Index first,
                           function_ref<void(Index row, Index place)> visit);
  Index compareRows(const Rows &lhs, Index left, const Rows &rhs, Index right);
  Index findRow(const Rows &among, const Rows &source, Index row);

  /// This thread's number among all.
  Index id;
  Index rank;
};
} // namespace

/// `table` has each row's offset in the target, and then in the source or -1.
void RuntimeKernel::emitMoveRows(Type unit, bool adds) {
  View target = addVector(unit), source = addVector(unit), table = addWords();
  Index width = addWord(), total = addWord();
  when(isLess(id, total), [&] {
    Index row = id / width, column = id % width;
    Index to = loadWord(table, row * 2) + column;
    Index from = loadWord(table, row * 2 + 1);
    Value zero = buildZero(*this, getLoc(), unit);
    Value value = when(
        isLess(-1, from), [&] { return load(source, from + column); }, zero);
    if (adds)
      value = buildAdd(*this, getLoc(), load(target, to), value);
    store(value, target, to);
  });
}

/// Numbers this thread's rows from `first` on, and gives the next number.
Value RuntimeKernel::forEachRowInWindow(
    const View &indices, const View &start, const View &size, Index numRows,
    Index first, function_ref<void(Index row, Index place)> visit) {
  Index begin = id * spool::abi::kSparseRowsPerThread;
  Index end = begin + spool::abi::kSparseRowsPerThread;
  end = {*this, select(isLess(end, numRows), end, numRows)};
  auto visitRow = [&](Index row, ValueRange next) -> Values {
    auto checkDim = [&](Index dim, ValueRange soFar) -> Values {
      Index index = loadWord(indices, row * rank + dim);
      Index low = loadWord(start, dim), high = low + loadWord(size, dim);
      Value isAbove = compare(arith::CmpIPredicate::sge, index, low);
      return {both(soFar[0], both(isAbove, isLess(index, high)))};
    };
    Value isInside = loop(0, rank, 1, isEqual(0, 0), checkDim)[0];
    Index place(*this, next[0]);
    when(isInside, [&] { visit(row, place); });
    return {select(isInside, place + 1, place)};
  };
  return loop(begin, end, 1, first.materialize(*this), visitRow)[0];
}

void RuntimeKernel::emitSparseCount() {
  View indices = addWords(), start = addWords(), size = addWords();
  View counts = addWords();
  Index numRows = addWord();
  rank = addWord();
  when(isLess(id * spool::abi::kSparseRowsPerThread, numRows), [&] {
    store(forEachRowInWindow(indices, start, size, numRows, 0,
                             [](Index, Index) {}),
          counts, id);
  });
}

void RuntimeKernel::emitSparseSelect(Type unit) {
  View indices = addWords(), start = addWords(), size = addWords();
  View firsts = addWords(), values = addVector(unit);
  View outputIndices = addWords(), outputValues = addVector(unit);
  Index numRows = addWord();
  rank = addWord();
  Index units = addWord();
  auto keep = [&](Index row, Index place) {
    loop(0, rank, 1, [&](Index dim) {
      Index index = loadWord(indices, row * rank + dim);
      Value shifted = (index - loadWord(start, dim)).materialize(*this);
      store(shifted, outputIndices, place * rank + dim);
    });
    loop(0, units, 1, [&](Index part) {
      Value value = load(values, row * units + part);
      store(value, outputValues, place * units + part);
    });
  };
  when(isLess(id * spool::abi::kSparseRowsPerThread, numRows), [&] {
    forEachRowInWindow(indices, start, size, numRows, loadWord(firsts, id),
                       keep);
  });
}

/// Gives -1, 0 or 1, in lexicographic order.
Index RuntimeKernel::compareRows(const Rows &lhs, Index left, const Rows &rhs,
                                 Index right) {
  auto compareDim = [&](Index dim, ValueRange order) -> Values {
    auto get = [&](const Rows &rows, Index row) {
      Index index = loadWord(rows.indices, row * rank + dim);
      return rows.start ? index + loadWord(*rows.start, dim) : index;
    };
    Index a = get(lhs, left), b = get(rhs, right), soFar(*this, order[0]);
    Index unlessLess(*this, select(isLess(b, a), 1, 0));
    Index here(*this, select(isLess(a, b), -1, unlessLess));
    return {select(isEqual(soFar, 0), here, soFar)};
  };
  return {*this, loop(0, rank, 1, Index(0).materialize(*this), compareDim)[0]};
}

/// Where a row of `source` is `among` sorted rows, or -1.
Index RuntimeKernel::findRow(const Rows &among, const Rows &source, Index row) {
  Values initial;
  for (Index each : {Index(0), among.count, Index(-1)})
    initial.push_back(each.materialize(*this));
  auto search = scf::WhileOp::create(
      *this, ValueRange(initial).getTypes(), initial,
      [&](OpBuilder &, Location, ValueRange state) {
        scf::ConditionOp::create(
            *this, isLess({*this, state[0]}, {*this, state[1]}), state);
      },
      [&](OpBuilder &, Location, ValueRange state) {
        Index low(*this, state[0]), high(*this, state[1]);
        Index middle = (low + high) / 2;
        Index order = compareRows(among, middle, source, row);
        Value isBefore = isLess(order, 0);
        scf::YieldOp::create(*this, Values{select(isBefore, middle + 1, low),
                                           select(isBefore, high, middle),
                                           select(isEqual(order, 0), middle,
                                                  {*this, state[2]})});
      });
  return {*this, Value(search.getResult(2))};
}

/// With both sides strictly sorted and every output row among the inputs, each
/// input row can look for its output alone. Anything else sets `isIrregular`.
void RuntimeKernel::emitSparseGrad(Type unit) {
  View backprop = addVector(unit), inputIndices = addWords();
  View start = addWords(), outputIndices = addWords();
  View result = addVector(unit), isIrregular = addWords();
  Rows inputs{inputIndices, nullptr, addWord()};
  Rows outputs{outputIndices, &start, addWord()};
  rank = addWord();
  Index units = addWord();
  auto flagIf = [&](Value condition) {
    when(condition,
         [&] { store(Index(1).materialize(*this), isIrregular, Index(0)); });
  };
  for (const Rows *rows : {&inputs, &outputs})
    when(isLess(id + 1, rows->count),
         [&] { flagIf(isLess(-1, compareRows(*rows, id, *rows, id + 1))); });
  when(isLess(id, outputs.count),
       [&] { flagIf(isLess(findRow(inputs, outputs, id), 0)); });
  when(isLess(id, inputs.count), [&] {
    Index found = findRow(outputs, inputs, id);
    Value zero = buildZero(*this, getLoc(), unit);
    loop(0, units, 1, [&](Index part) {
      Value value = when(
          isLess(-1, found),
          [&] { return load(backprop, found * units + part); }, zero);
      store(value, result, id * units + part);
    });
  });
}

/// The type in which the runtime adds `element`, or null.
static Type getSummedType(Builder &builder, spool::abi::Element element) {
  Type types[] = {builder.getI8Type(),  builder.getI16Type(),
                  builder.getI32Type(), builder.getI64Type(),
                  builder.getF16Type(), builder.getBF16Type(),
                  builder.getF32Type(), builder.getF64Type()};
  for (Type type : types)
    if (rt::getElement(type) == element ||
        ((type.isF32() || type.isF64()) &&
         rt::getElement(ComplexType::get(type)) == element))
      return type;
  return {};
}

void device::addRuntimeKernels(ModuleOp module, KernelLibrary &library) {
  Builder builder(module);
  DenseSet<rt::Function> called;
  SetVector<Type> summed;
  module.walk([&](rt::CallOp call) {
    called.insert(call.getCallee());
    // What makes a container starts with its element.
    if (call.getNumResults() == 1)
      if (std::optional<int64_t> element =
              getConstantIntValue(call.getOperand(0)))
        if (Type type = getSummedType(
                builder, static_cast<spool::abi::Element>(*element)))
          summed.insert(type);
  });

  auto define = [&](const Twine &name, auto emit, auto... arguments) {
    RuntimeKernel kernel(module);
    (kernel.*emit)(arguments...);
    kernel.define(library, name.str());
  };
  for (int bytes : {1, 4}) {
    Type unit = builder.getIntegerType(8 * bytes);
    define(spool::abi::kCopyRowsKernel + Twine(bytes),
           &RuntimeKernel::emitMoveRows, unit, false);
    if (called.contains(rt::Function::SparseSlice))
      define(spool::abi::kSparseSelectKernel + Twine(bytes),
             &RuntimeKernel::emitSparseSelect, unit);
    if (called.contains(rt::Function::SparseSliceGrad))
      define(spool::abi::kSparseGradKernel + Twine(bytes),
             &RuntimeKernel::emitSparseGrad, unit);
  }
  if (called.contains(rt::Function::SparseSlice))
    define(spool::abi::kSparseCountKernel, &RuntimeKernel::emitSparseCount);
  if (called.contains(rt::Function::ArrayGrad) ||
      called.contains(rt::Function::ListAccumulate) ||
      called.contains(rt::Function::ListAdd))
    for (Type type : summed)
      define(spool::abi::kAddRowsKernel +
                 Twine(static_cast<int64_t>(rt::getElement(type))),
             &RuntimeKernel::emitMoveRows, type, true);
}
