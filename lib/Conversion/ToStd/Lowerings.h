//===- Lowerings.h - The steps of convert-spool-to-std ----------*- C++ -*-===//

#ifndef SPOOL_LIB_CONVERSION_TOSTD_LOWERINGS_H
#define SPOOL_LIB_CONVERSION_TOSTD_LOWERINGS_H

#include "Code.h"

namespace spool::standard {

/// Gives a rank to each tensor that a Spool op takes or gives, and reports each
/// op for which that fails, or that cannot be lowered for another reason.
mlir::LogicalResult makeLowerable(mlir::ModuleOp module);

/// Retains and releases the containers in `function`, before its ops are
/// lowered. An update then owns its list, and a container owns what it is
/// given.
void countReferences(Code &code, mlir::func::FuncOp function);

/// Gives the values and functions of `module` the type of an object in place of
/// a container's, after the ops are lowered.
void convertContainerTypes(Code &code, mlir::ModuleOp module);

// Each replaces `op`, at which `code` stands, if it is one of its own.
bool lowerArrayOp(Code &code, mlir::Operation *op);
bool lowerListOp(Code &code, mlir::Operation *op);
bool lowerSparseOp(Code &code, mlir::Operation *op);

/// Rewrites the slices and reshapes that upstream cannot lower as they are.
void respellViews(Code &code, mlir::func::FuncOp function);

/// Turns the math ops that LLVM has no intrinsic for into calls.
mlir::LogicalResult callLibm(mlir::ModuleOp module);

/// Replaces the guards in `function`, which must not be of containers.
void lowerGuards(Code &code, mlir::func::FuncOp function);

} // namespace spool::standard

#endif // SPOOL_LIB_CONVERSION_TOSTD_LOWERINGS_H
