//===- spool-opt.cpp - Run Spool's and upstream passes on IR --------------===//

#include "spool/Conversion/Passes.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Target/CPU/Executable.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  spool::registerCPUDialects(registry);
  spool::registerTransformsPasses();
  spool::registerConversionPasses();
  spool::registerCPUPasses();
  spool::registerCPUPipeline();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Spool's optimizer driver\n", registry));
}
