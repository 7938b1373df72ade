//===- PassDetail.h - The dialects that the passes build --------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_PASSDETAIL_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_PASSDETAIL_H

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_PASSDETAIL_H
