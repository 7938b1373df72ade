//===- MLIRSource.cpp - Models that are written in MLIR -------------------===//

#include "spool/Import/MLIR/MLIRSource.h"
#include "spool/Import/Source/Binding.h"
#include "spool/Import/Source/EntryFunction.h"

#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SourceMgr.h"

#include <map>
#include <mutex>

using namespace mlir;
using namespace spool;

/// MLIR's parser takes a complex literal for a tensor of real numbers, and
/// makes a constant that has the wrong amount of data. The text does not show
/// that if the op supplies the type.
static WalkResult checkConstants(Operation *op) {
  return op->getAttrDictionary().walk([&](DenseIntOrFPElementsAttr constant) {
    bool isSplat = false;
    if (constant.getElementType().isInteger(1) ||
        DenseElementsAttr::isValidRawBuffer(constant.getType(),
                                            constant.getRawData(), isSplat))
      return WalkResult::advance();
    emitError(op->getLoc(), "a constant's values do not fit ")
        << constant.getType();
    return WalkResult::interrupt();
  });
}

/// Gives the variables of all functions names that are equal only for the same
/// variable.
static void nameVariables(ModuleOp module) {
  llvm::StringMap<std::pair<Attribute, bool>> known;
  for (auto function : module.getOps<func::FuncOp>()) {
    llvm::StringSet<> own;
    for (unsigned position : llvm::seq(function.getNumArguments())) {
      std::pair<Attribute, bool> value(
          function.getArgAttr(position, kVariableAttr),
          function.getArgAttr(position, kUnsignedAttr));
      if (!value.first)
        continue;
      auto given = function.getArgAttrOfType<StringAttr>(position, kNameAttr);
      std::string base =
          given && !given.empty()
              ? given.str()
              : (function.getName() + "/arg" + Twine(position)).str();
      std::string name = base;
      for (unsigned copy = 1;
           known.try_emplace(name, value).first->second != value ||
           !own.insert(name).second;
           ++copy)
        name = base + "_" + std::to_string(copy);
      function.setArgAttr(position, kNameAttr,
                          StringAttr::get(module.getContext(), name));
    }
  }
}

/// A person may name all that a function takes and gives, as an import does,
/// but does not lay the text out as the printer does.
static void vouchForStops(ModuleOp module, StringRef text) {
  if (!text.contains("func.func @main(") ||
      (text.contains("module {") &&
       text.contains("  func.func @main(%arg0: ")) ||
      text.contains("  func.func @main() "))
    return;
  if (auto function = module.lookupSymbol<func::FuncOp>("main");
      function && !function->hasAttr(kKeepsStopsAttr) &&
      mayHaveLostStops(function))
    function->setAttr(kKeepsStopsAttr,
                      BoolAttr::get(module.getContext(), true));
}

static llvm::Expected<OwningOpRef<ModuleOp>> parse(llvm::MemoryBufferRef file,
                                                   MLIRContext &context) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(file), SMLoc());
  // The verifier's diagnostics would print a bad constant.
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  if (auto module = parseSourceFile<ModuleOp>(sources, config);
      module && !module->walk(checkConstants).wasInterrupted() &&
      succeeded(verify(*module))) {
    nameVariables(*module);
    vouchForStops(*module, file.getBuffer());
    return module;
  }
  return makeError(ErrorCode::InvalidArgument,
                   file.getBufferIdentifier() + " is not valid MLIR");
}

static SmallVector<func::FuncOp> getPublicFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); });
}

static llvm::Expected<func::FuncOp> findFunction(ModuleOp module,
                                                 StringRef name) {
  if (auto function =
          module.lookupSymbol<func::FuncOp>(name.empty() ? "main" : name))
    return function;
  SmallVector<func::FuncOp> functions = getPublicFunctions(module);
  if (functions.empty())
    return makeError(ErrorCode::NotFound, "the file has no public function");
  if (name.empty() && functions.size() == 1)
    return functions.front();
  auto names = llvm::map_range(
      functions, [](func::FuncOp function) { return function.getName(); });
  return makeError(ErrorCode::NotFound,
                   "there is no function '" + (name.empty() ? "main" : name) +
                       "'; the public ones are: " + llvm::join(names, ", "));
}

