//===- Rules.h - The rules of upstream's and Spool's ops --------*- C++ -*-===//

#ifndef SPOOL_LIB_DIFFERENTIATION_RULES_RULES_H
#define SPOOL_LIB_DIFFERENTIATION_RULES_RULES_H

#include "Derivation.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Differentiation/Backward.h"
#include "spool/Import/Build/Tensor.h"

#include "mlir/IR/TypeUtilities.h"

namespace spool {

namespace detail {
using Rule = std::function<mlir::LogicalResult(mlir::Operation *, Backward &)>;

/// A model has no state, so its rule is kept from the first call.
template <typename OpT>
const Rule &getRule(Rule given = {}) {
  static const Rule rule = std::move(given);
  return rule;
}

template <typename OpT>
struct RuleModel
    : DifferentiableOpInterface::ExternalModel<RuleModel<OpT>, OpT> {
  mlir::LogicalResult differentiate(mlir::Operation *op,
                                    Backward &backward) const {
    return getRule<OpT>()(op, backward);
  }
};

template <typename OpT, typename RuleT>
void attachOne(mlir::MLIRContext &context, RuleT rule) {
  getRule<OpT>([rule](mlir::Operation *op, Backward &backward) {
    if constexpr (std::is_void_v<
                      std::invoke_result_t<RuleT, OpT, Backward &>>) {
      rule(llvm::cast<OpT>(op), backward);
      return mlir::success();
    } else {
      return mlir::LogicalResult(rule(llvm::cast<OpT>(op), backward));
    }
  });
  OpT::template attachInterface<RuleModel<OpT>>(context);
}
} // namespace detail

/// `rule` takes the op and a `Backward`. It gives nothing if it cannot fail.
template <typename... OpTs, typename RuleT>
void attach(mlir::MLIRContext &context, RuleT rule) {
  (detail::attachOne<OpTs>(context, rule), ...);
}

void attachArrayRules(mlir::MLIRContext &context);
void attachControlFlowRules(mlir::MLIRContext &context);
void attachKernelRules(mlir::MLIRContext &context);
void attachListRules(mlir::MLIRContext &context);
void attachRoutineRules(mlir::MLIRContext &context);
void attachScalarRules(mlir::MLIRContext &context);
void attachTensorRules(mlir::MLIRContext &context);

/// Lets a rule use the front ends' formulas. What they build is in place once
/// `add` is called.
class Formula {
public:
  explicit Formula(Backward &backward)
      : backward(backward), emitter(block, backward.builder.getLoc(), state) {}

  build::Scalar getScalar(mlir::Value value) {
    return {emitter, value, getDTypeOf(value)};
  }
  build::Tensor getTensor(mlir::Value value) {
    return build::Tensor::get(emitter, value, getDTypeOf(value));
  }
  /// Zeros if there is none.
  build::Tensor getCotangent(mlir::Value value) {
    return getTensor(backward.getOrZeros(value));
  }

  void add(mlir::Value value, mlir::Value term) {
    emitter.keepBody();
    backward.builder.getBlock()->getOperations().splice(
        backward.builder.getInsertionPoint(), block.getOperations());
    backward.add(value, term);
  }

  Backward &backward;

private:
  static DType getDTypeOf(mlir::Value value) {
    return *getDType(mlir::getElementTypeOrSelf(value), /*isUnsigned=*/false);
  }

  mlir::Block block;
  build::Tensors state;

public:
  build::Emitter emitter;
};

/// Fails at run time unless a cotangent that comes from outside has the shape
/// of `value`.
void checkCotangent(Backward &backward, mlir::Value value,
                    mlir::Value cotangent);

/// Of a float.
build::Scalar sign(build::Scalar x);

/// A ranked tensor with floats of another width.
mlir::Value convertElements(mlir::ImplicitLocOpBuilder &builder,
                            mlir::Value tensor, mlir::Type type);

/// The sum of all of a ranked `tensor`.
mlir::Value buildTotal(Backward &backward, mlir::Value tensor);

/// `total` with `term` added to a slice. A `term` that is no tensor goes to one
/// element.
mlir::Value addToSlice(Backward &backward, mlir::Value total, mlir::Value term,
                       llvm::ArrayRef<mlir::OpFoldResult> offsets,
                       llvm::ArrayRef<mlir::OpFoldResult> sizes = {},
                       llvm::ArrayRef<mlir::OpFoldResult> strides = {});

/// `body` with the builder inside an `scf.for` from zero, which carries
/// `initial`.
llvm::SmallVector<mlir::Value> buildLoop(
    Backward &backward, mlir::OpFoldResult count, mlir::ValueRange initial,
    llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::Value step,
                                                      mlir::ValueRange carried)>
        body);

/// The same for the sides of an `scf.if`, which give a value of `type`.
mlir::Value buildChoice(Backward &backward, mlir::Value condition,
                        mlir::Type type,
                        llvm::function_ref<mlir::Value()> ifTrue,
                        llvm::function_ref<mlir::Value()> ifFalse);

} // namespace spool

#endif // SPOOL_LIB_DIFFERENTIATION_RULES_RULES_H
