//===- Session.cpp - The context of one compilation -----------------------===//

#include "Session.h"

#include "EntryFunction.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Support/Error.h"
#include "spool/Target/CPU/Executable.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace spool;

Session::Session() {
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

llvm::Expected<Program> Session::load(StringRef path,
                                      const tf::ImportOptions &options) {
  if (isMLIRFile(path)) {
    auto program = loadMLIRFile(path, context, options);
    if (!program)
      return explain(program.takeError());
    return program;
  }
  auto model = tf::Model::load(path);
  if (!model)
    return model.takeError();
  return load(*model, options);
}

llvm::Expected<Program> Session::load(const tf::Model &model,
                                      const tf::ImportOptions &options) {
  Program program;
  if (llvm::Error error =
          model.import(context, options).moveInto(program.module))
    return explain(std::move(error));
  program.function = program.module->lookupSymbol<func::FuncOp>("main");
  if (llvm::Error error = checkEntryFunction(program.function))
    return error;
  program.inputs = getInputPositions(program.function);
  program.outputs = getOutputPositions(program.function);
  return program;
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
