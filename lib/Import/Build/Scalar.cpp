//===- Scalar.cpp - Arithmetic on the elements of tensors -----------------===//

#include "spool/Import/Build/Scalar.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

bool build::isInteger(DType dtype) {
  return dtype >= DType::Int8 && dtype <= DType::UInt64;
}

bool build::isFloat(DType dtype) {
  return dtype >= DType::Float16 && dtype <= DType::Float64;
}

bool build::isComplex(DType dtype) {
  return dtype == DType::Complex64 || dtype == DType::Complex128;
}

DType build::widen(DType dtype) {
  bool isNarrow = dtype == DType::Float16 || dtype == DType::BFloat16;
  return isNarrow ? DType::Float32 : dtype;
}

static bool isSigned(DType dtype) {
  return isInteger(dtype) && !isUnsigned(dtype);
}

static DType getPartDType(DType complex) {
  return complex == DType::Complex64 ? DType::Float32 : DType::Float64;
}

template <typename OpT, typename... Args>
static Scalar buildScalar(Emitter &emitter, DType dtype, Args &&...args) {
  return {emitter, emitter.fold<OpT>(std::forward<Args>(args)...), dtype};
}

/// The id of a string may be moved and compared, but it is no number.
static void refuseStrings(Emitter &emitter, DType dtype) {
  if (dtype == DType::String)
    emitter.refuse(ErrorCode::Unimplemented,
                   "it needs numbers, but got strings");
}

Scalar build::getReal(Scalar x) {
  return buildScalar<complex::ReOp>(x.getEmitter(), getPartDType(x.getDType()),
                                    x.getValue());
}

Scalar build::getImaginary(Scalar x) {
  return buildScalar<complex::ImOp>(x.getEmitter(), getPartDType(x.getDType()),
                                    x.getValue());
}

Scalar build::makeComplex(Emitter &emitter, DType dtype, Scalar real,
                          Scalar imaginary) {
  auto getPart = [&](Scalar x) {
    DType part = getPartDType(dtype);
    return x.materialize(emitter, part).to(part).getValue();
  };
  return buildScalar<complex::CreateOp>(emitter, dtype, emitter.getType(dtype),
                                        getPart(real), getPart(imaginary));
}

//===----------------------------------------------------------------------===//
// Constants and conversions
//===----------------------------------------------------------------------===//

Scalar Scalar::get(Emitter &emitter, DType dtype, double literal) {
  if (literal != 0)
    refuseStrings(emitter, dtype);
  if (isComplex(dtype))
    return makeComplex(emitter, dtype, literal, 0);
  if (!isFloat(dtype))
    return getBits(emitter, dtype, static_cast<int64_t>(literal));
  auto constant = FloatAttr::get(emitter.getType(dtype), literal);
  return {emitter, emitter.getConstant(constant), dtype};
}

Scalar Scalar::getBits(Emitter &emitter, DType dtype, uint64_t bits) {
  Type type = emitter.getType(dtype);
  APInt value = APInt(64, bits).trunc(type.getIntOrFloatBitWidth());
  return {emitter, emitter.getConstant(IntegerAttr::get(type, value)), dtype};
}

Scalar Scalar::fromIndex(Emitter &emitter, DType dtype, Index index) {
  if (!isInteger(dtype))
    return fromIndex(emitter, DType::Int64, index).to(dtype);
  if (index.isStatic())
    return getBits(emitter, dtype, index.getStatic());
  return buildScalar<arith::IndexCastOp>(emitter, dtype, emitter.getType(dtype),
                                         index.getDynamic());
}

Scalar Scalar::fromCondition(Emitter &emitter, Condition condition) {
  return {emitter, condition.materialize(emitter), DType::Bool};
}

static Scalar getExtreme(Emitter &emitter, DType dtype, bool lowest,
                         bool finite) {
  Type type = emitter.getType(dtype);
  if (auto real = dyn_cast<FloatType>(type)) {
    const llvm::fltSemantics &semantics = real.getFloatSemantics();
    APFloat value = finite ? APFloat::getLargest(semantics, lowest)
                           : APFloat::getInf(semantics, lowest);
    return {emitter, emitter.getConstant(FloatAttr::get(type, value)), dtype};
  }
  unsigned width = type.getIntOrFloatBitWidth();
  APInt highest = isSigned(dtype) ? APInt::getSignedMaxValue(width)
                                  : APInt::getMaxValue(width);
  return Scalar::getBits(emitter, dtype,
                         (lowest ? ~highest : highest).getZExtValue());
}

