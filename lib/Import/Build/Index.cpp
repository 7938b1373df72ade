//===- Index.cpp - Arithmetic on sizes, positions and conditions ----------===//

#include "spool/Import/Build/Scalar.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

Condition::Condition(Emitter &emitter, Value value) : emitter(&emitter) {
  APInt known;
  if (matchPattern(value, m_ConstantInt(&known)))
    constant = !known.isZero();
  else
    this->value = value;
}

Value Condition::materialize(Emitter &emitter) const {
  return value ? value
               : emitter.getConstant(emitter.builder.getBoolAttr(constant));
}

Condition build::operator!(Condition x) {
  if (x.isStatic())
    return x.isFalse();
  Emitter &emitter = *x.getEmitter();
  return {emitter, emitter.fold<arith::XOrIOp>(
                       x.getDynamic(), Condition(true).materialize(emitter))};
}

Condition build::operator&&(Condition lhs, Condition rhs) {
  if (lhs.isFalse() || rhs.isTrue())
    return lhs;
  if (lhs.isStatic() || rhs.isStatic())
    return rhs;
  Emitter &emitter = *lhs.getEmitter();
  return {emitter,
          emitter.fold<arith::AndIOp>(lhs.getDynamic(), rhs.getDynamic())};
}

Condition build::operator||(Condition lhs, Condition rhs) {
  if (lhs.isTrue() || rhs.isFalse())
    return lhs;
  if (lhs.isStatic() || rhs.isStatic())
    return rhs;
  Emitter &emitter = *lhs.getEmitter();
  return {emitter,
          emitter.fold<arith::OrIOp>(lhs.getDynamic(), rhs.getDynamic())};
}

Index::Index(Emitter &emitter, Value value) : emitter(&emitter) {
  APInt known;
  if (matchPattern(value, m_ConstantInt(&known)))
    constant = known.getSExtValue();
  else
    this->value = value;
}

Value Index::materialize(Emitter &emitter) const {
  return value ? value
               : emitter.getConstant(emitter.builder.getIndexAttr(constant));
}

Index Index::resolve() const {
  Index simplest = *this;
  if (value)
    std::tie(simplest.constant, simplest.value) =
        emitter->resolve({constant, value});
  return simplest.value ? simplest : Index(simplest.constant);
}

void build::assumeEqual(Index lhs, Index rhs) {
  if (Emitter *emitter = lhs.value ? lhs.emitter : rhs.emitter)
    emitter->assumeEqual({lhs.constant, lhs.value}, {rhs.constant, rhs.value});
}

bool Index::isKnownNonNegative() const {
  return value ? emitter->isNonNegative(value) : constant >= 0;
}

static Emitter &getEmitter(Index lhs, Index rhs) {
  return *(lhs.isStatic() ? rhs : lhs).getEmitter();
}

static bool areNonNegative(Index lhs, Index rhs) {
  return lhs.isKnownNonNegative() && rhs.isKnownNonNegative();
}

template <typename OpT, typename Fn>
static Index combine(Index lhs, Index rhs, bool isNonNegative, Fn compute) {
  if (lhs.isStatic() && rhs.isStatic())
    return static_cast<int64_t>(compute(lhs.getStatic(), rhs.getStatic()));
  Emitter &emitter = getEmitter(lhs, rhs);
  Value result =
      emitter.fold<OpT>(lhs.materialize(emitter), rhs.materialize(emitter));
  if (isNonNegative)
    emitter.markNonNegative(result);
  return {emitter, result};
}

Index build::operator+(Index lhs, Index rhs) {
  return combine<arith::AddIOp>(lhs, rhs, areNonNegative(lhs, rhs),
                                std::plus<uint64_t>());
}

Index build::operator-(Index lhs, Index rhs) {
  return combine<arith::SubIOp>(lhs, rhs, /*isNonNegative=*/false,
                                std::minus<uint64_t>());
}

Index build::operator*(Index lhs, Index rhs) {
  return combine<arith::MulIOp>(lhs, rhs, areNonNegative(lhs, rhs),
                                std::multiplies<uint64_t>());
}

// A constant divisor is zero only in code that a failed check cuts off.
Index build::operator/(Index lhs, Index rhs) {
  if (rhs.is(0) || rhs.is(-1))
    return lhs * rhs;
  return combine<arith::DivSIOp>(lhs, rhs, areNonNegative(lhs, rhs),
                                 std::divides<int64_t>());
}

Index build::operator%(Index lhs, Index rhs) {
  if (rhs.is(0) || rhs.is(-1))
    return 0;
  return combine<arith::RemSIOp>(lhs, rhs, lhs.isKnownNonNegative(),
                                 std::modulus<int64_t>());
}

