//===- Regions.h - Branches and loops ---------------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_REGIONS_H
#define SPOOL_IMPORT_BUILD_REGIONS_H

#include "spool/Import/Build/Tensor.h"

#include "llvm/ADT/BitVector.h"

namespace spool::build {

//===----------------------------------------------------------------------===//
// The graph's own control flow, which can change shapes and variables
//===----------------------------------------------------------------------===//

/// A result that one branch leaves absent must not be used if that branch is
/// taken. Halts if neither branch can end.
Tensors buildIf(Emitter &emitter, Condition condition,
                function_ref<Tensors()> thenBranch,
                function_ref<Tensors()> elseBranch);

/// Takes the first of `count` branches that `isTaken` selects, or else the
/// last.
Tensors buildCases(Emitter &emitter, size_t count,
                   function_ref<Condition(size_t)> isTaken,
                   function_ref<Tensors(size_t)> branch);

struct LoopTest {
  Condition proceed;
  /// For the body or, at the end, for the results.
  Tensors passed;
};

/// Builds the loop assuming that nothing changes from trip to trip, and again
/// with fewer assumptions until they hold. `varying` remembers which values
/// changed, so that the next import of this loop takes fewer tries.
Tensors buildWhile(Emitter &emitter, llvm::BitVector &varying, Tensors initial,
                   function_ref<LoopTest(Tensors)> head,
                   function_ref<Tensors(Tensors)> body);

//===----------------------------------------------------------------------===//
// Loops inside an op, whose values keep their shapes
//===----------------------------------------------------------------------===//

/// Counts from `begin` up to `end`, carrying values from trip to trip.
Tensors buildFor(Emitter &emitter, Index begin, Index end, Tensors initial,
                 function_ref<Tensors(Index, Tensors)> body);

/// `counts`, but with a zero first if a tensor of shape `work` is empty, since
/// its other dimensions may then be huge.
Shape skipIfEmpty(Indices counts, Indices work);

/// Visits the positions of `shape` in row-major order.
Tensors forEach(Emitter &emitter, Indices shape, Tensors initial,
                function_ref<Tensors(Indices, Tensors)> body);
Tensor updateEach(Indices shape, const Tensor &initial,
                  function_ref<Tensor(Indices, const Tensor &)> body);

Scalar accumulate(Index begin, Index end, Scalar initial,
                  function_ref<Scalar(Index, Scalar)> body);

/// `update()` if `condition` holds, and otherwise `unchanged`.
Tensors updateIf(Emitter &emitter, Condition condition, Tensors unchanged,
                 function_ref<Tensors()> update);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_REGIONS_H