static llvm::Expected<func::FuncOp> findEntry(ModuleOp module, StringRef name) {
  auto function = findFunction(module, name);
  if (function)
    if (llvm::Error error = checkEntryFunction(*function))
      return error;
  return function;
}

/// Makes `function` the only public one, and one that nothing calls.
static void isolateEntry(ModuleOp module, func::FuncOp function) {
  if (!SymbolTable::symbolKnownUseEmpty(function, module)) {
    SymbolTable symbols(module);
    func::FuncOp callee = function.clone();
    StringAttr name = symbols.insert(callee);
    // This fails only in unregistered ops, which do not parse.
    (void)SymbolTable::replaceAllSymbolUses(function, name, module);
  }
  for (func::FuncOp other : module.getOps<func::FuncOp>())
    other.setPrivate();
  function.setPublic();
}

static void specializeArgument(func::FuncOp function, unsigned position,
                               ArrayRef<int64_t> shape) {
  BlockArgument argument = function.getArgument(position);
  auto declared = cast<TensorType>(argument.getType());
  TensorType wanted =
      declared.clone(llvm::map_to_vector(shape, [](int64_t size) {
        return size < 0 ? ShapedType::kDynamic : size;
      }));
  if (wanted == declared)
    return;
  function.getContext()->loadDialect<tensor::TensorDialect>();
  auto builder = OpBuilder::atBlockBegin(argument.getOwner());
  argument.setType(wanted);
  auto widen =
      tensor::CastOp::create(builder, argument.getLoc(), declared, argument);
  argument.replaceAllUsesExcept(widen, widen);
  function.setFunctionType(builder.getFunctionType(
      function.front().getArgumentTypes(), function.getResultTypes()));
}

/// Makes the argument `name` a further result, and entry `number` of
/// `ImportOptions::watched`.
static llvm::Error watchArgument(ImportedProgram &program, StringRef name,
                                 int64_t number) {
  func::FuncOp function = program.function;
  auto specs = llvm::map_to_vector<1>(
      llvm::seq(function.getNumArguments()),
      [&](unsigned position) { return describeArgument(function, position); });
  auto position = findName(specs, name, "input");
  if (!position)
    return position.takeError();
  Value argument = function.getArgument(*position);
  if (hasGradient(argument.getType())) {
    function.getContext()->loadDialect<SpoolDialect>();
    auto builder = OpBuilder::atBlockBegin(&function.front());
    auto mark = CustomGradientOp::create(
        builder, argument.getLoc(), argument.getType(), argument, argument,
        builder.getStringAttr("same"), StringAttr());
    mark->setAttr(kWatchedAttr, builder.getIndexAttr(number));
    argument.replaceAllUsesExcept(mark.getResult(0), mark);
  }
  program.outputs.push_back(function.getNumResults());
  NamedAttrList attributes =
      getCallerAttrs(function.getContext(), name, specs[*position].dtype);
  (void)function.insertResult(function.getNumResults(), argument.getType(),
                              attributes.getDictionary(function.getContext()));
  for (auto exit : function.getOps<func::ReturnOp>())
    exit.getOperandsMutable().append(argument);
  return llvm::Error::success();
}

static llvm::Error bindSignature(ImportedProgram &program,
                                 const ImportOptions &options) {
  func::FuncOp function = program.function;
  SignatureDescription signature = describeFunction(function);
  auto fed = bindFeeds(signature.inputs, options);
  if (!fed)
    return fed.takeError();
  auto fetched = bindFetches(signature.outputs, options.fetches);
  if (!fetched)
    return fetched.takeError();

  SmallVector<unsigned> arguments = getInputPositions(function);
  for (unsigned index : *fed)
    program.inputs.push_back(arguments[index]);
  SmallVector<unsigned> results = getOutputPositions(function);
  for (unsigned index : *fetched)
    program.outputs.push_back(results[index]);
  for (auto [feed, position] : llvm::zip_first(options.feeds, program.inputs))
    if (feed.type && feed.type->shape && !options.dynamic)
      specializeArgument(function, position, *feed.type->shape);
  for (auto [number, name] : llvm::enumerate(options.watched))
    if (llvm::Error error =
            watchArgument(program, name, static_cast<int64_t>(number)))
      return error;
  return llvm::Error::success();
}

