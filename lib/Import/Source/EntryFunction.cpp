//===- EntryFunction.cpp - The signature of a model's function ------------===//

#include "spool/Import/Source/EntryFunction.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Runtime/Host/Instance.h"
#include "spool/Support/Error.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace spool;

static std::optional<TensorSpec> describe(Type type, DictionaryAttr attributes,
                                          const Twine &defaultName) {
  NamedAttrList list(attributes);
  auto tensor = dyn_cast<TensorType>(type);
  if (!tensor)
    return std::nullopt;
  std::optional<DType> dtype =
      getDType(tensor.getElementType(), list.get(kUnsignedAttr) != nullptr);
  if (list.get(kStringAttr))
    dtype = dtype == DType::Int64 ? std::optional(DType::String) : std::nullopt;
  if (!dtype)
    return std::nullopt;
  auto name = dyn_cast_or_null<StringAttr>(list.get(kNameAttr));
  TensorSpec spec{name ? name.str() : defaultName.str(), *dtype, std::nullopt};
  if (tensor.hasRank())
    spec.shape = llvm::map_to_vector(tensor.getShape(), [](int64_t size) {
      return ShapedType::isDynamic(size) ? int64_t{-1} : size;
    });
  return spec;
}

static std::optional<TensorSpec> tryDescribeArgument(func::FuncOp function,
                                                     unsigned position) {
  return describe(function.getArgumentTypes()[position],
                  function.getArgAttrDict(position), "arg" + Twine(position));
}

static std::optional<TensorSpec> tryDescribeResult(func::FuncOp function,
                                                   unsigned position) {
  return describe(function.getResultTypes()[position],
                  function.getResultAttrDict(position),
                  "result" + Twine(position));
}

NamedAttrList spool::getCallerAttrs(MLIRContext *context, StringRef name,
                                    DType dtype) {
  NamedAttrList attributes;
  attributes.set(kNameAttr, StringAttr::get(context, name));
  if (isUnsigned(dtype) || dtype == DType::String)
    attributes.set(isUnsigned(dtype) ? kUnsignedAttr : kStringAttr,
                   UnitAttr::get(context));
  return attributes;
}

TensorSpec spool::describeArgument(func::FuncOp function, unsigned position) {
  return *tryDescribeArgument(function, position);
}

static TensorSpec describeResult(func::FuncOp function, unsigned position) {
  return *tryDescribeResult(function, position);
}

/// Whether every tensor of type `narrow` also has type `wide`.
static bool refines(Type narrow, Type wide) {
  return getElementTypeOrSelf(narrow) == getElementTypeOrSelf(wide) &&
         succeeded(verifyCompatibleShape(narrow, wide)) &&
         (isa<UnrankedTensorType>(wide) ||
          tensor::preservesStaticInformation(wide, narrow));
}

llvm::Error spool::checkEntryFunction(func::FuncOp function) {
  auto refuse = [&](const Twine &what, unsigned position, const Twine &reason) {
    return makeError(ErrorCode::InvalidArgument,
                     what + " " + Twine(position) + " of @" +
                         function.getName() + " " + reason);
  };
  constexpr StringLiteral kNotATensor =
      "is not a tensor of bools, signless integers, floats or complex numbers";
  if (function.isExternal())
    return makeError(ErrorCode::InvalidArgument,
                     "@" + function.getName() + " has no body");

  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes())) {
    if (!tryDescribeArgument(function, position))
      return refuse("argument", position, kNotATensor);
    Attribute initial = function.getArgAttr(position, kVariableAttr);
    auto elements = dyn_cast_or_null<DenseElementsAttr>(initial);
    if (initial && !(elements && refines(elements.getType(), type)))
      return refuse("argument", position,
                    "needs dense elements of its type as its initial value");
    if (initial && function.getArgAttr(position, kStringAttr))
      return refuse("argument", position,
                    "is a variable, so it cannot hold strings");
    Attribute random = function.getArgAttr(position, kRandomAttr);
    Builder builder(function);
    bool isSeed =
        random == builder.getStringAttr("seed") &&
        type == RankedTensorType::get(kSeedWords, builder.getI64Type());
    if (random &&
        !(initial && (isSeed || random == builder.getStringAttr("counter"))))
      return refuse(
          "argument", position,
          "must be a variable that is a counter, or a seed of three i64");
  }
  for (auto [position, type] : llvm::enumerate(function.getResultTypes())) {
    if (!tryDescribeResult(function, position))
      return refuse("result", position, kNotATensor);
    Attribute target = function.getResultAttr(position, kVariableAttr);
    if (!target)
      continue;
    auto integer = dyn_cast<IntegerAttr>(target);
    uint64_t argument =
        integer ? integer.getValue().getLimitedValue() : UINT64_MAX;
    if (argument >= function.getNumArguments() ||
        !function.getArgAttr(argument, kVariableAttr) ||
        !refines(type, function.getArgumentTypes()[argument]))
      return refuse("result", position,
                    "must name an argument that is a variable of its type");
  }
  return llvm::Error::success();
}

