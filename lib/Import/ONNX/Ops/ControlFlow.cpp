//===- ControlFlow.cpp - Branches and loops -------------------------------===//

#include "Ops/Shared.h"
#include "Sequences.h"

using namespace spool;
using namespace spool::onnx;

static Condition getTruth(OpContext &op, const Tensor &tensor) {
  if (!op.require(tensor.kind == Kind::Data && tensor.dtype == DType::Bool,
                  "a condition must be a bool"))
    return false;
  Tensors truth = withRank(tensor, [&](const Tensor &ranked) -> Tensors {
    op.require(ranked.getNumElements() == 1,
               "a condition must have one element, but has shape ",
               ranked.shape);
    return {Tensor::get(ranked.getScalar())};
  });
  return truth.empty() ? false : truth[0].getScalar().isNonZero();
}

static void importIf(OpContext &op) {
  const Plan *first = op.getGraph("then_branch"),
             *second = op.getGraph("else_branch");
  if (op.isHalted() ||
      !op.require(first->outputs.size() == second->outputs.size(),
                  "the branches differ in their number of outputs"))
    return;
  for (const Edge &result : unflatten(buildIf(
           op, getTruth(op, op[0]),
           [&] { return flatten(op, op.call(*first, {})); },
           [&] { return flatten(op, op.call(*second, {})); })))
    op.yield(result);
}

namespace {
/// A loop that carries some values and records others, one for each trip.
struct Iteration {
  /// Gives the carried values and then the records, and may end the loop.
  using Step =
      function_ref<Edges(Index trip, Edges carried, Condition &goesOn)>;

  /// Gives the carried values, and then a sequence for each record.
  Edges run(Edges initial, Step step);
  /// The record that the body gives as output `output`, stacked.
  Tensor stack(const Tensor &record, size_t output) const;

  OpContext &op;
  const Plan &body;
  size_t numRecords;
  std::optional<Index> limit;
  Condition starts = true;
  /// Tells apart the records of two loops of one node.
  size_t firstRecord = 0;
  Index numTrips = 0;
};
} // namespace

Edges Iteration::run(Edges initial, Step step) {
  size_t numCarried = initial.size();
  // Until the body is built, the dtype of a record is a guess of no
  // consequence.
  for (size_t record : llvm::seq(numRecords))
    initial.push_back(makeEmptySequence(
        op, op.getContainer(DType::Float32, firstRecord + record)));
  // The last edge has the count of trips, and is there while the loop goes on.
  initial.emplace_back(Tensor::fromIndex(op, DType::Int64, 0), starts);
  auto getTrip = [&](const Edge &counter) {
    Index trip = counter.getIndex();
    if (!trip.isStatic())
      op.emitter.markNonNegative(trip.getDynamic());
    return trip;
  };
  bool isCounted = true;
  auto head = [&](const Tensors &state) {
    Edge counter = unflatten(state).back();
    isCounted = counter.isPresent.isTrue();
    return LoopTest{
        counter.isPresent && (limit ? getTrip(counter) < *limit : true), state};
  };
  auto advance = [&](const Tensors &state) -> Tensors {
    Edges current = unflatten(state);
    Index trip = getTrip(current.back());
    Condition goesOn = true;
    Edges next =
        step(trip, Edges(ArrayRef(current).take_front(numCarried)), goesOn);
    for (size_t index = numCarried;
         index < numCarried + numRecords && !op.isHalted(); ++index)
      if (op.require(next[index].kind == Kind::Data && next[index].isPresent,
                     "each step must give a tensor to collect"))
        next[index] = append(current[index], next[index]);
    next.emplace_back(Tensor::fromIndex(op, DType::Int64, trip + 1), goesOn);
    return op.isHalted() ? Tensors() : flatten(op, next);
  };
  Edges last = unflatten(buildWhile(op, op.importer.getVaryingValues(op.node),
                                    flatten(op, initial), head, advance));
  if (op.isHalted())
    return {};
  Edge counter = last.pop_back_val();
  numTrips = isCounted && limit ? max(*limit, 0) : getTrip(counter);
  return last;
}

/// What the body declares of output `output`.
static std::optional<DeclaredType> findOutputType(const Plan &body,
                                                  size_t output) {
  return llvm::expectedToStdOptional(
      DeclaredType::read(body.graph->output(static_cast<int>(output)).type()));
}

