//===- Polynomials.cpp - Exact algebra on sizes ---------------------------===//

#include "spool/Import/Build/Polynomials.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace spool;
using namespace spool::build;

namespace arith = mlir::arith;

namespace {
struct Term {
  int64_t coefficient;
  /// In the order in which they came, so that the IR does not follow addresses.
  Shape factors;
};

/// A sum of terms that have different factors.
class Polynomial {
public:
  /// Takes as a plain factor what is too long to spell out.
  explicit Polynomial(Index index, unsigned depth = 4);

  void add(const Polynomial &other, int64_t scale);
  void multiply(const Polynomial &other);

  SmallVector<Term, 2> terms;

private:
  void add(Term term);
};
} // namespace

static bool isSame(Index lhs, Index rhs) { return lhs.isIdenticalTo(rhs); }

/// Wraps round, as the sizes in the program do.
static int64_t times(uint64_t lhs, uint64_t rhs) {
  return static_cast<int64_t>(lhs * rhs);
}

Polynomial::Polynomial(Index index, unsigned depth) {
  index = index.resolve();
  if (index.isStatic()) {
    add({index.getStatic(), {}});
    return;
  }
  mlir::Operation *op = index.getDynamic().getDefiningOp();
  if (depth == 0 ||
      !llvm::isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
    add({1, {index}});
    return;
  }
  Emitter &emitter = *index.getEmitter();
  *this = Polynomial({emitter, op->getOperand(0)}, depth - 1);
  Polynomial rhs({emitter, op->getOperand(1)}, depth - 1);
  if (llvm::isa<arith::MulIOp>(op))
    multiply(rhs);
  else
    add(rhs, llvm::isa<arith::AddIOp>(op) ? 1 : -1);
}

void Polynomial::add(Term term) {
  Term *like = llvm::find_if(terms, [&](const Term &known) {
    return std::is_permutation(known.factors.begin(), known.factors.end(),
                               term.factors.begin(), term.factors.end(),
                               isSame);
  });
  if (like != terms.end()) {
    term.coefficient =
        (Index(term.coefficient) + like->coefficient).getStatic();
    terms.erase(like);
  }
  if (term.coefficient != 0)
    terms.push_back(std::move(term));
}

void Polynomial::add(const Polynomial &other, int64_t scale) {
  for (const Term &term : other.terms)
    add({times(term.coefficient, scale), term.factors});
}

void Polynomial::multiply(const Polynomial &other) {
  for (const Term &lhs : std::exchange(terms, {}))
    for (const Term &rhs : other.terms)
      add({times(lhs.coefficient, rhs.coefficient),
           join(lhs.factors, rhs.factors)});
}

std::optional<int64_t> build::findDifference(Index lhs, Index rhs) {
  Polynomial difference(lhs);
  difference.add(Polynomial(rhs), -1);
  if (difference.terms.empty())
    return 0;
  if (difference.terms.size() > 1 || !difference.terms[0].factors.empty())
    return std::nullopt;
  return difference.terms[0].coefficient;
}

/// A size that is a sum stays one factor.
static Term factorize(Indices sizes) {
  Term all{1, {}};
  for (Index size : sizes) {
    Polynomial spelled(size);
    Term term = spelled.terms.size() == 1 ? spelled.terms[0] : Term{1, {size}};
    all = {times(all.coefficient, term.coefficient),
           join(all.factors, term.factors)};
  }
  return all;
}

std::optional<Index> build::divideExactly(Indices dividend, Indices divisor) {
  Term above = factorize(dividend), below = factorize(divisor);
  if (below.coefficient <= 0 || above.coefficient % below.coefficient != 0)
    return std::nullopt;
  for (Index factor : below.factors) {
    Index *same = llvm::find_if(above.factors, [&](Index other) {
      return findDifference(factor, other) == 0;
    });
    if (same == above.factors.end() || factor.is(0))
      return std::nullopt;
    above.factors.erase(same);
  }
  return product(above.factors) * (above.coefficient / below.coefficient);
}
