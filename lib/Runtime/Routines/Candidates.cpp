//===- Candidates.cpp - Draw classes for a sampled loss -------------------===//

#include "Philox.h"

#include <unordered_set>

namespace spool::runtime {

/// Draws as many of `numClasses` classes as input 1 says, which are distinct if
/// input 2 says so. Gives them, and how many tries that took.
template <typename Draw>
static Status drawCandidates(const RoutineCall &call, int64_t numClasses,
                             Draw draw) {
  Philox stream;
  SPOOL_TRY(stream.open(call));
  int64_t count = *getData<int64_t>(call[1]);
  bool areDistinct = *getData<uint8_t>(call[2]) & 1;
  if (numClasses < (areDistinct ? std::max<int64_t>(count, 1) : 1))
    return call.context.refuse("cannot draw ", count, " candidates from ",
                               numClasses, " possible classes");
  SPOOL_TRY(makeVector(call.context, Element::I64, count, call.outputs[0]));
  SPOOL_TRY(call.makeOutput(1, Element::I64, ShapeRef::getScalar()));
  auto *classes = getData<int64_t>(call.outputs[0]);
  int64_t &tries = *getData<int64_t>(call.outputs[1]);
  RandomWords random(stream);
  std::unordered_set<int64_t> taken;
  tries = 0;
  for (int64_t found = 0; found < count; ++tries) {
    // A class that is still needed may be all but impossible.
    SPOOL_TRY(pollCancellation(call.context));
    classes[found] = draw(random);
    found += !areDistinct || taken.insert(classes[found]).second;
  }
  return kOk;
}

SPOOL_DEFINE_ROUTINE(UniformCandidates) {
  int64_t range = *getData<int64_t>(call[3]);
  return drawCandidates(call, range, [&](RandomWords &random) {
    return static_cast<int64_t>(random.drawBelow<uint64_t>(range));
  });
}

SPOOL_DEFINE_ROUTINE(LogUniformCandidates) {
  int64_t range = *getData<int64_t>(call[3]);
  double logRange = std::log1p(range);
  return drawCandidates(call, range, [&](RandomWords &random) {
    auto next = static_cast<uint64_t>(std::exp(random.drawDouble() * logRange));
    return static_cast<int64_t>((next - 1) % range);
  });
}

/// Walker's method: a class is kept with its chance, or else gives its alias.
SPOOL_DEFINE_ROUTINE(AliasCandidates) {
  int64_t range = countElements(call[3]);
  if (countElements(call[4]) != range || range > INT32_MAX)
    return call.context.refuse("expects an alias for each of ", range,
                               " classes");
  const auto *chances = getData<float>(call[3]);
  const auto *aliases = getData<int64_t>(call[4]);
  return drawCandidates(call, range, [&](RandomWords &random) -> int64_t {
    float fraction = random.drawFloat();
    auto picked = random.drawBelow<uint32_t>(range);
    return fraction < chances[picked] ? picked : aliases[picked];
  });
}

} // namespace spool::runtime
