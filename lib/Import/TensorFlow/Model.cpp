//===- Model.cpp - TensorFlow models, and their import as IR --------------===//

#include "spool/Import/TensorFlow/Model.h"

#include "AssertionData.h"
#include "Constants.h"
#include "EntryFunction.h"
#include "Graph/Implementations.h"
#include "Interface.h"
#include "LookupTables.h"
#include "ModelFile.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Source/Binding.h"
#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Error.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;
using llvm::Expected;

Model::Model(std::unique_ptr<ModelFile> file) : file(std::move(file)) {
  selectImplementations(this->file->graph);
}
Model::Model(Model &&) noexcept = default;
Model &Model::operator=(Model &&) noexcept = default;
Model::~Model() = default;

bool Model::hasOp(StringRef name) { return OpTable::get().find(name); }

namespace {
/// The part of a model between the inputs and outputs that options choose.
class Selection {
public:
  explicit Selection(const ModelFile &file) : file(file) {}

  llvm::Error select(const ImportOptions &options) {
    llvm::Error error = selectFrom(plainer ? *plainer : file.graph, options);
    if ((!error && isSupported()) || !dropAssertionData())
      return error;
    llvm::consumeError(std::move(error));
    return selectFrom(*plainer, options);
  }

  /// Has `select` leave out what assertions show, if that is any change.
  bool dropAssertionData() {
    return !plainer && (plainer = hideAssertionData(file.graph));
  }

  /// Has the import refuse custom gradients, if it has tried any.
  bool dropGradients() {
    return hasTriedGradient && std::exchange(usesGradients, false);
  }

  Interface interface;
  const Slice *slice = nullptr;

private:
  const Slice *findGradient(StringRef name) {
    const proto::FunctionDef *function = library->findFunction(name);
    if (!usesGradients || !function)
      return nullptr;
    hasTriedGradient = true;
    auto graph = library->getFunction(*function);
    if (llvm::errorToBool(graph.takeError()))
      return nullptr;
    auto whole =
        demand->getSlice(*graph, llvm::BitVector(graph->results.size(), true));
    if (llvm::errorToBool(whole.takeError()) || !findMissingOps(*whole).empty())
      return nullptr;
    return &*whole;
  }

  bool isSupported() const {
    return findMissingOps(*slice).empty() &&
           llvm::all_of(
               llvm::seq(numGivenInputs, interface.feeds.size()),
               [&](size_t input) {
                 return getDeclaredType(file, interface, input).has_value();
               });
  }

  llvm::Error selectFrom(const proto::GraphDef &graph,
                         const ImportOptions &options) {
    demand.emplace(library.emplace(graph));
    numGivenInputs = options.feeds.size();
    if (llvm::Error error =
            resolveInterface(file, *library, options).moveInto(interface))
      return error;
    interface.findGradient = [this](StringRef name) {
      return findGradient(name);
    };
    if (llvm::Error error = prune())
      return error;
    if (!options.feedDeclaredInputs || !options.feeds.empty())
      return llvm::Error::success();
    addDeclaredInputs(interface, *slice);
    return prune();
  }

  llvm::Error prune() {
    auto graph =
        library->getMain(interface.feeds, interface.fetches, interface.targets);
    if (!graph)
      return graph.takeError();
    auto needed =
        demand->getSlice(*graph, llvm::BitVector(graph->results.size(), true));
    if (!needed)
      return needed.takeError();
    slice = &*needed;
    return llvm::Error::success();
  }

  const ModelFile &file;
  std::optional<proto::GraphDef> plainer;
  std::optional<Library> library;
  std::optional<DemandAnalysis> demand;
  size_t numGivenInputs = 0;
  bool usesGradients = true, hasTriedGradient = false;
};
} // namespace

/// Also refuses a part that needs ops which Spool lacks.
static llvm::Error selectSupported(Selection &selection, const ModelFile &file,
                                   const ImportOptions &options) {
  if (llvm::Error error = selection.select(options))
    return error;
  return refuseMissingOps(findMissingOps(*selection.slice));
}

static Expected<OwningOpRef<ModuleOp>>
importSelection(MLIRContext &context, Selection &selection,
                const ModelFile &file, const ImportOptions &options) {
  if (llvm::Error error = selectSupported(selection, file, options))
    return error;
  const Interface &interface = selection.interface;
  if (interface.fetches.empty() && interface.targets.empty())
    return makeError(ErrorCode::InvalidArgument,
                     "the model has no final tensor, so name an output");

  SmallVector<TensorSpec> inputs;
  for (size_t input : llvm::seq(interface.feeds.size())) {
    Expected<TensorSpec> type = getInputType(file, interface, options, input);
    if (!type)
      return type.takeError();
    inputs.push_back(std::move(*type));
  }
  return buildEntryFunction(context, file, *selection.slice, inputs, options,
                            interface);
}

Expected<OwningOpRef<ModuleOp>>
Model::import(MLIRContext &context, const ImportOptions &options) const {
  Selection selection(*file);
  auto module = importSelection(context, selection, *file, options);
  // Neither of these may keep the model itself from running.
  while (!module &&
         (selection.dropGradients() || selection.dropAssertionData())) {
    llvm::consumeError(module.takeError());
    module = importSelection(context, selection, *file, options);
  }
  return module;
}

Expected<ImportedProgram>
Model::loadProgram(MLIRContext &context, const ImportOptions &options) const {
  auto module = import(context, options);
  if (!module)
    return module.takeError();
  return makeProgram(std::move(*module));
}

std::vector<std::string> Model::getSignatureKeys() const {
  auto keys = llvm::make_first_range(file->signatures);
  return {keys.begin(), keys.end()};
}

