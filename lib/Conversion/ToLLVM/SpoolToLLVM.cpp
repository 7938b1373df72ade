//===- SpoolToLLVM.cpp - Lower everything to the LLVM dialect -------------===//

#include "RuntimeCalls.h"

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "llvm/ADT/TypeSwitch.h"

namespace spool {
#define GEN_PASS_DEF_CONVERTSPOOLTOLLVMPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

/// Gives a function from references to references the type `abi::EntryPoint`.
static void makeEntryPoint(func::FuncOp function) {
  auto builder = OpBuilder::atBlockBegin(&function.front());
  Location loc = function.getLoc();
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Block &entry = function.front();
  unsigned numInputs = entry.getNumArguments();
  entry.addArgument(pointer, loc);
  Value inputs = entry.addArgument(pointer, loc);
  Value outputs = entry.addArgument(pointer, loc);
  auto castTo = [&](Type type, Value value) {
    return UnrealizedConversionCastOp::create(builder, loc, type, value)
        .getResult(0);
  };

  for (BlockArgument input : entry.getArguments().take_front(numInputs)) {
    Value place = buildAddress(builder, loc, inputs,
                               input.getArgNumber() * sizeof(void *));
    input.replaceAllUsesWith(castTo(
        input.getType(), LLVM::LoadOp::create(builder, loc, pointer, place)));
  }
  entry.eraseArguments(0, numInputs);
  function.walk([&](func::ReturnOp op) {
    builder.setInsertionPoint(op);
    for (auto [number, output] : llvm::enumerate(op.getOperands()))
      LLVM::StoreOp::create(
          builder, loc, castTo(pointer, output),
          buildAddress(builder, loc, outputs, number * sizeof(void *)));
    op->setOperands(
        LLVM::ZeroOp::create(builder, loc, builder.getI32Type()).getResult());
  });
  function.setType(builder.getFunctionType({pointer, pointer, pointer},
                                           builder.getI32Type()));
  function.setName((kEntryPointPrefix + function.getName()).str());
}

/// Passes the context to a kernel's function, whose threads need it.
static void passContext(ModuleOp module) {
  Type pointer = LLVM::LLVMPointerType::get(module.getContext());
  DenseSet<StringRef> kernels;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal() || function.isPublic())
      continue;
    (void)function.insertArgument(0, pointer, {}, function.getLoc());
    function->setAttr(
        "llvm.linkage",
        LLVM::LinkageAttr::get(module.getContext(), LLVM::Linkage::Internal));
    kernels.insert(function.getName());
  }
  module.walk([&](func::CallOp call) {
    OpBuilder builder(call);
    if (kernels.contains(call.getCallee()))
      call->insertOperands(0, RuntimeCalls::getContext(builder));
  });
}

void spool::allowNegativeOffsets(Operation *op) {
  if (auto address = dyn_cast<LLVM::GEPOp>(op))
    address.setNoWrapFlags(
        bitEnumClear(address.getNoWrapFlags(), LLVM::GEPNoWrapFlags::nuw));
  llvm::TypeSwitch<Operation *>(op).Case<LLVM::AddOp, LLVM::MulOp>(
      [](auto offset) {
        offset.setOverflowFlags(bitEnumClear(offset.getOverflowFlags(),
                                             LLVM::IntegerOverflowFlags::nuw));
      });
}

/// Kernels see a boolean as a byte. Upstream's `mem2reg` cannot put a byte in a
/// slot of one bit, and LLVM leaves open what a store of one bit does to the
/// other seven.
static void storeWholeBytes(Operation *op) {
  OpBuilder builder(op);
  if (auto slot = dyn_cast<LLVM::AllocaOp>(op);
      slot && slot.getElemType().isInteger(1))
    slot.setElemType(builder.getI8Type());
  if (auto store = dyn_cast<LLVM::StoreOp>(op);
      store && store.getValue().getType().isInteger(1))
    store.getValueMutable().set(LLVM::ZExtOp::create(
        builder, op->getLoc(), builder.getI8Type(), store.getValue()));
}

void spool::populateCommonToLLVMPatterns(LLVMTypeConverter &converter,
                                         RewritePatternSet &patterns,
                                         SymbolTableCollection *symbols) {
  // These are only moved by now, which LLVM would do through a library call.
  Type bits = IntegerType::get(patterns.getContext(), 16);
  converter.addConversion([=](BFloat16Type) { return bits; });
  converter.addConversion(
      [&converter, bits](VectorType type) -> std::optional<Type> {
        if (!type.getElementType().isBF16())
          return std::nullopt;
        return converter.convertType(type.clone(bits));
      });

  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns, symbols);
  populateFuncToLLVMConversionPatterns(converter, patterns, symbols);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns,
                                         /*reassociateFPReductions=*/true);
}

namespace {
struct ConvertSpoolToLLVM
    : spool::impl::ConvertSpoolToLLVMPassBase<ConvertSpoolToLLVM> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic())
        makeEntryPoint(function);
    passContext(module);

    LLVMTypeConverter converter(context);
    Type pointer = LLVM::LLVMPointerType::get(context);
    converter.addConversion([=](rt::RefType) { return pointer; });
    converter.addConversion([=](rt::PointerType) { return pointer; });

    RuntimeCalls calls(module);
    SymbolTableCollection symbols;
    RewritePatternSet patterns(context);
    populateRuntimePatterns(converter, calls, patterns);
    populateSlotPattern(converter, calls, patterns);
    populateCommonToLLVMPatterns(converter, patterns, &symbols);

    LLVMConversionTarget target(*context);
    target.addLegalOp<ModuleOp, rt::DoneOp, rt::PropagateOp>();
    target.addDynamicallyLegalOp<CheckOp, rt::ParallelOp>([&](Operation *op) {
      return converter.isLegal(op) &&
             llvm::all_of(op->getRegions(), [&](Region &region) {
               return converter.isLegal(region.getArgumentTypes());
             });
    });
    ConversionConfig config;
    config.allowPatternRollback = false;
    if (failed(
            applyFullConversion(module, target, std::move(patterns), config)))
      return signalPassFailure();

    module.walk(allowNegativeOffsets);
    module.walk(storeWholeBytes);
    SmallVector<UnrealizedConversionCastOp> casts;
    module.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
    reconcileUnrealizedCasts(casts);
    // Threads should be handed each buffer's address once, where conversion has
    // given every use a descriptor of its own.
    module.walk([](rt::ParallelOp parallel) {
      parallel.walk([&](LLVM::ExtractValueOp field) {
        if (!parallel.getBody().isAncestor(
                field.getContainer().getParentRegion()))
          field->moveBefore(parallel);
      });
    });
    IRRewriter rewriter(context);
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, module);
    lowerRuntimeControlFlow(module, calls);
  }
};
} // namespace
