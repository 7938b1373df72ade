//===- ErrorCode.h - The dialect's enums, without its ops -------*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_ERRORCODE_H
#define SPOOL_DIALECT_IR_ERRORCODE_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpImplementation.h"

#include "spool/Dialect/IR/SpoolEnums.h.inc"

#endif // SPOOL_DIALECT_IR_ERRORCODE_H
