//===- Compiler.cpp - Load, compile and call a model ----------------------===//

#include "spool/Compiler/Compiler.h"

#include "Binding.h"
#include "EntryFunction.h"
#include "Library/Loader.h"
#include "Session.h"

#include "spool/Support/Error.h"
#include "spool/Target/GPU/Passes.h"

using namespace mlir;
using namespace spool;

llvm::Expected<std::vector<tf::SignatureDescription>>
spool::describeModel(StringRef path) {
  if (isLibraryFile(path)) {
    auto description = describeLibrary(path);
    if (!description)
      return description.takeError();
    return std::vector{std::move(*description)};
  }
  Session session;
  if (isMLIRFile(path)) {
    auto descriptions = describeMLIRFile(path, session.context);
    if (!descriptions)
      return session.explain(descriptions.takeError());
    return descriptions;
  }
  auto model = tf::Model::load(path);
  if (!model)
    return model.takeError();
  return model->describe(session.context);
}

static HostTensor toHostTensor(const TensorData &tensor) {
  using spool::abi::Element;
  // In the order of DType.
  constexpr Element kElements[] = {
      Element::Bool, Element::I8,        Element::I16,       Element::I32,
      Element::I64,  Element::I8,        Element::I16,       Element::I32,
      Element::I64,  Element::F16,       Element::BF16,      Element::F32,
      Element::F64,  Element::Complex64, Element::Complex128};
  return {kElements[llvm::to_underlying(tensor.dtype)],
          {tensor.shape.begin(), tensor.shape.end()},
          tensor.data};
}

CompiledModel::CompiledModel(unsigned threads) : runner(threads) {}

CompiledModel::~CompiledModel() = default;

template <typename Source>
llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::loadAndCompile(const Source &source,
                              const CompileOptions &options) {
  ObjectOptions host;
  if (llvm::Error error = selectTarget(options.target, options.cpu, host))
    return error;
  Session session;
  llvm::Expected<Program> program = session.load(source, options.entry);
  if (!program)
    return program.takeError();

  std::unique_ptr<CompiledModel> model(new CompiledModel(options.threads));
  model->runner.setDeviceOptions({options.target.device});
  func::FuncOp function = program->function;
  for (unsigned position : program->inputs)
    model->inputs.push_back(describeArgument(function, position));
  for (unsigned position : program->outputs)
    model->outputs.push_back(describeResult(function, position));
  auto initialValues =
      arrangeSignature(function, program->inputs, program->outputs);
  if (!initialValues)
    return initialValues.takeError();
  for (const TensorData &value : *initialValues)
    model->variables.push_back({toHostTensor(value), toHostTensor(value)});

  if (llvm::Error error =
          CPUExecutable::compile(*program->module, function.getName(),
                                 options.cpu, host)
              .moveInto(model->executable))
    return session.explain(std::move(error));
  return model;
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(StringRef path, const CompileOptions &options) {
  if (!isLibraryFile(path))
    return loadAndCompile(path, options);
  // A library has threads of its own.
  std::unique_ptr<CompiledModel> model(new CompiledModel(/*threads=*/1));
  if (llvm::Error error =
          LibraryModel::open(path, options).moveInto(model->library))
    return error;
  model->inputs = model->library->getInputs();
  model->outputs = model->library->getOutputs();
  return model;
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(const tf::Model &source, const CompileOptions &options) {
  return loadAndCompile(source, options);
}

llvm::Error
CompiledModel::checkArguments(ArrayRef<TensorData> arguments) const {
  if (arguments.size() != inputs.size())
    return makeError(ErrorCode::InvalidArgument,
                     "the model takes " + Twine(inputs.size()) +
                         " inputs, but got " + Twine(arguments.size()));
  for (auto [input, argument] : llvm::zip_equal(inputs, arguments)) {
    if (!input.accepts(argument.dtype, argument.shape))
      return makeInputError(input, argument.getSpec());
    std::optional<int64_t> bytes = countBytes(argument.dtype, argument.shape);
    if (!bytes || (*bytes > 0 && !argument.data))
      return makeError(ErrorCode::InvalidArgument,
                       "input '" + input.name + "' has no data for its shape");
  }
  return llvm::Error::success();
}

llvm::Expected<std::vector<TensorData>>
CompiledModel::call(ArrayRef<TensorData> arguments) {
  if (llvm::Error error = checkArguments(arguments))
    return error;
  if (library)
    return library->call(arguments);
  std::unique_lock lock(variablesMutex, std::defer_lock);
  if (!variables.empty())
    lock.lock();

  std::vector<HostTensor> operands;
  operands.reserve(arguments.size() + variables.size());
  llvm::transform(arguments, std::back_inserter(operands), toHostTensor);
  for (const Variable &variable : variables)
    operands.push_back(variable.current);
  CallResult result = runner.call(executable->getEntryPoint(), operands,
                                  outputs.size() + variables.size());
  if (result.code != 0)
    return makeError(
        symbolizeErrorCode(result.code).value_or(ErrorCode::Internal),
        result.message);

  for (auto [variable, value] : llvm::zip_equal(
           variables, llvm::drop_begin(result.outputs, outputs.size())))
    variable.current = std::move(value);
  std::vector<TensorData> tensors;
  for (auto [output, value] : llvm::zip_first(outputs, result.outputs))
    tensors.push_back(
        {output.dtype, llvm::to_vector(value.shape), std::move(value.data)});
  return tensors;
}

bool CompiledModel::hasVariables() const {
  return library ? library->hasVariables() : !variables.empty();
}

void CompiledModel::cancel() {
  if (library)
    library->cancel();
  else
    runner.cancel();
}

DeviceStats CompiledModel::getDeviceStats() const {
  return library ? library->getDeviceStats() : runner.getDeviceStats();
}

void CompiledModel::resetVariables() {
  if (library)
    library->resetVariables();
  std::lock_guard lock(variablesMutex);
  for (Variable &variable : variables)
    variable.current = variable.initial;
}
