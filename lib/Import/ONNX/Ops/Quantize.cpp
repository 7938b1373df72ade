//===- Quantize.cpp - Quantized numbers, and their products ---------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Constants.h"
#include "spool/Import/Build/Reductions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

using namespace spool;
using namespace spool::onnx;

static bool isByte(DType dtype) {
  return dtype == DType::Int8 || dtype == DType::UInt8;
}

/// The bytes of a constant that has all its elements, or else nothing.
static ArrayRef<char> getBytes(const Tensor &x) {
  mlir::Attribute constant;
  if (!matchPattern(x.value, mlir::m_Constant(&constant)))
    return {};
  if (auto shared = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(constant))
    return shared.getData();
  auto dense = llvm::cast<mlir::DenseElementsAttr>(constant);
  return dense.isSplat() ? ArrayRef<char>() : dense.getRawData();
}

/// Adds up bytes over the marked dimensions, which keep a size of 1. Weights
/// are added up now, so that a call reads them only once.
static Tensor sumBytes(OpContext &op, const Tensor &x,
                       ArrayRef<bool> isReduced) {
  Shape shape = x.shape;
  for (auto [size, drops] : llvm::zip_equal(shape, isReduced))
    size = drops ? 1 : size;
  Stored stored(x);
  ArrayRef<char> bytes = getBytes(stored.source);
  if (bytes.empty() || llvm::count(isReduced, false) != 1)
    return reshape(
        reduceDims(op, Reducer::Sum, DType::Int32, x.shape, isReduced,
                   [&](Indices at) { return x.at(at).to(DType::Int32); }),
        shape);
  int64_t kept =
      stored.locate(llvm::find(isReduced, false) - isReduced.begin());
  int64_t run =
      product(Indices(stored.source.shape).drop_front(kept + 1)).getStatic();
  std::vector<uint32_t> sums(product(shape).getStatic());
  while (!bytes.empty())
    for (uint32_t &sum : sums)
      for (char byte :
           std::exchange(bytes, bytes.drop_front(run)).take_front(run))
        sum += isUnsigned(x.dtype) ? static_cast<uint8_t>(byte)
                                   : static_cast<int8_t>(byte);
  return makeConstant(op, DType::Int32, shape,
                      {reinterpret_cast<const char *>(sums.data()),
                       sums.size() * sizeof(uint32_t)});
}

static bool isZero(const Tensor &x) {
  return (x.splat || x.getNumElements().is(1)) && (x.getScalar() == 0).isTrue();
}

/// From the sums of `count` products of bytes as they are stored, to those of
/// bytes less their zero points. A total is asked for only if it is needed.
static Tensor removeZeroPoints(OpContext &op, const Tensor &sums, Index count,
                               const Tensor &leftZero, const Tensor &rightZero,
                               function_ref<Tensor()> sumLeft,
                               function_ref<Tensor()> sumRight) {
  if (op.isHalted())
    return sums;
  Tensor none = zeros(op, DType::Int32, {});
  Tensors operands = {sums, leftZero, rightZero,
                      isZero(rightZero) ? none : sumLeft(),
                      isZero(leftZero) ? none : sumRight()};
  Scalar depth = Scalar::fromIndex(op, DType::Int32, count);
  return op.combine(operands, DType::Int32, [&](ArrayRef<Scalar> x) {
    Scalar left = x[1].to(DType::Int32), right = x[2].to(DType::Int32);
    Scalar rest = x[0] - right * x[3];
    return rest - left * (x[4] - depth * right);
  });
}

/// The same numbers, in bytes of the other sign than `other`'s. A CPU's dot
/// products take one factor of each kind.
static Quantized opposeSign(OpContext &op, Quantized x, DType other) {
  if (x.values.dtype != other)
    return x;
  DType dtype = other == DType::Int8 ? DType::UInt8 : DType::Int8;
  for (Tensor *part : {&x.values, &x.zero})
    *part = op.combine(*part, dtype, [&](ArrayRef<Scalar> byte) {
      return byte[0].to(dtype) ^ 128;
    });
  return x;
}

