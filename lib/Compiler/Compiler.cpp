//===- Compiler.cpp - Load, compile and call a model ----------------------===//

#include "spool/Compiler/Compiler.h"

#include "Library/Loader.h"
#include "SourceModel.h"
#include "Targets.h"

#include "spool/Target/Common/Session.h"

using namespace mlir;
using namespace spool;

CompiledModel::~CompiledModel() = default;
LoadedModel::~LoadedModel() = default;

llvm::Expected<std::unique_ptr<ModelSource>> ModelSource::open(StringRef path) {
  if (path.ends_with_insensitive(".mlir") ||
      path.ends_with_insensitive(".mlirbc")) {
    auto session = std::make_shared<Session>();
    auto source = openMLIRSource(path, {session, &session->context});
    if (!source)
      return session->explain(source.takeError());
    return source;
  }
  auto model = openTensorFlowModel(path);
  if (!model)
    return model.takeError();
  return makeTensorFlowSource(std::make_shared<tf::Model>(std::move(*model)));
}

llvm::Expected<std::vector<tf::SignatureDescription>>
spool::describeModel(StringRef path) {
  if (isLibraryFile(path))
    return describeLibrary(path);
  auto source = ModelSource::open(path);
  if (!source)
    return source.takeError();
  return (*source)->describe();
}

/// Refuses a wrong target before it reads what may be a large file.
static llvm::Expected<std::unique_ptr<ModelSource>>
openSource(StringRef path, const TargetOptions &target) {
  if (llvm::Error error = createTarget({target, {}, "", ""}).takeError())
    return error;
  return ModelSource::open(path);
}

llvm::Expected<std::shared_ptr<LoadedModel>>
LoadedModel::open(StringRef path, const CompileOptions &options) {
  if (isLibraryFile(path))
    return openLibrary(path, options);
  auto source = openSource(path, options.target);
  if (!source)
    return source.takeError();
  return makeSourceModel(std::move(*source), options);
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(StringRef path, const CompileOptions &options) {
  if (isLibraryFile(path)) {
    auto library = openLibrary(path, options);
    if (!library)
      return library.takeError();
    return (*library)->compile(options.entry);
  }
  auto source = openSource(path, options.target);
  if (!source)
    return source.takeError();
  return compileAlone(std::move(*source), options);
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(const tf::Model &source, const CompileOptions &options) {
  return compileAlone(makeTensorFlowSource({std::shared_ptr<void>(), &source}),
                      options);
}

llvm::Expected<std::vector<TensorData>>
CompiledModel::call(ArrayRef<TensorData> arguments) {
  try {
    if (arguments.size() != getInputs().size())
      return makeError(ErrorCode::InvalidArgument,
                       "the model takes " + Twine(getInputs().size()) +
                           " inputs, but got " + Twine(arguments.size()));
    return run(arguments);
  } catch (const std::bad_alloc &) {
    return makeError(ErrorCode::ResourceExhausted, "out of memory");
  }
}
