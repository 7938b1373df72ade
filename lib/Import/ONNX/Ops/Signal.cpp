//===- Signal.cpp - Fourier transforms and windows ------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Routines.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/MathExtras.h"

using namespace spool;
using namespace spool::onnx;

namespace math = mlir::math;

/// The numbers that a last dimension of size 1 or 2 spells.
static Tensor toComplex(OpContext &op, const Tensor &x) {
  Index parts = x.shape.back();
  op.require(parts == 1 || parts == 2,
             "expects a last dimension of 1 or 2, but got shape ", x.shape);
  DType dtype =
      x.dtype == DType::Float64 ? DType::Complex128 : DType::Complex64;
  return generate(op, dtype, Indices(x.shape).drop_back(), [&](Indices at) {
    Scalar real = x.at(join(at, Index(0))),
           imaginary = x.at(join(at, parts - 1));
    return makeComplex(op, dtype, real, select(parts == 2, imaginary, 0));
  });
}

/// Transforms along `axis`, and spells the result as input 0 is spelled.
static Tensor transform(OpContext &op, const Tensor &x, int64_t axis,
                        Index length, bool isInverse, bool isOneSided) {
  DType dtype = op[0].dtype;
  Shape shape = replaceDim(x.shape, axis, length);
  op.require(length > 0, "the length of a transform must be positive");
  if (!op.requireAddressable(shape))
    return x;
  auto toOperand = [&](Index number) {
    return Tensor::fromIndex(op, DType::Int64, number);
  };
  if (isInverse && isOneSided) {
    Order order = getMove(x.getRank(), axis, x.getRank() - 1);
    DType real = x.dtype == DType::Complex128 ? DType::Float64 : DType::Float32;
    Tensor signal =
        callRoutine(op, "irfft", {transpose(x, order), toOperand(length)},
                    getOutline(real, permute(shape, order)))
            .front();
    return addDim(convert(transpose(signal, invert(order)), dtype),
                  x.getRank());
  }
  Tensor spectrum = callRoutine(op, isInverse ? "ifft" : "fft",
                                {x, toOperand(length), toOperand(axis)},
                                getOutline(x.dtype, shape))
                        .front();
  if (isOneSided)
    shape[axis] = length / 2 + 1;
  return generate(op, dtype, join(shape, Index(2)), [&](Indices at) {
    Scalar number = spectrum.at(at.drop_back()), real = getReal(number),
           imaginary = getImaginary(number);
    return select(at.back() == 0, real, imaginary).to(dtype);
  });
}

static void importDFT(OpContext &op) {
  int64_t rank = op[0].getRank();
  std::optional<int64_t> axis = op.getAxis(
      op.getOpset() < 20 ? op.getInt("axis", 1) : op.getIndex(2, -2), rank);
  if (!axis || !op.require(*axis < rank - 1, "cannot transform the last axis"))
    return;
  bool isInverse = op.getBool("inverse"), isOneSided = op.getBool("onesided");
  Index size = op[0].shape[*axis];
  Index length =
      max(op.getIndex(1, isInverse && isOneSided ? 2 * (size - 1) : size), 0);
  op.yield(transform(op, toComplex(op, op[0]), *axis, length, isInverse,
                     isOneSided));
}

static void importSTFT(OpContext &op) {
  const Tensor &window = op[2];
  Tensor x = op[0].getRank() == 2 ? addDim(op[0], 2) : op[0];
  Index size = x.shape[1], step = op.getIndex(1),
        length = op.getIndex(3, window ? window.shape[0] : size);
  if (window)
    op.requireShape(window.shape, {length}, "the window");
  if (!op.require(x.getRank() == 3 && step > 0 && length > 0 && length <= size,
                  "frames of ", length, " in steps of ", step,
                  " do not fit shape ", op[0].shape))
    return;
  length = max(length.resolve(), 0);
  Tensor frames =
      generate(op, widen(x.dtype),
               {x.shape[0], max((size - length) / max(step, 1), 0) + 1, length,
                x.shape[2]},
               [&](Indices at) {
                 Scalar sample =
                     x.at({at[0], at[1] * step + at[2], at[3]}).widen();
                 return window ? sample * window.at({at[2]}).widen() : sample;
               });
  op.yield(transform(op, toComplex(op, frames), 2, length, /*isInverse=*/false,
                     op.getBool("onesided", true)));
}

/// A sum of cosines, whose frequencies are multiples of the window's.
static void yieldWindow(OpContext &op, ArrayRef<double> coefficients) {
  DType dtype = op.getDType("output_datatype", DType::Float32);
  Index size = op.getSize(op.getIndex(0), "the size");
  Scalar step = 2 * llvm::numbers::pi /
                Scalar::fromIndex(op, DType::Float64,
                                  size - !op.getBool("periodic", true));
  op.requireAddressable({size});
  op.yield(generate(op, dtype, {size}, [&](Indices at) {
    Scalar angle = Scalar::fromIndex(op, DType::Float64, at[0]) * step,
           total = 0;
    for (auto [multiple, coefficient] : llvm::enumerate(coefficients))
      total = total + coefficient * apply<math::CosOp>(
                                        angle * static_cast<double>(multiple));
    return total.to(dtype);
  }));
}

static void importMelWeights(OpContext &op) {
  constexpr DType kReal = DType::Float64;
  DType dtype = op.getDType("output_datatype", DType::Float32);
  Index bands = op.getSize(op.getIndex(0), "num_mel_bins"),
        length = op.getSize(op.getIndex(1), "dft_length");
  // The factor of the mel scale cancels.
  auto toMel = [&](size_t input) {
    return apply<math::Log1pOp>(op.getScalar(input, kReal) / 700);
  };
  Scalar low = toMel(3), step = toMel(4) - low, rate = op.getScalar(2, kReal);
  step = step / Scalar::fromIndex(op, kReal, bands + 2);
  Shape shape = {length / 2 + 1, bands};
  op.requireAddressable(shape);
  op.yield(generate(op, dtype, shape, [&](Indices at) {
    auto getEdge = [&](int64_t offset) {
      Scalar hertz =
          700 * apply<math::ExpM1Op>(
                    Scalar::fromIndex(op, kReal, at[1] + offset) * step + low);
      return apply<math::FloorOp>(Scalar::fromIndex(op, kReal, length + 1) *
                                  hertz / rate);
    };
    Scalar bin = Scalar::fromIndex(op, kReal, at[0]), left = getEdge(0),
           peak = getEdge(1), right = getEdge(2);
    Scalar foot = select(bin < peak, left, right), rise = bin - foot;
    rise = max(rise / (peak - foot), 0);
    rise = select(bin < left || bin > right, 0, rise);
    return select(bin == peak, 1, rise).to(dtype);
  }));
}

void onnx::addSignalOps(OpTable &table) {
  table.add("DFT", "T:2+ int? int?", kFloats, importDFT);
  table.add("STFT", "T:2+ int T:1? int?", kFloats, importSTFT);
  table.add("HannWindow", "int", kFloats,
            [](OpContext &op) { yieldWindow(op, {0.5, -0.5}); });
  table.add("BlackmanWindow", "int", kFloats,
            [](OpContext &op) { yieldWindow(op, {0.42, -0.5, 0.08}); });
  table.add("HammingWindow", "int", kFloats, [](OpContext &op) {
    bool isOld = op.getOpset() < 29;
    yieldWindow(op, {op.getFloat("alpha", isOld ? 25.0 / 46 : 0.54),
                     -op.getFloat("beta", isOld ? 21.0 / 46 : 0.46)});
  });
  table.add("MelWeightMatrix", "int int int float float", kFloats,
            importMelWeights);
}
