//===- Decomposition.cpp - Decompositions and what follows from them ------===//

#include "OpContext.h"
#include "Ops/Matrix.h"

#include "spool/Import/Build/Routines.h"

#include <cfloat>

using namespace spool;
using namespace spool::tf;

namespace {
/// What a routine gives for each matrix.
struct Part {
  DType dtype;
  Shape shape;
};

struct Factors {
  Tensor packed, order, isOdd;
};

struct Determinant {
  Tensor sign, logarithm;
};
} // namespace

/// Runs `routine`, or its complex twin, on input 0 and `flags`.
static Tensors decompose(OpContext &op, StringRef routine, ArrayRef<bool> flags,
                         ArrayRef<Part> parts) {
  Tensors inputs = {convert(op[0], widen(op[0].dtype))};
  for (bool flag : flags)
    inputs.push_back(getFlagOperand(op, flag));
  auto results = llvm::map_to_vector<3>(parts, [&](const Part &part) {
    return getOutline(widen(part.dtype),
                      join(getBatch(op[0].shape), part.shape));
  });
  StringRef prefix = isComplex(op[0].dtype) ? "complex_" : "";
  return callRoutine(op, (prefix + routine).str(), inputs, results);
}

/// TensorFlow gives a scalar for each output that was not asked for.
static void yieldValuesAndVectors(OpContext &op, const Tensors &results,
                                  DType dtype, bool hasVectors) {
  op.yield(convert(results.front(), dtype));
  for (const Tensor &vectors : llvm::drop_begin(results))
    op.yield(hasVectors ? convert(vectors, dtype) : zeros(op, dtype, {}));
}

static double getEpsilon(DType dtype) {
  return getRealDType(dtype) == DType::Float64 ? DBL_EPSILON : FLT_EPSILON;
}

static void importQr(OpContext &op) {
  DType dtype = op[0].dtype;
  Index rows = getRow(op[0].shape), columns = op[0].shape.back();
  bool isFull = op.getBool("full_matrices");
  Index inner = isFull ? rows : min(rows, columns);
  for (const Tensor &factor :
       decompose(op, "qr", {isFull},
                 {{dtype, {rows, inner}}, {dtype, {inner, columns}}}))
    op.yield(convert(factor, dtype));
}

static Tensors findSingularValues(OpContext &op, bool hasVectors, bool isFull) {
  DType dtype = op[0].dtype;
  Index rows = getRow(op[0].shape), columns = op[0].shape.back();
  Index count = min(rows, columns);
  auto getVectors = [&](Index size) {
    return Part{dtype, {size, !hasVectors ? 0 : isFull ? size : count}};
  };
  return decompose(
      op, "svd", {hasVectors, isFull},
      {{getRealDType(dtype), {count}}, getVectors(rows), getVectors(columns)});
}

static void importSvd(OpContext &op) {
  bool hasVectors = op.getBool("compute_uv", true);
  yieldValuesAndVectors(
      op, findSingularValues(op, hasVectors, op.getBool("full_matrices")),
      op[0].dtype, hasVectors);
}

