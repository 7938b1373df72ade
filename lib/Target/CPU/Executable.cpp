//===- Executable.cpp - Compile IR to native code in memory ---------------===//

#include "spool/Target/CPU/Executable.h"

#include "spool/Conversion/Passes.h"
#include "spool/Runtime/Host/Symbols.h"
#include "spool/Target/CPU/Object.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace mlir;
using namespace spool;

llvm::Expected<std::unique_ptr<CPUExecutable>>
CPUExecutable::compile(ModuleOp module, StringRef function,
                       const CPUOptions &options) {
  return compile(module, function, options, {});
}

llvm::Expected<std::unique_ptr<CPUExecutable>>
CPUExecutable::compile(ModuleOp module, StringRef function,
                       const CPUOptions &options, ObjectOptions host) {
  std::string symbol = (kEntryPointPrefix + function).str();
  host.sanitize = isRuntimeSanitized();
  auto object = compileToObject(module, options, host);
  if (!object)
    return object.takeError();

  auto jit = llvm::orc::LLJITBuilder().create();
  if (!jit)
    return jit.takeError();
  llvm::orc::SymbolMap runtime;
  for (const RuntimeSymbol &known : getRuntimeSymbols())
    runtime[(*jit)->mangleAndIntern(known.name)] = {
        llvm::orc::ExecutorAddr::fromPtr(known.address),
        llvm::JITSymbolFlags::Exported};
  if (llvm::Error error = (*jit)->getMainJITDylib().define(
          llvm::orc::absoluteSymbols(std::move(runtime))))
    return error;
  if (llvm::Error error =
          (*jit)->addObjectFile(std::make_unique<llvm::SmallVectorMemoryBuffer>(
              std::move(*object), /*RequiresNullTerminator=*/false)))
    return error;
  auto address = (*jit)->lookup(symbol);
  if (!address)
    return address.takeError();
  return std::unique_ptr<CPUExecutable>(
      new CPUExecutable(std::move(*jit), address->toPtr<abi::EntryPoint>()));
}

CPUExecutable::CPUExecutable(std::unique_ptr<llvm::orc::LLJIT> jit,
                             abi::EntryPoint entryPoint)
    : jit(std::move(jit)), entryPoint(entryPoint) {}

CPUExecutable::~CPUExecutable() = default;
