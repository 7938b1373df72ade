//===- Summaries.cpp - Show tensors as text -------------------------------===//

#include "spool/Import/Build/Summaries.h"

#include "spool/Dialect/IR/Strings.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"
#include "spool/Import/Build/Routines.h"
#include "spool/Import/Build/Strings.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;
using spool::abi::kEscapedBrace;
using spool::abi::Reading;

/// Each element that a check shows is a value of its own.
constexpr int64_t kMaxShown = 128;

static Reading getReading(DType dtype) {
  if (isInteger(dtype))
    return isUnsigned(dtype) ? Reading::Unsigned : Reading::Signed;
  if (isFloat(dtype))
    return dtype == DType::Float64 ? Reading::Double : Reading::Float;
  if (dtype == DType::Bool)
    return Reading::Bool;
  return dtype == DType::String ? Reading::String : Reading::Opaque;
}

Tensor build::formatTensors(Emitter &emitter, ArrayRef<StringRef> texts,
                            ArrayRef<Tensor> tensors, int64_t limit,
                            bool showsEnds) {
  auto ids = llvm::map_to_vector(texts, [&](StringRef text) {
    return makeString(emitter, text).getValue();
  });
  Shape readings;
  for (const Tensor &tensor : tensors)
    readings.push_back(llvm::to_underlying(getReading(tensor.dtype)));
  Tensors inputs = {Tensor::fromElements(emitter, DType::String,
                                         {static_cast<int64_t>(ids.size())},
                                         ids),
                    Tensor::fromIndices(emitter, DType::Int8, readings),
                    Tensor::fromIndex(emitter, DType::Int64, limit),
                    Tensor::get(Scalar::fromCondition(emitter, showsEnds))};
  for (const Tensor &tensor : tensors)
    inputs.push_back(convert(tensor, widen(tensor.dtype)));
  return callRoutine(emitter, "string_format", inputs,
                     getOutline(DType::String, {}))
      .front();
}

/// `element` as the integer that a check takes for it.
static Value toWord(Scalar element) {
  Emitter &emitter = element.getEmitter();
  DType dtype = element.getDType();
  if (isComplex(dtype))
    return Index(0).materialize(emitter);
  if (!isFloat(dtype))
    return element.to(isUnsigned(dtype) ? DType::UInt64 : dtype).getValue();
  return emitter.fold<arith::BitcastOp>(
      emitter.builder.getIntegerType(8 * getByteWidth(widen(dtype))),
      element.widen().getValue());
}

void build::appendSummary(Message &message, const Tensor &tensor,
                          int64_t limit) {
  Emitter &emitter = *tensor.emitter;
  if (tensor.dtype == DType::String && tensor.getRank() == 0 && limit != 0) {
    if (std::optional<StringRef> bytes = findBytes(tensor.getScalar())) {
      std::string text;
      spool::abi::appendEscaped(text, *bytes);
      return message.append(llvm::join(llvm::split(text, '{'), kEscapedBrace));
    }
  }
  int64_t count = limit < 0 ? kMaxShown : std::min(limit, kMaxShown);
  count = countUpTo(tensor.shape, count).value_or(count);
  if (count == 0 && tensor.getRank() == 0)
    return message.append(tensor.dtype == DType::Bool ? "" : "...");
  Index total = tensor.getNumElements();
  Tensors blanks(count, Tensor::get(Scalar::get(emitter, tensor.dtype, 0)));
  Tensors elements = updateIf(emitter, total > 0, blanks, [&] {
    Tensors first;
    for (int64_t offset : llvm::seq(count))
      first.push_back(Tensor::get(
          tensor.at(delinearize(min(offset, total - 1), tensor.shape))));
    return first;
  });
  message.append(("{:" + Twine(llvm::to_underlying(getReading(tensor.dtype))) +
                  "," + Twine(tensor.getRank()) + "," + Twine(count) + "}")
                     .str());
  message.values.append(materialize(emitter, tensor.shape));
  for (const Tensor &element : elements)
    message.values.push_back(toWord(element.getScalar()));
}