Tensor onnx::multiplyIntegers(OpContext &op, Quantized lhs,
                              const Quantized &rhs) {
  lhs = opposeSign(op, lhs, rhs.values.dtype);
  const Tensor &left = lhs.values, &right = rhs.values;
  auto sumAlong = [&](const Tensor &x, int64_t fromEnd) {
    SmallVector<bool> isReduced(x.getRank());
    isReduced.end()[-fromEnd] = true;
    return sumBytes(op, x, isReduced);
  };
  return removeZeroPoints(
      op, multiplyAny(op, left, right, DType::Int32), left.shape.back(),
      lhs.zero, rhs.zero, [&] { return sumAlong(left, 1); },
      [&] { return sumAlong(right, 2); });
}

Tensor onnx::convolveIntegers(OpContext &op, Quantized image,
                              const Quantized &filter) {
  image = opposeSign(op, image, filter.values.dtype);
  const Tensor &weights = filter.values;
  int64_t rank = weights.getRank();
  auto convolveWith = [&](const Tensor &taps) {
    return convolve(op, image.values, taps, image.zero.getScalar(),
                    DType::Int32);
  };
  auto sumWindows = [&] {
    // All the outputs of a group have the same sum.
    Index groups = op.getPositive("group", 1);
    Tensor sums = convolveWith(
        fill(op, weights.dtype, replaceDim(weights.shape, 0, groups), 1));
    if (groups.is(1) || op.isHalted())
      return sums;
    Stored stored(sums);
    return generateLike(
        stored, DType::Int32, replaceDim(sums.shape, 1, weights.shape[0]),
        [&](Indices at) {
          return stored.at(
              replaceDim(at, 1, at[1] / max(weights.shape[0] / groups, 1)));
        });
  };
  auto sumTaps = [&] {
    SmallVector<bool> isReduced(rank, true);
    isReduced[0] = false;
    return alignWith(sumBytes(op, weights, isReduced), 1, rank);
  };
  Tensor sums = convolveWith(weights);
  Index count = product(Indices(weights.shape).drop_front());
  return removeZeroPoints(op, sums, count, image.zero,
                          alignWith(filter.zero, 1, rank), sumWindows, sumTaps);
}

Tensor onnx::scaleSums(OpContext &op, const Tensor &sums, const Tensor &lhs,
                       const Tensor &rhs, DType dtype) {
  Tensor scale = op.combine({lhs, rhs}, DType::Float32, [](ArrayRef<Scalar> x) {
    Scalar first = x[0].to(DType::Float32);
    return first * x[1].to(DType::Float32);
  });
  return op.combine({sums, scale}, dtype, [](ArrayRef<Scalar> x) {
    return x[0].to(DType::Float32) * x[1];
  });
}

std::optional<Quantized> onnx::findQuantized(OpContext &op, const Tensor &x,
                                             std::optional<int64_t> dim) {
  auto found = op.importer.dequantized.find(x.value);
  if (found == op.importer.dequantized.end())
    return std::nullopt;
  for (auto [own, size] : llvm::enumerate(found->second.scale.shape))
    if (!size.is(1) && static_cast<int64_t>(own) != dim)
      return std::nullopt;
  return found->second;
}

/// Input `input` as one number, or with an entry along `dim` of `x`.
static Tensor getParameter(OpContext &op, size_t input, const Tensor &x,
                           int64_t dim) {
  const Tensor &given = op[input];
  if (!given)
    return zeros(op, x.dtype, {});
  if (given.getNumElements().is(1))
    return reshape(given, {});
  if (!op.require(given.getRank() == 1 && dim >= 0 && dim < x.getRank(),
                  "input ", input, " cannot have shape ", given.shape))
    return zeros(op, given.dtype, {});
  Tensor aligned =
      reshape(given, replaceDim(Shape(x.getRank(), 1), dim, given.shape[0]));
  op.requireBroadcast(aligned, x.shape);
  return aligned;
}