Scalar Scalar::getLowest(Emitter &emitter, DType dtype, bool finite) {
  return getExtreme(emitter, dtype, /*lowest=*/true, finite);
}

Scalar Scalar::getHighest(Emitter &emitter, DType dtype, bool finite) {
  return getExtreme(emitter, dtype, /*lowest=*/false, finite);
}

Scalar Scalar::materialize(Emitter &emitter, DType dtype) const {
  return isLiteral() ? get(emitter, dtype, literal) : *this;
}

/// The size that `x` was made from, if any. Sizes fit 32 bits wherever a graph
/// asks for them in 32 bits, so the way back is exact.
static Value getOriginalSize(Scalar x) {
  auto cast = x.getValue().getDefiningOp<arith::IndexCastOp>();
  bool isWide = x.getDType() == DType::Int32 || x.getDType() == DType::Int64;
  if (cast && isWide && x.getEmitter().isNonNegative(cast.getIn()))
    return cast.getIn();
  return {};
}

/// C++ leaves a float outside the integer's range undefined, and LLVM makes it
/// poison. This gives what x86-64 does: the lowest integer of the
/// width that the processor converts to, cut to the width asked for.
static Scalar convertToInteger(Scalar x, DType target) {
  Emitter &emitter = x.getEmitter();
  if (target == DType::UInt64) {
    Scalar high = convertToInteger(x - 0x1p63, DType::Int64);
    return select(x >= 0x1p63, high ^ Scalar::getLowest(emitter, DType::Int64),
                  convertToInteger(x, DType::Int64))
        .to(target);
  }
  bool isLong = target == DType::Int64 || target == DType::UInt32;
  DType machine = isLong ? DType::Int64 : DType::Int32;
  double limit = isLong ? 0x1p63 : 0x1p31;
  Scalar inRange = select(abs(x) < limit, x, -limit);
  return buildScalar<arith::FPToSIOp>(
             emitter, machine, emitter.getType(machine), inRange.getValue())
      .to(target);
}

Scalar Scalar::to(DType target) const {
  if (target == dtype)
    return *this;
  refuseStrings(*emitter, dtype);
  refuseStrings(*emitter, target);
  if (target == DType::Bool)
    return fromCondition(*emitter, isNonZero());
  if (isComplex(dtype) && isComplex(target))
    return makeComplex(*emitter, target, getReal(*this), getImaginary(*this));
  if (isComplex(dtype))
    return getReal(*this).to(target);
  if (isComplex(target))
    return makeComplex(*emitter, target, *this, 0);

  // The 16-bit floats convert by way of float32.
  if (build::widen(dtype) != dtype && target != DType::Float32)
    return widen().to(target);
  if (build::widen(target) != target && dtype != DType::Float32)
    return to(DType::Float32).to(target);

  Type type = emitter->getType(target);
  if (type == value.getType())
    return {*emitter, value, target};
  bool grows =
      type.getIntOrFloatBitWidth() > value.getType().getIntOrFloatBitWidth();
  if (isFloat(dtype) && isFloat(target))
    return grows ? buildScalar<arith::ExtFOp>(*emitter, target, type, value)
                 : buildScalar<arith::TruncFOp>(*emitter, target, type, value);
  if (isFloat(dtype))
    return convertToInteger(*this, target);
  if (isFloat(target))
    return isSigned(dtype)
               ? buildScalar<arith::SIToFPOp>(*emitter, target, type, value)
               : buildScalar<arith::UIToFPOp>(*emitter, target, type, value);
  if (Value size = getOriginalSize(*this))
    return fromIndex(*emitter, target, {*emitter, size});
  if (!grows)
    return buildScalar<arith::TruncIOp>(*emitter, target, type, value);
  return isSigned(dtype)
             ? buildScalar<arith::ExtSIOp>(*emitter, target, type, value)
             : buildScalar<arith::ExtUIOp>(*emitter, target, type, value);
}

Index Scalar::toIndex() const {
  if (!isSigned(dtype))
    return to(DType::Int64).toIndex();
  if (Value size = getOriginalSize(*this))
    return {*emitter, size};
  if (auto cast = value.getDefiningOp<arith::IndexCastOp>();
      cast && dtype == DType::Int64)
    return {*emitter, cast.getIn()};
  APInt known;
  if (matchPattern(value, m_ConstantInt(&known)))
    return known.getSExtValue();
  return {*emitter, emitter->fold<arith::IndexCastOp>(
                        emitter->builder.getIndexType(), value)};
}

