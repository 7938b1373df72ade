//===- DeviceCode.cpp - From LLVM IR to PTX or SPIR-V ---------------------===//

#include "DeviceCode.h"

#include "spool/Target/Common/Backend.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SourceMgr.h"

#include <deque>
#include <mutex>

using namespace llvm;

/// A group's memory, on both targets.
constexpr unsigned kSharedAddressSpace = 3;

static Expected<std::unique_ptr<TargetMachine>>
retarget(Module &module, StringRef name, StringRef chip, StringRef features) {
  spool::initializeBackends();
  Triple triple(name);
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    return createStringError(problem);
  std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
      triple, chip, features, TargetOptions(), std::nullopt, std::nullopt,
      triple.isSPIRV() ? CodeGenOptLevel::None : CodeGenOptLevel::Default));
  module.setTargetTriple(triple);
  module.setDataLayout(machine->createDataLayout());
  // The default layout has given 64-bit integers the alignment of 32.
  auto align = [&](auto *access) {
    if (access)
      access->setAlignment(
          module.getDataLayout().getABITypeAlign(getLoadStoreType(access)));
  };
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      align(dyn_cast<LoadInst>(&instruction));
      align(dyn_cast<StoreInst>(&instruction));
    }
  }
  return machine;
}

/// Replaces each instruction for which `rewrite` gives a value.
static void
rewriteAll(Module &module,
           function_ref<Value *(IRBuilder<> &, Instruction &)> rewrite) {
  for (Function &function : module) {
    for (Instruction &old : make_early_inc_range(instructions(function))) {
      IRBuilder<> builder(&old);
      if (Value *replacement = rewrite(builder, old)) {
        old.replaceAllUsesWith(replacement);
        old.eraseFromParent();
      }
    }
  }
}

/// The name of the `double` function that `instruction` needs, or none.
static StringRef getMathFunction(Instruction &instruction) {
  if (instruction.getOpcode() == Instruction::FRem)
    return "fmod";
  auto *call = dyn_cast<CallInst>(&instruction);
  if (!call || !call->getType()->isFloatingPointTy())
    return "";
  static constexpr StringRef kFunctions[] = {
      "acos", "acosh", "asin",  "asinh", "atan", "atan2", "atanh", "cbrt",
      "cos",  "cosh",  "erf",   "erfc",  "exp",  "exp2",  "expm1", "log",
      "log2", "log10", "log1p", "pow",   "sin",  "sinh",  "tan",   "tanh"};
  StringRef name = call->getCalledFunction()->getName();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (call->getType()->isFloatTy())
    name.consume_back("f");
  const StringRef *found = find(kFunctions, name);
  return found == std::end(kFunctions) ? "" : *found;
}

/// Has math that is no instruction call the function that `rename` gives, and
/// says whether there was any.
static bool
bindMath(Module &module, CallingConv::ID convention,
         function_ref<std::string(StringRef, FunctionType *)> rename) {
  bool isUsed = false;
  rewriteAll(module, [&](IRBuilder<> &builder, Instruction &old) -> Value * {
    StringRef name = getMathFunction(old);
    if (name.empty())
      return nullptr;
    isUsed = true;
    SmallVector<Value *> operands(old.operand_values());
    operands.pop_back_n(isa<CallInst>(old));
    auto *type = FunctionType::get(
        old.getType(), SmallVector<Type *>(operands.size(), old.getType()),
        /*isVarArg=*/false);
    auto *callee = cast<Function>(
        module.getOrInsertFunction(rename(name, type), type).getCallee());
    callee->setCallingConv(convention);
    CallInst *call = builder.CreateCall(callee, operands);
    call->setCallingConv(convention);
    return call;
  });
  return isUsed;
}

static Error linkLibdevice(Module &module) {
  std::string path =
      sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") +
      "/nvvm/libdevice/libdevice.10.bc";
  SMDiagnostic problem;
  std::unique_ptr<Module> library =
      getLazyIRFileModule(path, problem, module.getContext());
  if (!library)
    return createStringError(
        "the model's math needs the CUDA toolkit's libdevice; set CUDA_HOME, "
        "since " +
        path + " cannot be read: " + problem.getMessage());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link " + path);
  return Error::success();
}

/// The back end has `float16` instructions flush denormals whenever those of
/// `float32` do, though every such number is an ordinary `float32`.
static std::string keepSmallHalves(StringRef ptx) {
  constexpr StringRef kFlush = ".ftz";
  SmallVector<StringRef> parts;
  ptx.split(parts, kFlush);
  std::string kept(parts.front());
  for (StringRef part : drop_begin(parts)) {
    if (!part.starts_with(".f16") && !part.starts_with(".NaN.f16"))
      kept += kFlush;
    kept += part;
  }
  return kept;
}

