//===- Module.cpp - The module that a front end fills ---------------------===//

#include "spool/Import/Build/Module.h"

#include "spool/Dialect/IR/FaultyPatterns.h"
#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/IR/Guards.h"
#include "spool/Dialect/IR/Strings.h"
#include "spool/Import/Build/StringLifetimes.h"
#include "spool/Import/Build/Strings.h"
#include "spool/Import/Build/Summaries.h"
#include "spool/Support/Error.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

OwningOpRef<ModuleOp> build::createModule(MLIRContext &context) {
  context.loadDialect<SpoolDialect, complex::ComplexDialect, func::FuncDialect,
                      linalg::LinalgDialect, math::MathDialect, scf::SCFDialect,
                      ub::UBDialect>();
  Builder builder(&context);
  Location loc = NameLoc::get(builder.getStringAttr("main"));
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto function =
      func::FuncOp::create(loc, "main", builder.getFunctionType({}, {}));
  function->setAttr(kKeepsStopsAttr, builder.getBoolAttr(true));
  module->push_back(function);

  return module;
}

static llvm::Error verifyModule(ModuleOp module) {
  std::string complaint;
  ScopedDiagnosticHandler handler(
      module.getContext(), [&](Diagnostic &diagnostic) {
        complaint =
            getNodeName(diagnostic.getLocation()) + ": " + diagnostic.str();
      });
  if (succeeded(verify(module)))
    return llvm::Error::success();
  return makeError(ErrorCode::Internal,
                   "the import gave invalid IR for " + complaint);
}

llvm::Error build::finishModule(ModuleOp module, ArrayRef<StringRef> strings) {
  auto function = cast<func::FuncOp>(module.getBody()->front());
  // Sizes, scalars and constants are built in case an op asks for them.
  eraseUnusedOps(function);
  deferSummaries(function);
  releaseStrings(function);
  declareStrings(function, strings);
  guardAccesses(function);
  avoidFaultyPatterns(function);

  return verifyModule(module);
}
