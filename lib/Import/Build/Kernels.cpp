//===- Kernels.cpp - Tensors defined by a formula for each element --------===//

#include "spool/Import/Build/Kernels.h"

#include "spool/Dialect/IR/Builders.h"
#include "spool/Support/Limits.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

namespace {
/// A `linalg.generic` under construction.
class Kernel {
public:
  using Combiner = function_ref<Scalar(Scalar accumulated, Scalar term)>;

  Kernel(Emitter &emitter, Indices shape, Indices reduced);

  /// Runs `formula` to fill the body, and gives the op's result. Without a
  /// combiner nothing is reduced and `initial` is unused.
  Tensor build(DType dtype, function_ref<Scalar(Indices)> formula,
               Scalar initial, Combiner combine);

  /// The element as an argument of the body, or null if no indexing map can
  /// express the access.
  Value readDirectly(const Tensor &tensor, Indices position);

private:
  Value addOperand(Value tensor, mlir::AffineMap map);
  void bindReducedLoops();
  bool isUniform() const;

  Emitter &emitter;
  /// Of the parallel loops, then the reduced ones.
  Shape extents;
  size_t rank;
  Shape counters;
  std::unique_ptr<mlir::Block> body = std::make_unique<mlir::Block>();
  SmallVector<Value> operands;
  SmallVector<mlir::AffineMap> maps;
};
} // namespace

static Value buildEmpty(Emitter &emitter, DType dtype, Indices shape) {
  return emitter.create<tensor::EmptyOp>(getMixed(emitter, shape),
                                         emitter.getType(dtype));
}

Kernel::Kernel(Emitter &emitter, Indices shape, Indices reduced)
    : emitter(emitter), extents(join(shape, reduced)), rank(shape.size()) {}

Value Kernel::addOperand(Value tensor, AffineMap map) {
  for (size_t index : llvm::seq(operands.size()))
    if (operands[index] == tensor && maps[index] == map)
      return body->getArgument(index);
  operands.push_back(tensor);
  maps.push_back(map);
  return body->addArgument(getElementTypeOrSelf(tensor), emitter.loc);
}

Value Kernel::readDirectly(const Tensor &tensor, Indices position) {
  SmallVector<AffineExpr> results;
  for (auto [index, size] : llvm::zip_equal(position, tensor.shape)) {
    size_t loop = 0;
    while (loop < counters.size() && !counters[loop].isIdenticalTo(index))
      ++loop;
    if (loop < counters.size() && extents[loop].isKnownEqualTo(size)) {
      AffineExpr counter = emitter.builder.getAffineDimExpr(loop);
      if (llvm::is_contained(results, counter))
        return {};
      results.push_back(counter);
    } else if (size.is(1)) {
      results.push_back(emitter.builder.getAffineConstantExpr(0));
    } else {
      return {};
    }
  }
  return addOperand(tensor.value, AffineMap::get(extents.size(), 0, results,
                                                 emitter.builder.getContext()));
}

/// Linalg takes each loop's extent from an operand. A reduced loop that indexes
/// none gets an operand that is never read.
void Kernel::bindReducedLoops() {
  Shape sizes;
  SmallVector<unsigned> loops;
  for (size_t loop : llvm::seq(rank, extents.size())) {
    if (llvm::any_of(maps,
                     [&](AffineMap map) { return map.isFunctionOfDim(loop); }))
      continue;
    sizes.push_back(extents[loop]);
    loops.push_back(loop);
  }
  if (!loops.empty())
    addOperand(buildEmpty(emitter, DType::Int8, sizes),
               AffineMap::getMultiDimMapWithTargets(
                   extents.size(), loops, emitter.builder.getContext()));
}

/// Whether the body is arithmetic on scalars that are the same everywhere.
bool Kernel::isUniform() const {
  return operands.empty() && llvm::none_of(*body, [](Operation &op) {
           return isa<tensor::ExtractOp>(op) ||
                  (isa<linalg::IndexOp>(op) && !op.use_empty());
         });
}

