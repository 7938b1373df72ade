//===- Session.cpp - The context of one compilation -----------------------===//

#include "spool/Target/Common/Session.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Support/Error.h"
#include "spool/Target/Common/Target.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace spool;

Session::Session() {
  DialectRegistry registry;
  registerPipelineDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error &&
        firstError.empty())
      firstError =
          getNodeName(diagnostic.getLocation()) + ": " + diagnostic.str();
  });
}

llvm::Error Session::explain(llvm::Error error) const {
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
