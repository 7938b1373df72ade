//===- Scatter.cpp - The gradient of a read in a kernel -------------------===//

#include "Rules/Scatter.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace spool;

Scatter::Strides Scatter::analyze(Value value) {
  if (value.getParentBlock() != kernel.getBody())
    return Strides();
  if (auto found = analyzed.find(value); found != analyzed.end())
    return found->second;
  Strides strides;
  Operation *op = value.getDefiningOp();
  if (!op) {
    AffineMap map = kernel.getMatchingIndexingMap(
        kernel.getMatchingOpOperand(cast<BlockArgument>(value)));
    for (AffineExpr expr : map.getResults())
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        strides[loop.getPosition()] = 0;
    return strides;
  }
  if (auto counter = dyn_cast<linalg::IndexOp>(op))
    strides[counter.getDim()] = 1;
  for (auto [side, operand] : llvm::enumerate(op->getOperands())) {
    int64_t factor = 0;
    if (isa<arith::AddIOp, arith::SubIOp>(op))
      factor = isa<arith::SubIOp>(op) && side == 1 ? -1 : 1;
    else if (isa<arith::MulIOp>(op))
      factor = getConstantIntValue(op->getOperand(1 - side)).value_or(0);
    for (auto [loop, stride] : analyze(operand)) {
      auto [entry, isNew] = strides.try_emplace(loop);
      if (!isNew || llvm::MulOverflow(stride, factor, entry->second))
        entry->second = 0;
    }
  }
  return analyzed[value] = strides;
}

Scatter::Scatter(Backward &backward, linalg::GenericOp kernel,
                 ArrayRef<OpFoldResult> sizes, tensor::ExtractOp read)
    : backward(backward), kernel(kernel), sizes(sizes), read(read) {
  SmallVector<Strides> indices;
  SmallVector<unsigned> numUses(sizes.size());
  for (Value index : read.getIndices())
    for (auto [loop, stride] : indices.emplace_back(analyze(index)))
      ++numUses[loop];
  auto getExtent = [&](unsigned loop) {
    return getConstantIntValue(sizes[loop]).value_or(INT64_MAX);
  };
  for (const Strides &strides : indices) {
    std::optional<Run> &longest = runs.emplace_back();
    for (unsigned loop : llvm::seq<unsigned>(sizes.size()))
      if (int64_t stride = strides.lookup(loop);
          stride != 0 && numUses[loop] == 1 &&
          (!longest || getExtent(loop) > getExtent(longest->loop)))
        longest = Run{loop, stride};
    if (longest)
      numUses[longest->loop] = 0;
  }
  for (auto [loop, count] : llvm::enumerate(numUses))
    if (count != 0)
      walked.push_back(loop);
}

SmallVector<unsigned> Scatter::getKept() const {
  SmallVector<unsigned> kept = walked;
  for (std::optional<Run> run : runs)
    if (run)
      kept.push_back(run->loop);
  return kept;
}

Value Scatter::evaluate(Value value, IRMapping &known,
                        ArrayRef<Value> counters) {
  if (value.getParentBlock() != kernel.getBody() || known.contains(value))
    return known.lookupOrDefault(value);
  ImplicitLocOpBuilder &builder = backward.builder;
  if (auto counter = value.getDefiningOp<linalg::IndexOp>())
    return counters[counter.getDim()];
  if (auto element = dyn_cast<BlockArgument>(value)) {
    OpOperand *operand = kernel.getMatchingOpOperand(element);
    if (!isa<TensorType>(operand->get().getType()))
      return operand->get();
    SmallVector<Value> position;
    for (AffineExpr expr : kernel.getMatchingIndexingMap(operand).getResults())
      position.push_back(isa<AffineDimExpr>(expr)
                             ? counters[cast<AffineDimExpr>(expr).getPosition()]
                             : arith::ConstantIndexOp::create(builder, 0));
    return tensor::ExtractOp::create(builder, operand->get(), position);
  }
  for (Value operand : value.getDefiningOp()->getOperands())
    known.map(operand, evaluate(operand, known, counters));
  builder.clone(*value.getDefiningOp(), known);
  return known.lookup(value);
}

static Value buildLast(ImplicitLocOpBuilder &builder, OpFoldResult size) {
  return builder.createOrFold<arith::SubIOp>(
      getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size),
      arith::ConstantIndexOp::create(builder, 1));
}

