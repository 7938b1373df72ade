//===- OpContext.cpp - What the import of one node works with -------------===//

#include "OpContext.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

OpContext::OpContext(Importer &importer, CallPath path, const Step &step,
                     Tensors inputs, ArrayRef<int64_t> answers)
    : Attributes(importer.emitter, *step.node->def), importer(importer),
      path(path), step(step), inputs(std::move(inputs)), answers(answers) {}

bool OpContext::checkInput(size_t index, const OperandRule &rule,
                           std::optional<DType> &mainDType) {
  Tensor &input = inputs[index];
  bool keepsReference = rule.kind == Kind::Reference ||
                        (rule.kind == Kind::Absent && rule.isTakenAsItIs);
  if (!keepsReference)
    input = importer.variables.readReference(input);
  if (rule.kind == Kind::Absent || isHalted())
    return !isHalted();
  auto reject = [&](const Twine &wanted, StringRef found) {
    emitter.refuse(ErrorCode::InvalidArgument, "expects input " + Twine(index) +
                                                   " to be " + wanted +
                                                   ", but got " + found);
    return false;
  };
  if (input.kind != rule.kind)
    return reject(describe(rule.kind), describe(input.kind));
  if (input.kind != Kind::Data)
    return true;

  DTypeSet dtype = getDTypeSet(input.dtype);
  if (!(dtype & rule.dtypes))
    return reject(rule.dtypes == kIndices
                      ? "int32 or int64"
                      : getName(static_cast<DType>(llvm::Log2_32(rule.dtypes))),
                  getName(input.dtype));
  if (rule.hasMainDType) {
    if (mainDType && *mainDType != input.dtype)
      return reject(getName(*mainDType), getName(input.dtype));
    mainDType = input.dtype;
    if (!(dtype & getNode().entry->dtypes))
      refuseUnsupported(getNode().op + " of " + getName(input.dtype));
  }

  if (!input.isRanked() && rule.isTakenAsItIs)
    return !isHalted();
  input = getRanked(input);
  StringRef bound = rule.minRank == rule.maxRank ? ""
                    : rule.minRank > 0           ? " or more"
                                                 : " or less";
  return require(input.getRank() >= rule.minRank &&
                     input.getRank() <= rule.maxRank,
                 "expects input ", index, " to have rank ",
                 rule.minRank > 0 ? rule.minRank : rule.maxRank, bound,
                 ", but got shape ", input.shape);
}

void OpContext::import() {
  const OpEntry &entry = *getNode().entry;
  SmallVector<const OperandRule *> rules = *entry.getRules(inputs.size());
  std::optional<DType> mainDType = findDType("T");
  if (isHalted())
    return;
  for (auto [index, rule] : llvm::enumerate(rules))
    if (!checkInput(index, *rule, mainDType))
      return;
  entry.import(*this);
  for (const Tensor &output : outputs)
    checkShape(emitter, output.shape);
}

Tensors OpContext::call(size_t callee, ArrayRef<Tensor> arguments) {
  bool branches = getNode().getRole() == Role::Branch;
  llvm::SaveAndRestore branch(importer.branch,
                              branches ? callee : importer.branch);
  return importer.importSlice(*step.call->callees[callee], Tensors(arguments),
                              importer.extendPath(path, getNode(), callee));
}

Container &OpContext::getContainer(Kind kind, std::optional<DType> dtype) {
  return importer.getContainer(path, getNode(), kind, dtype);
}

Variable &OpContext::getVariable(DType dtype) {
  return importer.variables.get(def, dtype,
                                importer.getFullName(path, getNode()));
}

Variable &OpContext::getRandomState(bool isSeeded) {
  return importer.variables.getRandomState(
      importer.getFullName(path, getNode()), isSeeded);
}

