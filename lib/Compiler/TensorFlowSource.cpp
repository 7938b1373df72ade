//===- TensorFlowSource.cpp - Models that TensorFlow saved ----------------===//

#include "EntryFunction.h"

#include "spool/Compiler/Compiler.h"
#include "spool/Target/Common/Session.h"

using namespace mlir;
using namespace spool;

namespace {
class TensorFlowSource : public ModelSource {
public:
  explicit TensorFlowSource(std::shared_ptr<const tf::Model> model)
      : model(std::move(model)) {}

  llvm::Expected<std::vector<tf::SignatureDescription>>
  describe() const override {
    Session session;
    return model->describe(session.context);
  }
  std::vector<std::string> getSignatureKeys() const override {
    return model->getSignatureKeys();
  }
  llvm::Expected<std::vector<tf::Feed>>
  describeInputs(const tf::ImportOptions &options) const override {
    return model->describeInputs(options);
  }
  llvm::Expected<tf::OrderDescription>
  describeOrder(const tf::ImportOptions &options) const override {
    return model->describeOrder(options);
  }
  std::vector<tf::SavedVariable> getVariables() const override {
    return model->getVariables();
  }

  llvm::Expected<Program>
  load(MLIRContext &context, const tf::ImportOptions &options) const override {
    Program program;
    if (llvm::Error error =
            model->import(context, options).moveInto(program.module))
      return error;
    program.function = program.module->lookupSymbol<func::FuncOp>("main");
    if (llvm::Error error = checkEntryFunction(program.function))
      return error;
    program.inputs = getInputPositions(program.function);
    program.outputs = getOutputPositions(program.function);
    return program;
  }

private:
  std::shared_ptr<const tf::Model> model;
};
} // namespace

std::unique_ptr<ModelSource>
spool::makeTensorFlowSource(std::shared_ptr<const tf::Model> model) {
  return std::make_unique<TensorFlowSource>(std::move(model));
}

llvm::Expected<tf::Model> spool::openTensorFlowModel(StringRef path) {
  auto model = tf::Model::load(path);
  if (!model)
    return model;
  std::vector<TensorData> values;
  model->runMainOp([&](const tf::ImportOptions &entry)
                       -> llvm::Expected<std::vector<tf::SavedVariable>> {
    CompileOptions options;
    options.entry = entry;
    options.threads = 1;
    auto compiled = CompiledModel::compile(*model, options);
    if (!compiled)
      return compiled.takeError();
    if (llvm::Error error = (*compiled)->call({}).moveInto(values))
      return error;
    std::vector<tf::SavedVariable> variables;
    variables.reserve(values.size());
    for (const TensorData &value : values)
      variables.push_back(
          {value.getSpec(), llvm::toStringRef(value.getBytes())});
    return variables;
  });
  return model;
}
