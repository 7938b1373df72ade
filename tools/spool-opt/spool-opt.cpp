//===- spool-opt.cpp - Run Spool's and upstream passes on IR --------------===//

#include "spool/Embed/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  spool::registerSpoolDialects(registry);
  spool::registerSpoolPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Spool's optimizer driver\n", registry));
}