Condition Scalar::isNonZero() const {
  return dtype == DType::Bool ? Condition(*emitter, value) : *this != 0;
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

DType build::unify(Scalar &lhs, Scalar &rhs) {
  Scalar typed = lhs.isLiteral() ? rhs : lhs;
  assert(!typed.isLiteral() && "one operand must have a dtype");
  lhs = lhs.materialize(typed.getEmitter(), typed.getDType());
  rhs = rhs.materialize(typed.getEmitter(), typed.getDType());
  return typed.getDType();
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
static Scalar applyReal(Scalar lhs, Scalar rhs) {
  DType dtype = unify(lhs, rhs);
  refuseStrings(lhs.getEmitter(), dtype);
  if (isFloat(dtype))
    return apply<FloatOp>(lhs, rhs);
  return isSigned(dtype) ? apply<SignedOp>(lhs, rhs)
                         : apply<UnsignedOp>(lhs, rhs);
}

Scalar build::operator-(Scalar x) {
  if (isComplex(x.getDType()))
    return apply<complex::NegOp>(x);
  return isFloat(x.getDType()) ? apply<arith::NegFOp>(x) : 0 - x;
}

Scalar build::operator+(Scalar lhs, Scalar rhs) {
  DType dtype = unify(lhs, rhs);
  if (dtype == DType::Bool)
    return lhs | rhs;
  if (isComplex(dtype))
    return apply<complex::AddOp>(lhs, rhs);
  return applyReal<arith::AddFOp, arith::AddIOp>(lhs, rhs);
}

Scalar build::operator-(Scalar lhs, Scalar rhs) {
  if (isComplex(unify(lhs, rhs)))
    return apply<complex::SubOp>(lhs, rhs);
  return applyReal<arith::SubFOp, arith::SubIOp>(lhs, rhs);
}

Scalar build::operator*(Scalar lhs, Scalar rhs) {
  DType dtype = unify(lhs, rhs);
  if (dtype == DType::Bool)
    return lhs & rhs;
  if (!isComplex(dtype))
    return applyReal<arith::MulFOp, arith::MulIOp>(lhs, rhs);
  Scalar a = getReal(lhs), b = getImaginary(lhs);
  Scalar c = getReal(rhs), d = getImaginary(rhs);
  return makeComplex(lhs.getEmitter(), dtype, a * c - b * d, a * d + b * c);
}

// Dividing the lowest integer by -1 traps, so that divisor takes another way.
Scalar build::operator/(Scalar lhs, Scalar rhs) {
  DType dtype = unify(lhs, rhs);
  if (isComplex(dtype))
    return apply<complex::DivOp>(lhs, rhs);
  if (!isSigned(dtype))
    return applyReal<arith::DivFOp, arith::DivUIOp>(lhs, rhs);
  Condition negates = rhs == -1;
  return select(negates, -lhs,
                apply<arith::DivSIOp>(lhs, select(negates, 1, rhs)));
}

Scalar build::operator%(Scalar lhs, Scalar rhs) {
  if (isSigned(unify(lhs, rhs)))
    return apply<arith::RemSIOp>(lhs, select(rhs == -1, 1, rhs));
  return applyReal<arith::RemFOp, arith::RemUIOp>(lhs, rhs);
}

Scalar build::operator&(Scalar lhs, Scalar rhs) {
  return apply<arith::AndIOp>(lhs, rhs);
}
Scalar build::operator|(Scalar lhs, Scalar rhs) {
  return apply<arith::OrIOp>(lhs, rhs);
}
Scalar build::operator^(Scalar lhs, Scalar rhs) {
  return apply<arith::XOrIOp>(lhs, rhs);
}
Scalar build::operator<<(Scalar lhs, Scalar rhs) {
  return apply<arith::ShLIOp>(lhs, rhs);
}
Scalar build::operator>>(Scalar lhs, Scalar rhs) {
  return isSigned(unify(lhs, rhs)) ? apply<arith::ShRSIOp>(lhs, rhs)
                                   : apply<arith::ShRUIOp>(lhs, rhs);
}

/// Folding moves a constant to the right, but at a tie the left operand gets
/// the gradient.
static bool wouldLoseItsPlace(Scalar lhs) {
  FloatAttr constant;
  return matchPattern(lhs.getValue(), m_Constant(&constant)) &&
         !constant.getValue().isNaN();
}

Scalar build::min(Scalar lhs, Scalar rhs) {
  if (unify(lhs, rhs) == DType::Bool)
    return lhs & rhs;
  if (wouldLoseItsPlace(lhs))
    return select(rhs >= lhs, lhs, rhs);
  return applyReal<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(lhs, rhs);
}

Scalar build::max(Scalar lhs, Scalar rhs) {
  if (unify(lhs, rhs) == DType::Bool)
    return lhs | rhs;
  if (wouldLoseItsPlace(lhs))
    return select(rhs <= lhs, lhs, rhs);
  return applyReal<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(lhs, rhs);
}

Scalar build::select(Condition condition, Scalar ifTrue, Scalar ifFalse) {
  DType dtype = unify(ifTrue, ifFalse);
  if (condition.isStatic())
    return condition.isTrue() ? ifTrue : ifFalse;
  return buildScalar<arith::SelectOp>(ifTrue.getEmitter(), dtype,
                                      condition.getDynamic(), ifTrue.getValue(),
                                      ifFalse.getValue());
}

Scalar build::abs(Scalar x) {
  if (isComplex(x.getDType()))
    return buildScalar<complex::AbsOp>(
        x.getEmitter(), getPartDType(x.getDType()), x.getValue());
  if (isFloat(x.getDType()))
    return apply<math::AbsFOp>(x);
  return isSigned(x.getDType()) ? max(x, -x) : x;
}

Scalar build::conjugate(Scalar x) {
  if (!isComplex(x.getDType()))
    return x;
  return makeComplex(x.getEmitter(), x.getDType(), getReal(x),
                     -getImaginary(x));
}

template <typename FloatOp, typename ComplexOp>
static Scalar applyInexact(Scalar x) {
  return isComplex(x.getDType()) ? apply<ComplexOp>(x) : apply<FloatOp>(x);
}

Scalar build::exp(Scalar x) {
  return applyInexact<math::ExpOp, complex::ExpOp>(x);
}
Scalar build::log(Scalar x) {
  return applyInexact<math::LogOp, complex::LogOp>(x);
}
Scalar build::sqrt(Scalar x) {
  return applyInexact<math::SqrtOp, complex::SqrtOp>(x);
}
Scalar build::tanh(Scalar x) {
  return applyInexact<math::TanhOp, complex::TanhOp>(x);
}

//===----------------------------------------------------------------------===//
// Comparisons
//===----------------------------------------------------------------------===//

using arith::CmpFPredicate;
using arith::CmpIPredicate;

static Condition compare(Scalar lhs, Scalar rhs, CmpFPredicate ifFloat,
                         CmpIPredicate ifSigned, CmpIPredicate ifUnsigned) {
  DType dtype = unify(lhs, rhs);
  Emitter &emitter = lhs.getEmitter();
  if (isFloat(dtype))
    return {emitter, emitter.fold<arith::CmpFOp>(ifFloat, lhs.getValue(),
                                                 rhs.getValue())};
  return {emitter,
          emitter.fold<arith::CmpIOp>(isSigned(dtype) ? ifSigned : ifUnsigned,
                                      lhs.getValue(), rhs.getValue())};
}

Condition build::operator==(Scalar lhs, Scalar rhs) {
  if (isComplex(unify(lhs, rhs)))
    return getReal(lhs) == getReal(rhs) &&
           getImaginary(lhs) == getImaginary(rhs);
  return compare(lhs, rhs, CmpFPredicate::OEQ, CmpIPredicate::eq,
                 CmpIPredicate::eq);
}

Condition build::operator!=(Scalar lhs, Scalar rhs) {
  if (isComplex(unify(lhs, rhs)))
    return !(lhs == rhs);
  return compare(lhs, rhs, CmpFPredicate::UNE, CmpIPredicate::ne,
                 CmpIPredicate::ne);
}

Condition build::operator<(Scalar lhs, Scalar rhs) {
  return compare(lhs, rhs, CmpFPredicate::OLT, CmpIPredicate::slt,
                 CmpIPredicate::ult);
}
Condition build::operator<=(Scalar lhs, Scalar rhs) {
  return compare(lhs, rhs, CmpFPredicate::OLE, CmpIPredicate::sle,
                 CmpIPredicate::ule);
}
Condition build::operator>(Scalar lhs, Scalar rhs) {
  return compare(lhs, rhs, CmpFPredicate::OGT, CmpIPredicate::sgt,
                 CmpIPredicate::ugt);
}
Condition build::operator>=(Scalar lhs, Scalar rhs) {
  return compare(lhs, rhs, CmpFPredicate::OGE, CmpIPredicate::sge,
                 CmpIPredicate::uge);
}

Condition build::isNaN(Scalar x) {
  if (!isFloat(x.getDType()))
    return false;
  Emitter &emitter = x.getEmitter();
  return {emitter, emitter.fold<arith::CmpFOp>(CmpFPredicate::UNO, x.getValue(),
                                               x.getValue())};
}
