//===- Sizes.cpp - Sizes that are equal whatever checks say ---------------===//

#include "spool/Dialect/IR/Sizes.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace spool;

static Sizes::Size getSize(OpFoldResult size) {
  if (std::optional<int64_t> known = getConstantIntValue(size))
    return {nullptr, *known};
  return {cast<Value>(size), Sizes::kWhole};
}

/// The dimension of the source of `collapse` that becomes `dim` alone.
template <typename OpT>
static Sizes::Size getCollapsed(OpT collapse, int64_t dim) {
  auto large = llvm::filter_to_vector(
      collapse.getReassociationIndices()[dim], [&](int64_t each) {
        return collapse.getSrcType().getDimSize(each) != 1;
      });
  return large.size() == 1 ? Sizes::Size(collapse.getSrc(), large[0])
                           : Sizes::Size(collapse.getResult(), dim);
}

/// The size that `size` is a copy of, or else itself.
static Sizes::Size getSource(Sizes::Size size) {
  auto [value, dim] = size;
  if (!value)
    return size;
  Operation *op = value.getDefiningOp();
  if (auto guard = dyn_cast_or_null<GuardOp>(op))
    return {guard.getValue(), dim};
  if (dim == Sizes::kWhole) {
    auto query = dyn_cast_or_null<ShapedDimOpInterface>(op);
    if (!query)
      return getSize(value);
    auto type = cast<ShapedType>(query.getShapedValue().getType());
    int64_t asked = getConstantIntValue(query.getDimension()).value_or(-1);
    if (!type.hasRank() || asked < 0 || asked >= type.getRank())
      return size;
    return {query.getShapedValue(), asked};
  }
  auto type = cast<ShapedType>(value.getType());
  if (!type.isDynamicDim(dim))
    return {nullptr, type.getDimSize(dim)};
  if (!op)
    return size;
  unsigned number = type.getDynamicDimIndex(dim);
  return TypeSwitch<Operation *, Sizes::Size>(op)
      .Case<tensor::EmptyOp, memref::AllocOp>([&](auto make) {
        return getSize(Value(make.getDynamicSizes()[number]));
      })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>(
          [&](auto slice) { return getSize(Value(slice.getSizes()[number])); })
      .Case<tensor::ExpandShapeOp, memref::ExpandShapeOp>([&](auto expand) {
        return getSize(expand.getMixedOutputShape()[size.second]);
      })
      .Case<tensor::CollapseShapeOp, memref::CollapseShapeOp>(
          [&](auto collapse) { return getCollapsed(collapse, size.second); })
      .Case([&](tensor::ReshapeOp reshape) {
        auto list = reshape.getShape().getDefiningOp<tensor::FromElementsOp>();
        return list && list.getType().getElementType().isIndex()
                   ? getSize(list.getOperand(size.second))
                   : size;
      })
      .Case([&](tensor::ConcatOp concat) {
        return static_cast<int64_t>(concat.getDim()) == size.second
                   ? size
                   : Sizes::Size(concat.getInputs()[0], size.second);
      })
      .Case([&](BiasAddOp add) {
        Value input = add->getOperand(0);
        return input.getType() == type ? Sizes::Size(input, size.second) : size;
      })
      .Case([&](DestinationStyleOpInterface update) {
        return Sizes::Size(
            update.getTiedOpOperand(cast<OpResult>(size.first))->get(),
            size.second);
      })
      .Default(size);
}

