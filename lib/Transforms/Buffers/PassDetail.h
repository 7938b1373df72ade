//===- PassDetail.h - What most of the passes need --------------*- C++ -*-===//

#ifndef SPOOL_LIB_TRANSFORMS_BUFFERS_PASSDETAIL_H
#define SPOOL_LIB_TRANSFORMS_BUFFERS_PASSDETAIL_H

#include "spool/Analysis/BufferUses.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Transforms/Buffers/Passes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/Statistic.h"

#endif // SPOOL_LIB_TRANSFORMS_BUFFERS_PASSDETAIL_H
