//===- OpContext.h - What the import of one node works with -----*- C++ -*-===//
//
// Once a check has certainly failed the emitter is halted, and all that the op
// goes on to build is thrown away. So an op needs to return early only where
// its own C++ would go wrong, as after a check on a rank or a count.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPCONTEXT_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPCONTEXT_H

#include "Attributes.h"
#include "Importer.h"

#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"
#include "spool/Import/Build/Views.h"
#include "spool/Support/Limits.h"

namespace spool::tf {

class OpContext : public Attributes {
public:
  OpContext(Importer &importer, CallPath path, const Step &step, Tensors inputs,
            ArrayRef<int64_t> answers);

  /// Checks the inputs against the op's entry in the table, and runs that.
  void import();
  Tensors takeOutputs() { return std::move(outputs); }

  operator Emitter &() const { return emitter; }
  using Attributes::emitter;

  const Node &getNode() const { return *step.node; }
  const Tensor &operator[](size_t index) const { return inputs[index]; }
  ArrayRef<Tensor> getInputs() const { return inputs; }
  void yield(Tensor output) { outputs.push_back(std::move(output)); }
  void yieldAll(const Tensors &more) { outputs.append(more); }

  Importer &getImporter() const { return importer; }
  /// Inlines one of the functions that the node runs.
  Tensors call(size_t callee, ArrayRef<Tensor> arguments);
  size_t getNumCallees() const { return step.call->callees.size(); }
  /// The class of the containers that this node makes.
  Container &getContainer(Kind kind, std::optional<DType> dtype);
  Variable &getVariable(DType dtype);
  /// See `VariableTable::getRandomState`.
  Variable &getRandomState(bool isSeeded);
  /// The string constants among the unused inputs, each after a colon or space.
  std::string getTextOfInputs() const;

  //===--------------------------------------------------------------------===//
  // Checks. Each returns whether the emitter is still going.
  //===--------------------------------------------------------------------===//

  bool isHalted() const { return emitter.isHalted(); }

  template <typename... Parts>
  bool check(Condition condition, ErrorCode code, const Parts &...parts) {
    return condition.isTrue()
               ? !isHalted()
               : emitter.check(condition, code, Message(parts...));
  }
  template <typename... Parts>
  bool require(Condition condition, const Parts &...parts) {
    return check(condition, ErrorCode::InvalidArgument, parts...);
  }
  template <typename... Parts>
  bool requireEqual(Index lhs, Index rhs, const Parts &...parts) {
    require(lhs == rhs, parts...);
    emitter.assumeEqual(lhs, rhs);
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

  struct Question {
    Index value;
    SmallVector<int64_t> candidates;
    SmallVector<int64_t> earlierAnswers;
  };

  /// `value`, which is one of `candidates`. If only the running program knows
  /// which, this halts, and the node is imported again in a branch for each. So
  /// an op must ask before it has any effect other than checks.
  int64_t choose(Index value, ArrayRef<int64_t> candidates);
  int64_t chooseInRange(Index value, int64_t begin, int64_t end);
  bool chooseWhether(Condition condition) {
    return chooseInRange(select(condition, Index(1), 0), 0, 2) == 1;
  }
  const std::optional<Question> &getOpenQuestion() const { return question; }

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

private:
  bool checkInput(size_t index, const OperandRule &rule,
                  std::optional<DType> &mainDType);
  int64_t chooseFrom(Index value, RankSet candidates, StringRef what);

  Importer &importer;
  CallPath path;
  const Step &step;
  Tensors inputs, outputs;
  SmallVector<int64_t> answers;
  size_t numAsked = 0;
  std::optional<Question> question;
};

Condition canBroadcast(Indices lhs, Indices rhs);

/// The position in `shape` that broadcasts to `position` in `result`.
Shape unbroadcast(Indices position, Indices shape, Indices result);

inline Scalar atBroadcast(const Tensor &tensor, Indices position,
                          Indices result) {
  return tensor.at(unbroadcast(position, tensor.shape, result));
}

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPCONTEXT_H
