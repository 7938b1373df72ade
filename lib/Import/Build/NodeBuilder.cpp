//===- NodeBuilder.cpp - Checks and choices for a graph's node ------------===//

#include "spool/Import/Build/NodeBuilder.h"

#include "spool/Import/Build/Outline.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

bool NodeBuilder::requireShape(Indices found, Indices wanted, StringRef what) {
  Condition fits = found.size() == wanted.size();
  for (auto [size, wantedSize] : llvm::zip(found, wanted))
    fits = fits && size == wantedSize;
  require(fits, "expects ", what, " to have shape ", Shape(wanted),
          ", but got ", Shape(found));
  for (auto [size, wantedSize] : llvm::zip(found, wanted))
    assumeEqual(wantedSize, size);
  return !isHalted() && found.size() == wanted.size();
}

bool NodeBuilder::requireInRange(Indices shape,
                                 function_ref<Scalar(Indices)> formula,
                                 Index end, StringRef what, Condition applies) {
  auto findExtreme = [&](Reducer reducer, Scalar initial) {
    auto term = [&](Indices at) { return formula(at).to(DType::Int64); };
    return reduceAll(emitter, reducer, DType::Int64, shape, term, initial)
        .toIndex();
  };
  Index lowest =
      shape.empty() ? formula({}).toIndex() : findExtreme(Reducer::Min, 0);
  Index highest = shape.empty() ? lowest : findExtreme(Reducer::Max, -1);
  return require(!applies || (lowest >= 0 && highest < end), what, " ",
                 select(lowest < 0, lowest, highest), " is not in [0, ", end,
                 ")");
}

bool NodeBuilder::requireInRange(const Tensor &indices, Index end,
                                 StringRef what, Condition applies) {
  return requireInRange(
      indices.shape, [&](Indices at) { return indices.at(at); }, end, what,
      applies);
}

bool NodeBuilder::requireAddressable(Indices shape) {
  // Dividing the limit down cannot overflow, as multiplying the sizes could.
  Index room = kMaxElements;
  for (Index size : shape)
    if (size.isStatic())
      room = room / max(size, 1);
  for (Index size : shape)
    if (!size.isStatic())
      room = room / max(size, 1);
  return require(room > 0, "a tensor of shape ", Shape(shape),
                 " has too many elements");
}

void NodeBuilder::refuseUnsupported(const Twine &what) {
  emitter.refuse(ErrorCode::Unimplemented, what + " is not supported");
}

//===----------------------------------------------------------------------===//
// Values that decide the form of the IR
//===----------------------------------------------------------------------===//

static Tensors buildForms(Emitter &emitter,
                          function_ref<Tensors(Choices &)> attempt,
                          Choices choices, size_t &numForms) {
  Tensors outputs = attempt(choices);
  const std::optional<Choices::Question> &question = choices.question;
  if (!question)
    return outputs;

  emitter.resume();
  numForms += question->candidates.size() - 1;
  if (numForms > limits::kFormsOfNode) {
    emitter.refuse(ErrorCode::Unimplemented,
                   "it has more than " + Twine(limits::kFormsOfNode) +
                       " forms, depending on ranks, axes or sizes that are "
                       "known only at run time");
    return {};
  }
  return buildCases(
      emitter, question->candidates.size(),
      [&](size_t index) {
        return question->value == question->candidates[index];
      },
      [&](size_t index) {
        Choices next;
        next.answers = choices.answers;
        next.answers.push_back(question->candidates[index]);
        return buildForms(emitter, attempt, std::move(next), numForms);
      });
}

Tensors build::buildNode(Emitter &emitter,
                         function_ref<Tensors(Choices &)> attempt) {
  size_t numForms = 1;
  return buildForms(emitter, attempt, {}, numForms);
}

int64_t NodeBuilder::choose(Index value, ArrayRef<int64_t> candidates) {
  value = value.resolve();
  auto &[answers, numAsked, question] = choices;
  if (isHalted())
    return candidates.front();
  if (numAsked == answers.size()) {
    if (!value.isStatic() && candidates.size() > 1) {
      question = Choices::Question{value, SmallVector<int64_t>(candidates)};
      emitter.halt();
      return candidates.front();
    }
    answers.push_back(value.isStatic() ? value.getStatic() : candidates[0]);
  }
  int64_t answer = answers[numAsked++];
  assumeEqual(answer, value);
  return answer;
}

int64_t NodeBuilder::chooseInRange(Index value, int64_t begin, int64_t end) {
  return choose(value, llvm::to_vector(llvm::seq(begin, end)));
}

int64_t NodeBuilder::chooseFrom(Index value, RankSet candidates,
                                StringRef what) {
  if (candidates.test(kMaxDynamicRank + 1) && !value.resolve().isStatic())
    check(value <= kMaxDynamicRank, ErrorCode::Unimplemented, what, " of ",
          value, " is supported only if it is known before the model runs");
  SmallVector<int64_t> listed;
  for (int64_t number : llvm::seq(kMaxDynamicRank + 1))
    if (candidates.test(number))
      listed.push_back(number);
  return choose(value, listed.empty() ? SmallVector<int64_t>{0} : listed);
}

