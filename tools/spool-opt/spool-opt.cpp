//===- spool-opt.cpp - Run Spool's and upstream passes on IR --------------===//

#include "spool/Embed/Passes.h"
#include "spool/Support/InputFiles.h"
#include "spool/Support/OutputFiles.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  spool::registerSpoolDialects(registry);
  spool::registerSpoolPasses();

  auto [inputPath, outputPath] = mlir::registerAndParseCLIOptions(
      argc, argv, "Spool's optimizer driver\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, inputPath, outputPath, registry));

  // Upstream's main reads without limits, takes no byte order mark, and loses
  // an existing output when it fails.
  llvm::InitLLVM init(argc, argv);
  llvm::ExitOnError exitOnError("error: ");
  spool::InputFile input = exitOnError(spool::readMLIRFile(inputPath));
  if (outputPath == "-")
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(llvm::outs(), std::move(input), registry, config));
  std::string text;
  llvm::raw_string_ostream buffer(text);
  if (failed(mlir::MlirOptMain(buffer, std::move(input), registry, config)))
    return 1;
  spool::OutputFiles files;
  exitOnError(
      files.add(outputPath, [&](llvm::raw_ostream &os) { os << text; }));
  exitOnError(files.commit());
  return 0;
}