Expected<std::string> spool::device::compileToPTX(Module &kernels,
                                                  StringRef arch) {
  // The oldest versions that know the architectures, for older drivers.
  auto target = retarget(kernels, "nvptx64-nvidia-cuda", arch,
                         arch == "sm_100" ? "+ptx86" : "+ptx78");
  if (!target)
    return target.takeError();
  if (bindMath(kernels, CallingConv::C, [](StringRef name, FunctionType *type) {
        return ("__nv_" + name +
                (type->getReturnType()->isFloatTy() ? "f" : ""))
            .str();
      }))
    if (Error error = linkLibdevice(kernels))
      return error;
  // Only a declaration stands for the memory whose size the launch gives.
  for (GlobalVariable &global : kernels.globals()) {
    if (global.getAddressSpace() == kSharedAddressSpace) {
      global.setInitializer(nullptr);
      global.setLinkage(GlobalValue::ExternalLinkage);
    }
  }
  kernels.addModuleFlag(Module::Override, "nvvm-reflect-ftz", 1);
  for (Function &function : kernels) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    if (function.getCallingConv() != CallingConv::PTX_Kernel)
      function.setLinkage(GlobalValue::InternalLinkage);
  }
  // This keeps the vectorizers out. They would make a run's scalar loads look
  // like its vector load, and only the one that is not aligned would be kept.
  for (Function &function : kernels)
    function.addFnAttr(Attribute::NoImplicitFloat);
  runLLVMPasses(kernels, **target, "default<O2>");
  for (Function &function : kernels)
    function.removeFnAttr(Attribute::NoImplicitFloat);
  return keepSmallHalves(
      toStringRef(emitCode(kernels, **target, CodeGenFileType::AssemblyFile)));
}

/// LLVM would use OpenCL's `fmax` and `fmin`, which drop a NaN.
static Value *expandExtremum(IRBuilder<> &builder, Instruction &old) {
  auto *call = dyn_cast<IntrinsicInst>(&old);
  if (!call || !is_contained({Intrinsic::maximum, Intrinsic::minimum},
                             call->getIntrinsicID()))
    return nullptr;
  Value *lhs = call->getArgOperand(0), *rhs = call->getArgOperand(1);
  Value *isBeyond = call->getIntrinsicID() == Intrinsic::maximum
                        ? builder.CreateFCmpOGT(lhs, rhs)
                        : builder.CreateFCmpOLT(lhs, rhs);
  Value *isNaN = builder.CreateFCmpUNO(lhs, lhs);
  return builder.CreateSelect(builder.CreateOr(isBeyond, isNaN), lhs, rhs);
}

/// SPIR-V's bools have logic, but no arithmetic and no order.
static Value *widenBooleans(IRBuilder<> &builder, Instruction &old) {
  bool isArithmetic = (isa<BinaryOperator>(old) && !old.isBitwiseLogicOp()) ||
                      isa<ICmpInst, MinMaxIntrinsic>(old);
  if (!isArithmetic || !old.getOperand(0)->getType()->isIntegerTy(1))
    return nullptr;
  // Extending the sign keeps both the signed and the unsigned order.
  Value *lhs = builder.CreateSExt(old.getOperand(0), builder.getInt32Ty());
  Value *rhs = builder.CreateSExt(old.getOperand(1), builder.getInt32Ty());
  if (auto *comparison = dyn_cast<ICmpInst>(&old))
    return builder.CreateICmp(comparison->getPredicate(), lhs, rhs);
  auto *extremum = dyn_cast<MinMaxIntrinsic>(&old);
  Value *wide =
      extremum
          ? builder.CreateBinaryIntrinsic(extremum->getIntrinsicID(), lhs, rhs)
          : builder.CreateBinOp(cast<BinaryOperator>(old).getOpcode(), lhs,
                                rhs);
  return builder.CreateTrunc(wide, old.getType());
}

/// The back end merges a truncation and an extension into ops of the wrong
/// type.
static Value *mergeResizes(IRBuilder<> &builder, Instruction &old) {
  auto *narrow = isa<ZExtInst, SExtInst>(old)
                     ? dyn_cast<TruncInst>(old.getOperand(0))
                     : nullptr;
  if (!narrow)
    return nullptr;
  unsigned unused = old.getType()->getIntegerBitWidth() -
                    narrow->getType()->getIntegerBitWidth();
  Value *high = builder.CreateShl(
      builder.CreateZExtOrTrunc(narrow->getOperand(0), old.getType()), unused);
  return isa<SExtInst>(old) ? builder.CreateAShr(high, unused)
                            : builder.CreateLShr(high, unused);
}

