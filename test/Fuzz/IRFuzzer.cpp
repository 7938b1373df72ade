//===- IRFuzzer.cpp - Fuzz the dialects' parsers, verifiers and folders ---===//

#include "Harness.h"
#include "Mutators/Mutators.h"
#include "spool/Import/MLIR/MLIRSource.h"
#include "spool/Import/Source/EntryFunction.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Support/InputFiles.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace spool;
using namespace spool::fuzz;

static bool isOurs(StringRef dialect) { return dialect.starts_with("spool"); }

static std::string print(ModuleOp module, bool isGeneric) {
  std::string text;
  llvm::raw_string_ostream os(text);
  module.print(
      os, OpPrintingFlags().assumeVerified().printGenericOpForm(isGeneric));
  return text;
}

static void checkRoundTrips(ModuleOp module) {
  std::string bytecode;
  llvm::raw_string_ostream os(bytecode);
  require(succeeded(writeBytecodeToFile(module, os)), "there is no bytecode");
  std::string text = print(module, /*isGeneric=*/false);
  // MLIR takes a symbol without a name, but has no text for it.
  if (StringRef(text).contains("INVALID EMPTY SYMBOL"))
    return;
  for (StringRef stored : {StringRef(text), StringRef(bytecode)}) {
    auto copy = parseSourceString<ModuleOp>(stored, module.getContext());
    require(copy && print(*copy, /*isGeneric=*/false) == text,
            "this reads back differently:\n" + text);
  }
}

static void checkFolds(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  CheckOp::getCanonicalizationPatterns(patterns, module.getContext());
  FrozenRewritePatternSet frozen(std::move(patterns));
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    SmallVector<Operation *> ops;
    function.walk([&](Operation *op) {
      if (isOurs(op->getName().getDialectNamespace()))
        ops.push_back(op);
    });
    GreedyRewriteConfig config;
    config.setStrictness(GreedyRewriteStrictness::ExistingOps);
    (void)applyOpPatternsGreedily(ops, frozen, config);
  }
  require(succeeded(verify(module)), "folding gave invalid IR");
}

/// Whether the initial values of the variables are small enough to allocate.
static bool hasSmallVariables(func::FuncOp function) {
  return llvm::all_of(llvm::seq(function.getNumArguments()), [&](unsigned at) {
    auto value =
        function.getArgAttrOfType<DenseElementsAttr>(at, kVariableAttr);
    return !value || getByteSize(value.getType()) < 1 << 24;
  });
}

static void checkEntry(const ModelSource &source, MLIRContext &context) {
  ImportOptions options;
  options.feedDeclaredInputs = true;
  auto program = source.loadProgram(context, options);
  if (!isAccepted(program.takeError()) || !hasSmallVariables(program->function))
    return;
  auto variables = arrangeSignature(*program, {});
  if (isAccepted(variables.takeError()))
    require(succeeded(verify(*program->module)), "the entry is invalid IR");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // The parser needs a terminator.
  std::string text(data, data + size);
  MLIRContext &context = getContext();
  std::string path = writeFile("model.mlir", text);
  auto source = openMLIRSource(path, {std::shared_ptr<void>(), &context});
  if (!isAccepted(source.takeError()))
    return 0;
  isAccepted((*source)->describe(context).takeError());
  checkEntry(**source, context);
  if (auto module = parseSourceString<ModuleOp>(text, &context)) {
    checkRoundTrips(*module);
    checkFolds(*module);
  }
  return 0;
}

static std::vector<std::string> listOurOps() {
  std::vector<std::string> names;
  for (RegisteredOperationName name : getContext().getRegisteredOperations())
    if (isOurs(name.getDialectNamespace()))
      names.push_back(name.getStringRef().str());
  return names;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                               unsigned seed) {
  static const std::vector<std::string> ops = listOurOps();
  Random random(seed);
  std::string text(data, data + size);
  // The generic form can say what no custom parser lets through.
  if (random.oneIn(16) &&
      isAccepted(readMLIRFile(writeFile("model.mlir", text)).takeError()))
    if (auto module = parseSourceString<ModuleOp>(text, &getContext()))
      text = print(*module, /*isGeneric=*/true);
  mutateIR(text, ops, random);
  return giveInput(text, data, maxSize);
}
