//===- SpoolOps.td - All ops of the Spool dialect ----------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_IR_SPOOLOPS_TD
#define SPOOL_DIALECT_IR_SPOOLOPS_TD

include "spool/Dialect/IR/ArrayOps.td"
include "spool/Dialect/IR/GradientOps.td"
include "spool/Dialect/IR/ListOps.td"
include "spool/Dialect/IR/TensorOps.td"

#endif // SPOOL_DIALECT_IR_SPOOLOPS_TD