/// Both of TensorFlow's methods scale each singular direction by a gain.
static void importLeastSquares(OpContext &op) {
  const Tensor &rhs = op[1];
  Indices batch = getBatch(op[0].shape);
  Index rows = getRow(op[0].shape), columns = op[0].shape.back();
  Index count = min(rows, columns), width = rhs.shape.back();
  if (!op.requireShape(rhs.shape, join(batch, {rows, width}),
                       "the right-hand side"))
    return;
  Scalar ridge = op[2].getScalar().to(DType::Float64);
  op.require(ridge >= 0 || product(batch) == 0,
             "expects an l2_regularizer that is not negative");
  Tensors svd = findSingularValues(op, /*hasVectors=*/true, /*isFull=*/false);
  Tensor values = convert(svd[0], DType::Float64);
  auto getNoise = [&](Indices at) {
    return values.at(join(at.drop_back(), Index(0))) * getEpsilon(rhs.dtype) *
           Scalar::fromIndex(op, DType::Float64, count);
  };
  bool isFast = op.getBool("fast", true);
  if (isFast)
    op.require(ridge > 0 || width == 0 ||
                   holdsEverywhere(op, values.shape,
                                   [&](Indices at) {
                                     return !(values.at(at) <= getNoise(at));
                                   }),
               "the matrix lacks full rank; pass fast=False or a positive "
               "l2_regularizer");
  DType dtype = widen(rhs.dtype);
  Tensor gains = generate(op, dtype, values.shape, [&](Indices at) {
    Scalar value = values.at(at);
    return (isFast ? value / (value * value + ridge)
                   : select(value <= getNoise(at), 0, 1 / value))
        .to(dtype);
  });
  Tensor projected = sumWidened(
      op, dtype, join(batch, {count, width}), rows, [&](Indices at, Indices k) {
        return conjugate(svd[1].at(join(getBatch(at), {k[0], getRow(at)}))) *
               gains.at(at.drop_back()) *
               rhs.at(join(getBatch(at), {k[0], at.back()})).widen();
      });
  op.yield(sumWidened(op, rhs.dtype, join(batch, {columns, width}), count,
                      [&](Indices at, Indices k) {
                        return svd[2].at(join(at.drop_back(), k)) *
                               projected.at(
                                   join(getBatch(at), {k[0], at.back()}));
                      }));
}

static Tensors findEigenvalues(OpContext &op, StringRef routine, DType values,
                               DType vectors) {
  Index size = requireSquare(op, op[0]);
  bool hasVectors = op.getBool("compute_v", true);
  return decompose(
      op, routine, {hasVectors},
      {{values, {size}}, {vectors, {size, hasVectors ? size : 0}}});
}

static Tensors findRealEigenvalues(OpContext &op) {
  return findEigenvalues(op, "eigh", getRealDType(op[0].dtype), op[0].dtype);
}

/// The eigenvalues are a row on top of the vectors.
static void importPackedEigh(OpContext &op) {
  Tensors found = findRealEigenvalues(op);
  int64_t axis = op[0].getRank() - 2;
  Tensor values = reshape(found[0], insertDim(found[0].shape, axis, 1));
  op.yield(convert(concatenate({values, found[1]}, axis), op[0].dtype));
}

static void importEig(OpContext &op) {
  DType dtype = getComplexDType(op[0].dtype);
  if (op.getDType("Tout") != dtype)
    return op.refuseUnsupported("an Eig that changes the precision");
  yieldValuesAndVectors(op, findEigenvalues(op, "eig", dtype, dtype), dtype,
                        op.getBool("compute_v", true));
}

static Factors findFactors(OpContext &op) {
  Index size = requireSquare(op, op[0]);
  Tensors parts = decompose(
      op, "lu", {},
      {{op[0].dtype, {size, size}}, {DType::Int64, {size}}, {DType::Bool, {}}});
  return {parts[0], parts[1], parts[2]};
}

static void importLu(OpContext &op) {
  Factors lu = findFactors(op);
  op.require(
      holdsEverywhere(op, lu.order.shape,
                      [&](Indices at) {
                        Scalar size = abs(lu.packed.at(join(at, at.back())));
                        // As in MatrixSolve, only a first NaN counts.
                        return size > 0 || (at.back() > 0 && isNaN(size));
                      }),
      "the matrix is not invertible");
  op.yield(convert(lu.packed, op[0].dtype));
  op.yield(convert(lu.order, op.getIndexDType("output_idx_type")));
}

