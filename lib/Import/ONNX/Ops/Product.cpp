//===- Product.cpp - Matrix products --------------------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Products.h"
#include "spool/Import/Build/Routines.h"
#include "spool/Import/Build/Rows.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::onnx;

/// A factor that reads a transposed tensor's source.
static Factor getFactor(const Tensor &x, Tensor &source) {
  int64_t rank = x.getRank();
  Stored stored(x);
  bool isTransposed = stored.order == getMove(rank, rank - 1, rank - 2);
  source = isTransposed ? stored.source : x;
  return {source, isTransposed};
}

Tensor onnx::multiplyAny(OpContext &op, const Tensor &lhs, const Tensor &rhs,
                         DType dtype) {
  Indices left = lhs.shape, right = rhs.shape;
  Index depth = left.back();
  op.requireEqual(depth, right.end()[right.size() == 1 ? -1 : -2], "shapes ",
                  lhs.shape, " and ", rhs.shape, " cannot be multiplied");
  if (right.size() == 1) {
    Tensor column = multiplyAny(op, lhs, addDim(rhs, 1), dtype);
    return reshape(column, left.drop_back());
  }
  // One matrix of weights takes all rows at once.
  if (right.size() == 2 && left.size() != 2) {
    Tensor rows = multiplyAny(
        op, reshape(lhs, {product(left.drop_back()), depth}), rhs, dtype);
    return reshape(rows, join(left.drop_back(), right[1]));
  }
  if (left.size() == 1) {
    Tensor row = multiplyAny(op, addDim(lhs, 0), rhs, dtype);
    return reshape(row, removeDim(row.shape, row.getRank() - 2));
  }
  Shape batch = op.broadcastOrGuess(left.drop_back(2), right.drop_back(2));
  Tensor first, second;
  return multiply(getFactor(lhs, first), getFactor(rhs, second), batch, dtype);
}

/// Multiplies in integers if both factors were made from them.
static Tensor multiplyInputs(OpContext &op, bool turnsLeft, bool turnsRight) {
  auto turn = [](const Tensor &x, bool turns) {
    int64_t rank = x.getRank();
    return turns && rank >= 2 ? transpose(x, getMove(rank, rank - 1, rank - 2))
                              : x;
  };
  std::optional<Quantized> lhs = findQuantized(op, op[0]);
  std::optional<Quantized> rhs =
      findQuantized(op, op[1], op[1].getRank() - 1 - turnsRight);
  if (!lhs || !rhs || op[0].getRank() < 2 || op[1].getRank() < 2)
    return multiplyAny(op, turn(op[0], turnsLeft), turn(op[1], turnsRight),
                       op[0].dtype);
  lhs->values = turn(lhs->values, turnsLeft);
  for (Tensor *part : {&rhs->values, &rhs->scale, &rhs->zero})
    *part = turn(*part, turnsRight);
  return scaleSums(op, multiplyIntegers(op, *lhs, *rhs), lhs->scale, rhs->scale,
                   op[0].dtype);
}

static void importGemm(OpContext &op) {
  DType dtype = op[0].dtype;
  double alpha = op.getFloat("alpha", 1), beta = op.getFloat("beta", 1);
  Tensors terms = {
      multiplyInputs(op, op.getBool("transA"), op.getBool("transB"))};
  if (op[2] && beta != 0 && op.requireBroadcast(op[2], terms[0].shape))
    terms.push_back(op[2]);
  auto scale = [](Scalar x, double factor) {
    if (factor == 1)
      return x.widen();
    return isFloat(x.getDType())
               ? x.widen() * factor
               : (x.to(DType::Float64) * factor).to(x.getDType());
  };
  op.yield(op.combine(terms, dtype, [&](ArrayRef<Scalar> x) {
    Scalar total = scale(x[0], alpha);
    return x.size() == 1 ? total : total + scale(x[1], beta);
  }));
}

/// The labels of `text` that are wanted, each once and in order.
static std::string keepLabels(StringRef text,
                              function_ref<bool(char)> isWanted) {
  std::string kept = text.contains("...") ? "..." : "";
  for (char label : text)
    if (label != '.' && isWanted(label) && !llvm::is_contained(kept, label))
      kept += label;
  return kept;
}

