//===- Object.cpp - Compile IR to an object file --------------------------===//

#include "spool/Target/Common/Object.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Runtime/Host/Symbols.h"
#include "spool/Support/Error.h"
#include "spool/Support/Progress.h"
#include "spool/Target/Common/Backend.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Remarks.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"
#include "llvm/Transforms/Instrumentation/ThreadSanitizer.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;
using namespace spool;

/// Kernels arrive tiled, unrolled and vectorised. What is left for LLVM is to
/// dissolve descriptors and put small buffers in registers.
constexpr StringLiteral kOptimizingPasses =
    "function(instsimplify,adce),deadargelim,"
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-"
    "fixpoint>,"
    "loop-mssa(loop-rotate,licm),simplifycfg)";
constexpr StringLiteral kReferencePasses = "function(instsimplify,adce)";

ArrayRef<StringRef> spool::getPrintableStages() {
  static const auto stages = [] {
    SmallVector<StringRef> all{kImportStage};
    llvm::append_range(all, getPipelineStages());
    all.append({"llvm-ir", "assembly", "ptx"});
    return all;
  }();
  return stages;
}

llvm::Error spool::requestPrinting(CodeGenOptions &options, StringRef stage,
                                   raw_ostream &os) {
  if (!llvm::is_contained(getPrintableStages(), stage))
    return makeError(ErrorCode::InvalidArgument,
                     "there is no stage '" + stage + "'; the stages are: " +
                         llvm::join(getPrintableStages(), ", "));
  options.printAfter = stage;
  options.printStream = &os;
  return llvm::Error::success();
}

std::vector<Weights> spool::takeWeights(ModuleOp module, const Target &target) {
  if (llvm::is_contained(getPipelineStages(), target.request.code.printAfter))
    return {};
  return detachWeights(module);
}

namespace {
class RemarkPrinter : public remark::detail::MLIRRemarkStreamerBase {
public:
  explicit RemarkPrinter(raw_ostream &os) : os(os) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    os << "remark: " << getNodeName(remark.getLocation()) << ": ";
    for (const remark::detail::Remark::Arg &part : remark.getArgs())
      os << part.val;
    os << '\n';
  }

private:
  raw_ostream &os;
};

class PassReporter : public PassInstrumentation {
public:
  explicit PassReporter(Progress &progress) : progress(progress) {}

  void runBeforePass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty())
      progress.setStep(pass->getArgument());
  }

private:
  Progress &progress;
};
} // namespace

static LogicalResult lower(ModuleOp module, const Target &target) {
  const CodeGenOptions &options = target.request.code;
  remark::RemarkCategories categories;
  categories.passed = "spool";
  if (options.remarkStream &&
      failed(remark::enableOptimizationRemarks(
          *module.getContext(),
          std::make_unique<RemarkPrinter>(*options.remarkStream),
          std::make_unique<remark::RemarkEmittingPolicyAll>(), categories)))
    return failure();

  if (options.afterStage && failed(options.afterStage("import", module)))
    return failure();
  ArrayRef<StringRef> stages = getPipelineStages();
  const StringRef *first = stages.begin();
  for (const StringRef &stage : stages) {
    // Each stop costs the work of guarding the program.
    if (stage != stages.back() && options.printAfter != stage &&
        !options.afterStage)
      continue;
    PassManager manager(module.getContext());
    if (options.progress)
      manager.addInstrumentation(
          std::make_unique<PassReporter>(*options.progress));
    // Verifying after every pass would double their time.
    manager.enableVerifier(isRuntimeSanitized() || options.afterStage);
    if (failed(target.addStages(manager, *first, stage,
                                /*isOpen=*/!!options.afterStage)) ||
        failed(manager.run(module)) ||
        (options.afterStage && failed(options.afterStage(stage, module))))
      return failure();
    if (options.printAfter == stage)
      *options.printStream << module << '\n';
    first = &stage + 1;
  }
  return verify(module);
}