/// A slice cannot go backwards, so its terms do.
Value Scatter::turnAround(Value terms) {
  ImplicitLocOpBuilder &builder = backward.builder;
  SmallVector<Value> lasts(walked.size());
  for (std::optional<Run> run : runs)
    if (run)
      lasts.push_back(run->stride < 0 ? buildLast(builder, sizes[run->loop])
                                      : nullptr);
  if (llvm::none_of(lasts, [](Value last) { return !!last; }))
    return terms;
  Location loc = builder.getLoc();
  Value empty = tensor::EmptyOp::create(
      builder, tensor::getMixedSizes(builder, loc, terms),
      getElementTypeOrSelf(terms));
  return buildElementwise(
      builder, loc, {}, empty, [&](OpBuilder &body, ValueRange) {
        SmallVector<Value> position;
        for (auto [dim, last] : llvm::enumerate(lasts)) {
          Value counter = linalg::IndexOp::create(body, loc, dim);
          position.push_back(
              last ? arith::SubIOp::create(body, loc, last, counter) : counter);
        }
        return tensor::ExtractOp::create(body, loc, terms, position);
      });
}

Value Scatter::addSlice(Value total, Value terms,
                        SmallVector<Value> &counters) {
  ImplicitLocOpBuilder &builder = backward.builder;
  OpFoldResult zero = builder.getIndexAttr(0), one = builder.getIndexAttr(1);
  SmallVector<OpFoldResult> offsets, extents, strides, shape;
  IRMapping known;
  for (auto [index, run] : llvm::zip_equal(read.getIndices(), runs)) {
    offsets.push_back(evaluate(index, known, counters));
    extents.push_back(run ? sizes[run->loop] : one);
    strides.push_back(run ? builder.getIndexAttr(std::abs(run->stride)) : one);
    if (run)
      shape.push_back(extents.back());
  }
  auto position = llvm::map_to_vector(
      walked, [&](unsigned loop) { return counters[loop]; });
  if (shape.empty())
    return addToSlice(backward, total,
                      tensor::ExtractOp::create(builder, terms, position),
                      offsets);
  auto type = RankedTensorType::get(decomposeMixedValues(shape).first,
                                    getElementTypeOrSelf(terms));
  SmallVector<OpFoldResult> from(position.begin(), position.end()),
      part(walked.size(), one);
  from.append(shape.size(), zero);
  part.append(shape);
  Value term = tensor::ExtractSliceOp::create(builder, type, terms, from, part,
                                              SmallVector(part.size(), one));
  return addToSlice(backward, total, term, offsets, extents, strides);
}

Value Scatter::walk(Value total, Value terms, SmallVector<Value> &counters,
                    size_t depth) {
  if (depth == walked.size())
    return addSlice(total, terms, counters);
  auto step = [&](Value counter, ValueRange totals) -> SmallVector<Value> {
    counters[walked[depth]] = counter;
    return {walk(totals[0], terms, counters, depth + 1)};
  };
  return buildLoop(backward, sizes[walked[depth]], total, step)[0];
}

void Scatter::add(Value terms) {
  ImplicitLocOpBuilder &builder = backward.builder;
  terms = turnAround(terms);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  SmallVector<Value> counters(sizes.size(), zero);
  for (std::optional<Run> run : runs)
    if (run && run->stride < 0)
      counters[run->loop] = buildLast(builder, sizes[run->loop]);

  // The indices of a kernel without points need not be in range.
  Value hasPoints;
  for (auto [loop, size] : llvm::enumerate(sizes)) {
    if (isa<Attribute>(size) || llvm::is_contained(walked, loop))
      continue;
    Value isFilled = arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                                           cast<Value>(size), zero);
    hasPoints = hasPoints ? arith::AndIOp::create(builder, hasPoints, isFilled)
                          : isFilled;
  }
  // Many terms may meet, and a 16-bit total would soon stop growing.
  Value source = read.getTensor();
  Type type = read.getType();
  bool widens = !walked.empty() && (type.isF16() || type.isBF16());
  Value total =
      widens ? backward.buildZeros(source) : backward.getOrZeros(source);
  if (widens) {
    total = convertElements(builder, total, builder.getF32Type());
    terms = convertElements(builder, terms, builder.getF32Type());
  }
  auto addAll = [&] { return walk(total, terms, counters, 0); };
  total = hasPoints ? buildChoice(backward, hasPoints, total.getType(), addAll,
                                  [&] { return total; })
                    : addAll();
  if (widens)
    backward.add(source, convertElements(builder, total, type));
  else
    backward.set(source, total);
}
