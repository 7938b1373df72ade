//===- Guards.h - When a TensorFlow 1 node is alive -------------*- C++ -*-===//
//
// A node is alive when every Switch above it went its way. That is kept as a
// formula, so that a Merge of both ways is seen to be alive in any case.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_GUARDS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_GUARDS_H

#include "spool/Import/Build/Scalar.h"

namespace spool::tf {

using namespace build;

/// Twice the number of a condition, plus one if it has to hold.
using Literal = unsigned;
/// Literals in rising order, all of which have to be true.
using Guard = SmallVector<Literal, 2>;
/// Without a value the node is never alive.
using Liveness = std::optional<Guard>;

Liveness conjoin(const Liveness &lhs, const Liveness &rhs);

/// Numbers the conditions that guards mention.
class GuardTable {
public:
  Liveness get(Condition condition, bool holds);
  /// Holds when any of `guards` does.
  Liveness disjoin(SmallVector<Guard> guards);
  /// Builds the test, leaving out what `given` says.
  Condition evaluate(const Guard &guard, const Guard &given = {}) const;

private:
  SmallVector<Condition> conditions;
  llvm::DenseMap<Value, unsigned> numbers;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_GUARDS_H
