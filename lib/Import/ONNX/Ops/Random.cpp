//===- Random.cpp - Random numbers ----------------------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Random.h"

using namespace spool;
using namespace spool::onnx;

/// The node's stream, of which `count` numbers are about to be drawn. The place
/// in it is state, so each call and each trip of a loop draws new numbers.
static Stream reserve(OpContext &op, Index count) {
  Tensor &state = op.emitter.state[op.importer.randomSlots.at(&op.node)];
  Tensor before = state;
  Scalar used = before.getScalar();
  state = before.with(Shape(before.getRank(), 0),
                      used + Scalar::fromIndex(op, DType::UInt64, count));
  if (before.getRank() == 1)
    return {before.at({1}), used, before.at({2})};
  uint64_t seed = op.getOpName() == "Dropout"
                      ? op.getInt("seed", 0)
                      : llvm::bit_cast<uint64_t>(op.getFloat("seed", 0));
  return {Scalar::getBits(op, DType::UInt64, seed), used,
          Scalar::getBits(op, DType::UInt64, 0)};
}

static void importDistribution(OpContext &op) {
  bool isNormal = op.getOpName().contains("Normal");
  DType dtype = op.getDType("dtype", op[0] ? op[0].dtype : DType::Float32);
  Shape shape = op[0] ? op[0].shape : op.getList("shape", 0).value_or(Shape());
  for (Index size : shape)
    op.getSize(size, "a size");
  if (!op.require(isFloat(dtype), "cannot draw numbers of ", dtype) ||
      !op.requireAddressable(shape))
    return;
  double offset = op.getFloat(isNormal ? "mean" : "low", 0);
  double scale =
      isNormal ? op.getFloat("scale", 1) : op.getFloat("high", 1) - offset;
  Stream stream = reserve(op, product(shape));
  Tensor drawn = isNormal ? drawNormal(op, dtype, shape, stream)
                          : drawUniform(op, dtype, shape, stream);
  op.yield(map(drawn, dtype, [&](Scalar x) {
    return (x.widen() * scale + offset).to(dtype);
  }));
}

static Tensor drawFractions(OpContext &op, DType dtype, Indices shape) {
  return drawUniform(op, dtype, shape, reserve(op, product(shape)));
}

static void importBernoulli(OpContext &op) {
  const Tensor &x = op[0];
  op.yield(
      op.combine({x, drawFractions(op, widen(x.dtype), x.shape)},
                 op.getDType("dtype", x.dtype), [&](ArrayRef<Scalar> each) {
                   return Scalar::fromCondition(op, each[1] < each[0].widen());
                 }));
}

static void importMultinomial(OpContext &op) {
  const Tensor &logits = op[0];
  DType dtype = op.getDType("dtype", DType::Int32);
  Shape shape = {logits.shape[0], op.getPositive("sample_size", 1)};
  if (op.require(isInteger(dtype), "cannot draw numbers of ", dtype) &&
      op.require(logits.shape[1] > 0, "expects some classes"))
    op.yield(pickCategories(logits, drawFractions(op, DType::Float64, shape),
                            dtype));
}

static void importDropout(OpContext &op) {
  const Tensor &x = op[0];
  DType dtype = widen(x.dtype),
        maskDType = op.getOpset() < 10 ? x.dtype : DType::Bool;
  Condition isTraining = op.getScalar(2, DType::Bool).isNonZero();
  if (isTraining.isFalse()) {
    op.yield(x);
    return op.yield(fill(op, maskDType, x.shape, 1));
  }
  Scalar ratio = select(isTraining, op.getScalar(1, dtype, 0.5), 0);
  op.require(ratio >= 0 && ratio < 1, "the ratio must be in [0, 1)");
  Tensor mask =
      map(drawFractions(op, dtype, x.shape), DType::Bool, [&](Scalar fraction) {
        return Scalar::fromCondition(op, fraction >= ratio);
      });
  Scalar scale = 1 / (1 - ratio);
  op.yield(op.combine({x, mask}, x.dtype, [&](ArrayRef<Scalar> each) {
    return select(each[1].isNonZero(), each[0].widen() * scale, 0);
  }));
  op.yield(mask);
}

void onnx::addRandomOps(OpTable &table) {
  table.add("RandomNormal RandomUniform", "", kFloats, importDistribution, 0);
  table.add("RandomNormalLike RandomUniformLike", "any", kFloats,
            importDistribution, 0);
  table.add("Bernoulli", "T", kFloats, importBernoulli, 0);
  table.add("Multinomial", "T:2", kFloats, importMultinomial, 0);
  table.add("Dropout", "T float? bool?", kFloats, importDropout, 3);
}
