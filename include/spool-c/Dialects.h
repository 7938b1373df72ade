/*===- Dialects.h - Spool's dialect and passes in MLIR's C API ----*- C -*-===*/

#ifndef SPOOL_C_DIALECTS_H
#define SPOOL_C_DIALECTS_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Spool, spool);

/* Adds the Spool dialect, and the dialects and interfaces that its passes use.
 */
MLIR_CAPI_EXPORTED void mlirRegisterSpoolDialects(MlirDialectRegistry registry);

/* Registers every pass and pipeline, for mlirParsePassPipeline. */
MLIR_CAPI_EXPORTED void mlirRegisterSpoolPasses(void);

#ifdef __cplusplus
}
#endif

#endif /* SPOOL_C_DIALECTS_H */
