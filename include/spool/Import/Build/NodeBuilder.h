//===- NodeBuilder.h - Checks and choices for a graph's node ----*- C++ -*-===//
//
// Once a check has certainly failed the emitter is halted, and all that the op
// goes on to build is thrown away. So an op needs to return early only where
// its own C++ would go wrong, as after a check on a rank or a count.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_NODEBUILDER_H
#define SPOOL_IMPORT_BUILD_NODEBUILDER_H

#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"
#include "spool/Import/Build/Views.h"
#include "spool/Support/Limits.h"

namespace spool::build {

/// The choices of one attempt at a node.
struct Choices {
  struct Question {
    Index value;
    SmallVector<int64_t> candidates;
  };

  SmallVector<int64_t> answers;
  size_t numAsked = 0;
  /// One that only the running program can answer, which ends the attempt.
  std::optional<Question> question;
};

/// Gives a node's outputs. Calls `attempt` once for each way to answer the
/// questions that it leaves open, each in a branch of its own.
Tensors buildNode(Emitter &emitter, function_ref<Tensors(Choices &)> attempt);

class NodeBuilder {
public:
  NodeBuilder(Emitter &emitter, Choices &choices)
      : emitter(emitter), choices(choices) {}

  operator Emitter &() const { return emitter; }

  //===--------------------------------------------------------------------===//
  // Checks. Each returns whether the emitter is still going.
  //===--------------------------------------------------------------------===//

  bool isHalted() const { return emitter.isHalted(); }

  template <typename... Parts>
  bool check(Condition condition, ErrorCode code, const Parts &...parts) {
    return condition.isTrue()
               ? !isHalted()
               : build::check(emitter, condition, code, Message(parts...));
  }
  template <typename... Parts>
  bool require(Condition condition, const Parts &...parts) {
    return check(condition, ErrorCode::InvalidArgument, parts...);
  }
  template <typename... Parts>
  bool requireEqual(Index lhs, Index rhs, const Parts &...parts) {
    require(lhs == rhs, parts...);
    assumeEqual(lhs, rhs);
    return !isHalted();
  }
  /// `what` names the thing that has shape `found`.
  bool requireShape(Indices found, Indices wanted, StringRef what);
  /// That `formula` is in [0, `end`) at every position in `shape`.
  bool requireInRange(Indices shape, function_ref<Scalar(Indices)> formula,
                      Index end, StringRef what, Condition applies = true);
  bool requireInRange(const Tensor &indices, Index end, StringRef what,
                      Condition applies = true);
  /// That a tensor of `shape` is not too large to address.
  bool requireAddressable(Indices shape);
  void refuseUnsupported(const llvm::Twine &what);

  //===--------------------------------------------------------------------===//
  // Values that decide the form of the IR
  //===--------------------------------------------------------------------===//

  /// `value`, which is one of `candidates`. If only the running program knows
  /// which, this halts, and the node is imported again in a branch for each. So
  /// an op must ask before it has any effect other than checks.
  int64_t choose(Index value, ArrayRef<int64_t> candidates);
  int64_t chooseInRange(Index value, int64_t begin, int64_t end);
  bool chooseWhether(Condition condition) {
    return chooseInRange(select(condition, Index(1), 0), 0, 2) == 1;
  }

  Tensor getRanked(const Tensor &tensor);
  Tensor castToRank(const Tensor &tensor, int64_t rank);
  /// `tensors`, which must all have the rank of the first.
  Tensors getWithOneRank(ArrayRef<Tensor> tensors);
  /// The entries of an integer vector or scalar, by default no more than a
  /// tensor can have dimensions.
  Shape getIndices(const Tensor &vector, int64_t maxLength = limits::kRank);
  /// The same, for the shape of a tensor to be made.
  Shape getShape(const Tensor &vector);
  /// `size`, which must not be negative.
  Index getSize(Index size, StringRef what);
  /// A dimension, which may be counted from the end.
  std::optional<int64_t> getAxis(Index axis, int64_t rank);
  /// The shape that two shapes broadcast to.
  Shape broadcast(Indices lhs, Indices rhs);
  Tensor broadcastTo(const Tensor &tensor, Indices shape);

  Emitter &emitter;

private:
  int64_t chooseFrom(Index value, RankSet candidates, StringRef what);

  Choices &choices;
};

Condition canBroadcast(Indices lhs, Indices rhs);

/// The position in `shape` that broadcasts to `position` in `result`.
Shape unbroadcast(Indices position, Indices shape, Indices result);

inline Scalar atBroadcast(const Tensor &tensor, Indices position,
                          Indices result) {
  return tensor.at(unbroadcast(position, tensor.shape, result));
}

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_NODEBUILDER_H
