//===- EntryFunction.cpp - Build the function that runs a model -----------===//

#include "EntryFunction.h"

#include "Sequences.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/Constants.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Module.h"
#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Error.h"

using namespace spool;
using namespace spool::onnx;

using mlir::DictionaryAttr;
using mlir::NamedAttrList;
using mlir::func::FuncOp;

namespace {
class EntryBuilder {
public:
  EntryBuilder(FuncOp function, const ModelFile &file,
               const Interface &interface, const ImportOptions &options)
      : function(function), entry(*function.addEntryBlock()),
        interface(interface), options(options),
        emitter(entry, function.getLoc(), state),
        importer(emitter, file, interface.planner, options, interface.plan) {}

  llvm::Error build();

private:
  Tensor addArgument(const TensorSpec &spec, const NamedAttrList &more = {});
  void addRandomState(const proto::Node &node);
  void addResult(const Twine &name, const Tensor &tensor,
                 const NamedAttrList &more = {});
  void addOutput(StringRef name, const Edge &output);
  Edge getInput(StringRef name);
  void buildBody();

  FuncOp function;
  mlir::Block &entry;
  const Interface &interface;
  const ImportOptions &options;
  Tensors state, initialState;
  llvm::StringMap<Tensor> arguments;
  /// The slot of the stream that all random nodes without a seed share.
  std::optional<size_t> unseeded;
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> argumentAttrs, resultAttrs;

public:
  Emitter emitter;
  Importer importer;
};
} // namespace

Tensor EntryBuilder::addArgument(const TensorSpec &spec,
                                 const NamedAttrList &more) {
  importer.locate(spec.name);
  auto sizes = llvm::map_to_vector(*spec.shape, [](int64_t size) {
    return size < 0 ? mlir::ShapedType::kDynamic : size;
  });
  Value argument = entry.addArgument(
      mlir::RankedTensorType::get(sizes, emitter.getType(spec.dtype)),
      emitter.loc);
  NamedAttrList attrs =
      getCallerAttrs(function.getContext(), spec.name, spec.dtype);
  attrs.append(more);
  argumentAttrs.push_back(attrs.getDictionary(function.getContext()));
  Tensor tensor = Tensor::get(emitter, argument, spec.dtype);
  emitter.keepBody();
  return tensor;
}

void EntryBuilder::addRandomState(const proto::Node &node) {
  bool isSeeded =
      llvm::any_of(node.attribute(), [](const proto::Attribute &attribute) {
        return attribute.name() == "seed";
      });
  importer.randomSlots[&node] =
      isSeeded || !unseeded ? initialState.size() : *unseeded;
  if (!isSeeded && unseeded)
    return;
  if (!isSeeded)
    unseeded = initialState.size();
  SmallVector<int64_t> shape(!isSeeded, 3);
  mlir::Builder &builder = emitter.builder;
  NamedAttrList attrs;
  attrs.set(kVariableAttr, builder.getZeroAttr(mlir::RankedTensorType::get(
                               shape, builder.getI64Type())));
  attrs.set(kRandomAttr, builder.getStringAttr(isSeeded ? "counter" : "seed"));
  std::string name =
      "random:" + std::to_string(importer.file.numbers.lookup(&node));
  initialState.push_back(addArgument({name, DType::UInt64, shape}, attrs));
}

void EntryBuilder::addResult(const Twine &name, const Tensor &tensor,
                             const NamedAttrList &more) {
  NamedAttrList attrs =
      getCallerAttrs(function.getContext(), name.str(), tensor.dtype);
  attrs.append(more);
  results.push_back(tensor.value);
  resultAttrs.push_back(attrs.getDictionary(function.getContext()));
}

void EntryBuilder::addOutput(StringRef name, const Edge &output) {
  importer.locate(name);
  if (output.kind == Kind::Data)
    addResult(name, output);
  else if (!options.flattensOutputs)
    emitter.refuse(ErrorCode::Unimplemented,
                   "a sequence can be an output only of spool.load in Python");
  else
    for (auto [part, suffix] : llvm::zip_equal(
             packSequence(output), std::array<StringRef, 2>{"", kShapesSuffix}))
      addResult(name + suffix, part);
  if (!options.flattensOutputs)
    check(
        emitter, output.isPresent, ErrorCode::Unimplemented,
        Message(
            "an empty optional can be an output only of spool.load in Python"));
  else if (!output.isPresent.isTrue())
    addResult(name + kPresentSuffix,
              Tensor::get(Scalar::fromCondition(emitter, output.isPresent)));
}