static Index askRank(Emitter &emitter, const Tensor &tensor) {
  return {emitter, emitter.create<tensor::RankOp>(tensor.value)};
}

static Tensor assumeRank(const Tensor &tensor, int64_t rank) {
  Emitter &emitter = *tensor.emitter;
  Outline outline(tensor.dtype, PartialShape(rank));
  outline.lengths &= tensor.lengths;
  return outline.describe(emitter, emitter.create<tensor::CastOp>(
                                       outline.getType(emitter), tensor.value));
}

Tensor NodeBuilder::getRanked(const Tensor &tensor) {
  if (tensor.isRanked())
    return tensor;
  return assumeRank(
      tensor, chooseFrom(askRank(emitter, tensor), tensor.ranks, "a rank"));
}

Tensor NodeBuilder::castToRank(const Tensor &tensor, int64_t rank) {
  Index found = tensor.isRanked() ? tensor.getRank() : askRank(emitter, tensor);
  require(found == rank, "expects an input of rank ", rank, ", but got rank ",
          found);
  return tensor.isRanked() ? tensor : assumeRank(tensor, rank);
}

Tensors NodeBuilder::getWithOneRank(ArrayRef<Tensor> tensors) {
  Tensors ranked = {getRanked(tensors.front())};
  for (const Tensor &tensor : tensors.drop_front())
    ranked.push_back(castToRank(tensor, ranked.front().getRank()));
  return ranked;
}

Shape NodeBuilder::getIndices(const Tensor &vector, int64_t maxLength) {
  if (vector.getRank() == 0)
    return {vector.getIndex()};
  if (!require(vector.getRank() == 1, "expects a vector, but got shape ",
               vector.shape))
    return {};
  int64_t length = chooseFrom(vector.shape[0], vector.lengths, "a length");
  if (!require(length <= maxLength, "a vector of ", length,
               " sizes or axes is too long"))
    return {};
  Shape indices;
  for (int64_t position : llvm::seq(length))
    indices.push_back(vector.at({position}).toIndex());
  return indices;
}

Index NodeBuilder::getSize(Index size, StringRef what) {
  require(size >= 0, what, " must not be negative, but is ", size);
  return max(size, 0);
}

Shape NodeBuilder::getShape(const Tensor &vector) {
  Shape shape = getIndices(vector);
  Condition isValid = true;
  for (Index size : shape)
    isValid = isValid && size >= 0;
  require(isValid, "the shape ", shape, " has a negative size");
  // Sizes taken from tensors that exist are not worth a check at run time.
  bool isTaken = isValid.isTrue() && !llvm::all_of(shape, [](Index size) {
                   return size.isStatic();
                 });
  for (Index &size : shape)
    size = max(size, 0);
  if (!isTaken)
    requireAddressable(shape);
  return shape;
}

std::optional<int64_t> NodeBuilder::getAxis(Index axis, int64_t rank) {
  if (!require(rank > 0 && axis >= -rank && axis < rank, "axis ", axis,
               " is not in [", -rank, ", ", rank, ")"))
    return std::nullopt;
  int64_t chosen = chooseInRange(select(axis < 0, axis + rank, axis), 0, rank);
  return isHalted() ? std::nullopt : std::optional(chosen);
}

Shape NodeBuilder::broadcast(Indices lhs, Indices rhs) {
  size_t rank = std::max(lhs.size(), rhs.size());
  Shape result;
  for (auto [left, right] :
       llvm::zip_equal(join(Shape(rank - lhs.size(), 1), lhs),
                       join(Shape(rank - rhs.size(), 1), rhs))) {
    Index a = left.resolve(), b = right.resolve();
    if (a.isIdenticalTo(b) || b.is(1))
      result.push_back(left);
    else if (a.is(1))
      result.push_back(right);
    else
      result.push_back(b.isStatic() ? b : select(a == 1, b, a));
  }
  require(canBroadcast(lhs, rhs), "shapes ", Shape(lhs), " and ", Shape(rhs),
          " do not broadcast");
  return result;
}

Tensor NodeBuilder::broadcastTo(const Tensor &tensor, Indices shape) {
  Condition fits = tensor.shape.size() <= shape.size();
  for (auto [size, full] :
       llvm::zip(llvm::reverse(tensor.shape), llvm::reverse(shape)))
    fits = fits && (size == full || size == 1);
  require(fits, "shape ", tensor.shape, " does not broadcast to ",
          Shape(shape));
  return generate(emitter, tensor.dtype, shape,
                  [&](Indices at) { return atBroadcast(tensor, at, shape); });
}

Condition build::canBroadcast(Indices lhs, Indices rhs) {
  Condition fits = true;
  for (auto [a, b] : llvm::zip(llvm::reverse(lhs), llvm::reverse(rhs)))
    fits = fits && (a == b || a == 1 || b == 1);
  return fits;
}

Shape build::unbroadcast(Indices position, Indices shape, Indices result) {
  Shape source;
  for (auto [index, size, full] :
       llvm::zip_equal(position.take_back(shape.size()), shape,
                       result.take_back(shape.size())))
    source.push_back(size.isKnownEqualTo(full) ? index
                                               : select(size == 1, 0, index));
  return source;
}
