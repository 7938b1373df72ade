//===- Summaries.h - Show tensors as text -----------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_SUMMARIES_H
#define SPOOL_IMPORT_BUILD_SUMMARIES_H

#include "spool/Import/Build/Tensor.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace spool::build {

// A `limit` is TensorFlow's `summarize`. All tensors have ranks.

/// A string of `texts` with one of `tensors` between each two. It has the first
/// elements of each, or with `showsEnds` both ends of each dimension.
Tensor formatTensors(Emitter &emitter, ArrayRef<StringRef> texts,
                     ArrayRef<Tensor> tensors, int64_t limit, bool showsEnds);

/// Has `message` show the first elements of `tensor`. The message's text may
/// have no `{` but from here, and must go through `finishMessage`.
void appendSummary(Message &message, const Tensor &tensor, int64_t limit);
void finishMessage(Message &message);

/// Moves what only the message of a check needs to where the check fails.
void deferSummaries(mlir::FunctionOpInterface function);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_SUMMARIES_H
