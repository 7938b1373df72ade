//===- EntryFunction.cpp - Build the function that runs a model -----------===//

#include "EntryFunction.h"

#include "Constants.h"
#include "Scheduler.h"
#include "SharedWeights.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Module.h"
#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Error.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

namespace {
class EntryBuilder {
public:
  EntryBuilder(func::FuncOp function, const ModelFile &file,
               const ImportOptions &options)
      : function(function), entry(*function.addEntryBlock()),
        emitter(entry, function.getLoc(), state),
        importer(emitter, file, options) {
    if (options.sharesWeights)
      shareWeights(emitter, file);
  }

  llvm::Error build(const Slice &slice, ArrayRef<TensorSpec> inputs,
                    ArrayRef<TensorSpec> heldVariables,
                    const Interface &interface);
  ArrayRef<StringRef> getStrings() const { return emitter.getStrings(); }

private:
  void locate(StringRef name) {
    emitter.loc = NameLoc::get(emitter.builder.getStringAttr(name));
  }
  DictionaryAttr getAttrs(StringRef name, DType dtype, Attribute variable);
  Tensor addArgument(const TensorSpec &spec, Attribute initialValue = {});
  void addVariableArguments();
  void addResult(StringRef name, const Tensor &tensor, Attribute variable = {});
  void addVariableResult(const Variable &variable);

  func::FuncOp function;
  Block &entry;
  Tensors state;
  Emitter emitter;
  SchedulingImporter importer;
  /// Of the assigned variables. One without a saved value is absent, and is no
  /// argument: it lives for a single call.
  Tensors initialState;
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> argumentAttrs, resultAttrs;
};
} // namespace

DictionaryAttr EntryBuilder::getAttrs(StringRef name, DType dtype,
                                      Attribute variable) {
  NamedAttrList attrs = getCallerAttrs(function.getContext(), name, dtype);
  if (variable)
    attrs.append(kVariableAttr, variable);
  return attrs.getDictionary(function.getContext());
}

Tensor EntryBuilder::addArgument(const TensorSpec &spec,
                                 Attribute initialValue) {
  locate(spec.name);
  auto sizes = llvm::map_to_vector(*spec.shape, [](int64_t size) {
    return size < 0 ? ShapedType::kDynamic : size;
  });
  Value argument = entry.addArgument(
      RankedTensorType::get(sizes, emitter.getType(spec.dtype)), emitter.loc);
  argumentAttrs.push_back(getAttrs(spec.name, spec.dtype, initialValue));
  Tensor tensor = Tensor::get(emitter, argument, spec.dtype);
  emitter.keepBody();
  return tensor;
}

void EntryBuilder::addVariableArguments() {
  for (const Variable *variable :
       importer.variables.getAssigned().drop_front(initialState.size())) {
    if (variable->held) {
      initialState.push_back(variable->held);
      continue;
    }
    locate(variable->name);
    // The first value of an argument is a dense attribute.
    llvm::SaveAndRestore copies(emitter.shareBytes, {nullptr});
    Tensor value = importer.variables.readSaved(*variable);
    if (value && value.dtype == DType::String) {
      emitter.refuse(ErrorCode::Unimplemented,
                     "assigning a saved variable of strings is not supported");
      value = {};
    }
    DenseElementsAttr saved;
    if (value && matchPattern(value.value, m_Constant(&saved)))
      value = addArgument({variable->name, variable->dtype,
                           llvm::to_vector(saved.getType().getShape())},
                          saved);
    if (value && !variable->random.empty()) {
      NamedAttrList attrs(argumentAttrs.back());
      attrs.append(kRandomAttr,
                   emitter.builder.getStringAttr(variable->random));
      argumentAttrs.back() = attrs.getDictionary(function.getContext());
    }
    initialState.push_back(value);
  }
}

void EntryBuilder::addResult(StringRef name, const Tensor &tensor,
                             Attribute variable) {
  locate(name);
  if (tensor.kind != Kind::Data)
    return emitter.refuse(ErrorCode::Unimplemented,
                          describe(tensor.kind) + " cannot be an output");
  results.push_back(tensor.value);
  resultAttrs.push_back(getAttrs(name, tensor.dtype, variable));
}