/// Translates `module`, and leaves it to a linker to give its detached weights.
static std::unique_ptr<llvm::Module> translate(ModuleOp module,
                                               llvm::LLVMContext &context) {
  SmallVector<std::pair<StringRef, StringRef>> symbols;
  for (auto global : module.getOps<LLVM::GlobalOp>()) {
    StringRef symbol = getWeightsSymbol(global.getValueOrNull());
    if (symbol.empty())
      continue;
    symbols.emplace_back(global.getSymName(), symbol);
    global.removeValueAttr();
    global.setLinkage(LLVM::Linkage::External);
  }
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(module, context);
  if (!code)
    return code;
  // Constants of several types may have the same data.
  for (auto [name, symbol] : symbols) {
    llvm::GlobalVariable *typed = code->getNamedGlobal(name);
    typed->replaceAllUsesWith(code->getOrInsertGlobal(
        symbol, llvm::ArrayType::get(llvm::Type::getInt8Ty(context), 0)));
    typed->eraseFromParent();
  }
  return code;
}

/// The scheduler relates each access in a block to all that it may pass, which
/// is quadratic in an unrolled step. These fences cost no instruction.
static void fenceLongBlocks(llvm::Function &function) {
  constexpr unsigned kLongBlock = 2048, kAccessesBetweenFences = 128;
  for (llvm::BasicBlock &block : function) {
    if (block.size() < kLongBlock)
      continue;
    unsigned numAccesses = 0;
    for (llvm::Instruction &access : block)
      if (isa<llvm::LoadInst, llvm::StoreInst>(access) &&
          ++numAccesses % kAccessesBetweenFences == 0)
        llvm::IRBuilder<>(&access).CreateFence(
            llvm::AtomicOrdering::SequentiallyConsistent,
            llvm::SyncScope::SingleThread);
  }
}

static void optimize(llvm::Module &module, llvm::TargetMachine &target,
                     StringRef pipeline, bool sanitize) {
  for (llvm::Function &function : module) {
    function.setDoesNotThrow();
    if (sanitize)
      function.addFnAttr(llvm::Attribute::SanitizeAddress);
    if (isRuntimeThreadSanitized())
      function.addFnAttr(llvm::Attribute::SanitizeThread);
  }
  llvm::ModulePassManager instrumentation;
  if (isRuntimeThreadSanitized())
    instrumentation.addPass(
        llvm::createModuleToFunctionPassAdaptor(llvm::ThreadSanitizerPass()));
  if (sanitize)
    instrumentation.addPass(llvm::AddressSanitizerPass(
        {}, /*UseGlobalGC=*/false, /*UseOdrIndicator=*/false,
        llvm::AsanDtorKind::None, llvm::AsanCtorKind::None));
  runLLVMPasses(module, target, pipeline, std::move(instrumentation));
  llvm::for_each(module, fenceLongBlocks);
}

llvm::Expected<SmallVector<char, 0>>
spool::compileToObject(ModuleOp module, const Target &target, bool sanitize,
                       function_ref<void(llvm::Module &)> finish) {
  const CodeGenOptions &options = target.request.code;
  if (failed(lower(module, target)))
    return makeError(ErrorCode::Unimplemented, "cannot compile the model");
  if (options.progress)
    options.progress->setStep("machine code");
  auto machine = createTargetMachine(target.request.triple, target.request.cpu);
  if (!machine)
    return machine.takeError();
  (*machine)->setOptLevel(options.optimize ? llvm::CodeGenOptLevel::Default
                                           : llvm::CodeGenOptLevel::None);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code = translate(module, context);
  if (!code)
    return makeError(ErrorCode::Internal, "cannot translate to LLVM IR");
  code->setTargetTriple((*machine)->getTargetTriple());
  code->setDataLayout((*machine)->createDataLayout());
  optimize(*code, **machine,
           options.optimize ? kOptimizingPasses : kReferencePasses, sanitize);
  if (finish)
    finish(*code);

  if (options.printAfter == "llvm-ir")
    *options.printStream << *code;
  if (options.printAfter == "assembly")
    *options.printStream << llvm::toStringRef(
        emitCode(*llvm::CloneModule(*code), **machine,
                 llvm::CodeGenFileType::AssemblyFile));
  return emitCode(*code, **machine, llvm::CodeGenFileType::ObjectFile);
}
