//===- Checkpoints.h - Loops that are computed again in parts ---*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_CHECKPOINTS_H
#define SPOOL_LIB_DIFFERENTIATION_CHECKPOINTS_H

#include "Derivation.h"

namespace spool {

/// Cuts `loop` into segments, if all its steps might record more than `budget`
/// bytes. Gives the loop over one segment, or else null. The way back records
/// the state before each segment, and runs it again.
mlir::Operation *cutIntoSegments(mlir::Operation *loop, Storage step,
                                 double budget);

/// Takes from a loop that runs a second time all that its results' users do not
/// need. That includes its effects, and its checks, which have passed before.
void keepOnlyWhatIsUsed(mlir::Operation *loop);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_CHECKPOINTS_H