static Determinant findDeterminant(OpContext &op) {
  Factors lu = findFactors(op);
  DType dtype = lu.packed.dtype;
  Indices batch = lu.isOdd.shape;
  Index size = lu.order.shape.back();
  auto getPivot = [&](Indices at, Indices k) {
    return lu.packed.at(join(at, {k[0], k[0]}));
  };
  Tensor signs = reduce(op, Reducer::Product, dtype, batch, size,
                        [&](Indices at, Indices k) {
                          Scalar x = getPivot(at, k);
                          if (isComplex(dtype))
                            return select(x == 0, x, x / abs(x).to(dtype));
                          return select(x > 0, 1, select(x < 0, -1, x));
                        });
  return {
      generate(op, dtype, batch,
               [&](Indices at) {
                 return select(lu.isOdd.at(at).isNonZero(), -signs.at(at),
                               signs.at(at));
               }),
      reduce(op, Reducer::Sum, getRealDType(dtype), batch, size,
             [&](Indices at, Indices k) { return log(abs(getPivot(at, k))); })};
}

static void importDeterminant(OpContext &op) {
  Determinant found = findDeterminant(op);
  op.yield(generate(op, op[0].dtype, found.sign.shape, [&](Indices at) {
    Scalar size = exp(found.logarithm.at(at)).to(found.sign.dtype);
    return (found.sign.at(at) * size).to(op[0].dtype);
  }));
}

static void importLogDeterminant(OpContext &op) {
  Determinant found = findDeterminant(op);
  op.yield(convert(found.sign, op[0].dtype));
  op.yield(convert(found.logarithm, op[0].dtype));
}

static Tensor applyMatrixFunction(OpContext &op, StringRef routine) {
  requireSquare(op, op[0]);
  DType dtype = getComplexDType(op[0].dtype);
  return callRoutine(op, routine, convert(op[0], dtype),
                     getOutline(dtype, op[0].shape))
      .front();
}

/// A real matrix whose root is not real gives NaN.
static void importSquareRoot(OpContext &op) {
  Tensor root = applyMatrixFunction(op, "matrix_sqrt");
  DType dtype = op[0].dtype;
  if (isComplex(dtype))
    return op.yield(root);
  auto getLargest = [&](Scalar (*getPart)(Scalar)) {
    return reduce(op, Reducer::Max, getRealDType(dtype), getBatch(root.shape),
                  Indices(root.shape).take_back(2),
                  [&](Indices at, Indices entry) {
                    return abs(getPart(root.at(join(at, entry))));
                  });
  };
  Tensor real = getLargest(getReal), imaginary = getLargest(getImaginary);
  op.yield(generate(op, dtype, root.shape, [&](Indices at) {
    Scalar noise = real.at(getBatch(at)) * std::sqrt(getEpsilon(dtype));
    return select(imaginary.at(getBatch(at)) <= noise, getReal(root.at(at)),
                  NAN)
        .to(dtype);
  }));
}

void tf::addDecompositionOps(OpTable &table) {
  constexpr DTypeSet kFields = kFloats | kComplex;
  table.add("Qr", "T:2+ -> q r", kFields, importQr);
  table.add("Svd", "T:2+ -> s u v", kFields, importSvd);
  table.add("MatrixSolveLs", "T:2+ T:2+ any:0", kFields, importLeastSquares);
  table.add("SelfAdjointEig", "T:2+", kFloats, importPackedEigh);
  table.add("SelfAdjointEigV2", "T:2+ -> e v", kFields, [](OpContext &op) {
    yieldValuesAndVectors(op, findRealEigenvalues(op), op[0].dtype,
                          op.getBool("compute_v", true));
  });
  table.add("Eig", "T:2+ -> e v", kFields, importEig);
  table.add("Lu", "T:2+ -> lu p", kFields, importLu);
  table.add("MatrixDeterminant", "T:2+", kFields, importDeterminant);
  table.add("LogMatrixDeterminant", "T:2+ -> sign log_abs_determinant", kFields,
            importLogDeterminant);
  table.add("MatrixSquareRoot", "T:2+", kFields, importSquareRoot);
  table.add("MatrixLogarithm", "T:2+", kComplex, [](OpContext &op) {
    op.yield(applyMatrixFunction(op, "matrix_log"));
  });
}