Expected<std::vector<Feed>>
Model::describeInputs(const ImportOptions &options) const {
  Selection selection(*file);
  if (llvm::Error error = selectSupported(selection, *file, options))
    return error;
  std::vector<Feed> inputs;
  for (auto [input, name] : llvm::enumerate(selection.interface.inputNames))
    inputs.push_back(
        {name, getDeclaredType(*file, selection.interface, input)});
  return inputs;
}

Expected<OrderDescription>
Model::describeOrder(const ImportOptions &options) const {
  Interface interface;
  if (llvm::Error error = findSignature(*file, options.signature, interface))
    return error;
  const Signature *signature = interface.signature;
  if (!signature)
    return OrderDescription();
  bool isUnknown = options.feeds.empty() && signature->inputs.size() > 1 &&
                   !llvm::equal(llvm::make_first_range(signature->inputs),
                                signature->savedOrder);
  return OrderDescription{interface.key, isUnknown, signature->savedOrder,
                          options.fetches.empty()};
}

std::vector<SavedVariable> Model::getVariables() const {
  std::vector<SavedVariable> variables;
  llvm::StringSet<> unknown(llvm::from_range, file->mainOp.variables);
  for (const auto &[node, value] : file->variables)
    if (std::optional<DType> dtype = readDType(value.dtype());
        dtype && dtype != DType::String && !unknown.contains(node))
      variables.push_back(
          {file->getVariableName(node),
           {*dtype,
            *readShape(value.tensor_shape()),
            {std::shared_ptr<void>(),
             const_cast<char *>(value.tensor_content().data())}}});
  llvm::sort(variables, [](const SavedVariable &lhs, const SavedVariable &rhs) {
    return lhs.name < rhs.name;
  });
  return variables;
}

static void assignVariables(ModelFile &file, ModelSource::Evaluator evaluate) {
  MainOp &mainOp = file.mainOp;
  if (mainOp.variables.empty())
    return;
  ImportOptions options;
  options.targets = mainOp.targets;
  options.fetches = std::exchange(mainOp.variables, {});
  Expected<std::vector<TensorData>> values = evaluate(options);
  if (!values) {
    mainOp.variables = options.fetches;
    mainOp.obstacle = toString(values.takeError());
    return;
  }
  for (auto [node, value] : llvm::zip_equal(options.fetches, *values))
    file.variables[node] = makeTensorProto(value);
}

void Model::initialize(Evaluator evaluate) {
  llvm::SaveAndRestore isInitializing(file->isInitializing, true);
  assignVariables(*file, evaluate);
  fillTables(*file, evaluate);
}

static std::optional<std::vector<TensorSpec>>
findOutputTypes(const Model &model, MLIRContext &context,
                const ImportOptions &options) {
  auto module = llvm::expectedToStdOptional(model.import(context, options));
  if (!module)
    return std::nullopt;
  auto function = *(*module)->getOps<func::FuncOp>().begin();
  // A function that always fails has stand-ins for its results.
  for (CheckOp check : function.getOps<CheckOp>())
    if (matchPattern(check.getCondition(), m_Zero()))
      return std::nullopt;
  return describeFunction(function).outputs;
}

/// The outputs' dtypes do not depend on the ranks that the inputs leave open,
/// so any rank that imports tells them.
static std::optional<std::vector<TensorSpec>>
findOutputDTypes(const Model &model, MLIRContext &context,
                 ImportOptions options, ArrayRef<TensorSpec> inputs) {
  if (llvm::all_of(inputs, [](const TensorSpec &input) {
        return input.shape.has_value();
      }))
    return std::nullopt;
  for (int64_t rank : llvm::seq(kMaxDynamicRank)) {
    options.feeds.clear();
    for (TensorSpec input : inputs) {
      input.shape = input.shape.value_or(SmallVector<int64_t>(rank, -1));
      options.feeds.push_back({input.name, input});
    }
    if (auto specs = findOutputTypes(model, context, options)) {
      for (TensorSpec &spec : *specs)
        spec.shape.reset();
      return specs;
    }
  }
  return std::nullopt;
}

/// A plain graph does not declare its outputs, so only an import can tell their
/// types. Why that fails is for a later import to report.
static void describeOutputs(const Model &model, MLIRContext &context,
                            const ImportOptions &options,
                            const Interface &interface,
                            SignatureDescription &description) {
  if (interface.signature) {
    for (const auto &[key, tensor] : interface.signature->outputs) {
      if (std::optional<TensorSpec> spec = getSpec(key, tensor))
        description.outputs.push_back(*spec);
      else
        description.otherOutputs.push_back(key);
    }
    return;
  }
  auto specs = findOutputTypes(model, context, options);
  if (!specs)
    specs = findOutputDTypes(model, context, options, description.inputs);
  if (specs)
    description.outputs = std::move(*specs);
  else
    description.otherOutputs = interface.outputNames;
}

Expected<std::vector<SignatureDescription>>
Model::describe(MLIRContext &context) const {
  std::vector<SignatureDescription> descriptions(
      std::max<size_t>(file->signatures.size(), 1));
  for (auto [description, entry] : llvm::zip(descriptions, file->signatures))
    description.key = entry.first;

  for (SignatureDescription &description : descriptions) {
    ImportOptions options;
    options.signature = description.key;
    options.feedDeclaredInputs = true;
    Selection selection(*file);
    if (llvm::Error error = selection.select(options))
      return error;
    description.missingOps = findMissingOps(*selection.slice);
    const Interface &interface = selection.interface;
    for (auto [input, name] : llvm::enumerate(interface.inputNames)) {
      if (auto type = getDeclaredType(*file, interface, input))
        description.inputs.push_back(*type);
      else
        description.otherInputs.push_back(name);
    }
    describeOutputs(*this, context, options, interface, description);
  }
  return descriptions;
}
