//===- Special.cpp - Special functions ------------------------------------===//

#include "OpContext.h"

#include "spool/Import/Build/Routines.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::tf;

namespace math = mlir::math;

/// The asymptotic series in float64, after shifting the argument up to where
/// that converges. It is in line because it is the gradient of Lgamma, which
/// most densities have.
static Scalar digamma(Scalar original) {
  constexpr int kShift = 10;
  constexpr double kPi = llvm::numbers::pi;
  Scalar x = original.to(DType::Float64);
  Condition reflects = x <= 0;
  Scalar z = select(reflects, 1 - x, x);
  Condition shifts = z < kShift;
  // The sum of the reciprocals that are skipped is `slope / rising`.
  Scalar rising = z, slope = Scalar::get(x.getEmitter(), DType::Float64, 1);
  for (int step = 1; step < kShift; ++step) {
    slope = slope * (z + step) + rising;
    rising = rising * (z + step);
  }
  z = select(shifts, z + kShift, z);

  Scalar series = 0, inverse = 1 / z;
  for (double coefficient : {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                             1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = series * (inverse * inverse) + coefficient;
  Scalar result = log(z) - (0.5 + series * inverse) * inverse -
                  select(shifts, slope / rising, 0);
  Scalar part = x - apply<math::RoundEvenOp>(x);
  Scalar reflected = result - kPi / apply<math::TanOp>(kPi * part);
  return select(reflects, select(part == 0, NAN, reflected), result)
      .to(original.getDType());
}

/// Broadcasts the inputs for an element-wise routine.
static Tensor mapByRoutine(OpContext &op, StringRef routine,
                           ArrayRef<Tensor> inputs) {
  Shape shape = inputs.front().shape;
  for (const Tensor &input : inputs.drop_front())
    shape = op.broadcast(shape, input.shape);
  DType dtype = inputs.front().dtype;
  auto operands = llvm::map_to_vector<3>(inputs, [&](const Tensor &input) {
    Tensor wide = convert(input, widen(dtype));
    return inputs.size() == 1 ? wide : op.broadcastTo(wide, shape);
  });
  return convert(
      callRoutine(op, routine, operands, getOutline(widen(dtype), shape))
          .front(),
      dtype);
}

static void importErfinv(OpContext &op) {
  DType dtype = op[0].dtype;
  Tensor shares =
      map(op[0], widen(dtype), [](Scalar x) { return 0.5 * x.widen() + 0.5; });
  op.yield(map(mapByRoutine(op, "ndtri", shares), dtype, [&](Scalar x) {
    return (x * llvm::numbers::inv_sqrt2).to(dtype);
  }));
}

/// Only scalars broadcast.
static void importBetainc(OpContext &op) {
  const Tensor *shaped = nullptr;
  for (const Tensor &input : op.getInputs()) {
    if (input.shape.empty())
      continue;
    if (shaped && !op.requireShape(input.shape, shaped->shape,
                                   "each input that is not a scalar"))
      return;
    shaped = &input;
  }
  op.yield(mapByRoutine(op, "betainc", op.getInputs()));
}

void tf::addSpecialOps(OpTable &table) {
  auto addRoutines = [&](StringRef names, StringRef signature) {
    table.add(names, signature, kFloats, [](OpContext &op) {
      op.yield(mapByRoutine(op,
                            llvm::convertToSnakeFromCamelCase(op.getNode().op),
                            op.getInputs()));
    });
  };
  addRoutines("BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 "
              "BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 "
              "Dawsn Expint FresnelCos FresnelSin Ndtri Spence",
              "T");
  addRoutines("Igamma IgammaGradA Igammac Polygamma RandomGammaGrad Zeta",
              "T T");
  table.add("Betainc", "T T T", kFloats, importBetainc);
  table.add("Erfinv", "T", kFloats, importErfinv);
  table.add("Digamma", "T", kFloats,
            [](OpContext &op) { op.yield(map(op[0], op[0].dtype, digamma)); });
}