Tensor Iteration::stack(const Tensor &record, size_t output) const {
  const Outline &item = record.container->getItem();
  std::optional<DeclaredType> declared = findOutputType(body, output);
  auto makeEmpty = [&]() -> Tensors {
    Shape shape = {0};
    if (item.dims)
      for (std::optional<Index> size : *item.dims)
        shape.push_back(size.value_or(0));
    else if (declared && declared->spec.shape)
      for (int64_t size : *declared->spec.shape)
        shape.push_back(std::max<int64_t>(size, 0));
    return {zeros(op, item || !declared ? item.dtype : declared->spec.dtype,
                  shape)};
  };
  if (!item)
    return makeEmpty().front();
  bool hasShape =
      item.dims && llvm::all_of(*item.dims, [](std::optional<Index> size) {
        return size.has_value();
      });
  return buildIf(
             op, hasShape || numTrips > 0,
             [&]() -> Tensors { return {stackItems(record, numTrips)}; },
             makeEmpty)
      .front();
}

static void importLoop(OpContext &op) {
  const Plan *body = op.getGraph("body");
  Edges initial(
      op.getInputs().drop_front(std::min<size_t>(op.getInputs().size(), 2)));
  size_t numCarried = initial.size();
  if (op.isHalted() ||
      !op.require(body->outputs.size() > numCarried &&
                      body->inputs.size() == numCarried + 2,
                  "the body does not fit the ", Index(numCarried),
                  " values that the loop carries"))
    return;
  Iteration loop{op, *body, body->outputs.size() - 1 - numCarried, std::nullopt,
                 op[1] ? getTruth(op, op[1]) : true};
  if (op[0] && !op.getIndex(0).is(INT64_MAX))
    loop.limit = op.getIndex(0);
  // Some exporters declare the count and the condition as vectors of one entry.
  auto pass = [&](int input, Scalar value) {
    bool isVector =
        body->graph->input(input).type().tensor_type().shape().dim_size() == 1;
    return fill(op, value.getDType(), Shape(isVector, 1), value);
  };
  Edges last =
      loop.run(initial, [&](Index trip, Edges values, Condition &goesOn) {
        values.insert(values.begin(),
                      {pass(0, Scalar::fromIndex(op, DType::Int64, trip)),
                       pass(1, Scalar::fromCondition(op, true))});
        values = op.call(*body, values);
        if (op.isHalted())
          return values;
        // A counted loop ignores it. Any other would never end without it.
        if (op[1] || !loop.limit)
          goesOn = getTruth(op, values[0]);
        return Edges(llvm::drop_begin(values));
      });
  for (auto [index, result] : llvm::enumerate(last))
    op.yield(index < numCarried ? result : loop.stack(result, index + 1));
}

/// An attribute with an entry for each of `count` values, by default zero.
static SmallVector<int64_t> getEach(OpContext &op, StringRef name,
                                    size_t count) {
  SmallVector<int64_t> entries = op.getInts(name);
  op.require(entries.empty() || entries.size() == count, "expects ",
             Index(count), " ", name);
  entries.resize(count);
  return entries;
}

static Edges scanSlices(OpContext &op, const Plan &body, ArrayRef<Edge> states,
                        ArrayRef<Edge> inputs, size_t firstRecord = 0) {
  size_t numRecords = body.outputs.size() - states.size();
  SmallVector<int64_t> axes = getEach(op, "scan_input_axes", inputs.size());
  SmallVector<int64_t> goesBack =
      getEach(op, op.getOpset() < 9 ? "directions" : "scan_input_directions",
              inputs.size());
  for (auto [axis, input] : llvm::zip_equal(axes, inputs)) {
    axis = op.getAxis(axis, input.getRank()).value_or(0);
    if (op.isHalted() ||
        !op.requireEqual(inputs[0].shape[axes[0]], input.shape[axis],
                         "the inputs to scan have lengths ",
                         inputs[0].shape[axes[0]], " and ", input.shape[axis]))
      return {};
  }
  Index count = inputs[0].shape[axes[0]];
  Iteration loop{op, body, numRecords, count, true, firstRecord};
  Edges last =
      loop.run(Edges(states), [&](Index trip, Edges values, Condition &) {
        for (auto [input, axis, isReversed] :
             llvm::zip_equal(inputs, axes, goesBack))
          values.push_back(extract(
              input, Window(input.shape)
                         .pick(axis, isReversed ? count - 1 - trip : trip)));
        return op.call(body, values);
      });
  axes = getEach(op, "scan_output_axes", numRecords);
  goesBack = getEach(op, "scan_output_directions", numRecords);
  for (size_t record = 0; record < numRecords && !op.isHalted(); ++record) {
    Edge &result = last[states.size() + record];
    Tensors arranged = withRank(
        loop.stack(result, states.size() + record),
        [&](const Tensor &rows) -> Tensors {
          int64_t rank = rows.getRank(), axis = axes[record];
          if (!op.require(axis >= -rank && axis < rank, "axis ", axis,
                          " does not fit shape ", rows.shape))
            return {};
          return {transpose(goesBack[record] ? flip(rows, 0) : rows,
                            getMove(rank, 0, wrap(axis, rank).getStatic()))};
        });
    result = op.isHalted() ? Tensor() : arranged[0];
  }
  return op.isHalted() ? Edges() : last;
}

