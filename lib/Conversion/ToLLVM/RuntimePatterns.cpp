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
using Results = SmallVector<Value>;

/// Builds what replaces one op. Each `lower` gives the results.
struct Lowering {
  OpBuilder &builder;
  Location loc;
  RuntimeCalls &calls;
  const LLVMTypeConverter &converter;
  Type pointer = builder.getType<LLVM::LLVMPointerType>();

  Results lower(rt::CallOp op, rt::CallOp::Adaptor adaptor) {
    auto types = llvm::map_to_vector(op.getResultTypes(), [&](Type type) {
      return converter.convertType(type);
    });
    return calls.callOrReturn(builder, loc, op.getFunction(),
                              adaptor.getArguments(), types);
  }

  Results lower(rt::RoutineOp op, rt::RoutineOp::Adaptor adaptor) {
    int64_t numInputs = op.getNumOperands(), numOutputs = op.getNumResults();
    Value outputs = RuntimeCalls::allocateInFrame(
        builder, loc, LLVM::LLVMArrayType::get(pointer, numOutputs));
    calls.callOrReturn(builder, loc, op.getFunction(),
                       {buildWord(builder, loc, numInputs),
                        calls.getWords(builder, loc, adaptor.getInputs()),
                        buildWord(builder, loc, numOutputs), outputs},
                       {});
    return llvm::map_to_vector(llvm::seq(numOutputs), [&](int64_t number) {
      return Value(LLVM::LoadOp::create(
          builder, loc, pointer,
          buildAddress(builder, loc, outputs, number * sizeof(int64_t))));
    });
  }

  Results lower(rt::ShapeOp, rt::ShapeOp::Adaptor adaptor) {
    return {calls.getWords(builder, loc, adaptor.getWords())};
  }

  Results lower(rt::StringOp op, rt::StringOp::Adaptor) {
    return {calls.getString(builder, loc, op.getValue())};
  }

  Results lower(rt::NullOp, rt::NullOp::Adaptor) {
    return {LLVM::ZeroOp::create(builder, loc, pointer)};
  }

  Results lower(rt::FieldOp, rt::FieldOp::Adaptor adaptor) {
    Type word = builder.getI64Type();
    Value address =
        LLVM::GEPOp::create(builder, loc, pointer, word, adaptor.getObject(),
                            ValueRange(adaptor.getWord()));
    return {LLVM::LoadOp::create(builder, loc, word, address)};
  }

  Results lower(memref::AllocOp op, memref::AllocOp::Adaptor adaptor) {
    MemRefType type = op.getType();
    SmallVector<Value> sizes = getSizes(builder, loc, type, [&](unsigned dim) {
      return adaptor.getDynamicSizes()[type.getDynamicDimIndex(dim)];
    });
    Value buffer = calls.callOrReturn(
        builder, loc, getName(rt::Function::Allocate),
        {calls.getShape(builder, loc, sizes),
         buildWord(builder, loc, getByteSize(type.getElementType()))},
        pointer)[0];
    Value data = buildAddress(builder, loc, buffer, abi::kBufferDataOffset);
    return {buildDescriptor(builder, loc, converter.convertType(type), buffer,
                            data, sizes)};
  }

  Results lower(rt::WrapOp op, rt::WrapOp::Adaptor adaptor) {
    MemRefType type = op.getBuffer().getType();
    MemRefDescriptor buffer(adaptor.getBuffer());
    SmallVector<Value> sizes = getSizes(builder, loc, type, [&](unsigned dim) {
      return buffer.size(builder, loc, dim);
    });
    auto element = static_cast<int64_t>(rt::getElement(type.getElementType()));
    return calls.callOrReturn(builder, loc, getName(rt::Function::TensorWrap),
                              {buffer.allocatedPtr(builder, loc),
                               buffer.bufferPtr(builder, loc, converter, type),
                               buildWord(builder, loc, element),
                               calls.getShape(builder, loc, sizes)},
                              pointer);
  }

  Results lower(rt::ViewOp op, rt::ViewOp::Adaptor adaptor) {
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
    Value buffer = load(pointer, offsetof(abi::Tensor, buffer));
    Value data = load(pointer, offsetof(abi::Tensor, data));
    return {buildDescriptor(builder, loc, converter.convertType(op.getType()),
                            buffer, data, sizes)};
  }

  Results lower(rt::UnownedOp, rt::UnownedOp::Adaptor adaptor) {
    MemRefDescriptor buffer(adaptor.getBuffer());
    buffer.setAllocatedPtr(builder, loc,
                           LLVM::ZeroOp::create(builder, loc, pointer));
    return {buffer};
  }

  Results lower(rt::FlatOp op, rt::FlatOp::Adaptor adaptor) {
    // Loads and stores read no other field.
    auto flat = MemRefDescriptor::poison(builder, loc,
                                         converter.convertType(op.getType()));
    flat.setAlignedPtr(
        builder, loc,
        MemRefDescriptor(adaptor.getBuffer())
            .bufferPtr(builder, loc, converter, op.getBuffer().getType()));
    return {flat};
  }

  Results lower(rt::RetainOp, rt::RetainOp::Adaptor adaptor) {
    // A null reference counts in a spare word, which saves a branch.
    Type word = builder.getI64Type();
    Value object = getReference(builder, loc, adaptor.getObject());
    Value isNull =
        LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::eq, object,
                             LLVM::ZeroOp::create(builder, loc, pointer));
    Value count = LLVM::SelectOp::create(
        builder, loc, isNull, RuntimeCalls::allocateInFrame(builder, loc, word),
        object);
    Value more = LLVM::AddOp::create(
        builder, loc, LLVM::LoadOp::create(builder, loc, word, count),
        buildWord(builder, loc, 1));
    LLVM::StoreOp::create(builder, loc, more, count);
    return {};
  }

  Results lower(rt::ReleaseOp, rt::ReleaseOp::Adaptor adaptor) {
    calls.call(builder, loc, "Release",
               getReference(builder, loc, adaptor.getObject()));
    return {};
  }

  Results lower(rt::RunningOp, rt::RunningOp::Adaptor) {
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

template <typename OpT>
struct Lower : RuntimePattern<OpT> {
  using RuntimePattern<OpT>::RuntimePattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Lowering lowering{rewriter, op.getLoc(), this->calls,
                      *this->getTypeConverter()};
    rewriter.replaceOp(op, lowering.lower(op, adaptor));
    return success();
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
  patterns.add<CheckOperands, ParallelOperands, Lower<memref::AllocOp>,
               Lower<rt::CallOp>, Lower<rt::FieldOp>, Lower<rt::FlatOp>,
               Lower<rt::NullOp>, Lower<rt::ReleaseOp>, Lower<rt::RetainOp>,
               Lower<rt::RoutineOp>, Lower<rt::RunningOp>, Lower<rt::ShapeOp>,
               Lower<rt::StringOp>, Lower<rt::UnownedOp>, Lower<rt::ViewOp>,
               Lower<rt::WrapOp>>(converter, calls);
}