/// The back end crashes on complex numbers that meet at a branch or a select,
/// so their parts go separately.
static Value *splitPair(IRBuilder<> &builder, Instruction &old) {
  auto *type = dyn_cast<StructType>(old.getType());
  if (!type || !isa<PHINode, SelectInst>(old))
    return nullptr;
  SmallVector<Value *> parts;
  for (unsigned field : seq(type->getNumElements())) {
    if (auto *select = dyn_cast<SelectInst>(&old)) {
      Value *chosen = builder.CreateExtractValue(select->getTrueValue(), field);
      Value *other = builder.CreateExtractValue(select->getFalseValue(), field);
      parts.push_back(builder.CreateSelect(old.getOperand(0), chosen, other));
      continue;
    }
    auto &whole = cast<PHINode>(old);
    PHINode *part = builder.CreatePHI(type->getElementType(field), 2);
    for (auto [value, block] : zip(whole.incoming_values(), whole.blocks()))
      part->addIncoming(
          IRBuilder<>(block->getTerminator()).CreateExtractValue(value, field),
          block);
    parts.push_back(part);
  }
  if (isa<PHINode>(old))
    builder.SetInsertPoint(old.getParent()->getFirstInsertionPt());
  Value *pair = PoisonValue::get(type);
  for (auto [field, part] : enumerate(parts))
    pair = builder.CreateInsertValue(pair, part, field);
  return pair;
}

/// A driver aligns a group's memory for the type that the argument points to,
/// which would be a byte. Nothing that a kernel stores has more than 128 bits.
static void alignSharedMemory(Function &kernel) {
  AttrBuilder words(kernel.getContext());
  words
      .addByRefAttr(
          FixedVectorType::get(Type::getInt64Ty(kernel.getContext()), 2))
      .addAlignmentAttr(2 * sizeof(int64_t));
  for (Argument &argument : kernel.args())
    if (argument.getType() ==
        PointerType::get(kernel.getContext(), kSharedAddressSpace))
      argument.addAttrs(words);
}

/// The back end keeps state in globals. Among it are the ids of blocks, which
/// it never forgets and finds by the address of their machine function. A later
/// function at that address would get those ids, and be invalid. So this
/// empties the functions without freeing them, which costs about a kilobyte for
/// each.
static std::string emitSPIRV(Module &kernels, TargetMachine &target) {
  static std::mutex mutex;
  static auto &retired = *new std::deque<MachineModuleInfo>;
  std::lock_guard lock(mutex);
  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  // What `addPassesToEmitFile` adds, but for the pass that frees the functions.
  legacy::PassManager passes;
  TargetPassConfig *config = target.createPassConfig(passes);
  auto *info = new MachineModuleInfoWrapperPass(&target);
  config->setDisableVerify(true);
  passes.add(config);
  passes.add(info);
  config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  target.addAsmPrinter(passes, stream, nullptr, CodeGenFileType::ObjectFile,
                       info->getMMI().getContext());
  passes.run(kernels);
  for (Function &function : kernels)
    if (MachineFunction *code = info->getMMI().getMachineFunction(function))
      std::destroy_at(code);
  retired.push_back(std::move(info->getMMI()));
  return std::string(bytes);
}

Expected<std::string> spool::device::compileToSPIRV(Module &kernels) {
  auto target = retarget(kernels, "spirv64v1.2-unknown-unknown", "", "");
  if (!target)
    return target.takeError();
  bindMath(kernels, CallingConv::SPIR_FUNC,
           [](StringRef name, FunctionType *type) {
             char code = type->getReturnType()->isFloatTy() ? 'f' : 'd';
             return "_Z" + std::to_string(name.size()) + name.str() +
                    std::string(type->getNumParams(), code);
           });
  rewriteAll(kernels, splitPair);
  // The driver optimises. More here would only make IR that SPIR-V cannot say.
  runLLVMPasses(kernels, **target,
                "function(instsimplify,early-cse,adce),globaldce");
  rewriteAll(kernels, expandExtremum);
  rewriteAll(kernels, widenBooleans);
  rewriteAll(kernels, mergeResizes);
  for (Function &function : kernels) {
    alignSharedMemory(function);
    for (Instruction &instruction : instructions(function))
      instruction.dropPoisonGeneratingFlags();
  }
  return emitSPIRV(kernels, **target);
}
