//===- FrontEnds.cpp - The list of front ends -----------------------------===//

#include "GradientNames.h"

#include "spool/Compiler/Compiler.h"
#include "spool/Import/MLIR/MLIRSource.h"
#include "spool/Import/ONNX/ONNXSource.h"
#include "spool/Import/TensorFlow/Model.h"
#include "spool/Target/Common/Session.h"

using namespace mlir;
using namespace spool;

namespace {
struct FrontEnd {
  /// How the paths that it opens end, in either case.
  StringRef suffix;
  SourceOrError (*open)(StringRef path, std::shared_ptr<MLIRContext> context);
};
} // namespace

/// The last takes any path, since TensorFlow's files have no fixed names.
static constexpr FrontEnd kFrontEnds[] = {
    {".mlir", openMLIRSource},
    {".mlirbc", openMLIRSource},
    {".onnx", openONNXSource},
    {"", openTensorFlowSource},
};

SourceOrError spool::openModel(StringRef path) {
  if (isLibraryFile(path))
    return makeError(ErrorCode::InvalidArgument,
                     path + " is native code already, not a model");
  const FrontEnd *frontEnd =
      llvm::find_if(kFrontEnds, [&](const FrontEnd &each) {
        return path.ends_with_insensitive(each.suffix);
      });
  auto session = std::make_shared<Session>();
  SourceOrError source = frontEnd->open(path, {session, &session->context});
  if (!source)
    return session->explain(source.takeError());
  (*source)->initialize([&](const ImportOptions &entry)
                            -> llvm::Expected<std::vector<TensorData>> {
    CompileOptions options;
    options.entry = entry;
    options.threads = 1;
    auto compiled = CompiledModel::compile(**source, options);
    if (!compiled)
      return compiled.takeError();
    return (*compiled)->call({});
  });
  return withGradients(std::move(*source));
}

void spool::printSupportedOps(raw_ostream &os) {
  os << "# Supported ops\n\n"
        "`spool-translate --list-ops` prints this page from the importers' "
        "tables. It lists the ops of [ONNX](#onnx),\n"
        "those of [TensorFlow](#tensorflow), and [those of TensorFlow that "
        "Spool lacks](#ops-that-spool-lacks).\n";
  printONNXOps(os);
  printTensorFlowOps(os);
}
