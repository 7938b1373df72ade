//===- RunWithPasses.cpp - Run a model with passes between stages ---------===//
//
// spool-run can take IR only while it is on tensors. This takes its flags, and
// `--after=STAGE=PASSES` for any stage and any of spool-opt's passes.
//
//===----------------------------------------------------------------------===//

#include "../../tools/spool-run/CommandLine.h"

#include "spool/Compiler/Npy.h"
#include "spool/Embed/Passes.h"
#include "spool/Support/Error.h"
#include "spool/Support/OutputFiles.h"
#include "spool/Support/Tool.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"

using namespace mlir;
using namespace spool;

static LogicalResult runPasses(StringRef pipeline, Operation *module) {
  if (pipeline.empty())
    return success();
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  module->getContext()->appendDialectRegistry(registry);
  auto manager = PassManager::on<ModuleOp>(module->getContext(),
                                           PassManager::Nesting::Implicit);
  return success(succeeded(verify(module)) &&
                 succeeded(parsePassPipeline(pipeline, manager)) &&
                 succeeded(manager.run(module)));
}

static llvm::Error compileAndRun(CommandLine &line) {
  ImportOptions &entry = line.options.entry;
  std::vector<TensorData> inputs;
  for (const auto &[name, path] : line.inputs) {
    if (llvm::Error error = readNpy(path).moveInto(inputs.emplace_back()))
      return error;
    entry.feeds.push_back({name, inputs.back().getSpec()});
  }
  for (const CommandLine::Binding &output : line.outputs)
    entry.fetches.push_back(output.name);
  auto model = CompiledModel::compile(line.model, line.options);
  if (!model)
    return model.takeError();
  auto outputs = (*model)->call(inputs);
  if (!outputs)
    return outputs.takeError();
  OutputFiles files;
  for (size_t index : llvm::seq(line.outputs.size()))
    if (llvm::Error error =
            files.add(line.outputs[index].path, [&](raw_ostream &os) {
              writeNpy((*outputs)[index], os);
            }))
      return error;
  return files.commit();
}

static llvm::Error run(int argc, char **argv) {
  registerAllPasses();
  registerSpoolPasses();
  llvm::StringMap<std::string> pipelines;
  CommandLine line;
  line.options.cpu.afterStage = [&](StringRef stage, Operation *module) {
    return runPasses(pipelines.lookup(stage), module);
  };
  Command command = line.getCommand();
  command.ownFlags.push_back(
      {"after", "STAGE=PASSES", "run passes after a stage",
       [&](StringRef value) {
         auto [stage, passes] = value.split('=');
         pipelines[stage] = passes;
         return checkValue(stage == "import" ||
                               llvm::is_contained(getPipelineStages(), stage),
                           "STAGE=PASSES");
       }});
  return command.run(argc, argv, line, [&] { return compileAndRun(line); });
}

int main(int argc, char **argv) { return runTool(argc, argv, run); }
