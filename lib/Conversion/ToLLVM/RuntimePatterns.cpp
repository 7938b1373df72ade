//===- RuntimePatterns.cpp - Lower runtime ops and allocations ------------===//
//
// A memref's allocated pointer is its buffer's reference, or null if it has
// none. Upstream's views keep that pointer as it is.
//
//===----------------------------------------------------------------------===//

#include "RuntimeCalls.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;

static Value buildDescriptor(OpBuilder &builder, Location loc, Type type,
                             Value buffer, Value data, ArrayRef<Value> sizes) {
  auto descriptor = MemRefDescriptor::poison(builder, loc, type);
  descriptor.setAllocatedPtr(builder, loc, buffer);
  descriptor.setAlignedPtr(builder, loc, data);
  descriptor.setConstantOffset(builder, loc, 0);
  Value stride = buildWord(builder, loc, 1);
  for (unsigned dim : llvm::reverse(llvm::seq<unsigned>(sizes.size()))) {
    descriptor.setSize(builder, loc, dim, sizes[dim]);
    descriptor.setStride(builder, loc, dim, stride);
    if (dim != 0)
      stride = LLVM::MulOp::create(builder, loc, stride, sizes[dim]);
  }
  return descriptor;
}

static SmallVector<Value> getSizes(OpBuilder &builder, Location loc,
                                   MemRefType type,
                                   function_ref<Value(unsigned)> getDynamic) {
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    sizes.push_back(ShapedType::isDynamic(size)
                        ? getDynamic(dim)
                        : buildWord(builder, loc, size));
  return sizes;
}

static Value getReference(OpBuilder &builder, Location loc, Value object) {
  if (isa<LLVM::LLVMPointerType>(object.getType()))
    return object;
  return MemRefDescriptor(object).allocatedPtr(builder, loc);
}

namespace {
/// A pattern whose whole work is `Derived::lower`, which gives the results.
template <typename Derived, typename OpT>
struct Lowering : RuntimePattern<OpT> {
  using RuntimePattern<OpT>::RuntimePattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const final {
    rewriter.replaceOp(op, static_cast<const Derived *>(this)->lower(
                               op, adaptor, rewriter, op.getLoc()));
    return success();
  }