SmallVector<unsigned> spool::getInputPositions(func::FuncOp function) {
  return llvm::filter_to_vector(
      llvm::seq(function.getNumArguments()), [&](unsigned position) {
        return !function.getArgAttr(position, kVariableAttr);
      });
}

SmallVector<unsigned> spool::getOutputPositions(func::FuncOp function) {
  return llvm::filter_to_vector(
      llvm::seq(function.getNumResults()), [&](unsigned position) {
        return !function.getResultAttr(position, kVariableAttr);
      });
}

llvm::Expected<ImportedProgram>
spool::makeProgram(OwningOpRef<ModuleOp> module) {
  auto function = module->lookupSymbol<func::FuncOp>("main");
  if (llvm::Error error = checkEntryFunction(function))
    return error;
  return ImportedProgram{std::move(module), function,
                         getInputPositions(function),
                         getOutputPositions(function)};
}

SignatureDescription spool::describeFunction(func::FuncOp function) {
  SignatureDescription description;
  description.key = function.getName();
  for (unsigned position : getInputPositions(function))
    description.inputs.push_back(describeArgument(function, position));
  for (unsigned position : getOutputPositions(function))
    description.outputs.push_back(describeResult(function, position));
  return description;
}

llvm::Expected<TensorData> spool::getInitialValue(func::FuncOp function,
                                                  unsigned position) {
  auto elements =
      function.getArgAttrOfType<DenseElementsAttr>(position, kVariableAttr);
  DType dtype = describeArgument(function, position).dtype;
  auto tensor = TensorData::allocate(dtype, elements.getType().getShape());
  if (!tensor)
    return tensor;
  MutableArrayRef<char> bytes = tensor->getBytes();
  if (dtype == DType::Bool) {
    llvm::copy(elements.getValues<bool>(), bytes.begin());
    return tensor;
  }
  // A splat stores one element, which repeats.
  for (char *next = bytes.begin(); next != bytes.end();)
    next = llvm::copy(elements.getRawData(), next);
  return tensor;
}

static void replaceWithInitialValue(func::FuncOp function, unsigned position) {
  BlockArgument argument = function.getArgument(position);
  auto builder = OpBuilder::atBlockBegin(argument.getOwner());
  function.getContext()
      ->loadDialect<arith::ArithDialect, tensor::TensorDialect>();
  Value constant = arith::ConstantOp::create(
      builder, argument.getLoc(),
      function.getArgAttrOfType<DenseElementsAttr>(position, kVariableAttr));
  argument.replaceAllUsesWith(builder.createOrFold<tensor::CastOp>(
      argument.getLoc(), argument.getType(), constant));
}