Edge EntryBuilder::getInput(StringRef name) {
  importer.locate(name);
  std::optional<DeclaredType> type = interface.findInputType(name);
  if (!type || (!type->isSequence && arguments.contains(name)))
    return arguments.at(name);
  Container &lists = importer.getContainer(/*path=*/0, name.data(),
                                           type->spec.dtype, /*number=*/0);
  if (!arguments.contains(name))
    return makeEmptyOptional(emitter, *type, lists);
  return unpackSequence(arguments.at(name),
                        arguments.at((name + kShapesSuffix).str()), type->spec,
                        lists);
}

void EntryBuilder::buildBody() {
  const Plan &plan = interface.plan;
  state = initialState;
  importer.dequantized.clear();
  results.clear();
  resultAttrs.clear();
  Frame frame{importer.file.opset};
  // All that the graph does not define are optional inputs that are left out.
  Scope omitted{frame};
  for (StringRef name : plan.captures)
    omitted.values[name] = getInput(name);
  Edges inputs;
  for (StringRef name : plan.inputs)
    inputs.push_back(getInput(name));
  Edges outputs = importer.importGraph(plan, inputs, frame, &omitted);
  for (auto [name, output] : llvm::zip(plan.outputs, outputs))
    addOutput(name, output);
  if (emitter.isHalted()) {
    // Every call fails, though how depends on the inputs.
    emitter.resume();
    results.clear();
    resultAttrs.clear();
    for (StringRef name : plan.outputs)
      addResult(name, zeros(emitter, DType::Float32, {}));
    return;
  }
  for (auto [slot, initial] : llvm::enumerate(initialState)) {
    if (slot == unseeded)
      continue;
    unsigned position =
        llvm::cast<mlir::BlockArgument>(initial.value).getArgNumber();
    NamedAttrList attrs;
    attrs.set(kVariableAttr, emitter.builder.getI64IntegerAttr(position));
    addResult("random:" + Twine(slot), state[slot], attrs);
  }
}

llvm::Error EntryBuilder::build() {
  for (auto [index, name] : llvm::enumerate(interface.arguments)) {
    Expected<TensorSpec> spec = interface.getSpec(index, options);
    if (!spec)
      return spec.takeError();
    importer.locate(name);
    if (!checkShape(emitter, Shape(spec->shape->begin(), spec->shape->end())))
      return makeError(emitter.getFailure()->code,
                       emitter.getFailure()->message);
    arguments[name] = addArgument(*spec);
  }
  for (const proto::Node *node : interface.planner.randomNodes)
    addRandomState(*node);

  // What an attempt learns only ever widens a type, so the attempts end.
  do {
    emitter.restartBody();
    buildBody();
  } while (emitter.isOutdated && !emitter.hasRefused());
  if (const std::optional<Failure> &failure = emitter.getFailure())
    return makeError(failure->code, failure->message);

  emitter.create<mlir::func::ReturnOp>(results);
  emitter.keepBody();
  function.setType(emitter.builder.getFunctionType(
      entry.getArgumentTypes(), mlir::ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttrs);
  function.setAllResultAttrs(resultAttrs);
  return llvm::Error::success();
}

Expected<ImportedProgram> onnx::buildEntryFunction(
    mlir::MLIRContext &context, const std::shared_ptr<const ModelFile> &file,
    const Interface &interface, const ImportOptions &options) {
  mlir::OwningOpRef<mlir::ModuleOp> module = createModule(context);
  bool makesGuesses = false;
  {
    EntryBuilder entry(llvm::cast<FuncOp>(module->getBody()->front()), *file,
                       interface, options);
    if (options.sharesWeights)
      shareWeights(entry.emitter, file->weights, file);
    if (llvm::Error error = entry.build())
      return error;
    if (llvm::Error error = finishModule(*module, entry.emitter.getStrings()))
      return error;
    makesGuesses = entry.importer.hasGuessed;
  }
  Expected<ImportedProgram> program = makeProgram(std::move(module));
  if (program)
    program->makesGuesses = makesGuesses;
  return program;
}