  Type convert(Type type) const {
    return this->getTypeConverter()->convertType(type);
  }
};

using Results = SmallVector<Value>;

struct CallLowering : Lowering<CallLowering, rt::CallOp> {
  using Lowering::Lowering;
  Results lower(rt::CallOp op, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    auto types = llvm::map_to_vector(op.getResultTypes(),
                                     [&](Type type) { return convert(type); });
    return calls.callOrReturn(builder, loc, op.getFunction(),
                              adaptor.getArguments(), types);
  }
};

struct ShapeLowering : Lowering<ShapeLowering, rt::ShapeOp> {
  using Lowering::Lowering;
  Results lower(rt::ShapeOp, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    return {calls.getWords(builder, loc, adaptor.getWords())};
  }
};

struct StringLowering : Lowering<StringLowering, rt::StringOp> {
  using Lowering::Lowering;
  Results lower(rt::StringOp op, OpAdaptor, OpBuilder &builder,
                Location loc) const {
    return {calls.getString(builder, loc, op.getValue())};
  }
};

struct NullLowering : Lowering<NullLowering, rt::NullOp> {
  using Lowering::Lowering;
  Results lower(rt::NullOp, OpAdaptor, OpBuilder &builder, Location loc) const {
    return {LLVM::ZeroOp::create(builder, loc, getPtrType())};
  }
};

struct FieldLowering : Lowering<FieldLowering, rt::FieldOp> {
  using Lowering::Lowering;
  Results lower(rt::FieldOp, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    Type word = builder.getI64Type();
    Value address =
        LLVM::GEPOp::create(builder, loc, getPtrType(), word,
                            adaptor.getObject(), ValueRange(adaptor.getWord()));
    return {LLVM::LoadOp::create(builder, loc, word, address)};
  }
};

struct AllocLowering : Lowering<AllocLowering, memref::AllocOp> {
  using Lowering::Lowering;
  Results lower(memref::AllocOp op, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    MemRefType type = op.getType();
    SmallVector<Value> sizes = getSizes(builder, loc, type, [&](unsigned dim) {
      return adaptor.getDynamicSizes()[type.getDynamicDimIndex(dim)];
    });
    Value buffer = calls.callOrReturn(
        builder, loc, getName(rt::Function::Allocate),
        {calls.getShape(builder, loc, sizes),
         buildWord(builder, loc, getByteSize(type.getElementType()))},
        getPtrType())[0];
    Value data = buildAddress(builder, loc, buffer, abi::kBufferDataOffset);
    return {buildDescriptor(builder, loc, convert(type), buffer, data, sizes)};
  }
};

struct WrapLowering : Lowering<WrapLowering, rt::WrapOp> {
  using Lowering::Lowering;
  Results lower(rt::WrapOp op, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    MemRefType type = op.getBuffer().getType();
    MemRefDescriptor buffer(adaptor.getBuffer());
    SmallVector<Value> sizes = getSizes(builder, loc, type, [&](unsigned dim) {
      return buffer.size(builder, loc, dim);
    });
    auto element = static_cast<int64_t>(rt::getElement(type.getElementType()));
    return calls.callOrReturn(
        builder, loc, getName(rt::Function::TensorWrap),
        {buffer.allocatedPtr(builder, loc),
         buffer.bufferPtr(builder, loc, *getTypeConverter(), type),
         buildWord(builder, loc, element), calls.getShape(builder, loc, sizes)},
        getPtrType());
  }
};

struct ViewLowering : Lowering<ViewLowering, rt::ViewOp> {
  using Lowering::Lowering;
  Results lower(rt::ViewOp op, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    auto load = [&](Type type, size_t offset) -> Value {
      return LLVM::LoadOp::create(
          builder, loc, type,
          buildAddress(builder, loc, adaptor.getTensor(), offset));
    };
    SmallVector<Value> sizes =
        getSizes(builder, loc, op.getType(), [&](unsigned dim) {
          return load(builder.getI64Type(),
                      sizeof(abi::Tensor) + dim * sizeof(int64_t));
        });
    Value buffer = load(getPtrType(), offsetof(abi::Tensor, buffer));
    Value data = load(getPtrType(), offsetof(abi::Tensor, data));
    return {buildDescriptor(builder, loc, convert(op.getType()), buffer, data,
                            sizes)};
  }
};

struct UnownedLowering : Lowering<UnownedLowering, rt::UnownedOp> {
  using Lowering::Lowering;
  Results lower(rt::UnownedOp, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    MemRefDescriptor buffer(adaptor.getBuffer());
    buffer.setAllocatedPtr(builder, loc,
                           LLVM::ZeroOp::create(builder, loc, getPtrType()));
    return {buffer};
  }
};

struct FlatLowering : Lowering<FlatLowering, rt::FlatOp> {
  using Lowering::Lowering;
  Results lower(rt::FlatOp op, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    // Loads and stores read no other field.
    auto flat = MemRefDescriptor::poison(builder, loc, convert(op.getType()));
    flat.setAlignedPtr(builder, loc,
                       MemRefDescriptor(adaptor.getBuffer())
                           .bufferPtr(builder, loc, *getTypeConverter(),
                                      op.getBuffer().getType()));
    return {flat};
  }
};

struct RetainLowering : Lowering<RetainLowering, rt::RetainOp> {
  using Lowering::Lowering;
  Results lower(rt::RetainOp, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    // A null reference counts in a spare word, which saves a branch.
    Type word = builder.getI64Type();
    Value object = getReference(builder, loc, adaptor.getObject());
    Value isNull =
        LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::eq, object,
                             LLVM::ZeroOp::create(builder, loc, getPtrType()));
    Value count = LLVM::SelectOp::create(
        builder, loc, isNull, RuntimeCalls::allocateInFrame(builder, loc, word),
        object);
    Value more = LLVM::AddOp::create(
        builder, loc, LLVM::LoadOp::create(builder, loc, word, count),
        buildWord(builder, loc, 1));
    LLVM::StoreOp::create(builder, loc, more, count);
    return {};
  }
};

struct ReleaseLowering : Lowering<ReleaseLowering, rt::ReleaseOp> {
  using Lowering::Lowering;
  Results lower(rt::ReleaseOp, OpAdaptor adaptor, OpBuilder &builder,
                Location loc) const {
    calls.call(builder, loc, "Release",
               getReference(builder, loc, adaptor.getObject()));
    return {};
  }
};

struct RunningLowering : Lowering<RunningLowering, rt::RunningOp> {
  using Lowering::Lowering;
  Results lower(rt::RunningOp, OpAdaptor, OpBuilder &builder,
                Location loc) const {
    static_assert(offsetof(abi::Context, cancelled) == 0);
    auto flag = LLVM::LoadOp::create(builder, loc, builder.getI32Type(),
                                     RuntimeCalls::getContext(builder),
                                     alignof(abi::Context));
    flag.setOrdering(LLVM::AtomicOrdering::monotonic);
    Value zero = LLVM::ZeroOp::create(builder, loc, flag.getType());
    return {LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::eq, flag,
                                 zero)};
  }
};

/// A check stays until the end, with its values as words.
struct CheckOperands : RuntimePattern<CheckOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(CheckOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.modifyOpInPlace(op,
                             [&] { op->setOperands(adaptor.getOperands()); });
    return success();
  }
};

struct ParallelOperands : RuntimePattern<rt::ParallelOp> {
  using RuntimePattern::RuntimePattern;

  LogicalResult
  matchAndRewrite(rt::ParallelOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.modifyOpInPlace(op,
                             [&] { op->setOperands(adaptor.getOperands()); });
    return rewriter.convertRegionTypes(&op.getBody(), *getTypeConverter());
  }
};
} // namespace

void spool::populateRuntimePatterns(const LLVMTypeConverter &converter,
                                    RuntimeCalls &calls,
                                    RewritePatternSet &patterns) {
  patterns.add<AllocLowering, CallLowering, CheckOperands, FieldLowering,
               FlatLowering, NullLowering, ParallelOperands, ReleaseLowering,
               RetainLowering, RunningLowering, ShapeLowering, StringLowering,
               UnownedLowering, ViewLowering, WrapLowering>(converter, calls);
}
