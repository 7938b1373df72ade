//===- Emitter.cpp - The importer's folding builder -----------------------===//

#include "spool/Import/Build/Emitter.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

Emitter::Emitter(Block &prologue, Location loc, SmallVectorImpl<Tensor> &state)
    : builder(loc.getContext()), loc(loc), state(state), prologue(prologue) {
  builder.setInsertionPointToEnd(&body);
}

Emitter::~Emitter() { eraseAttempt(); }

Type Emitter::getType(DType dtype) const {
  return getElementType(dtype, builder.getContext());
}

//===----------------------------------------------------------------------===//
// Folding
//===----------------------------------------------------------------------===//

Value Emitter::getConstant(TypedAttr constant) {
  Value &value = constants[constant];
  if (!value) {
    OpBuilder atEnd(builder.getContext());
    atEnd.setInsertionPointToEnd(&prologue);
    value = arith::ConstantOp::create(atEnd, loc, constant);
  }
  return value;
}

int64_t Emitter::getStringId(StringRef bytes) {
  auto [entry, isNew] = stringIds.try_emplace(bytes, strings.size());
  if (isNew)
    strings.push_back(entry->first());
  return entry->second;
}

unsigned Emitter::EquivalentOps::getHashValue(const Operation *op) {
  return OperationEquivalence::computeHash(
      const_cast<Operation *>(op), OperationEquivalence::directHashValue,
      OperationEquivalence::ignoreHashValue,
      OperationEquivalence::IgnoreLocations);
}

bool Emitter::EquivalentOps::isEqual(const Operation *lhs,
                                     const Operation *rhs) {
  auto isMarker = [](const Operation *op) {
    return op == getEmptyKey() || op == getTombstoneKey();
  };
  if (lhs == rhs || isMarker(lhs) || isMarker(rhs))
    return lhs == rhs;
  return OperationEquivalence::isEquivalentTo(
      const_cast<Operation *>(lhs), const_cast<Operation *>(rhs),
      OperationEquivalence::IgnoreLocations);
}

Value Emitter::tryFold(Operation *op) {
  SmallVector<OpFoldResult, 1> results;
  // A fold in place, such as moving a constant to the right, may allow another.
  while (succeeded(op->fold(results)) && results.empty())
    ;
  if (results.empty())
    return {};
  if (auto value = dyn_cast<Value>(results.front()))
    return value;
  auto constant = cast<Attribute>(results.front());
  if (isa<IntegerAttr, FloatAttr>(constant))
    return getConstant(cast<TypedAttr>(constant));
  return {};
}

Value Emitter::simplify(Operation *op) {
  if (Value folded = tryFold(op)) {
    op->erase();
    return folded;
  }

  // Equal sizes should be one value. Other sharing is left to later passes.
  Value result = op->getResult(0);
  if (!isa<arith::ArithDialect>(op->getDialect()) ||
      !result.getType().isIntOrIndex())
    return result;
  if (auto known = knownOps.find(op); known != knownOps.end()) {
    op->erase();
    return (*known)->getResult(0);
  }
  if (canSpeculate(op) && llvm::all_of(op->getOperands(), [&](Value operand) {
        return isGlobal(operand);
      })) {
    op->moveBefore(&prologue, prologue.end());
    knownOps.insert(op);
  } else if (!halted) {
    knownOps.insert(op);
    localKnownOps.push_back(op);
  }
  return result;
}

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

Emitter::Scope::Scope(Emitter &emitter, Block &block, bool mayHalt)
    : emitter(emitter), outerBlock(std::exchange(emitter.block, &block)),
      insertionPoint(emitter.builder), outerLoc(emitter.loc),
      numKnownOps(emitter.localKnownOps.size()),
      numEqualities(emitter.equalities.size()), wasHalted(emitter.halted),
      outerMayHalt(std::exchange(emitter.mayHalt, mayHalt)) {
  emitter.builder.setInsertionPointToEnd(&block);
}

Emitter::Scope::~Scope() {
  emitter.forgetSince(numKnownOps, numEqualities);
  emitter.block = outerBlock;
  emitter.loc = outerLoc;
  emitter.halted = wasHalted;
  emitter.mayHalt = outerMayHalt;
}

void Emitter::forgetSince(size_t numKnownOps, size_t numEqualities) {
  while (localKnownOps.size() > numKnownOps)
    knownOps.erase(localKnownOps.pop_back_val());
  while (equalities.size() > numEqualities)
    equalities.pop_back();
}

void Emitter::halt() {
  halted = true;
  builder.setInsertionPointToEnd(&unreachable);
}

void Emitter::resume() {
  halted = false;
  builder.setInsertionPointToEnd(block);
}

// Nothing is erased during an attempt, as facts are kept by a value's address.
void Emitter::discard(std::unique_ptr<Block> unused) {
  discarded.push_back(std::move(unused));
}

void Emitter::eraseAttempt() {
  body.dropAllReferences();
  unreachable.dropAllReferences();
  for (const std::unique_ptr<Block> &unused : discarded)
    unused->dropAllReferences();
  body.clear();
  unreachable.clear();
  discarded.clear();
}

void Emitter::keepBody() {
  prologue.getOperations().splice(prologue.end(), body.getOperations());
  eraseAttempt();
}

void Emitter::restartBody() {
  forgetSince(0, 0);
  llvm::DenseSet<Value> kept;
  for (Value index : nonNegative)
    if (isGlobal(index))
      kept.insert(index);
  nonNegative = std::move(kept);
  eraseAttempt();
  certainFailure.reset();
  isOutdated = false;
  resume();
}

//===----------------------------------------------------------------------===//
// Facts and errors
//===----------------------------------------------------------------------===//

Emitter::Size Emitter::resolve(Size size) const {
  while (size.second) {
    const auto *equal = equalities.find(size.second);
    if (equal == equalities.end())
      break;
    size = equal->second;
  }
  return size;
}

void Emitter::assumeEqual(Size lhs, Size rhs) {
  lhs = resolve(lhs);
  rhs = resolve(rhs);
  if (halted || lhs == rhs)
    return;
  auto getMerit = [&](Value value) {
    return !value ? 2 : isGlobal(value) ? 1 : 0;
  };
  if (getMerit(rhs.second) > getMerit(lhs.second))
    std::swap(lhs, rhs);
  if (rhs.second)
    equalities.insert({rhs.second, lhs});
}

bool Emitter::check(Value condition, ErrorCode code, StringRef text,
                    ValueRange values) {
  create<CheckOp>(condition, code, text, values);
  if (!matchPattern(condition, m_Zero()) || !mayHalt)
    return true;
  if (block == &body && values.empty())
    certainFailure = Failure{code, getNodeName(loc) + ": " + text.str()};
  halt();
  return false;
}

void Emitter::refuse(ErrorCode code, const Twine &message) {
  if (!refusal && !halted)
    refusal = Failure{code, (getNodeName(loc) + ": " + message).str()};
  halt();
}
