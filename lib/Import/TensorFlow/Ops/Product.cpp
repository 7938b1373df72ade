//===- Product.cpp - Matrix products and Einsum ---------------------------===//

#include "Ops/Shared.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::tf;

namespace {
/// A batch of matrices, as a product reads it.
struct Factor {
  Index getRows() const { return tensor.shape.end()[isTransposed ? -1 : -2]; }
  Index getColumns() const {
    return tensor.shape.end()[isTransposed ? -2 : -1];
  }
  Indices getBatch() const { return Indices(tensor.shape).drop_back(2); }

  Scalar at(Indices position, Indices batch, Index row, Index column) const {
    if (isTransposed)
      std::swap(row, column);
    Scalar element = tensor.at(
        join(unbroadcast(position, getBatch(), batch), {row, column}));
    return isConjugated ? conjugate(element) : element;
  }

  const Tensor &tensor;
  bool isTransposed = false;
  bool isConjugated = false;
};
} // namespace

static Tensor multiply(const Factor &lhs, const Factor &rhs, Indices batch,
                       DType dtype) {
  return sumWidened(*lhs.tensor.emitter, dtype,
                    join(batch, {lhs.getRows(), rhs.getColumns()}),
                    {lhs.getColumns()}, [&](Indices at, Indices inner) {
                      Indices outer = at.drop_back(2);
                      Scalar left =
                          lhs.at(outer, batch, at.end()[-2], inner[0]);
                      Scalar right = rhs.at(outer, batch, inner[0], at.back());
                      return left.to(widen(dtype)) * right.to(widen(dtype));
                    });
}

Tensor tf::multiplyMatrices(const Tensor &lhs, const Tensor &rhs) {
  return multiply({lhs}, {rhs}, {}, lhs.dtype);
}

static void yieldProduct(OpContext &op, const Factor &lhs, const Factor &rhs) {
  op.requireEqual(lhs.getColumns(), rhs.getRows(), "matrices of shapes ",
                  op[0].shape, " and ", op[1].shape, " cannot be multiplied");
  op.yield(multiply(lhs, rhs, op.broadcast(lhs.getBatch(), rhs.getBatch()),
                    op.getDType("Tout", lhs.tensor.dtype)));
}

static void importMatMul(OpContext &op) {
  yieldProduct(op, {op[0], op.getBool("transpose_a")},
               {op[1], op.getBool("transpose_b")});
}

/// Its hints that a matrix has many zeros change only the speed.
static void importSparseMatMul(OpContext &op) {
  if (op.require(widen(op[0].dtype) == DType::Float32 &&
                     widen(op[1].dtype) == DType::Float32,
                 "cannot multiply ", op[0].dtype, " by ", op[1].dtype)) {
    Tensor lhs = convert(op[0], DType::Float32),
           rhs = convert(op[1], DType::Float32);
    yieldProduct(op, {lhs, op.getBool("transpose_a")},
                 {rhs, op.getBool("transpose_b")});
  }
}

static void importCross(OpContext &op) {
  const Tensor &lhs = op[0], &rhs = op[1];
  op.requireShape(rhs.shape, lhs.shape, "the second operand");
  op.requireEqual(lhs.shape.back(), 3,
                  "expects vectors of 3 entries, but got shape ", lhs.shape);
  op.yield(generate(op, lhs.dtype, lhs.shape, [&](Indices at) {
    auto getTerm = [&](Index first, Index second) {
      Scalar factor = lhs.at(join(at.drop_back(), (at.back() + first) % 3));
      return factor * rhs.at(join(at.drop_back(), (at.back() + second) % 3));
    };
    Scalar term = getTerm(1, 2);
    return term - getTerm(2, 1);
  }));
}

static void importBatchMatMul(OpContext &op) {
  bool adjointX = op.getBool("adj_x"), adjointY = op.getBool("adj_y");
  Factor lhs{op[0], adjointX, adjointX}, rhs{op[1], adjointY, adjointY};
  if (op.getNode().op == "BatchMatMul")
    op.requireShape(rhs.getBatch(), lhs.getBatch(), "the second batch");
  yieldProduct(op, lhs, rhs);
}

