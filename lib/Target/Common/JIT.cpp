//===- JIT.cpp - Native code in this process ------------------------------===//

#include "spool/Target/Common/JIT.h"

#include "CodeCache.h"

#include "spool/Conversion/Passes.h"
#include "spool/Runtime/Host/Symbols.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace mlir;
using namespace spool;

static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
findOrCompile(ModuleOp module, const Target &target) {
  std::optional<CacheEntry> entry = CacheEntry::find(module, target);
  if (auto known = entry ? entry->read() : nullptr)
    return known;
  auto object = compileToObject(module, target, isRuntimeSanitized());
  if (!object)
    return object.takeError();
  if (entry)
    entry->write(llvm::toStringRef(*object));
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(*object), /*RequiresNullTerminator=*/false);
}

llvm::Expected<JITFunction> spool::compileInProcess(ModuleOp module,
                                                    StringRef function,
                                                    const Target &target) {
  std::string symbol = (kEntryPointPrefix + function).str();
  std::vector<Weights> weights = takeWeights(module, target);
  auto object = findOrCompile(module, target);
  if (!object)
    return object.takeError();

  auto jit = llvm::orc::LLJITBuilder().create();
  if (!jit)
    return jit.takeError();
  llvm::orc::SymbolMap runtime;
  auto define = [&](StringRef name, const void *address) {
    runtime[(*jit)->mangleAndIntern(name)] = {
        llvm::orc::ExecutorAddr::fromPtr(address),
        llvm::JITSymbolFlags::Exported};
  };
  for (const RuntimeSymbol &known : getRuntimeSymbols())
    define(known.name, known.address);
  for (const Weights &each : weights)
    define(each.symbol, each.data.getData().data());
  if (llvm::Error error = (*jit)->getMainJITDylib().define(
          llvm::orc::absoluteSymbols(std::move(runtime))))
    return error;
  if (llvm::Error error = (*jit)->addObjectFile(std::move(*object)))
    return error;
  auto address = (*jit)->lookup(symbol);
  if (!address)
    return address.takeError();
  using Loaded =
      std::pair<std::vector<Weights>, std::unique_ptr<llvm::orc::LLJIT>>;
  return JITFunction{
      address->toPtr<abi::EntryPoint>(),
      std::make_shared<Loaded>(std::move(weights), std::move(*jit))};
}