void build::finishMessage(Message &message) {
  if (message.values.empty())
    message.text = llvm::join(llvm::split(message.text, kEscapedBrace), "{");
}

/// Whether the op of `use` makes its result by changing that tensor in place.
static bool isUpdatedBy(OpOperand &use) {
  Operation *user = use.getOwner();
  if (!isa<TensorType>(use.get().getType()))
    return false;
  if (auto styled = dyn_cast<DestinationStyleOpInterface>(user))
    return styled.isDpsInit(&use);
  return isa<LoopLikeOpInterface>(user);
}

/// Whether `op` reads a tensor that is updated on the way to `branch`. Reading
/// it there would take a copy of the whole.
static bool readsUpdatedTensor(Operation *op, scf::IfOp branch) {
  Block *block = op->getBlock();
  Operation *end = block->findAncestorOpInBlock(*branch);
  auto isOnTheWay = [&](OpOperand &use) {
    Operation *user = block->findAncestorOpInBlock(*use.getOwner());
    return user && isUpdatedBy(use) && op->isBeforeInBlock(user) &&
           (user == end || user->isBeforeInBlock(end));
  };
  return op
      ->walk([&](Operation *reader) {
        for (Value operand : reader->getOperands())
          if (isa<TensorType>(operand.getType()) &&
              llvm::any_of(operand.getUses(), isOnTheWay))
            return WalkResult::interrupt();
        return WalkResult::advance();
      })
      .wasInterrupted();
}

/// Moves the ops that only `branch` uses into it, but into no other loop.
static void sinkInto(scf::IfOp branch) {
  Block *block = branch.thenBlock();
  auto loop = branch->getParentOfType<LoopLikeOpInterface>();
  SmallVector<Operation *> pending = {&block->front()};
  while (!pending.empty()) {
    SmallVector<Value> used;
    pending.pop_back_val()->walk(
        [&](Operation *op) { llvm::append_range(used, op->getOperands()); });
    for (Value value : used) {
      Operation *op = value.getDefiningOp();
      if (!op || branch->isAncestor(op) || matchPattern(op, m_Constant()) ||
          op->getParentOfType<LoopLikeOpInterface>() != loop ||
          !llvm::all_of(op->getUsers(),
                        [&](Operation *user) {
                          return branch->isProperAncestor(user);
                        }) ||
          !onlyComputes(op) || readsUpdatedTensor(op, branch))
        continue;
      op->moveBefore(&block->front());
      pending.push_back(op);
    }
  }
}

static void defer(CheckOp check) {
  OpBuilder builder(check);
  Location loc = check.getLoc();
  Value holds = check.getCondition();
  Value fails = arith::XOrIOp::create(
      builder, loc, holds, arith::ConstantIntOp::create(builder, loc, 1, 1));
  Value never = arith::ConstantIntOp::create(builder, loc, 0, 1);
  auto branch = scf::IfOp::create(builder, loc, fails);
  Block *block = branch.thenBlock();
  check.getConditionMutable().assign(never);
  check->moveBefore(&block->front());
  sinkInto(branch);
  // A routine would keep a loop off a GPU and off threads, even if it never
  // ran.
  if (branch->getParentOfType<LoopLikeOpInterface>()) {
    hideValuesFrom(check, llvm::IsaPred<RoutineOp>);
    eraseUnusedOps(branch);
  }
  // A plain check is what the passes know best, and LLVM sinks scalars itself.
  if (!llvm::all_of(block->without_terminator(), [](Operation &op) {
        return isa<CheckOp>(op) || isa<arith::ArithDialect>(op.getDialect());
      }))
    return;
  while (block->getOperations().size() > 1)
    block->front().moveBefore(branch);
  check.getConditionMutable().assign(holds);
  branch.erase();
}

void build::deferSummaries(FunctionOpInterface function) {
  SmallVector<CheckOp> checks;
  function.walk([&](CheckOp check) {
    if (showsTensor(check) && !matchPattern(check.getCondition(), m_Zero()))
      checks.push_back(check);
  });
  llvm::for_each(checks, defer);
  if (!checks.empty())
    eraseUnusedOps(function);
}
