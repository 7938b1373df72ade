//===- Scalar.h - Scalar arithmetic that builds and folds IR ----*- C++ -*-===//
//
// Ops are written as formulas over these three classes. What is known at import
// time is computed then, and only the rest becomes IR.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_SCALAR_H
#define SPOOL_IMPORT_BUILD_SCALAR_H

#include "spool/Import/Build/Emitter.h"

namespace spool::build {

bool isInteger(DType dtype);
bool isFloat(DType dtype);
bool isComplex(DType dtype);

/// The dtype to compute in: float32 for the 16-bit floats.
DType widen(DType dtype);

/// The dtypes of the same precision, which is single or double.
inline DType getRealDType(DType dtype) {
  return dtype == DType::Float64 || dtype == DType::Complex128 ? DType::Float64
                                                               : DType::Float32;
}
inline DType getComplexDType(DType dtype) {
  return getRealDType(dtype) == DType::Float64 ? DType::Complex128
                                               : DType::Complex64;
}

/// A truth value: a constant or an `i1`.
class Condition {
public:
  Condition(bool constant = false) : constant(constant) {}
  Condition(Emitter &emitter, Value value);

  bool isStatic() const { return !value; }
  bool isTrue() const { return !value && constant; }
  bool isFalse() const { return !value && !constant; }
  Value getDynamic() const { return value; }
  Value materialize(Emitter &emitter) const;
  Emitter *getEmitter() const { return emitter; }

private:
  Emitter *emitter = nullptr;
  Value value;
  bool constant = false;
};

Condition operator!(Condition x);
Condition operator&&(Condition lhs, Condition rhs);
Condition operator||(Condition lhs, Condition rhs);

/// A size or a position: a constant or an `index`.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}
  Index(Emitter &emitter, Value value);

  bool isStatic() const { return !value; }
  bool is(int64_t other) const { return !value && constant == other; }
  int64_t getStatic() const {
    assert(isStatic() && "known only at run time");
    return constant;
  }
  Value getDynamic() const { return value; }
  Value materialize(Emitter &emitter) const;
  Emitter *getEmitter() const { return emitter; }

  bool isIdenticalTo(Index other) const {
    return value == other.value && constant == other.constant;
  }
  /// The simplest index that the checks made so far prove equal to this one.
  Index resolve() const;
  bool isKnownEqualTo(Index other) const {
    return resolve().isIdenticalTo(other.resolve());
  }
  bool isKnownNonNegative() const;

private:
  friend void assumeEqual(Index lhs, Index rhs);

  Emitter *emitter = nullptr;
  Value value;
  int64_t constant = 0;
};

using Shape = SmallVector<Index, 4>;
using Indices = ArrayRef<Index>;

Index operator+(Index lhs, Index rhs);
Index operator-(Index lhs, Index rhs);
Index operator*(Index lhs, Index rhs);
/// These round toward zero. The caller rules out a zero divisor.
Index operator/(Index lhs, Index rhs);
Index operator%(Index lhs, Index rhs);
Condition operator==(Index lhs, Index rhs);
Condition operator!=(Index lhs, Index rhs);
Condition operator<(Index lhs, Index rhs);
Condition operator<=(Index lhs, Index rhs);
Condition operator>(Index lhs, Index rhs);
Condition operator>=(Index lhs, Index rhs);
Index min(Index lhs, Index rhs);
Index max(Index lhs, Index rhs);
Index select(Condition condition, Index ifTrue, Index ifFalse);

inline Index clamp(Index x, Index low, Index high) {
  return min(max(x, low), high);
}
inline Condition isInRange(Index x, Index end) { return x >= 0 && x < end; }
/// For a `dividend` that is not negative and a positive `divisor`.
inline Index ceilDiv(Index dividend, Index divisor) {
  if (divisor.is(1))
    return dividend;
  return dividend / divisor + min(dividend % divisor, 1);
}
/// The entry of `choices` at `which`, or the last if there is none.
Index pick(Indices choices, Index which);
Index product(Indices sizes);
/// Conversions between a position in `shape` and its row-major offset.
Index linearize(Indices position, Indices shape);
Shape delinearize(Index offset, Indices shape);
Shape join(Indices front, Indices back);

/// Holds for the rest of the block.
void assumeEqual(Index lhs, Index rhs);

/// The text of an error, with a `{}` for each value known only at run time.
struct Message {
  template <typename... Parts>
  explicit Message(const Parts &...parts) {
    (append(parts), ...);
  }
  void append(StringRef part) { text += part; }
  void append(DType dtype) { text += getName(dtype); }
  void append(Index index);
  void append(const Shape &shape);

