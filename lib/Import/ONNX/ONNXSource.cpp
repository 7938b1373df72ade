//===- ONNXSource.cpp - The front end for ONNX ----------------------------===//

#include "spool/Import/ONNX/ONNXSource.h"

#include "EntryFunction.h"
#include "OpTable.h"

#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

using namespace spool;
using namespace spool::onnx;

namespace {
class ONNXSource : public ModelSource {
public:
  explicit ONNXSource(std::shared_ptr<const ModelFile> file)
      : file(std::move(file)) {}

  Expected<std::vector<SignatureDescription>>
  describe(mlir::MLIRContext &context) const override;
  Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const override;
  Expected<OrderDescription>
  describeOrder(const ImportOptions &options) const override;
  Expected<ImportedProgram>
  loadProgram(mlir::MLIRContext &context,
              const ImportOptions &options) const override;

private:
  /// Code that was compiled from it may go on using its weights.
  std::shared_ptr<const ModelFile> file;
};
} // namespace

static void describeValue(const proto::ValueInfo &value,
                          std::vector<TensorSpec> &tensors,
                          std::vector<std::string> &others) {
  auto type = llvm::expectedToStdOptional(DeclaredType::read(value.type()));
  if (!type || type->isSequence)
    return others.push_back(value.name());
  type->spec.name = value.name();
  tensors.push_back(type->spec);
}

Expected<std::vector<SignatureDescription>>
ONNXSource::describe(mlir::MLIRContext &) const {
  ImportOptions options;
  options.feedDeclaredInputs = true;
  Interface interface(*file);
  if (llvm::Error error = interface.select(options))
    return error;
  SignatureDescription description;
  description.missingOps = interface.planner.missingOps;
  for (const proto::ValueInfo &input : file->getGraph().input())
    if (!interface.hasDefault(input.name()))
      describeValue(input, description.inputs, description.otherInputs);
  for (const proto::ValueInfo &output : file->getGraph().output())
    describeValue(output, description.outputs, description.otherOutputs);
  return std::vector{description};
}

Expected<std::vector<Feed>>
ONNXSource::describeInputs(const ImportOptions &options) const {
  Interface interface(*file);
  if (llvm::Error error = interface.select(options))
    return error;
  if (llvm::Error error = interface.requireOps())
    return error;
  std::vector<Feed> feeds;
  for (const std::string &name : interface.arguments)
    if (llvm::Error error = interface.getDeclaredSpec(name).moveInto(
            feeds.emplace_back(Feed{name, std::nullopt}).type))
      return error;
  return feeds;
}

Expected<OrderDescription>
ONNXSource::describeOrder(const ImportOptions &options) const {
  Interface interface(*file);
  if (llvm::Error error = interface.select(options))
    return error;
  auto describeForm = [&](StringRef name) {
    InputForm form{{name.str(), std::nullopt}};
    if (std::optional<DeclaredType> type = interface.findInputType(name))
      form = {{name.str(), type->spec}, type->isSequence, type->isOptional};
    return form;
  };
  OrderDescription order;
  if (!options.feeds.empty()) {
    llvm::transform(interface.plan.inputs, std::back_inserter(order.forms),
                    describeForm);
  } else {
    for (const proto::ValueInfo &input : file->getGraph().input()) {
      InputForm form = describeForm(input.name());
      form.hasDefault = interface.hasDefault(input.name());
      if (form.hasDefault || form.isOptional ||
          llvm::is_contained(interface.plan.inputs, input.name()))
        order.forms.push_back(form);
    }
  }
  if (llvm::none_of(order.forms, [](const InputForm &form) {
        return form.isSequence || form.isOptional || form.hasDefault;
      }))
    order.forms.clear();
  return order;
}

Expected<ImportedProgram>
ONNXSource::loadProgram(mlir::MLIRContext &context,
                        const ImportOptions &options) const {
  Interface interface(*file);
  if (llvm::Error error = interface.select(options))
    return error;
  if (llvm::Error error = interface.requireOps())
    return error;
  return buildEntryFunction(context, file, interface, options);
}

static SourceOrError readSource(StringRef path, StringRef contents) {
  auto file = ModelFile::read(path, contents);
  if (!file)
    return file.takeError();
  return std::make_unique<ONNXSource>(std::move(*file));
}

SourceOrError spool::openONNXSource(StringRef path,
                                    std::shared_ptr<mlir::MLIRContext>) {
  Expected<InputFile> buffer = readInputFile(path, limits::kGraphBytes);
  if (!buffer)
    return buffer.takeError();
  return readSource(path, (*buffer)->getBuffer());
}

SourceOrError spool::parseONNXSource(StringRef contents) {
  return readSource("", contents);
}

void spool::printONNXOps(llvm::raw_ostream &os) { OpTable::get().print(os); }