static Operation *getOwner(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

/// Calls `visit` with each dynamic dimension of `values`, and their position.
static void forEachDynamicDim(ValueRange values,
                              function_ref<void(size_t, int64_t)> visit) {
  for (auto [number, value] : llvm::enumerate(values))
    if (auto type = dyn_cast<ShapedType>(value.getType());
        type && type.hasRank())
      for (int64_t dim : llvm::seq(type.getRank()))
        if (type.isDynamicDim(dim))
          visit(number, dim);
}

SmallVector<Sizes::Size> Sizes::getChoices(Size size) {
  constexpr size_t kMaxVisited = 32;
  SetVector<Size> visited;
  visited.insert(size);
  SmallVector<Size> choices;
  for (size_t next = 0; next < visited.size(); ++next) {
    auto [value, dim] = visited[next];
    auto choice = value && dim == kWhole
                      ? value.getDefiningOp<arith::SelectOp>()
                      : nullptr;
    if (!choice || visited.size() >= kMaxVisited) {
      choices.push_back(visited[next]);
      continue;
    }
    visited.insert(get(choice.getTrueValue()));
    visited.insert(get(choice.getFalseValue()));
  }
  return choices;
}

void Sizes::settle(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return forEachDynamicDim(op->getResults(), [&](size_t number, int64_t dim) {
      Size size = get(branch.thenYield().getOperand(number), dim);
      if (size == get(branch.elseYield().getOperand(number), dim))
        origins[{op->getResult(number), dim}] = size;
    });

  // Suppose that each size stays as it starts, until a step shows otherwise.
  auto loop = cast<LoopLikeOpInterface>(op);
  Block::BlockArgListType carried = loop.getRegionIterArgs();
  auto uncounted = dyn_cast<scf::WhileOp>(op);
  DenseMap<Size, Size> firsts;
  DenseMap<Size, SmallVector<Size>> heirs;
  forEachDynamicDim(carried, [&](size_t number, int64_t dim) {
    Size size(carried[number], dim);
    firsts[size] = get(loop.getInits()[number], dim);
    Size given = get(loop.getYieldedValues()[number], dim);
    for (Size next :
         given == firsts[size] ? SmallVector<Size>{given} : getChoices(given)) {
      // The body of a `while` gets its values from the condition.
      if (auto argument = dyn_cast_if_present<BlockArgument>(next.first);
          argument && uncounted && next.second != kWhole &&
          argument.getOwner() == uncounted.getAfterBody())
        next =
            get(uncounted.getConditionOp().getArgs()[argument.getArgNumber()],
                next.second);
      heirs[next].push_back(size);
    }
  });
  SmallVector<Size> changing;
  for (const auto &[next, sizes] : heirs)
    for (Size size : sizes)
      if (firsts.lookup_or(next, next) != firsts.lookup(size))
        changing.push_back(size);
  while (!changing.empty())
    if (Size size = changing.pop_back_val(); firsts.erase(size))
      changing.append(heirs[size]);
  for (auto [size, first] : firsts)
    origins[size] = first;

  auto passOn = [&](ValueRange from, ValueRange to) {
    forEachDynamicDim(from, [&](size_t number, int64_t dim) {
      if (Size size = get(from[number], dim);
          !size.first || !op->isAncestor(getOwner(size.first)))
        origins[{to[number], dim}] = size;
    });
  };
  if (!uncounted)
    return passOn(carried, op->getResults());
  passOn(uncounted.getConditionOp().getArgs(), uncounted.getAfterArguments());
  passOn(uncounted.getConditionOp().getArgs(), op->getResults());
}

Sizes::Size Sizes::follow(Size size) {
  // Settling recurses along a chain of loops or branches.
  constexpr unsigned kMaxDepth = 32;
  SmallVector<Size> path;
  for (;;) {
    Size source = getSource(size);
    if (source == size && size.first && size.second != kWhole) {
      Operation *op = getOwner(size.first);
      if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op) && depth < kMaxDepth &&
          settled.insert(op).second) {
        llvm::SaveAndRestore deeper(depth, depth + 1);
        settle(op);
      }
    }
    source = origins.lookup_or(size, source);
    if (source == size)
      break;
    path.push_back(std::exchange(size, source));
  }
  for (Size copy : path)
    origins[copy] = size;
  return size;
}

Sizes::Size Sizes::get(Value shaped, int64_t dim) {
  return follow({shaped, dim});
}

Sizes::Size Sizes::get(OpFoldResult size) { return follow(getSize(size)); }

bool Sizes::agree(Value lhs, Value rhs) {
  int64_t rank = cast<ShapedType>(lhs.getType()).getRank();
  return rank == cast<ShapedType>(rhs.getType()).getRank() &&
         llvm::all_of(llvm::seq(rank), [&](int64_t dim) {
           return get(lhs, dim) == get(rhs, dim);
         });
}

Value Sizes::build(OpBuilder &builder, Location loc, Size size) {
  auto [value, dim] = size;
  if (!value)
    return arith::ConstantIndexOp::create(builder, loc, dim);
  if (dim == kWhole)
    return value;
  if (isa<TensorType>(value.getType()))
    return tensor::DimOp::create(builder, loc, value, dim);
  return memref::DimOp::create(builder, loc, value, dim);
}