  std::string text;
  SmallVector<Value> values;
};

/// See `Emitter::check`.
bool check(Emitter &emitter, Condition condition, ErrorCode code,
           const Message &message);

/// One element of a tensor. A literal takes the dtype of the other operand.
class Scalar {
public:
  Scalar(double literal = 0) : literal(literal) {}
  Scalar(Emitter &emitter, Value value, DType dtype)
      : emitter(&emitter), value(value), dtype(dtype) {}

  static Scalar get(Emitter &emitter, DType dtype, double literal);
  static Scalar getBits(Emitter &emitter, DType dtype, uint64_t bits);
  static Scalar fromIndex(Emitter &emitter, DType dtype, Index index);
  static Scalar fromCondition(Emitter &emitter, Condition condition);
  /// The ends of a dtype's range. For floats they are infinite unless `finite`.
  static Scalar getLowest(Emitter &emitter, DType dtype, bool finite = false);
  static Scalar getHighest(Emitter &emitter, DType dtype, bool finite = false);

  bool isLiteral() const { return !value; }
  Value getValue() const { return value; }
  DType getDType() const { return dtype; }
  Emitter &getEmitter() const { return *emitter; }

  /// This scalar, with `dtype` if it is a literal.
  Scalar materialize(Emitter &emitter, DType dtype) const;
  /// Converts as C++ does on x86-64, and a complex number to its real part.
  Scalar to(DType target) const;
  Scalar widen() const { return to(build::widen(dtype)); }
  Index toIndex() const;
  Condition isNonZero() const;

private:
  Emitter *emitter = nullptr;
  Value value;
  DType dtype = DType::Float32;
  double literal = 0;
};

/// Gives a literal operand the other's dtype, and returns that dtype.
DType unify(Scalar &lhs, Scalar &rhs);

Scalar operator-(Scalar x);
/// On booleans, + and max are "or", and * and min are "and".
Scalar operator+(Scalar lhs, Scalar rhs);
Scalar operator-(Scalar lhs, Scalar rhs);
Scalar operator*(Scalar lhs, Scalar rhs);
/// On integers these round toward zero; the caller rules out a zero divisor.
Scalar operator/(Scalar lhs, Scalar rhs);
Scalar operator%(Scalar lhs, Scalar rhs);
Scalar operator&(Scalar lhs, Scalar rhs);
Scalar operator|(Scalar lhs, Scalar rhs);
Scalar operator^(Scalar lhs, Scalar rhs);
Scalar operator<<(Scalar lhs, Scalar rhs);
Scalar operator>>(Scalar lhs, Scalar rhs);
Condition operator==(Scalar lhs, Scalar rhs);
Condition operator!=(Scalar lhs, Scalar rhs);
Condition operator<(Scalar lhs, Scalar rhs);
Condition operator<=(Scalar lhs, Scalar rhs);
Condition operator>(Scalar lhs, Scalar rhs);
Condition operator>=(Scalar lhs, Scalar rhs);
/// These give NaN if either operand is NaN.
Scalar min(Scalar lhs, Scalar rhs);
Scalar max(Scalar lhs, Scalar rhs);
Scalar select(Condition condition, Scalar ifTrue, Scalar ifFalse);

Scalar makeComplex(Emitter &emitter, DType dtype, Scalar real,
                   Scalar imaginary);
Scalar getReal(Scalar x);
Scalar getImaginary(Scalar x);
/// Leaves a number that is not complex as it is.
Scalar conjugate(Scalar x);

Condition isNaN(Scalar x);
Scalar abs(Scalar x);
Scalar exp(Scalar x);
Scalar log(Scalar x);
Scalar sqrt(Scalar x);
Scalar tanh(Scalar x);
inline Scalar sigmoid(Scalar x) { return 1 / (1 + exp(-x)); }

/// An op of the arith, complex or math dialect that keeps its operands' type.
template <typename OpT>
Scalar apply(Scalar x) {
  Emitter &emitter = x.getEmitter();
  return {emitter, emitter.fold<OpT>(x.getValue()), x.getDType()};
}

template <typename OpT>
Scalar apply(Scalar lhs, Scalar rhs) {
  DType dtype = unify(lhs, rhs);
  Emitter &emitter = lhs.getEmitter();
  return {emitter, emitter.fold<OpT>(lhs.getValue(), rhs.getValue()), dtype};
}

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_SCALAR_H
