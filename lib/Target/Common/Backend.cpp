//===- Backend.cpp - Drive LLVM's code generators -------------------------===//

#include "spool/Target/Common/Backend.h"

#include "spool/Support/Error.h"

#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace llvm;
using namespace spool;

void spool::initializeBackends() {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
  });
}

Expected<std::unique_ptr<MCSubtargetInfo>>
spool::createSubtarget(StringRef triple, StringRef cpu) {
  initializeBackends();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  Triple system = triple.empty() ? host->getTargetTriple() : Triple(triple);
  std::string problem;
  const llvm::Target *target = TargetRegistry::lookupTarget(system, problem);
  if (!target)
    return makeError(ErrorCode::InvalidArgument, problem);
  auto create = [&](StringRef name, StringRef features = "") {
    return std::unique_ptr<MCSubtargetInfo>(
        target->createMCSubtargetInfo(system, name, features));
  };
  if (triple.empty() && cpu.empty())
    return create(host->getCPU(), host->getFeatures().getString());
  // The generic CPU is asked, since LLVM warns as it makes an unknown one.
  if (!cpu.empty() && !create("")->isCPUStringValid(cpu))
    return makeError(ErrorCode::InvalidArgument,
                     cpu + " is not a CPU of " + system.str());
  return create(cpu);
}

Expected<std::unique_ptr<TargetMachine>>
spool::createTargetMachine(StringRef triple, StringRef cpu) {
  auto subtarget = createSubtarget(triple, cpu);
  if (!subtarget)
    return subtarget.takeError();
  bool isHost = triple.empty() && cpu.empty();
  auto builder =
      isHost ? cantFail(orc::JITTargetMachineBuilder::detectHost())
             : orc::JITTargetMachineBuilder((*subtarget)->getTargetTriple())
                   .setCPU(cpu.str());
  builder.setRelocationModel(Reloc::PIC_).setCodeModel(CodeModel::Small);
  auto target = builder.createTargetMachine();
  if (!target)
    return makeError(ErrorCode::InvalidArgument, toString(target.takeError()));
  return target;
}

void spool::runLLVMPasses(Module &module, TargetMachine &target,
                          StringRef pipeline, ModulePassManager more) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&target);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.addPass(std::move(more));
  passes.run(module, modules);
}

SmallVector<char, 0> spool::emitCode(Module &module, TargetMachine &target,
                                     CodeGenFileType kind) {
  SmallVector<char, 0> bytes;
  raw_svector_ostream stream(bytes);
  legacy::PassManager passes;
  target.addPassesToEmitFile(passes, stream, nullptr, kind);
  passes.run(module);
  return bytes;
}