void EntryBuilder::addVariableResult(const Variable &variable) {
  const Tensor &initial = initialState[*variable.slot];
  Tensor last = emitter.state[*variable.slot];
  if (!initial || variable.random == "seed" ||
      (!variable.held && last.value == initial.value))
    return;
  locate(variable.name);
  auto argument = cast<BlockArgument>(initial.value);
  if (variable.keepsShape) {
    Condition keepsShape =
        last.isRanked() && last.getRank() == initial.getRank();
    for (auto [size, initialSize] : llvm::zip(last.shape, initial.shape))
      keepsShape = keepsShape && size == initialSize;
    build::check(emitter, keepsShape, ErrorCode::Unimplemented,
                 Message("a variable has to keep its shape ", initial.shape,
                         " from call to call"));
    last = Tensor::get(emitter, last.value, last.dtype, initial.shape);
  }
  addResult(variable.name, last,
            variable.held
                ? Attribute()
                : emitter.builder.getI64IntegerAttr(argument.getArgNumber()));
}

llvm::Error EntryBuilder::build(const Slice &slice, ArrayRef<TensorSpec> inputs,
                                ArrayRef<TensorSpec> heldVariables,
                                const Interface &interface) {
  importer.findGradient = interface.findGradient;
  if (llvm::Error error = importer.prepare(slice))
    return error;
  Tensors arguments, outputs;
  for (const TensorSpec &input : inputs) {
    locate(input.name);
    if (!checkShape(emitter, Shape(input.shape->begin(), input.shape->end())))
      return makeError(emitter.getFailure()->code,
                       emitter.getFailure()->message);
    arguments.push_back(addArgument(input));
  }
  for (const TensorSpec &held : heldVariables) {
    if (!held.shape)
      return makeNodeError(held.name, "the variable's rank must be given");
    if (!importer.variables.hold(held.name, addArgument(held)))
      return makeNodeError(held.name, "there is no such variable of " +
                                          getName(held.dtype) +
                                          " left to hold");
  }

  // What an attempt learns only ever widens a type, so the attempts end.
  do {
    emitter.restartBody();
    addVariableArguments();
    emitter.state = initialState;
    outputs = importer.importSlice(slice, arguments, /*path=*/0);
  } while (emitter.isOutdated && !emitter.hasRefused());

  // A variable that is fetched gives the value that it ends with.
  for (Tensor &output : outputs)
    if (output.variable && !interface.hasFinalTensors && !emitter.isHalted())
      output = importer.variables.read(*output.variable);
  if (emitter.isHalted()) {
    // Every call fails, though how depends on the inputs.
    emitter.resume();
    emitter.state = initialState;
    outputs.assign(interface.outputNames.size(),
                   Tensor::get(Scalar::get(emitter, DType::Float32, 0)));
  }
  for (auto [name, output] : llvm::zip_equal(interface.outputNames, outputs))
    if (output.kind == Kind::Data || !interface.hasFinalTensors)
      addResult(name, output);
  if (!emitter.getFailure())
    for (const Variable *variable : importer.variables.getAssigned())
      addVariableResult(*variable);
  if (const std::optional<Failure> &failure = emitter.getFailure())
    return makeError(failure->code, failure->message);

  emitter.create<func::ReturnOp>(results);
  emitter.keepBody();
  function.setType(emitter.builder.getFunctionType(
      entry.getArgumentTypes(), ValueRange(results).getTypes()));
  function.setAllArgAttrs(argumentAttrs);
  function.setAllResultAttrs(resultAttrs);
  return llvm::Error::success();
}

llvm::Expected<OwningOpRef<ModuleOp>>
tf::buildEntryFunction(MLIRContext &context, const ModelFile &file,
                       const Slice &slice, ArrayRef<TensorSpec> inputs,
                       const ImportOptions &options,
                       const Interface &interface) {
  OwningOpRef<ModuleOp> module = createModule(context);
  auto function = cast<func::FuncOp>(module->getBody()->front());
  EntryBuilder entry(function, file, options);
  if (llvm::Error error =
          entry.build(slice, inputs, options.heldVariables, interface))
    return error;
  if (llvm::Error error = finishModule(*module, entry.getStrings()))
    return error;
  return module;
}
