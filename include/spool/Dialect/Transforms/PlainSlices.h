//===- PlainSlices.h - Slices that bufferize well ---------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_PLAINSLICES_H
#define SPOOL_DIALECT_TRANSFORMS_PLAINSLICES_H

#include "mlir/IR/PatternMatch.h"

namespace spool {

/// Rewrites a concat, or a slice that upstream would misread once it is a view,
/// at the insertion point. Leaves any other op alone.
void makePlainSlices(mlir::RewriterBase &rewriter, mlir::Operation *op);

} // namespace spool

#endif // SPOOL_DIALECT_TRANSFORMS_PLAINSLICES_H