namespace {
/// Keeps the file parsed, to answer questions. A compilation has a context of
/// its own, and so parses it again.
class MLIRSource : public ModelSource {
public:
  explicit MLIRSource(std::shared_ptr<MLIRContext> home)
      : home(std::move(home)) {}

  llvm::Error read(StringRef path) {
    auto mapped = readMLIRFile(path);
    if (!mapped)
      return mapped.takeError();
    file = llvm::MemoryBuffer::getMemBufferCopy(
        (*mapped)->getBuffer(), (*mapped)->getBufferIdentifier());
    return parse(*file, *home).moveInto(module);
  }

  llvm::Expected<std::vector<SignatureDescription>>
  describe(MLIRContext &) const override {
    std::vector<SignatureDescription> descriptions;
    for (func::FuncOp function : getEntries())
      descriptions.push_back(describeFunction(function));
    return descriptions;
  }

  std::vector<std::string> getSignatureKeys() const override {
    std::vector<std::string> keys;
    for (func::FuncOp function : getEntries())
      keys.push_back(function.getName().str());
    return keys;
  }

  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const override {
    auto function = findEntry(*module, options.signature);
    if (!function)
      return function.takeError();
    SignatureDescription signature = describeFunction(*function);
    if (llvm::Error error =
            bindFetches(signature.outputs, options.fetches).takeError())
      return error;
    return describeFeeds(signature.inputs, options);
  }

  llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &options) const override {
    auto function = findEntry(*module, options.signature);
    if (!function)
      return function.takeError();
    OrderDescription description;
    description.key = function->getName();
    return description;
  }

  std::vector<SavedVariable> getVariables() const override {
    std::call_once(hasVariables, [&] {
      for (func::FuncOp function : module.get().getOps<func::FuncOp>())
        if (!llvm::errorToBool(checkEntryFunction(function)))
          readVariables(function);
    });
    std::vector<SavedVariable> saved;
    saved.reserve(variables.size());
    for (const auto &[name, value] : variables)
      saved.push_back({name, value});
    return saved;
  }

  llvm::Expected<ImportedProgram>
  loadProgram(MLIRContext &context,
              const ImportOptions &options) const override {
    ImportedProgram program;
    if (llvm::Error error = parse(*file, context).moveInto(program.module))
      return error;
    if (llvm::Error error = findEntry(*program.module, options.signature)
                                .moveInto(program.function))
      return error;
    isolateEntry(*program.module, program.function);
    if (llvm::Error error = bindSignature(program, options))
      return error;
    return program;
  }

private:
  SmallVector<func::FuncOp> getEntries() const {
    return llvm::filter_to_vector(
        getPublicFunctions(*module), [](func::FuncOp function) {
          return !llvm::errorToBool(checkEntryFunction(function));
        });
  }

  /// Leaves out one that is too large to hold, which no call could use either.
  void readVariables(func::FuncOp function) const {
    for (unsigned position : llvm::seq(function.getNumArguments())) {
      if (!function.getArgAttr(position, kVariableAttr) ||
          function.getArgAttr(position, kRandomAttr))
        continue;
      std::string name = describeArgument(function, position).name;
      if (!variables.count(name))
        if (auto value =
                llvm::expectedToOptional(getInitialValue(function, position)))
          variables[name] = std::move(*value);
    }
  }

  InputFile file;
  std::shared_ptr<MLIRContext> home;
  OwningOpRef<ModuleOp> module;
  mutable std::once_flag hasVariables;
  mutable std::map<std::string, TensorData> variables;
};
} // namespace

SourceOrError spool::openMLIRSource(StringRef path,
                                    std::shared_ptr<MLIRContext> context) {
  auto source = std::make_unique<MLIRSource>(std::move(context));
  if (llvm::Error error = source->read(path))
    return error;
  return source;
}
