//===- EmbedKernels.cpp - Compile the kernels to data in the host module --===//

#include "DeviceCode.h"
#include "HostCalls.h"

#include "spool/Conversion/Passes.h"
#include "spool/Runtime/DeviceABI.h"
#include "spool/Target/GPU/Passes.h"

#include "mlir/Conversion/GPUToLLVMSPV/GPUToLLVMSPVPass.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/DialectConversion.h"

namespace spool {
#define GEN_PASS_DEF_EMBEDKERNELSPASS
#include "spool/Target/GPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// Has each check that fails go to the kernel's one return.
static void lowerChecks(gpu::GPUFuncOp kernel) {
  SmallVector<CheckOp> checks(kernel.getOps<CheckOp>());
  if (checks.empty())
    return;
  gpu::ReturnOp end = *kernel.getOps<gpu::ReturnOp>().begin();
  Block *last = end->getBlock(), *exit = last->splitBlock(end);
  auto builder = OpBuilder::atBlockEnd(last);
  cf::BranchOp::create(builder, end.getLoc(), exit);
  for (CheckOp check : llvm::reverse(checks)) {
    Block *head = check->getBlock(), *rest = head->splitBlock(check);
    builder.setInsertionPointToEnd(head);
    cf::CondBranchOp::create(builder, check.getLoc(), check.getCondition(),
                             rest, exit);
    check.erase();
  }
}

/// OpenCL passes a group's memory as the last argument.
static void passSharedMemory(gpu::GPUFuncOp kernel) {
  kernel.walk([&](gpu::DynamicSharedMemoryOp shared) {
    Type type = shared.getType().clone({1});
    shared.getResult().replaceAllUsesWith(
        kernel.front().addArgument(type, shared.getLoc()));
    shared.erase();
    kernel.setType(FunctionType::get(kernel.getContext(),
                                     kernel.front().getArgumentTypes(), {}));
  });
}

/// Says how many groups a multiprocessor must hold, unless the kernel does.
/// Left to itself, ptxas spills registers so that more groups run at once.
static void boundRegisters(gpu::GPUFuncOp kernel) {
  // With this many on a multiprocessor, each has 128 registers.
  constexpr int32_t kResidentThreads = 512;
  StringRef bound = NVVM::NVVMDialect::getMinctasmAttrName();
  std::optional<ArrayRef<int32_t>> threads = kernel.getKnownBlockSize();
  bool isLoop = static_cast<bool>(kernel->removeAttr("spool.loop"));
  if (!threads || kernel->hasAttr(bound))
    return;
  int32_t groups =
      isLoop ? 1 : std::clamp(kResidentThreads / threads->front(), 1, 4);
  kernel->setAttr(bound, Builder(kernel).getI32IntegerAttr(groups));
}

/// The back end reads these with `ld.global.nc`.
static void markReadOnlyArguments(gpu::GPUFuncOp kernel) {
  for (BlockArgument argument : kernel.getArguments())
    for (Operation *view : argument.getUsers())
      if (Attribute mark = view->removeAttr(kReadOnlyAttr))
        for (StringRef name : {LLVM::LLVMDialect::getNoAliasAttrName(),
                               LLVM::LLVMDialect::getReadonlyAttrName()})
          kernel.setArgAttr(argument.getArgNumber(), name, mark);
}

static LogicalResult convertToLLVM(gpu::GPUModuleOp kernels, bool isCUDA) {
  for (auto kernel : kernels.getOps<gpu::GPUFuncOp>()) {
    lowerChecks(kernel);
    if (isCUDA) {
      boundRegisters(kernel);
      markReadOnlyArguments(kernel);
    } else {
      passSharedMemory(kernel);
    }
  }
  MLIRContext *context = kernels.getContext();
  LowerToLLVMOptions options(context);
  options.useBarePtrCallConv = true;
  LLVMTypeConverter converter(context, options);
  RewritePatternSet patterns(context);
  if (isCUDA) {
    configureGpuToNVVMTypeConverter(converter);
    // Its calls to libdevice should come after LLVM's own instructions.
    populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
  } else {
    populateGpuMemorySpaceAttributeConversions(converter);
    populateGpuToLLVMSPVConversionPatterns(converter, patterns);
  }
  populateCommonToLLVMPatterns(converter, patterns, /*symbols=*/nullptr);

  ConversionTarget target(*context);
  target.addLegalDialect("llvm", "nvvm");
  target.addLegalOp<gpu::GPUModuleOp>();
  if (failed(applyFullConversion(kernels, target, std::move(patterns))))
    return failure();
  kernels.walk(allowNegativeOffsets);
  return success();
}

namespace {
struct EmbedKernels : spool::impl::EmbedKernelsPassBase<EmbedKernels> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                    LLVM::LLVMDialect, NVVM::NVVMDialect, rt::RuntimeDialect>();
    registerNVVMDialectTranslation(registry);
  }

  FailureOr<std::string> compile(gpu::GPUModuleOp kernels) {
    if (failed(convertToLLVM(kernels, !arch.empty())))
      return failure();
    OwningOpRef<ModuleOp> plain = ModuleOp::create(kernels.getLoc());
    plain->getBodyRegion().takeBody(kernels.getBodyRegion());
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module =
        translateModuleToLLVMIR(*plain, context);
    if (!module)
      return failure();
    auto code =
        arch.empty() ? compileToSPIRV(*module) : compileToPTX(*module, arch);
    if (!code)
      return kernels.emitError(toString(code.takeError()));
    return std::move(*code);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!llvm::hasSingleElement(module.getOps<gpu::GPUModuleOp>())) {
      module.emitError("expected one gpu.module");
      return signalPassFailure();
    }
    gpu::GPUModuleOp kernels = *module.getOps<gpu::GPUModuleOp>().begin();
    FailureOr<std::string> code = compile(kernels);
    kernels.erase();
    if (failed(code))
      return signalPassFailure();

    auto bytes = StringAttr::get(&getContext(), *code);
    if (stream)
      *stream << *code;
    using spool::abi::DeviceAPI;
    DeviceAPI api = arch.empty() ? DeviceAPI::OpenCL : DeviceAPI::CUDA;
    for (auto function : module.getOps<func::FuncOp>()) {
      if (!function.isPublic() || function.isExternal())
        continue;
      auto builder = OpBuilder::atBlockBegin(&function.front());
      Location loc = NameLoc::get(builder.getStringAttr("device"));
      callRuntime(
          builder, loc, rt::Function::DeviceOpen,
          {Index(static_cast<int64_t>(api)).materialize(builder),
           rt::StringOp::create(builder, loc, bytes),
           Index(static_cast<int64_t>(bytes.size())).materialize(builder)});
    }
  }

  raw_ostream *stream = nullptr;
};
} // namespace

std::unique_ptr<Pass> spool::createEmbedKernelsPass(StringRef arch,
                                                    raw_ostream *stream) {
  auto pass =
      std::make_unique<EmbedKernels>(EmbedKernelsPassOptions{arch.str()});
  pass->stream = stream;
  return pass;
}