Tensor Kernel::build(DType dtype, function_ref<Scalar(Indices)> formula,
                     Scalar initial, Combiner combine) {
  Indices shape = Indices(extents).take_front(rank);
  Scalar result;
  {
    Emitter::Scope scope(emitter, *body, /*mayHalt=*/false);
    auto read = [&](const Tensor &tensor, Indices position) {
      return readDirectly(tensor, position);
    };
    llvm::SaveAndRestore current(emitter.readInKernel, {read});
    for (size_t loop : llvm::seq(extents.size())) {
      Value counter = emitter.create<linalg::IndexOp>(loop);
      emitter.markNonNegative(counter);
      counters.emplace_back(emitter, counter);
    }
    result = formula(counters).materialize(emitter, dtype);
  }
  assert(result.getDType() == dtype && "formula gives another dtype");

  auto resultMap = AffineMap::getMultiDimMapWithTargets(
      extents.size(), llvm::to_vector(llvm::seq<unsigned>(rank)),
      emitter.builder.getContext());
  if (!combine) {
    if (isUniform()) {
      for (Operation &op : llvm::make_early_inc_range(*body))
        if (!isa<linalg::IndexOp>(op))
          op.moveBefore(emitter.builder.getInsertionBlock(),
                        emitter.builder.getInsertionPoint());
      emitter.discard(std::move(body));
      return fill(emitter, dtype, shape, result);
    }
    auto read = dyn_cast<BlockArgument>(result.getValue());
    if (read && read.getOwner() == body.get() &&
        maps[read.getArgNumber()] == resultMap) {
      emitter.discard(std::move(body));
      return Tensor::get(emitter, operands[read.getArgNumber()], dtype, shape);
    }
  }

  bindReducedLoops();
  Value init = combine
                   ? buildSplat(emitter.builder, emitter.loc,
                                getMixed(emitter, shape), initial.getValue())
                   : buildEmpty(emitter, dtype, shape);
  maps.push_back(resultMap);
  Value accumulated = body->addArgument(emitter.getType(dtype), emitter.loc);
  {
    Emitter::Scope scope(emitter, *body, /*mayHalt=*/false);
    if (combine)
      result = combine({emitter, accumulated, dtype}, result);
    emitter.create<linalg::YieldOp>(result.getValue());
  }

  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.resize(extents.size(), utils::IteratorType::reduction);
  auto generic = emitter.create<linalg::GenericOp>(init.getType(), operands,
                                                   init, maps, iterators);
  generic.getRegion().push_back(body.release());
  return Tensor::get(emitter, generic.getResult(0), dtype, shape);
}

static Tensor unroll(Emitter &emitter, DType dtype, Indices shape,
                     function_ref<Scalar(Indices)> formula) {
  SmallVector<Value> elements;
  for (int64_t offset : llvm::seq(product(shape).getStatic()))
    elements.push_back(formula(delinearize(offset, shape))
                           .materialize(emitter, dtype)
                           .getValue());
  return Tensor::fromElements(emitter, dtype, shape, elements);
}

bool build::checkShape(Emitter &emitter, Indices shape) {
  if (static_cast<int64_t>(shape.size()) > limits::kRank)
    emitter.refuse(ErrorCode::InvalidArgument,
                   "a tensor of rank " + Twine(shape.size()) +
                       " is above the limit of " + Twine(limits::kRank));
  Shape fixed;
  llvm::copy_if(shape, std::back_inserter(fixed), [](Index size) {
    return size.isStatic() && size.getStatic() > 0;
  });
  if (!countUpTo(fixed, kMaxElements))
    build::check(
        emitter, false, ErrorCode::InvalidArgument,
        Message("a tensor of shape ", Shape(shape), " has too many elements"));
  return !emitter.isHalted();
}

