//===- CAPI.cpp - Spool's dialect and passes in MLIR's C API --------------===//

#include "spool-c/Dialects.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Embed/Passes.h"

#include "mlir/CAPI/Registration.h"

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Spool, spool, spool::SpoolDialect)

void mlirRegisterSpoolDialects(MlirDialectRegistry registry) {
  spool::registerSpoolDialects(*unwrap(registry));
}

void mlirRegisterSpoolPasses() { spool::registerSpoolPasses(); }
