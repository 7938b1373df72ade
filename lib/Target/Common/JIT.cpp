//===- JIT.cpp - Native code in this process ------------------------------===//

#include "spool/Target/Common/JIT.h"

#include "spool/Conversion/Passes.h"
#include "spool/Runtime/Host/Symbols.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace mlir;
using namespace spool;

llvm::Expected<JITFunction> spool::compileInProcess(ModuleOp module,
                                                    StringRef function,
                                                    const Target &target) {
  std::string symbol = (kEntryPointPrefix + function).str();
  auto object = compileToObject(module, target, isRuntimeSanitized());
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
  return JITFunction{address->toPtr<abi::EntryPoint>(), std::move(*jit)};
}