namespace {
/// The labels of one tensor in an equation, around an ellipsis if there is one.
struct Term {
  explicit Term(StringRef text) : hasEllipsis(text.contains("...")) {
    std::tie(front, back) = text.split("...");
  }

  size_t getNumLabels() const { return front.size() + back.size(); }
  std::string getLabels() const { return (front + back).str(); }
  /// The entries of `all` under the ellipsis, and those under the labels.
  Indices getBatch(Indices all) const {
    return all.drop_front(front.size()).drop_back(back.size());
  }
  Shape getLabelled(Indices all) const {
    return join(all.take_front(front.size()), all.take_back(back.size()));
  }
  Shape spell(const std::map<char, Index> &values, Indices batch) const {
    auto get = [&](char label) { return values.at(label); };
    return join(join(llvm::map_to_vector(front, get), batch),
                llvm::map_to_vector(back, get));
  }

  StringRef front, back;
  bool hasEllipsis;
};
} // namespace

static void importEinsum(OpContext &op) {
  StringRef equation = op.getString("equation");
  auto [inputText, outputText] = equation.split("->");
  SmallVector<Term> terms;
  for (StringRef text : llvm::split(inputText, ','))
    terms.emplace_back(text);
  Term output(outputText);
  if (!op.require(equation.count("->") == 1 && terms.size() <= 2 &&
                      terms.size() == op.getInputs().size(),
                  "the equation '", equation, "' does not fit the inputs"))
    return;

  std::map<char, Index> sizes;
  Shape batch;
  for (auto [term, input] : llvm::zip_equal(terms, op.getInputs())) {
    size_t rank = input.shape.size();
    if (!op.require(term.hasEllipsis ? rank >= term.getNumLabels()
                                     : rank == term.getNumLabels(),
                    "the equation '", equation, "' does not fit shape ",
                    input.shape))
      return;
    batch = op.broadcast(batch, term.getBatch(input.shape));
    for (auto [label, size] :
         llvm::zip_equal(term.getLabels(), term.getLabelled(input.shape))) {
      Index known = sizes.emplace(label, size).first->second;
      op.requireEqual(known, size, "label '", StringRef(&label, 1),
                      "' has sizes ", known, " and ", size);
    }
  }
  std::string outputLabels = output.getLabels(), summed;
  if (!op.require(
          llvm::all_of(outputLabels,
                       [&](char label) { return sizes.count(label); }) &&
              (output.hasEllipsis || batch.empty()),
          "the output of '", equation, "' does not fit its inputs"))
    return;
  Shape reduced;
  for (auto [label, size] : sizes) {
    if (!llvm::is_contained(outputLabels, label)) {
      summed += label;
      reduced.push_back(size);
    }
  }

  auto formula = [&](Indices at, Indices inner) {
    // A label that the output repeats puts the result on a diagonal.
    std::map<char, Index> position;
    Condition isOnDiagonal = true;
    for (auto [label, index] : llvm::zip_equal(
             outputLabels + summed, join(output.getLabelled(at), inner)))
      isOnDiagonal =
          isOnDiagonal && position.emplace(label, index).first->second == index;
    Scalar result;
    for (auto [term, input] : llvm::zip_equal(terms, op.getInputs())) {
      Shape outer =
          unbroadcast(output.getBatch(at), term.getBatch(input.shape), batch);
      Scalar factor = input.at(term.spell(position, outer)).widen();
      result = result.isLiteral() ? factor : result * factor;
    }
    return select(isOnDiagonal, result, 0);
  };
  op.yield(sumWidened(op, op[0].dtype, output.spell(sizes, batch), reduced,
                      formula));
}

void tf::addProductOps(OpTable &table) {
  table.add("MatMul", "T:2 T:2", kNumbers, importMatMul);
  table.add("BatchMatMul BatchMatMulV2", "T:2+ T:2+", kNumbers,
            importBatchMatMul);
  table.add("BatchMatMulV3", "any:2+ any:2+", kNumbers, importBatchMatMul);
  table.add("SparseMatMul", "any:2 any:2", kFloats, importSparseMatMul);
  table.add("Cross", "T:1+ T:1+", kReals, importCross);
  table.add("Einsum", "T*", kNumbers, importEinsum);
}
