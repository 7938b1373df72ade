//===- Plugin.cpp - Spool's dialect and passes for the stock mlir-opt -----===//

#include "spool/Embed/Passes.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Spool", SPOOL_VERSION,
          [](mlir::DialectRegistry *registry) {
            spool::registerSpoolDialects(*registry);
            // The passes are of no use without the dialect, so one flag does.
            spool::registerSpoolPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Spool", SPOOL_VERSION,
          spool::registerSpoolPasses};
}
