//===- Compiler.cpp - Load, compile and call a model ----------------------===//

#include "spool/Compiler/Compiler.h"

#include "EntryFunction.h"
#include "MLIRModel.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Support/Error.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace spool;

namespace {

/// A context for one compilation, whose diagnostics become errors.
class Session {
public:
  Session() {
    DialectRegistry registry;
    registerCPUDialects(registry);
    context.appendDialectRegistry(registry);
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() == DiagnosticSeverity::Error &&
          firstError.empty())
        firstError =
            getNodeName(diagnostic.getLocation()) + ": " + diagnostic.str();
    });
  }

  /// Gives `error` the words of the diagnostic that led to it, if one did.
  llvm::Error explain(llvm::Error error) const {
    return llvm::handleErrors(
        std::move(error),
        [&](const CodedError &coded) {
          return makeError(coded.getCode(), firstError.empty()
                                                ? coded.getText()
                                                : StringRef(firstError));
        },
        [](const llvm::ErrorInfoBase &other) {
          return makeError(ErrorCode::Internal, other.message());
        });
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};

private:
  std::string firstError;
};

} // namespace

llvm::Expected<std::vector<tf::SignatureDescription>>
spool::describeModel(StringRef path) {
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

static llvm::Expected<Program> importModel(const tf::Model &model,
                                           MLIRContext &context,
                                           const tf::ImportOptions &options) {
  Program program;
  if (llvm::Error error =
          model.import(context, options).moveInto(program.module))
    return error;
  program.function = program.module->lookupSymbol<func::FuncOp>("main");
  if (llvm::Error error = checkEntryFunction(program.function))
    return error;
  program.inputs = getInputPositions(program.function);
  program.outputs = getOutputPositions(program.function);
  return program;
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

template <typename Loader>
llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::loadAndCompile(Loader load, const CompileOptions &options) {
  Session session;
  llvm::Expected<Program> program = load(session.context);
  if (!program)
    return session.explain(program.takeError());

  std::unique_ptr<CompiledModel> model(new CompiledModel(options.threads));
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

  if (llvm::Error error = CPUExecutable::compile(
                              *program->module, function.getName(), options.cpu)
                              .moveInto(model->executable))
    return session.explain(std::move(error));
  return model;
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(StringRef path, const CompileOptions &options) {
  if (isMLIRFile(path))
    return loadAndCompile(
        [&](MLIRContext &context) {
          return loadMLIRFile(path, context, options.entry);
        },
        options);
  auto source = tf::Model::load(path);
  if (!source)
    return source.takeError();
  return compile(*source, options);
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(const tf::Model &source, const CompileOptions &options) {
  return loadAndCompile(
      [&](MLIRContext &context) {
        return importModel(source, context, options.entry);
      },
      options);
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

void CompiledModel::resetVariables() {
  std::lock_guard lock(variablesMutex);
  for (Variable &variable : variables)
    variable.current = variable.initial;
}