/// The scale or the zero point of QuantizeLinear or DequantizeLinear.
static Tensor getLinearParameter(OpContext &op, size_t input) {
  const Tensor &x = op[0], &given = op[input];
  int64_t block = op.getInt("block_size", 0);
  if (!given || given.getNumElements().is(1))
    return getParameter(op, input, x, 0);
  int64_t axis = op.readAxis(x.getRank(), 1);
  if (block <= 0 || op.isHalted())
    return getParameter(op, input, x, axis);
  op.requireShape(given.shape,
                  replaceDim(x.shape, axis, ceilDiv(x.shape[axis], block)),
                  "a parameter");
  return generate(op, given.dtype, x.shape, [&](Indices at) {
    return given.at(replaceDim(at, axis, at[axis] / block));
  });
}

/// Rounds, adds the zero point, and saturates.
static Scalar quantize(Scalar x, Scalar zero, DType dtype) {
  Emitter &emitter = x.getEmitter();
  Scalar shifted = apply<mlir::math::RoundEvenOp>(x);
  shifted = shifted + zero.to(x.getDType());
  Scalar low = Scalar::getLowest(emitter, dtype).to(x.getDType()),
         high = Scalar::getHighest(emitter, dtype).to(x.getDType());
  shifted = select(shifted > low, shifted, low);
  shifted = select(shifted < high, shifted, high);
  return Scalar(emitter,
                emitter.fold<mlir::arith::FPToSIOp>(
                    emitter.getType(DType::Int32), shifted.getValue()),
                DType::Int32)
      .to(dtype);
}

static void yieldQuantized(OpContext &op, const Tensor &x, const Tensor &scale,
                           const Tensor &zero, DType dtype,
                           DType precision = DType::Float32) {
  if (!isInteger(dtype) || getByteWidth(dtype) > 2 || !isFloat(precision))
    return op.refuseUnsupported("quantizing to " + getName(dtype));
  op.yield(op.combine({x, scale, zero}, dtype, [&](ArrayRef<Scalar> each) {
    Scalar wide = each[0].to(precision).widen();
    return quantize(
        (wide / each[1].to(precision).widen()).to(precision).widen(), each[2],
        dtype);
  }));
}

static void importQuantize(OpContext &op) {
  Tensor scale = getLinearParameter(op, 1), zero = getLinearParameter(op, 2);
  DType dtype = op.getDType("output_dtype", op[2] ? zero.dtype : DType::UInt8);
  yieldQuantized(op, op[0], scale, zero, dtype,
                 op.getDType("precision", scale.dtype));
}

static void importDequantize(OpContext &op) {
  Quantized parts{op[0], getLinearParameter(op, 1), getLinearParameter(op, 2)};
  if (op[2])
    op.requireShape(parts.zero.shape, parts.scale.shape, "the zero point");
  Tensor result = op.combine(
      {parts.values, parts.scale, parts.zero},
      op.getDType("output_dtype", parts.scale.dtype), [](ArrayRef<Scalar> x) {
        Scalar steps = x[0].to(DType::Int32);
        steps = (steps - x[2].to(DType::Int32)).to(DType::Float32);
        return steps * x[1].to(DType::Float32);
      });
  if (isByte(op[0].dtype) && !op.isHalted())
    op.importer.dequantized[result.value] = parts;
  op.yield(result);
}

static void importDynamicQuantize(OpContext &op) {
  const Tensor &x = op[0];
  auto findExtreme = [&](Reducer reducer) {
    return reduceAll(
        op, reducer, x.dtype, x.shape, [&](Indices at) { return x.at(at); }, 0);
  };
  Scalar low = findExtreme(Reducer::Min), high = findExtreme(Reducer::Max);
  Scalar scale = (high - low) / 255;
  scale = select(high == low, 1, scale);
  Tensor zero = Tensor::get(
      quantize(-low / scale, Scalar::get(op, x.dtype, 0), DType::UInt8));
  yieldQuantized(op, x, Tensor::get(scale), zero, DType::UInt8);
  op.yield(Tensor::get(scale));
  op.yield(zero);
}