/// In opset 8, every input and output has a batch in front.
static Edges scanBatch(OpContext &op, const Plan &body, ArrayRef<Edge> inputs,
                       size_t numScanned) {
  for (const Tensor &input : inputs)
    if (!op.require(input.getRank() > 0, "an input has no batch") ||
        !op.requireEqual(input.shape[0], inputs[0].shape[0],
                         "the inputs differ in their batch"))
      return {};
  size_t count = body.outputs.size();
  Iteration loop{op, body, count, inputs[0].shape[0]};
  Edges results = loop.run({}, [&](Index trip, Edges own, Condition &) {
    for (const Tensor &input : inputs)
      own.push_back(extract(input, Window(input.shape).pick(0, trip)));
    return scanSlices(op, body, ArrayRef(own).drop_back(numScanned),
                      ArrayRef(own).take_back(numScanned), count);
  });
  for (auto [index, result] : llvm::enumerate(results))
    result = loop.stack(result, index);
  return results;
}

static void importScan(OpContext &op) {
  const Plan *body = op.getGraph("body");
  bool hasBatch = op.getOpset() < 9;
  if (hasBatch && op[0])
    op.refuseUnsupported("a Scan with sequence_lens");
  ArrayRef<Edge> inputs =
      op.getInputs().drop_front(hasBatch && !op.getInputs().empty());
  size_t numScanned = op.getPositive("num_scan_inputs");
  if (op.isHalted() ||
      !op.require(numScanned <= inputs.size() &&
                      body->outputs.size() >= inputs.size() - numScanned &&
                      inputs[0],
                  "the body and num_scan_inputs do not fit the inputs"))
    return;
  for (const Edge &result :
       hasBatch ? scanBatch(op, *body, inputs, numScanned)
                : scanSlices(op, *body, inputs.drop_back(numScanned),
                             inputs.take_back(numScanned)))
    op.yield(result);
}

static void importSequenceMap(OpContext &op) {
  const Plan *body = op.getGraph("body");
  Index count = getLength(op[0]);
  for (const Tensor &input : op.getInputs())
    if (input.kind == Kind::List)
      op.require(getLength(input) == count, "the sequences differ in length");
  if (op.isHalted())
    return;
  Iteration loop{op, *body, /*numRecords=*/0, count};
  Edges initial;
  for (size_t output : llvm::seq(body->outputs.size())) {
    std::optional<DeclaredType> type = findOutputType(*body, output);
    if (!op.require(type.has_value(),
                    "the body must declare the dtypes of its outputs"))
      return;
    initial.push_back(
        makeEmptySequence(op, op.getContainer(type->spec.dtype, output)));
  }
  for (const Edge &result :
       loop.run(initial, [&](Index trip, Edges sequences, Condition &) {
         Edges items(op.getInputs());
         for (Edge &item : items)
           if (item.kind == Kind::List)
             item = readItem(item, trip);
         for (auto [sequence, item] :
              llvm::zip(sequences, op.call(*body, items)))
           if (requireFits(op, sequence, item))
             sequence = append(sequence, item);
         return sequences;
       }))
    op.yield(result);
}

void onnx::addControlFlowOps(OpTable &table) {
  table.add("If", "bool~", kAnyDType, importIf);
  table.add("Loop", "int? bool~? value?*", kAnyDType, importLoop);
  table.add("Scan", "any? any?*", kAnyDType, importScan);
  table.add("SequenceMap", "list value?*", kAnyDType, importSequenceMap);
}
