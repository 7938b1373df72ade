/* Parses a function and runs one of Spool's pipelines, through MLIR's C API. */

#include "spool-c/Dialects.h"

#include "mlir-c/Pass.h"

#include <stdio.h>

static const char *source =
    "func.func @main() -> tensor<index> {\n"
    "  %size = arith.constant 3 : index\n"
    "  %array = spool.array_create %size : !spool.array<tensor<f32>>\n"
    "  %found = spool.array_size %array : !spool.array<tensor<f32>>\n"
    "  %result = tensor.from_elements %found : tensor<index>\n"
    "  return %result : tensor<index>\n"
    "}";

static void print(MlirStringRef text, void *stream) {
  fwrite(text.data, 1, text.length, stream);
}

int main(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterSpoolDialects(registry);
  mlirRegisterSpoolPasses();
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__spool__(), context);

  MlirModule module =
      mlirModuleCreateParse(context, mlirStringRefCreateFromCString(source));
  MlirPassManager manager = mlirPassManagerCreate(context);
  MlirStringRef pipeline =
      mlirStringRefCreateFromCString("builtin.module(spool-lower-in-place)");
  if (mlirModuleIsNull(module) ||
      mlirLogicalResultIsFailure(
          mlirParsePassPipeline(mlirPassManagerGetAsOpPassManager(manager),
                                pipeline, print, stderr)) ||
      mlirLogicalResultIsFailure(
          mlirPassManagerRunOnOp(manager, mlirModuleGetOperation(module))))
    return 1;
  mlirOperationPrint(mlirModuleGetOperation(module), print, stdout);

  mlirPassManagerDestroy(manager);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return 0;
}
