//===- Products.cpp - Matrix products and Einsum --------------------------===//

#include "spool/Import/Build/Products.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace spool;
using namespace spool::build;

Tensor build::multiply(const Factor &lhs, const Factor &rhs, Indices batch,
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

Tensor build::multiplyMatrices(const Tensor &lhs, const Tensor &rhs) {
  return multiply({lhs}, {rhs}, {}, lhs.dtype);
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

Tensor build::buildEinsum(NodeBuilder &op, StringRef equation,
                          ArrayRef<Tensor> inputs) {
  auto [inputText, outputText] = equation.split("->");
  SmallVector<Term> terms;
  for (StringRef text : llvm::split(inputText, ','))
    terms.emplace_back(text);
  Term output(outputText);
  if (!op.require(equation.count("->") == 1 && terms.size() == inputs.size(),
                  "the equation '", equation, "' does not fit the inputs"))
    return {};

  std::map<char, Index> sizes;
  Shape batch;
  for (auto [term, input] : llvm::zip_equal(terms, inputs)) {
    size_t rank = input.shape.size();
    if (!op.require(term.hasEllipsis ? rank >= term.getNumLabels()
                                     : rank == term.getNumLabels(),
                    "the equation '", equation, "' does not fit shape ",
                    input.shape))
      return {};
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
    return {};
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
    for (auto [term, input] : llvm::zip_equal(terms, inputs)) {
      Shape outer =
          unbroadcast(output.getBatch(at), term.getBatch(input.shape), batch);
      Scalar factor = input.at(term.spell(position, outer)).widen();
      result = result.isLiteral() ? factor : result * factor;
    }
    return select(isOnDiagonal, result, 0);
  };
  return sumWidened(op, inputs[0].dtype, output.spell(sizes, batch), reduced,
                    formula);
}