Tensor build::fill(Emitter &emitter, DType dtype, Indices shape,
                   Scalar element) {
  checkShape(emitter, shape);
  element = element.materialize(emitter, dtype);
  if (Tensor::isSmall(dtype, shape))
    return unroll(emitter, dtype, shape, [&](Indices) { return element; });
  Value value = isKnownEmpty(shape)
                    ? buildEmpty(emitter, dtype, shape)
                    : buildSplat(emitter.builder, emitter.loc,
                                 getMixed(emitter, shape), element.getValue());
  Tensor filled = Tensor::get(emitter, value, dtype, shape);
  filled.splat = element.getValue();
  return filled;
}

Tensor build::generate(Emitter &emitter, DType dtype, Indices shape,
                       function_ref<Scalar(Indices)> formula) {
  checkShape(emitter, shape);
  if (isKnownEmpty(shape) || emitter.isHalted())
    return zeros(emitter, dtype, shape);
  if (Tensor::isSmall(dtype, shape))
    return unroll(emitter, dtype, shape, formula);
  return Kernel(emitter, shape, {}).build(dtype, formula, 0, nullptr);
}

Tensor build::map(const Tensor &x, DType dtype,
                  function_ref<Scalar(Scalar)> formula) {
  return generate(*x.emitter, dtype, x.shape,
                  [&](Indices position) { return formula(x.at(position)); });
}

static Scalar getNeutral(Emitter &emitter, Reducer reducer, DType dtype) {
  if (reducer == Reducer::Min)
    return Scalar::getHighest(emitter, dtype);
  if (reducer == Reducer::Max)
    return Scalar::getLowest(emitter, dtype);
  return Scalar::get(emitter, dtype, reducer == Reducer::Product ? 1 : 0);
}

Tensor build::reduce(Emitter &emitter, Reducer reducer, DType dtype,
                     Indices shape, Indices reduced,
                     function_ref<Scalar(Indices, Indices)> formula,
                     std::optional<Scalar> initial) {
  Scalar start = initial ? initial->materialize(emitter, dtype)
                         : getNeutral(emitter, reducer, dtype);
  if (isKnownEmpty(shape) || isKnownEmpty(reduced) || emitter.isHalted())
    return fill(emitter, dtype, shape, start);
  if (reduced.empty() && !initial)
    return generate(emitter, dtype, shape,
                    [&](Indices position) { return formula(position, {}); });

  auto combine = [&](Scalar accumulated, Scalar term) {
    switch (reducer) {
    case Reducer::Sum:
      return accumulated + term;
    case Reducer::Product:
      return accumulated * term;
    case Reducer::Min:
      return min(accumulated, term);
    case Reducer::Max:
      return max(accumulated, term);
    }
    llvm_unreachable("unknown reducer");
  };
  if (Tensor::isSmall(dtype, join(shape, reduced)))
    return unroll(emitter, dtype, shape, [&](Indices position) {
      Scalar result = start;
      for (int64_t offset : llvm::seq(product(reduced).getStatic()))
        result =
            combine(result, formula(position, delinearize(offset, reduced)));
      return result;
    });
  auto split = [&](Indices counters) {
    return formula(counters.take_front(shape.size()),
                   counters.drop_front(shape.size()));
  };
  return Kernel(emitter, shape, reduced).build(dtype, split, start, combine);
}

Scalar build::reduceAll(Emitter &emitter, Reducer reducer, DType dtype,
                        Indices shape, function_ref<Scalar(Indices)> formula,
                        std::optional<Scalar> initial) {
  auto term = [&](Indices, Indices position) { return formula(position); };
  return reduce(emitter, reducer, dtype, {}, shape, term, initial).getScalar();
}

Condition build::holdsEverywhere(Emitter &emitter, Indices shape,
                                 function_ref<Condition(Indices)> predicate) {
  auto holds = [&](Indices position) {
    return Scalar::fromCondition(emitter, predicate(position));
  };
  return reduceAll(emitter, Reducer::Min, DType::Bool, shape, holds)
      .isNonZero();
}

Tensor build::sumWidened(Emitter &emitter, DType dtype, Indices shape,
                         Indices reduced,
                         function_ref<Scalar(Indices, Indices)> formula) {
  return convert(
      reduce(emitter, Reducer::Sum, widen(dtype), shape, reduced, formula),
      dtype);
}
