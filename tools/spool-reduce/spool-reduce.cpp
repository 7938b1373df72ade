//===- spool-reduce.cpp - Shrink a program that shows a fault -------------===//

#include "ReduceOps.h"

#include "spool/Embed/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-reduce/MlirReduceMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  spool::registerSpoolDialects(registry);
  spool::registerSpoolPasses();
  spool::registerReduceOpsPass();
  mlir::MLIRContext context(registry);
  return llvm::failed(mlir::mlirReduceMain(argc, argv, context)) ? 1 : 0;
}
