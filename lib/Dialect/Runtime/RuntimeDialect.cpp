//===- RuntimeDialect.cpp - The runtime's ABI as an internal dialect ------===//

#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace spool;

#include "spool/Dialect/Runtime/RuntimeDialect.cpp.inc"
#include "spool/Dialect/Runtime/RuntimeEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "spool/Dialect/Runtime/RuntimeTypes.cpp.inc"

#define GET_OP_CLASSES
#include "spool/Dialect/Runtime/RuntimeOps.cpp.inc"

void rt::RuntimeDialect::initialize() {
  addTypes<PointerType, RefType>();
  addOperations<
#define GET_OP_LIST
#include "spool/Dialect/Runtime/RuntimeOps.cpp.inc"
      >();
}

bool rt::TakeOverOp::bufferizesToMemoryRead(
    OpOperand &, const bufferization::AnalysisState &) {
  return false;
}

bool rt::TakeOverOp::bufferizesToMemoryWrite(
    OpOperand &, const bufferization::AnalysisState &) {
  return false;
}

bool rt::TakeOverOp::mustBufferizeInPlace(
    OpOperand &, const bufferization::AnalysisState &) {
  return true;
}

bufferization::AliasingValueList
rt::TakeOverOp::getAliasingValues(OpOperand &operand,
                                  const bufferization::AnalysisState &) {
  using bufferization::BufferRelation;
  bool isOld = &operand == &getOldMutable();
  // Only a definite equivalence keeps an scf.while from copying on each step.
  return {{getResult(),
           isOld ? BufferRelation::Equivalent : BufferRelation::Unknown,
           /*isDefinite=*/isOld}};
}

FailureOr<bufferization::BufferLikeType> rt::TakeOverOp::getBufferType(
    Value, const bufferization::BufferizationOptions &,
    const bufferization::BufferizationState &, SmallVector<Value> &) {
  return cast<bufferization::BufferLikeType>(
      bufferization::getMemRefTypeWithStaticIdentityLayout(getType()));
}

LogicalResult
rt::TakeOverOp::bufferize(RewriterBase &rewriter,
                          const bufferization::BufferizationOptions &options,
                          bufferization::BufferizationState &state) {
  FailureOr<Value> buffer =
      bufferization::getBuffer(rewriter, getSuccessor(), options, state);
  if (succeeded(buffer))
    buffer = bufferization::castOrReallocMemRefValue(
        rewriter, *buffer,
        MemRefType::get(getType().getShape(), getType().getElementType()),
        options);
  if (failed(buffer))
    return failure();
  bufferization::replaceOpWithBufferizedValues(rewriter, *this, *buffer);
  return success();
}

abi::Element rt::getElement(Type type) {
  using abi::Element;
  if (auto complex = dyn_cast<ComplexType>(type))
    return complex.getElementType().isF32() ? Element::Complex64
                                            : Element::Complex128;
  if (!type.isIntOrIndexOrFloat())
    return Element::List;
  if (type.isBF16())
    return Element::BF16;
  bool isFloat = isa<FloatType>(type);
  switch (type.isIndex() ? 64 : type.getIntOrFloatBitWidth()) {
  case 1:
    return Element::Bool;
  case 8:
    return Element::I8;
  case 16:
    return isFloat ? Element::F16 : Element::I16;
  case 32:
    return isFloat ? Element::F32 : Element::I32;
  default:
    return isFloat ? Element::F64 : Element::I64;
  }
}

Value rt::buildShape(OpBuilder &builder, Location loc, Type type) {
  if (isa<RankedTensorType, MemRefType>(type))
    return buildShape(builder, loc, cast<ShapedType>(type).getShape());
  return buildShape(builder, loc, std::nullopt);
}

Value rt::buildShape(OpBuilder &builder, Location loc,
                     std::optional<ArrayRef<int64_t>> dims) {
  SmallVector<Value> words;
  auto append = [&](int64_t word) {
    words.push_back(arith::ConstantIndexOp::create(
        builder, loc, std::max<int64_t>(word, -1)));
  };
  append(dims ? static_cast<int64_t>(dims->size()) : -1);
  llvm::for_each(dims.value_or(ArrayRef<int64_t>()), append);
  return ShapeOp::create(builder, loc, words);
}
