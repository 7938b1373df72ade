//===- Open.cpp - Open a library, or else a model to compile --------------===//

#include "LoadedModels.h"
#include "Targets.h"

#include "spool/Target/Common/Session.h"

using namespace mlir;
using namespace spool;

llvm::Expected<std::vector<SignatureDescription>>
spool::describeModel(StringRef path) {
  if (isLibraryFile(path))
    return describeLibrary(path);
  SourceOrError source = openModel(path);
  if (!source)
    return source.takeError();
  Session session;
  return (*source)->describe(session.context);
}

/// Refuses a wrong target before it reads what may be a large file.
static SourceOrError openSource(StringRef path, const TargetOptions &target) {
  if (llvm::Error error = createTarget({target, {}, "", ""}).takeError())
    return error;
  return openModel(path);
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
  return compileSignature(std::move(*source), options);
}
