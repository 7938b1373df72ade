//===- Compiler.cpp - Load, compile and call a model ----------------------===//

#include "spool/Compiler/Compiler.h"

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
  if (llvm::Error error = model->setLimits(options.limits))
    return error;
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
  if (llvm::Error error = model->setLimits(options.limits))
    return error;
  model->inputs = model->library->getInputs();
  model->outputs = model->library->getOutputs();
  return model;
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(const tf::Model &source, const CompileOptions &options) {
  return loadAndCompile(source, options);
}
