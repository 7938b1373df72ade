//===- MLIRModel.cpp - Models that are written in MLIR --------------------===//

#include "MLIRModel.h"

#include "EntryFunction.h"

#include "spool/Support/Error.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace spool;

bool spool::isMLIRFile(StringRef path) {
  return path.ends_with(".mlir") || path.ends_with(".mlirbc");
}

static llvm::Expected<OwningOpRef<ModuleOp>> parse(StringRef path,
                                                   MLIRContext &context) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return makeFileError(path, buffer.getError());
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*buffer), SMLoc());
  if (auto module = parseSourceFile<ModuleOp>(sources, &context))
    return module;
  return makeError(ErrorCode::InvalidArgument, path + " is not valid MLIR");
}

static SmallVector<func::FuncOp> getPublicFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); });
}

llvm::Expected<std::vector<tf::SignatureDescription>>
spool::describeMLIRFile(StringRef path, MLIRContext &context) {
  auto module = parse(path, context);
  if (!module)
    return module.takeError();
  std::vector<tf::SignatureDescription> descriptions;
  for (func::FuncOp function : getPublicFunctions(**module))
    if (!llvm::errorToBool(checkEntryFunction(function)))
      descriptions.push_back(describeFunction(function));
  return descriptions;
}

static llvm::Expected<func::FuncOp> findEntry(ModuleOp module, StringRef name) {
  if (auto function =
          module.lookupSymbol<func::FuncOp>(name.empty() ? "main" : name))
    return function;
  SmallVector<func::FuncOp> functions = getPublicFunctions(module);
  if (name.empty() && functions.size() == 1)
    return functions.front();
  auto names = llvm::map_range(
      functions, [](func::FuncOp function) { return function.getName(); });
  return makeError(ErrorCode::NotFound,
                   "there is no function '" + (name.empty() ? "main" : name) +
                       "'; the public ones are: " + llvm::join(names, ", "));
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

/// Finds `name` among `specs`. As in a graph, `x` and `x:0` are the same.
static llvm::Expected<size_t> findName(ArrayRef<TensorSpec> specs,
                                       StringRef name, StringRef kind) {
  auto shorten = [](StringRef text) {
    text.consume_back(":0");
    return text;
  };
  for (auto [index, spec] : llvm::enumerate(specs))
    if (shorten(spec.name) == shorten(name))
      return index;
  auto names = llvm::map_range(
      specs, [](const TensorSpec &spec) { return StringRef(spec.name); });
  return makeError(ErrorCode::NotFound,
                   "there is no " + kind + " '" + name + "'; the " + kind +
                       "s are: " + llvm::join(names, ", "));
}

static void specializeArgument(func::FuncOp function, unsigned position,
                               ArrayRef<int64_t> shape) {
  BlockArgument argument = function.getArgument(position);
  auto declared = cast<TensorType>(argument.getType());
  if (declared.hasStaticShape() || llvm::is_contained(shape, -1))
    return;
  function.getContext()->loadDialect<tensor::TensorDialect>();
  auto builder = OpBuilder::atBlockBegin(argument.getOwner());
  argument.setType(declared.clone(shape));
  auto widen =
      tensor::CastOp::create(builder, argument.getLoc(), declared, argument);
  argument.replaceAllUsesExcept(widen, widen);
  function.setFunctionType(builder.getFunctionType(
      function.front().getArgumentTypes(), function.getResultTypes()));
}

static llvm::Error bindFeeds(Program &program,
                             const tf::ImportOptions &options) {
  SmallVector<unsigned> positions = getInputPositions(program.function);
  if (options.feeds.empty() && options.feedDeclaredInputs) {
    program.inputs = positions;
    return llvm::Error::success();
  }
  std::vector<TensorSpec> specs = describeFunction(program.function).inputs;
  for (const tf::Feed &feed : options.feeds) {
    auto index = findName(specs, feed.name, "input");
    if (!index)
      return index.takeError();
    if (llvm::is_contained(program.inputs, positions[*index]))
      return makeError(ErrorCode::InvalidArgument,
                       "input '" + feed.name + "' is given twice");
    program.inputs.push_back(positions[*index]);
    if (!feed.type || !feed.type->shape)
      continue;
    if (!specs[*index].accepts(feed.type->dtype, *feed.type->shape))
      return makeInputError(specs[*index], *feed.type);
    if (!options.dynamic)
      specializeArgument(program.function, positions[*index],
                         *feed.type->shape);
  }
  for (auto [position, spec] : llvm::zip_equal(positions, specs))
    if (!llvm::is_contained(program.inputs, position))
      return makeError(ErrorCode::InvalidArgument,
                       "input '" + spec.name + "' of type " +
                           spec.describeType() + " has no value");
  return llvm::Error::success();
}

static llvm::Error bindFetches(Program &program,
                               ArrayRef<std::string> fetches) {
  SmallVector<unsigned> positions = getOutputPositions(program.function);
  if (fetches.empty())
    program.outputs = positions;
  std::vector<TensorSpec> specs = describeFunction(program.function).outputs;
  for (StringRef name : fetches) {
    auto index = findName(specs, name, "output");
    if (!index)
      return index.takeError();
    program.outputs.push_back(positions[*index]);
  }
  return llvm::Error::success();
}

llvm::Expected<Program> spool::loadMLIRFile(StringRef path,
                                            MLIRContext &context,
                                            const tf::ImportOptions &options) {
  Program program;
  if (llvm::Error error = parse(path, context).moveInto(program.module))
    return error;
  if (llvm::Error error = findEntry(*program.module, options.signature)
                              .moveInto(program.function))
    return error;
  if (llvm::Error error = checkEntryFunction(program.function))
    return error;
  isolateEntry(*program.module, program.function);
  if (llvm::Error error = bindFeeds(program, options))
    return error;
  if (llvm::Error error = bindFetches(program, options.fetches))
    return error;
  return program;
}