/// The values at `input`, with the scale and zero point that are at the others.
/// Those may change along `dim`.
static Quantized readQuantized(OpContext &op, size_t input,
                               std::optional<size_t> scale, size_t zero,
                               int64_t dim) {
  const Tensor &values = op[input];
  op.require(
      isByte(values.dtype) && (!op[zero] || op[zero].dtype == values.dtype),
      "expects input ", input, " and its zero point to be int8 or uint8");
  auto read = [&](size_t parameter) {
    // A batch of matrices may have a vector for each.
    if (op[parameter].getRank() < 2 || op[parameter].getNumElements().is(1) ||
        !op.getOpName().contains("MatMul"))
      return getParameter(op, parameter, values, dim);
    op.requireBroadcast(
        op[parameter],
        replaceDim(values.shape, 2 * values.getRank() - 3 - dim, 1));
    return op[parameter];
  };
  return {values, scale ? read(*scale) : Tensor(), read(zero)};
}

static void importMatMulInteger(OpContext &op) {
  Quantized lhs = readQuantized(op, 0, std::nullopt, 2, op[0].getRank() - 2);
  op.yield(multiplyIntegers(
      op, lhs, readQuantized(op, 1, std::nullopt, 3, op[1].getRank() - 1)));
}

static void yieldRequantized(OpContext &op, const Tensor &sums,
                             const Tensor &lhs, const Tensor &rhs) {
  Tensor scale = Tensor::get(op.getScalar(6, DType::Float32)),
         zero = Tensor::get(op.getScalar(7, op[7].dtype));
  yieldQuantized(op, scaleSums(op, sums, lhs, rhs, DType::Float32), scale, zero,
                 zero.dtype);
}

static void importQLinearMatMul(OpContext &op) {
  Quantized lhs = readQuantized(op, 0, 1, 2, op[0].getRank() - 2),
            rhs = readQuantized(op, 3, 4, 5, op[3].getRank() - 1);
  yieldRequantized(op, multiplyIntegers(op, lhs, rhs), lhs.scale, rhs.scale);
}

static void importConvInteger(OpContext &op) {
  Quantized image = readQuantized(op, 0, std::nullopt, 2, /*dim=*/-1);
  op.yield(convolveIntegers(op, image,
                            readQuantized(op, 1, std::nullopt, 3, /*dim=*/0)));
}

static void importQLinearConv(OpContext &op) {
  Quantized image = readQuantized(op, 0, 1, 2, /*dim=*/-1),
            filter = readQuantized(op, 3, 4, 5, /*dim=*/0);
  int64_t rank = op[0].getRank();
  Tensor sums = convolveIntegers(op, image, filter);
  if (op[8] && op.requireShape(op[8].shape, {op[3].shape[0]}, "the bias"))
    sums = op.combine({sums, alignWith(op[8], 1, rank)}, DType::Int32,
                      [](ArrayRef<Scalar> x) { return x[0] + x[1]; });
  yieldRequantized(op, sums, image.scale, alignWith(filter.scale, 1, rank));
}

void onnx::addQuantizeOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef signature,
                 void (*import)(OpContext &)) {
    table.add(name, signature, kIntegers, import);
  };
  add("QuantizeLinear", "real float T?", importQuantize);
  add("DequantizeLinear", "T float T?", importDequantize);
  add("DynamicQuantizeLinear", "f32", importDynamicQuantize);
  add("MatMulInteger", "T:2+ integer:2+ T? integer?", importMatMulInteger);
  add("QLinearMatMul", "T:2+ float T integer:2+ float integer float integer",
      importQLinearMatMul);
  add("ConvInteger", "T:3+ integer:3+ T? integer?", importConvInteger);
  add("QLinearConv", "T:3+ float T integer:3+ float integer float integer i32?",
      importQLinearConv);
}
