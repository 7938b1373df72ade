//===- Batches.cpp - Work on each row or matrix of a tensor ---------------===//

#include "Batches.h"

#include <new>

using namespace spool::runtime;

Status
spool::runtime::runInPieces(Context &context, int64_t count, double cost,
                            const std::function<void(int64_t, int64_t)> &body) {
  constexpr double kLeastSharedCost = 1e5, kCostBetweenPolls = 1e7;
  auto step = static_cast<int64_t>(kCostBetweenPolls / (cost + 1)) + 1;
  auto isInterrupted = [&] {
    return getInterruption(context) != Interruption::None;
  };
  std::atomic<bool> lacksMemory{false};
  auto run = [&](int64_t begin, int64_t end) {
    try {
      for (; begin < end && !isInterrupted(); begin += step)
        body(begin, std::min(begin + step, end));
    } catch (const std::bad_alloc &) {
      lacksMemory = true;
    }
  };
  if (count > 1 && static_cast<double>(count) * cost >= kLeastSharedCost)
    context.threads.parallelFor(count, run);
  else
    run(0, count);
  if (lacksMemory)
    return context.fail(kResourceExhausted, kNoMemoryMessage);
  return isInterrupted() ? context.fail(kCancelled, "the call was cancelled")
                         : kOk;
}

Status spool::runtime::mapElements(const RoutineCall &call,
                                   double (*function)(const double *)) {
  ShapeRef shape = getShape(call[0]);
  for (int64_t input = 1; input < call.numInputs; ++input)
    if (getShape(call[input]) != shape)
      return call.context.refuse("expects inputs of one shape, but got ", shape,
                                 " and ", getShape(call[input]));
  SPOOL_TRY(call.makeOutput(0, call[0]->element, shape));
  auto mapSome = [&](int64_t begin, int64_t end) {
    constexpr int kMaxInputs = 3;
    std::array<double, kMaxInputs> arguments{};
    for (int64_t index = begin; index < end; ++index) {
      for (int64_t input = 0; input < call.numInputs; ++input)
        Line{call[input], index, 1}.read(&arguments[input]);
      double result = function(arguments.data());
      Line{call.outputs[0], index, 1}.write(&result);
    }
  };
  return runInPieces(call.context, shape.countElements(), /*cost=*/100,
                     mapSome);
}

MatrixBatch::MatrixBatch(const RoutineCall &call)
    : call(call), element(call[0]->element),
      batch(getShape(call[0]).begin(), call[0]->rank - 2),
      rows(getShape(call[0]).end()[-2]), columns(getShape(call[0]).end()[-1]) {}

Status MatrixBatch::requireSquare() const {
  if (rows == columns)
    return kOk;
  return call.context.refuse("expects square matrices, but got shape ",
                             getShape(call[0]));
}

Status MatrixBatch::makeOutput(int64_t index, Element element,
                               std::initializer_list<int64_t> sizes) const {
  Shape item(sizes.begin(), static_cast<int64_t>(sizes.size()));
  return call.makeOutput(index, element, Shape::join(batch, item));
}

Status MatrixBatch::forEach(const std::function<bool(int64_t)> &body,
                            const char *complaint) const {
  // An empty tensor may have any number of matrices.
  double largest = 0;
  for (int64_t index = 0; index < call.numOutputs; ++index)
    largest = std::max<double>(largest, countElements(call.outputs[index]));
  if (largest == 0)
    return kOk;
  int64_t count = batch.ref().countElements();
  constexpr double kOverhead = 200;
  double cost = kOverhead + largest / count * std::min(rows, columns);
  std::atomic<bool> hasFailed{false};
  SPOOL_TRY(
      runInPieces(call.context, count, cost, [&](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end && !hasFailed; ++index)
          if (!body(index))
            hasFailed = true;
      }));
  return hasFailed ? call.context.refuse(complaint) : kOk;
}
