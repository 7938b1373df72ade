//===- Guards.cpp - When a TensorFlow 1 node is alive ---------------------===//

#include "Guards.h"

using namespace spool;
using namespace spool::tf;

static bool areOpposite(Literal lhs, Literal rhs) { return (lhs ^ rhs) == 1; }

Liveness tf::conjoin(const Liveness &lhs, const Liveness &rhs) {
  if (!lhs || !rhs)
    return std::nullopt;
  Guard both;
  std::set_union(lhs->begin(), lhs->end(), rhs->begin(), rhs->end(),
                 std::back_inserter(both));
  if (std::adjacent_find(both.begin(), both.end(), areOpposite) != both.end())
    return std::nullopt;
  return both;
}

Liveness GuardTable::get(Condition condition, bool holds) {
  if (condition.isStatic())
    return condition.isTrue() == holds ? Liveness(Guard()) : std::nullopt;
  auto [entry, isNew] =
      numbers.try_emplace(condition.getDynamic(), conditions.size());
  if (isNew)
    conditions.push_back(condition);
  return Guard{2 * entry->second + (holds ? 1 : 0)};
}

/// One guard that holds just when either of two does, if there is one.
static Liveness combine(const Guard &lhs, const Guard &rhs) {
  Guard common, rest;
  std::set_intersection(lhs.begin(), lhs.end(), rhs.begin(), rhs.end(),
                        std::back_inserter(common));
  std::set_symmetric_difference(lhs.begin(), lhs.end(), rhs.begin(), rhs.end(),
                                std::back_inserter(rest));
  bool isSplit = rest.size() == 2 && areOpposite(rest[0], rest[1]);
  if (isSplit || common == lhs || common == rhs)
    return common;
  return std::nullopt;
}

static bool combineOnePair(SmallVector<Guard> &guards) {
  for (size_t second : llvm::seq(guards.size())) {
    for (size_t first : llvm::seq(second)) {
      if (Liveness either = combine(guards[first], guards[second])) {
        guards[first] = *either;
        guards.erase(guards.begin() + second);
        return true;
      }
    }
  }
  return false;
}

Liveness GuardTable::disjoin(SmallVector<Guard> guards) {
  // Combining takes cubic time, and only spares tests at run time.
  constexpr size_t kMaxCombined = 64;
  while (guards.size() <= kMaxCombined && combineOnePair(guards))
    ;
  if (guards.size() == 1)
    return guards.front();
  Condition any = false;
  for (const Guard &guard : guards)
    any = any || evaluate(guard);
  return get(any, /*holds=*/true);
}

Condition GuardTable::evaluate(const Guard &guard, const Guard &given) const {
  Condition all = true;
  for (Literal literal : guard) {
    if (llvm::is_contained(given, literal))
      continue;
    Condition condition = conditions[literal / 2];
    all = all && (literal % 2 ? condition : !condition);
  }
  return all;
}
