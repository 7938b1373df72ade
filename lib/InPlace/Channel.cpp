//===- Channel.cpp - Pass values between a host and Spool's code ----------===//
//
// A scalar travels as a tensor of rank 0, and an index as an i64.
//
//===----------------------------------------------------------------------===//

#include "Channel.h"

#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace spool;
using namespace spool::embed;

/// The end of the name of a runtime function for buffers of `scalar`.
static std::string getSuffix(Type scalar) {
  if (auto complex = dyn_cast<ComplexType>(scalar))
    return "Complex" + getSuffix(complex.getElementType());
  if (scalar.isIndex())
    return "Index";
  return (scalar.isBF16()          ? "BF"
          : isa<FloatType>(scalar) ? "F"
                                   : "I") +
         std::to_string(scalar.getIntOrFloatBitWidth());
}

HostEnd::HostEnd(ImplicitLocOpBuilder &builder, SymbolTable &symbols,
                 StringRef function)
    : builder(builder), symbols(symbols) {
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Value address = LLVM::AddressOfOp::create(builder, pointer, function);
  coroutine = call("Create", address, pointer);
}

Value HostEnd::call(const Twine &name, ValueRange arguments, Type resultType) {
  std::string symbol = ("spoolCoroutine" + name).str();
  SmallVector<Type, 1> resultTypes(resultType ? 1 : 0, resultType);
  if (!symbols.lookup(symbol)) {
    auto declaration = func::FuncOp::create(
        symbols.getOp()->getLoc(), symbol,
        builder.getFunctionType(arguments.getTypes(), resultTypes));
    declaration.setPrivate();
    declaration->setAttr(LLVM::LLVMDialect::getEmitCWrapperAttrName(),
                         builder.getUnitAttr());
    symbols.insert(declaration);
  }
  auto made = func::CallOp::create(builder, symbol, resultTypes, arguments);
  return resultType ? made.getResult(0) : Value();
}

void HostEnd::transfer(StringRef verb, Value buffer) {
  Type scalar = getElementTypeOrSelf(buffer);
  if (isa<MemRefType>(buffer.getType()))
    buffer = memref::CastOp::create(builder, UnrankedMemRefType::get(scalar, 0),
                                    buffer);
  call(verb + getSuffix(scalar), {coroutine, buffer});
}

/// A buffer for one scalar, on the stack of the function around the builder.
static Value allocateScalar(ImplicitLocOpBuilder &builder, Type type) {
  Region *region = builder.getInsertionBlock()->getParent();
  // A loop of `scf` claims a scope, but its lowering would not free the buffer.
  while (isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::IndexSwitchOp>(
      region->getParentOp()))
    region = region->getParentRegion();
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&region->front());
  return memref::AllocaOp::create(builder, MemRefType::get({}, type));
}

void HostEnd::send(Value value) {
  Value buffer;
  if (auto type = dyn_cast<TensorType>(value.getType())) {
    buffer = bufferization::ToBufferOp::create(
        builder, bufferization::getMemRefTypeWithFullyDynamicLayout(type),
        value, /*read_only=*/true);
  } else {
    buffer = allocateScalar(builder, value.getType());
    memref::StoreOp::create(builder, value, buffer);
  }
  transfer("Put", buffer);
}

Value HostEnd::receiveUnranked(UnrankedTensorType type) {
  Type index = builder.getIndexType();
  auto getListType = [](Type scalar) {
    return MemRefType::get(ShapedType::kDynamic, scalar);
  };
  Value rank = call("Rank", coroutine, index);
  Value shape = memref::AllocOp::create(builder, getListType(index), rank);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  auto loop = scf::ForOp::create(builder, zero, rank, one, one);
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    Value size = call("Dim", {coroutine, loop.getInductionVar()}, index);
    memref::StoreOp::create(builder, size, shape, loop.getInductionVar());
    Value count =
        arith::MulIOp::create(builder, loop.getRegionIterArg(0), size);
    scf::YieldOp::create(builder, count);
  }
  Value flat = memref::AllocOp::create(
      builder, getListType(type.getElementType()), loop.getResult(0));
  transfer("Take", flat);
  return memref::ReshapeOp::create(
      builder, UnrankedMemRefType::get(type.getElementType(), 0), flat, shape);
}

Value HostEnd::receive(Type type) {
  if (!isa<TensorType>(type)) {
    Value buffer = allocateScalar(builder, type);
    transfer("Take", buffer);
    return memref::LoadOp::create(builder, buffer);
  }
  Value buffer;
  if (auto ranked = dyn_cast<RankedTensorType>(type)) {
    SmallVector<Value> sizes;
    for (int64_t dim : llvm::seq(ranked.getRank()))
      if (ranked.isDynamicDim(dim))
        sizes.push_back(call(
            "Dim", {coroutine, arith::ConstantIndexOp::create(builder, dim)},
            builder.getIndexType()));
    buffer = memref::AllocOp::create(
        builder, MemRefType::get(ranked.getShape(), ranked.getElementType()),
        sizes);
    transfer("Take", buffer);
  } else {
    buffer = receiveUnranked(cast<UnrankedTensorType>(type));
  }
  return bufferization::ToTensorOp::create(builder, type, buffer,
                                           /*restrict=*/true,
                                           /*writable=*/true);
}

Value HostEnd::resume() {
  return call("Resume", coroutine, builder.getIndexType());
}

void HostEnd::finish() { call("Destroy", coroutine); }

/// `type`, with i64 in the place of index.
static Type getStoredType(Type type) {
  if (!getElementTypeOrSelf(type).isIndex())
    return type;
  Type word = IntegerType::get(type.getContext(), 64);
  auto tensor = dyn_cast<TensorType>(type);
  return tensor ? tensor.clone(word) : word;
}

// A tensor of unknown rank becomes a reference to a runtime tensor, and these
// casts between the two then fall away.

void GuestEnd::send(Value value) {
  Type stored = getStoredType(value.getType());
  if (stored != value.getType())
    value = arith::IndexCastOp::create(builder, stored, value);
  if (!isa<TensorType>(stored))
    value = tensor::FromElementsOp::create(
        builder, RankedTensorType::get({}, stored), value);
  value = builder.createOrFold<tensor::CastOp>(
      UnrankedTensorType::get(getElementTypeOrSelf(stored)), value);
  auto reference = UnrealizedConversionCastOp::create(
      builder, builder.getType<rt::RefType>(), value);
  rt::CallOp::create(builder, TypeRange(), rt::Function::CoroutineSend,
                     reference.getResults());
}

Value GuestEnd::receive(Type type) {
  Type stored = getStoredType(type);
  auto reference =
      rt::CallOp::create(builder, builder.getType<rt::RefType>(),
                         rt::Function::CoroutineReceive, ValueRange());
  Value value =
      UnrealizedConversionCastOp::create(
          builder, UnrankedTensorType::get(getElementTypeOrSelf(stored)),
          reference.getResults())
          .getResult(0);
  if (isa<TensorType>(stored)) {
    value = builder.createOrFold<tensor::CastOp>(stored, value);
  } else {
    value = tensor::CastOp::create(builder, RankedTensorType::get({}, stored),
                                   value);
    value = tensor::ExtractOp::create(builder, value);
  }
  return stored == type ? value
                        : arith::IndexCastOp::create(builder, type, value);
}

void GuestEnd::stop(int64_t number) {
  Value word = arith::ConstantIndexOp::create(builder, number);
  rt::CallOp::create(builder, TypeRange(), rt::Function::CoroutineStop, word);
}
