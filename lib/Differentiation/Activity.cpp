//===- Activity.cpp - Which values need a cotangent -----------------------===//

#include "Activity.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace spool;

bool spool::isHandle(Type type) {
  return isa<ArrayType, BaseMemRefType, StackType>(type);
}

bool spool::forEachFlow(Operation *op,
                        function_ref<void(OpOperand &, Value)> visit) {
  auto pass = [&](MutableArrayRef<OpOperand> from, ValueRange to) {
    for (auto [use, value] : llvm::zip_equal(from.take_back(to.size()), to))
      visit(use, value);
  };
  auto getEnd = [](Region &region) {
    return region.front().getTerminator()->getOpOperands();
  };
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (auto from : {op->getOpOperands(), getEnd(loop.getRegion())}) {
      pass(from, loop.getRegionIterArgs());
      pass(from, loop.getResults());
    }
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    pass(op->getOpOperands(), loop.getBeforeArguments());
    pass(getEnd(loop.getAfter()), loop.getBeforeArguments());
    pass(getEnd(loop.getBefore()), loop.getAfterArguments());
    pass(getEnd(loop.getBefore()), loop.getResults());
  } else if (isa<scf::IfOp>(op)) {
    for (Region &region : op->getRegions())
      if (!region.empty())
        pass(getEnd(region), op->getResults());
  } else {
    return false;
  }
  return true;
}

static Type getScalarType(Type type) {
  while (Type item = getItemType(type))
    type = item;
  return getElementTypeOrSelf(type);
}

/// A type that is not known to hold only integers may hold floats.
static bool isDiscrete(Value value) {
  return getScalarType(value.getType()).isIntOrIndex();
}

namespace {
class Dependences {
public:
  void visit(Operation *op);
  DenseSet<Value> reach(ValueRange starts, bool goesForward) const;

private:
  void link(Value from, Value to);
  void linkAll(ArrayRef<Value> from, ValueRange to);
  void pass(Value from, Value to);

  DenseMap<Value, SmallVector<Value, 2>> next, previous;
  /// One handle for each source or global, which all the others may be.
  DenseMap<std::pair<Attribute, Type>, Value> shared;
};
} // namespace

void Dependences::link(Value from, Value to) {
  next[from].push_back(to);
  previous[to].push_back(from);
}

/// Integers are followed too, but only those that hold the bits of a float are
/// ever reached. Turning them back into floats then has no rule, and is not
/// taken for a constant.
void Dependences::linkAll(ArrayRef<Value> from, ValueRange to) {
  for (Value target : to) {
    Type type = getElementTypeOrSelf(target);
    for (Value source : from)
      if (!type.isInteger(1) && !type.isIndex() &&
          isDiscrete(source) == isDiscrete(target))
        link(source, target);
  }
}

void Dependences::pass(Value from, Value to) {
  linkAll(from, to);
  if (isHandle(to.getType()))
    linkAll(to, from);
}

void Dependences::visit(Operation *op) {
  if (op->hasTrait<OpTrait::IsTerminator>() ||
      isa<ListZerosLikeOp, StopGradientOp>(op) ||
      forEachFlow(op, [&](OpOperand &use, Value to) { pass(use.get(), to); }))
    return;
  if (auto kernel = dyn_cast<linalg::GenericOp>(op);
      kernel && kernel.hasPureTensorSemantics()) {
    Block *body = kernel.getBody();
    for (auto [operand, element] :
         llvm::zip(op->getOperands(), body->getArguments()))
      pass(operand, element);
    for (auto [yielded, result, total] :
         llvm::zip_equal(body->getTerminator()->getOperands(), op->getResults(),
                         kernel.getRegionOutputArgs())) {
      pass(yielded, result);
      if (kernel.getNumReductionLoops() != 0)
        pass(yielded, total);
    }
  } else if (auto custom = dyn_cast<CustomGradientOp>(op)) {
    linkAll(llvm::to_vector(custom.getInputs()), op->getResults());
  } else if (auto lookup = dyn_cast<ArrayGradOp>(op)) {
    auto [first, isNew] = shared.try_emplace(
        {lookup.getSourceAttr(), getScalarType(lookup.getType())}, lookup);
    pass(first->second, lookup);
  } else if (auto global = dyn_cast<memref::GetGlobalOp>(op)) {
    pass(shared.try_emplace({global.getNameAttr(), global.getType()}, global)
             .first->second,
         global);
  } else if (isa<arith::BitcastOp, UnrealizedConversionCastOp>(op)) {
    for (Value operand : op->getOperands())
      for (Value result : op->getResults())
        link(operand, result);
  } else {
    SetVector<Value> used = getUsedValues(op);
    SmallVector<Value> changed(op->getResults());
    llvm::copy_if(used, std::back_inserter(changed),
                  [](Value value) { return isHandle(value.getType()); });
    linkAll(used.getArrayRef(), changed);
    for (Value result : op->getResults())
      if (isHandle(result.getType()))
        linkAll(result, ArrayRef(changed).drop_front(op->getNumResults()));
  }
}

DenseSet<Value> Dependences::reach(ValueRange starts, bool goesForward) const {
  const auto &edges = goesForward ? next : previous;
  SetVector<Value> reached(llvm::from_range, starts);
  for (size_t index = 0; index < reached.size(); ++index)
    if (auto found = edges.find(reached[index]); found != edges.end())
      reached.insert_range(found->second);
  return {llvm::from_range, reached};
}

DenseSet<Value> spool::findActive(Operation *root, ValueRange inputs,
                                  ValueRange outputs) {
  Dependences dependences;
  root->walk([&](Operation *op) {
    if (op != root)
      dependences.visit(op);
  });
  DenseSet<Value> active = dependences.reach(inputs, /*goesForward=*/true);
  llvm::set_intersect(active,
                      dependences.reach(outputs, /*goesForward=*/false));
  return active;
}