static void importEinsum(OpContext &op) {
  std::string equation = op.getString("equation").str();
  llvm::erase(equation, ' ');
  StringRef left = StringRef(equation).split("->").first;
  std::string output = StringRef(equation).split("->").second.str();
  if (!StringRef(equation).contains("->")) {
    output = keepLabels(left, [&](char label) {
      return label != ',' && left.count(label) == 1;
    });
    llvm::sort(output);
  }
  auto terms = llvm::to_vector(llvm::split(left, ','));
  if (!op.require(terms.size() == op.getInputs().size(),
                  "the equation does not fit the inputs"))
    return;
  if (terms.size() == 1)
    return op.yield(buildEinsum(op, (left + "->" + output).str(), op[0]));
  // Two at a time, since the work of one kernel is the product of all sizes.
  Tensor total = op[0];
  std::string labels = terms[0].str();
  for (size_t next = 1; next < terms.size() && !op.isHalted(); ++next) {
    std::string pair = labels + "," + terms[next].str();
    std::string later =
        llvm::join(ArrayRef(terms).drop_front(next + 1), "") + output;
    labels =
        next + 1 == terms.size() ? output : keepLabels(pair, [&](char label) {
          return llvm::is_contained(later, label);
        });
    total =
        buildEinsum(op, (Twine(pair) + "->" + labels).str(), {total, op[next]});
  }
  op.yield(total);
}

static void importDet(OpContext &op) {
  Tensor x = convert(op[0], widen(op[0].dtype));
  Indices batch = Indices(x.shape).drop_back(2);
  Index size = x.shape.back();
  if (!op.requireEqual(size, x.shape.end()[-2],
                       "expects square matrices, but got shape ", x.shape))
    return;
  Tensors lu = callRoutine(op, "lu", x,
                           {getOutline(x.dtype, x.shape),
                            getOutline(DType::Int64, join(batch, size)),
                            getOutline(DType::Bool, batch)});
  Tensor pivots =
      reduce(op, Reducer::Product, DType::Float64, batch, {size},
             [&](Indices at, Indices k) {
               return lu[0].at(join(at, {k[0], k[0]})).to(DType::Float64);
             });
  op.yield(op.combine({pivots, lu[2]}, op[0].dtype, [](ArrayRef<Scalar> parts) {
    return select(parts[1].isNonZero(), -parts[0], parts[0]);
  }));
}

static void importGroupedMatMul(OpContext &op) {
  const Tensor &x = op[0], &groups = op[2], &bias = op[3];
  Tensor weights = op.getBool("transB") ? transpose(op[1], {0, 2, 1}) : op[1];
  Index columns = weights.shape[2];
  op.requireShape(x.shape, {groups.shape[0], weights.shape[1]}, "the input");
  if (bias)
    op.requireShape(bias.shape, {weights.shape[0], columns}, "the bias");
  if (!op.requireInRange(groups, weights.shape[0], "group"))
    return;
  Stored stored(weights);
  Tensor sums =
      reduce(op, Reducer::Sum, widen(x.dtype), join(groups.shape, columns),
             {x.shape[1]}, [&](Indices at, Indices k) {
               Scalar weight =
                   stored.at({groups.at(at.drop_back()).toIndex(), k[0], at[2]})
                       .widen();
               return x.at({at[0], k[0]}).widen() * weight;
             });
  op.yield(generate(op, x.dtype, sums.shape, [&](Indices at) {
    Scalar sum = sums.at(at);
    return (bias ? sum + bias.at({groups.at(at.drop_back()).toIndex(), at[2]})
                             .widen()
                 : sum)
        .to(x.dtype);
  }));
}

void onnx::addProductOps(OpTable &table) {
  table.add("MatMul", "T:1+ T:1+", kReals, [](OpContext &op) {
    op.yield(multiplyInputs(op, /*turnsLeft=*/false, /*turnsRight=*/false));
  });
  table.add("Gemm", "T:1+ T:2 T?", kReals, importGemm);
  table.add("Einsum", "T*", kReals, importEinsum);
  table.add("Det", "T:2+", kFloats, importDet);
  table.add("GroupedMatMul", "T:2 T:3 int:2 T:2?", kFloats,
            importGroupedMatMul);
}