Index build::min(Index lhs, Index rhs) {
  if (lhs.is(0) && rhs.isKnownNonNegative())
    return 0;
  return combine<arith::MinSIOp>(
      lhs, rhs, areNonNegative(lhs, rhs),
      [](int64_t a, int64_t b) { return std::min(a, b); });
}

Index build::max(Index lhs, Index rhs) {
  if (rhs.is(0) && lhs.isKnownNonNegative())
    return lhs;
  return combine<arith::MaxSIOp>(
      lhs, rhs, lhs.isKnownNonNegative() || rhs.isKnownNonNegative(),
      [](int64_t a, int64_t b) { return std::max(a, b); });
}

Index build::select(Condition condition, Index ifTrue, Index ifFalse) {
  if (condition.isStatic() || ifTrue.isIdenticalTo(ifFalse))
    return condition.isTrue() ? ifTrue : ifFalse;
  Emitter &emitter = *condition.getEmitter();
  Value result = emitter.fold<arith::SelectOp>(condition.getDynamic(),
                                               ifTrue.materialize(emitter),
                                               ifFalse.materialize(emitter));
  if (areNonNegative(ifTrue, ifFalse))
    emitter.markNonNegative(result);
  return {emitter, result};
}

static Condition compare(arith::CmpIPredicate predicate, Index lhs, Index rhs) {
  lhs = lhs.resolve();
  rhs = rhs.resolve();
  auto apply = [&](int64_t a, int64_t b) {
    return arith::applyCmpPredicate(predicate, APInt(64, a, /*isSigned=*/true),
                                    APInt(64, b, /*isSigned=*/true));
  };
  if (lhs.isStatic() && rhs.isStatic())
    return apply(lhs.getStatic(), rhs.getStatic());

  // The answer is the same for every size if it is for the least two and a
  // constant that is not positive.
  if (rhs.isStatic() && rhs.getStatic() <= 0 && lhs.isKnownNonNegative() &&
      apply(0, rhs.getStatic()) == apply(1, rhs.getStatic()))
    return apply(0, rhs.getStatic());

  Emitter &emitter = getEmitter(lhs, rhs);
  return {emitter,
          emitter.fold<arith::CmpIOp>(predicate, lhs.materialize(emitter),
                                      rhs.materialize(emitter))};
}

Condition build::operator==(Index lhs, Index rhs) {
  return compare(arith::CmpIPredicate::eq, lhs, rhs);
}
Condition build::operator!=(Index lhs, Index rhs) {
  return compare(arith::CmpIPredicate::ne, lhs, rhs);
}
Condition build::operator<(Index lhs, Index rhs) {
  return compare(arith::CmpIPredicate::slt, lhs, rhs);
}
Condition build::operator>=(Index lhs, Index rhs) {
  return compare(arith::CmpIPredicate::sge, lhs, rhs);
}
Condition build::operator>(Index lhs, Index rhs) {
  return compare(arith::CmpIPredicate::sgt, lhs, rhs);
}
Condition build::operator<=(Index lhs, Index rhs) { return rhs >= lhs; }

Index build::pick(Indices choices, Index which) {
  Index result = choices.back();
  for (auto [position, choice] : llvm::enumerate(choices.drop_back()))
    result = select(which == static_cast<int64_t>(position), choice, result);
  return result;
}

Index build::product(Indices sizes) {
  Index result = 1;
  for (Index size : sizes)
    result = result * size;
  return result;
}

Index build::linearize(Indices position, Indices shape) {
  Index offset = 0;
  for (auto [index, size] : llvm::zip_equal(position, shape))
    offset = offset * size + index;
  return offset;
}

Shape build::delinearize(Index offset, Indices shape) {
  Shape position(shape.size());
  for (size_t dim = shape.size(); dim > 1; --dim) {
    position[dim - 1] = offset % shape[dim - 1];
    offset = offset / shape[dim - 1];
  }
  if (!shape.empty())
    position.front() = offset;
  return position;
}

Shape build::join(Indices front, Indices back) {
  Shape joined(front);
  llvm::append_range(joined, back);
  return joined;
}

void Message::append(Index index) {
  index = index.resolve();
  if (index.isStatic()) {
    text += std::to_string(index.getStatic());
    return;
  }
  text += "{}";
  values.push_back(index.getDynamic());
}

void Message::append(const Shape &shape) {
  text += '[';
  llvm::interleave(
      shape, [&](Index size) { append(size); }, [&] { text += ", "; });
  text += ']';
}

bool build::check(Emitter &emitter, Condition condition, ErrorCode code,
                  const Message &message) {
  if (condition.isTrue() || emitter.isHalted())
    return !emitter.isHalted();
  return emitter.check(condition.materialize(emitter), code, message.text,
                       message.values);
}