/// Keeps only the arguments and results at these positions, in this order, with
/// the attributes that callers see. The other arguments have no uses.
static void selectSignature(func::FuncOp function, ArrayRef<unsigned> arguments,
                            ArrayRef<unsigned> results) {
  Builder builder(function);
  auto getAttributes = [&](const TensorSpec &spec) {
    return getCallerAttrs(builder.getContext(), spec.name, spec.dtype)
        .getDictionary(builder.getContext());
  };

  Block &entry = function.front();
  unsigned numOldArguments = entry.getNumArguments();
  SmallVector<DictionaryAttr> argumentAttributes;
  for (unsigned position : arguments) {
    BlockArgument old = entry.getArgument(position);
    old.replaceAllUsesWith(entry.addArgument(old.getType(), old.getLoc()));
    argumentAttributes.push_back(
        getAttributes(describeArgument(function, position)));
  }
  entry.eraseArguments(0, numOldArguments);

  SmallVector<Type> resultTypes;
  SmallVector<DictionaryAttr> resultAttributes;
  for (unsigned position : results) {
    resultTypes.push_back(function.getResultTypes()[position]);
    resultAttributes.push_back(
        getAttributes(describeResult(function, position)));
  }
  for (auto exit : function.getOps<func::ReturnOp>())
    exit->setOperands(llvm::map_to_vector(
        results, [&](unsigned position) { return exit.getOperand(position); }));

  function.setFunctionType(
      builder.getFunctionType(entry.getArgumentTypes(), resultTypes));
  function.setAllArgAttrs(argumentAttributes);
  function.setAllResultAttrs(resultAttributes);
}

llvm::Expected<CallingConvention>
spool::arrangeSignature(const ImportedProgram &program,
                        ArrayRef<std::string> kept, size_t numHeld,
                        size_t numFetches) {
  func::FuncOp function = program.function;
  SmallVector<unsigned> arguments(ArrayRef(program.inputs).drop_back(numHeld));
  SmallVector<unsigned> results(program.outputs);
  llvm::StringMap<unsigned> resultByHeld;
  for (; numHeld > 0 && results.size() > numFetches; results.pop_back())
    resultByHeld[describeResult(function, results.back()).name] =
        results.back();
  CallingConvention convention;
  for (unsigned position : arguments)
    convention.inputs.push_back(describeArgument(function, position));
  for (unsigned position : results)
    convention.outputs.push_back(describeResult(function, position));

  SmallVector<unsigned> updated;
  auto addState = [&](unsigned position, StateArgument state,
                      std::optional<unsigned> result) {
    state.isAssigned = result.has_value();
    if (result) {
      updated.push_back(arguments.size());
      results.push_back(*result);
    }
    arguments.push_back(position);
    convention.state.push_back(std::move(state));
  };
  for (unsigned position : ArrayRef(program.inputs).take_back(numHeld)) {
    StateArgument state;
    state.spec = describeArgument(function, position);
    if (auto result = resultByHeld.find(state.spec.name);
        result != resultByHeld.end())
      addState(position, state, result->second);
    else if (!function.getArgument(position).use_empty())
      addState(position, state, std::nullopt);
  }

  DenseMap<uint64_t, std::optional<unsigned>> resultByVariable;
  for (unsigned position : llvm::seq(function.getNumResults()))
    if (auto target =
            function.getResultAttrOfType<IntegerAttr>(position, kVariableAttr))
      resultByVariable[target.getValue().getZExtValue()] = position;
  llvm::StringSet<> keptNames(llvm::from_range, kept);
  for (unsigned position : llvm::seq(function.getNumArguments())) {
    if (!function.getArgAttr(position, kVariableAttr))
      continue;
    StateArgument state;
    state.spec = describeArgument(function, position);
    std::optional<unsigned> result = resultByVariable.lookup(position);
    if (auto random =
            function.getArgAttrOfType<StringAttr>(position, kRandomAttr))
      state.kind =
          random == "seed" ? StateArgument::Seed : StateArgument::Counter;
    if (state.kind == StateArgument::Seed) {
      result.reset();
    } else if (!result && !keptNames.contains(state.spec.name)) {
      replaceWithInitialValue(function, position);
      continue;
    }
    if (llvm::Error error =
            getInitialValue(function, position).moveInto(state.initial))
      return error;
    addState(position, std::move(state), result);
  }

  selectSignature(function, arguments, results);
  for (unsigned position : updated)
    function.setArgAttr(position, rt::kUpdatedAttr,
                        UnitAttr::get(function.getContext()));
  return convention;
}