std::string OpContext::getTextOfInputs() const {
  std::string text;
  for (const proto::NodeDef *input : getNode().unusedInputs)
    if (std::string part =
            input ? Attributes(emitter, *input).getConstantText() : "";
        !part.empty())
      text += (text.empty() ? ": " : " ") + part;
  return text;
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

bool OpContext::requireShape(Indices found, Indices wanted, StringRef what) {
  Condition fits = found.size() == wanted.size();
  for (auto [size, wantedSize] : llvm::zip(found, wanted))
    fits = fits && size == wantedSize;
  require(fits, "expects ", what, " to have shape ", Shape(wanted),
          ", but got ", Shape(found));
  for (auto [size, wantedSize] : llvm::zip(found, wanted))
    emitter.assumeEqual(wantedSize, size);
  return !isHalted() && found.size() == wanted.size();
}

bool OpContext::requireInRange(Indices shape,
                               function_ref<Scalar(Indices)> formula, Index end,
                               StringRef what, Condition applies) {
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

bool OpContext::requireInRange(const Tensor &indices, Index end, StringRef what,
                               Condition applies) {
  return requireInRange(
      indices.shape, [&](Indices at) { return indices.at(at); }, end, what,
      applies);
}

bool OpContext::requireAddressable(Indices shape) {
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

void OpContext::refuseUnsupported(const Twine &what) {
  emitter.refuse(ErrorCode::Unimplemented, what + " is not supported");
}

//===----------------------------------------------------------------------===//
// Values that decide the form of the IR
//===----------------------------------------------------------------------===//

int64_t OpContext::choose(Index value, ArrayRef<int64_t> candidates) {
  value = value.resolve();
  if (isHalted())
    return candidates.front();
  if (numAsked == answers.size()) {
    if (!value.isStatic() && candidates.size() > 1) {
      question = Question{value, SmallVector<int64_t>(candidates), answers};
      emitter.halt();
      return candidates.front();
    }
    answers.push_back(value.isStatic() ? value.getStatic() : candidates[0]);
  }
  int64_t answer = answers[numAsked++];
  emitter.assumeEqual(answer, value);
  return answer;
}

int64_t OpContext::chooseInRange(Index value, int64_t begin, int64_t end) {
  return choose(value, llvm::to_vector(llvm::seq(begin, end)));
}

int64_t OpContext::chooseFrom(Index value, RankSet candidates, StringRef what) {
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

Tensor OpContext::getRanked(const Tensor &tensor) {
  if (tensor.isRanked())
    return tensor;
  return assumeRank(
      tensor, chooseFrom(askRank(emitter, tensor), tensor.ranks, "a rank"));
}

Tensor OpContext::castToRank(const Tensor &tensor, int64_t rank) {
  Index found = tensor.isRanked() ? tensor.getRank() : askRank(emitter, tensor);
  require(found == rank, "expects an input of rank ", rank, ", but got rank ",
          found);
  return tensor.isRanked() ? tensor : assumeRank(tensor, rank);
}

Tensors OpContext::getWithOneRank(ArrayRef<Tensor> tensors) {
  Tensors ranked = {getRanked(tensors.front())};
  for (const Tensor &tensor : tensors.drop_front())
    ranked.push_back(castToRank(tensor, ranked.front().getRank()));
  return ranked;
}

Shape OpContext::getIndices(const Tensor &vector, int64_t maxLength) {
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

Index OpContext::getSize(Index size, StringRef what) {
  require(size >= 0, what, " must not be negative, but is ", size);
  return max(size, 0);
}

Shape OpContext::getShape(const Tensor &vector) {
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

std::optional<int64_t> OpContext::getAxis(Index axis, int64_t rank) {
  if (!require(rank > 0 && axis >= -rank && axis < rank, "axis ", axis,
               " is not in [", -rank, ", ", rank, ")"))
    return std::nullopt;
  int64_t chosen = chooseInRange(select(axis < 0, axis + rank, axis), 0, rank);
  return isHalted() ? std::nullopt : std::optional(chosen);
}

Shape OpContext::broadcast(Indices lhs, Indices rhs) {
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

Tensor OpContext::broadcastTo(const Tensor &tensor, Indices shape) {
  Condition fits = tensor.shape.size() <= shape.size();
  for (auto [size, full] :
       llvm::zip(llvm::reverse(tensor.shape), llvm::reverse(shape)))
    fits = fits && (size == full || size == 1);
  require(fits, "shape ", tensor.shape, " does not broadcast to ",
          Shape(shape));
  return generate(emitter, tensor.dtype, shape,
                  [&](Indices at) { return atBroadcast(tensor, at, shape); });
}

Condition tf::canBroadcast(Indices lhs, Indices rhs) {
  Condition fits = true;
  for (auto [a, b] : llvm::zip(llvm::reverse(lhs), llvm::reverse(rhs)))
    fits = fits && (a == b || a == 1 || b == 1);
  return fits;
}

Shape tf::unbroadcast(Indices position, Indices shape, Indices result) {
  Shape source;
  for (auto [index, size, full] :
       llvm::zip_equal(position.take_back(shape.size()), shape,
                       result.take_back(shape.size())))
    source.push_back(size.isKnownEqualTo(full) ? index
                                               : select(size == 1, 0, index));
  return source;
}
