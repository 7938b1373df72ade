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
#include "mlir/Dialect/Vector/IR/VectorOps.h"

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

  void emitMoveRows(Type element, int64_t count, bool adds);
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
  Value add(Value lhs, Value rhs);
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

/// Element by element, since OpenCL may lack conversions of narrow vectors.
Value RuntimeKernel::add(Value lhs, Value rhs) {
  auto type = dyn_cast<VectorType>(lhs.getType());
  if (!type)
    return buildAdd(*this, getLoc(), lhs, rhs);
  Value sum = lhs;
  for (int64_t position : llvm::seq(type.getNumElements())) {
    Value left = vector::ExtractOp::create(*this, lhs, position);
    Value right = vector::ExtractOp::create(*this, rhs, position);
    sum = vector::InsertOp::create(
        *this, buildAdd(*this, getLoc(), left, right), sum, position);
  }
  return sum;
}

/// Moves rows of `width` units, each of `count` elements. A row has a power of
/// two of a group's threads, or else `pieces` whole groups. Without a table the
/// rows lie at even steps. With one, that has each row's offset in the target
/// and then in the source. An offset of -1 there stands for zeros.
void RuntimeKernel::emitMoveRows(Type element, int64_t count, bool adds) {
  View target = addVector(element), source = addVector(element);
  View table = addWords();
  Index hasTable = addWord(), firstTo = addWord(), toStep = addWord();
  Index firstFrom = addWord(), fromStep = addWord();
  Index width = addWord(), numRows = addWord();
  Index laneBits = addWord(), pieces = addWord();

  // In 32 bits, a division takes a fraction of the time.
  auto apply = [&](auto kind, Index lhs, Index rhs) -> Index {
    auto narrow = [&](Index index) -> Value {
      return arith::IndexCastUIOp::create(*this, getI32Type(),
                                          index.materialize(*this));
    };
    Value left = narrow(lhs), right = narrow(rhs);
    Value result = decltype(kind)::create(*this, left, right);
    return {*this,
            Value(arith::IndexCastUIOp::create(*this, getIndexType(), result))};
  };
  Index lanes = apply(arith::ShLIOp(), 1, laneBits);
  Index band = apply(arith::DivUIOp(), group, pieces);
  Index row = band * apply(arith::ShRUIOp(), threads, laneBits) +
              apply(arith::ShRUIOp(), thread, laneBits);
  Index first = (group - band * pieces) * lanes * spool::abi::kUnitsPerThread +
                apply(arith::AndIOp(), thread, lanes - 1);

  auto loadUnit = [&](const View &view, Index at) {
    return count == 1 ? load(view, at) : loadVector(view, at * count, count);
  };
  auto locateRow = [&](int64_t side, Index even) -> Index {
    auto look = [&] { return load(table, row * 2 + side); };
    return {*this, when(isLess(0, hasTable), look, even.materialize(*this))};
  };
  when(isLess(row, numRows), [&] {
    Index to = locateRow(0, firstTo + row * toStep);
    Index from = locateRow(1, firstFrom + row * fromStep);
    Value zero =
        buildZero(*this, getLoc(),
                  count == 1 ? element : VectorType::get(count, element));
    // All loads come before the first store, so that they overlap.
    SmallVector<Index> columns;
    Values values, sums;
    for (int64_t step = 0; step < spool::abi::kUnitsPerThread; ++step) {
      Index column = columns.emplace_back(first + lanes * step);
      Value isInside = isLess(column, width);
      values.push_back(when(
          both(isInside, isLess(-1, from)),
          [&] { return loadUnit(source, from + column); }, zero));
      if (adds)
        sums.push_back(when(
            isInside, [&] { return loadUnit(target, to + column); }, zero));
    }
    for (size_t step = 0; step < columns.size(); ++step) {
      when(isLess(columns[step], width), [&] {
        Value value = adds ? add(sums[step], values[step]) : values[step];
        if (count == 1)
          store(value, target, to + columns[step]);
        else
          storeVector(value, target, (to + columns[step]) * count);
      });
    }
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
  constexpr int64_t kVectorBytes = spool::abi::kVectorBytes;
  define(spool::abi::kCopyRowsKernel + Twine(kVectorBytes),
         &RuntimeKernel::emitMoveRows, builder.getI32Type(), kVectorBytes / 4,
         false);
  for (int bytes : {1, 4}) {
    Type unit = builder.getIntegerType(8 * bytes);
    define(spool::abi::kCopyRowsKernel + Twine(bytes),
           &RuntimeKernel::emitMoveRows, unit, 1, false);
    if (called.contains(rt::Function::SparseSlice))
      define(spool::abi::kSparseSelectKernel + Twine(bytes),
             &RuntimeKernel::emitSparseSelect, unit);
    if (called.contains(rt::Function::SparseSliceGrad))
      define(spool::abi::kSparseGradKernel + Twine(bytes),
             &RuntimeKernel::emitSparseGrad, unit);
  }
  if (called.contains(rt::Function::SparseSlice))
    define(spool::abi::kSparseCountKernel, &RuntimeKernel::emitSparseCount);
  if (!called.contains(rt::Function::ArrayGrad) &&
      !called.contains(rt::Function::ListAccumulate) &&
      !called.contains(rt::Function::ListAdd))
    return;
  for (Type type : summed) {
    auto element = static_cast<int64_t>(rt::getElement(type));
    define(spool::abi::kAddRowsKernel + Twine(element),
           &RuntimeKernel::emitMoveRows, type, 1, true);
    if (int64_t bytes = type.getIntOrFloatBitWidth() / 8; bytes > 1)
      define(spool::abi::kAddVectorsKernel + Twine(element),
             &RuntimeKernel::emitMoveRows, type, kVectorBytes / bytes, true);
  }
}
