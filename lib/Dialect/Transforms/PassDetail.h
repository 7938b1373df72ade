//===- PassDetail.h - What most of the passes need --------------*- C++ -*-===//

#ifndef SPOOL_LIB_DIALECT_TRANSFORMS_PASSDETAIL_H
#define SPOOL_LIB_DIALECT_TRANSFORMS_PASSDETAIL_H

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Transforms/GuardedPass.h"
#include "spool/Dialect/Transforms/Passes.h"
#include "spool/Dialect/Transforms/Remarks.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/Statistic.h"

#endif // SPOOL_LIB_DIALECT_TRANSFORMS_PASSDETAIL_H
