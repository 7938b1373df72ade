//===- Container.cpp - The item types of arrays, stacks and lists ---------===//

#include "spool/Import/Build/Outline.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/Tensor.h"
#include "spool/Support/Limits.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

static bool isOpen(std::optional<Index> size) { return size && size->is(-1); }

static bool isGiven(std::optional<Index> size) {
  return size && size->isKnownNonNegative();
}

static bool isFixed(std::optional<Index> size) {
  return isGiven(size) && size->isStatic();
}

static bool areIdentical(std::optional<Index> lhs, std::optional<Index> rhs) {
  return lhs && rhs ? lhs->isIdenticalTo(*rhs) : !lhs && !rhs;
}

std::optional<DeclaredShape> build::merge(const DeclaredShape &lhs,
                                          const DeclaredShape &rhs) {
  if (!lhs || !rhs)
    return std::make_optional(lhs ? lhs : rhs);
  if (lhs->size() != rhs->size())
    return std::nullopt;
  PartialShape merged;
  for (auto [left, right] : llvm::zip_equal(*lhs, *rhs)) {
    if (isFixed(left) && isFixed(right) && !areIdentical(left, right))
      return std::nullopt;
    if (isFixed(right) || isOpen(left) || (isGiven(right) && !isGiven(left)))
      merged.push_back(right);
    else if (isGiven(left) || isOpen(right) || areIdentical(left, right))
      merged.push_back(left);
    else
      merged.emplace_back();
  }
  return std::make_optional(DeclaredShape(merged));
}

Outline build::getZerosOutline(DType dtype, const DeclaredShape &shape) {
  if (!shape || llvm::any_of(*shape, isOpen))
    return {};
  PartialShape dims;
  for (std::optional<Index> size : *shape)
    dims.push_back(isGiven(size) ? size : std::nullopt);
  return {dtype, dims};
}

Container &Container::find() {
  Container *root = this;
  while (root->parent)
    root = root->parent;
  if (parent)
    parent = root;
  return *root;
}

Container &Container::getGradient(StringRef source) {
  std::unique_ptr<Container> &gradient = find().gradients[source.str()];
  if (!gradient)
    gradient = std::make_unique<Container>(kind, getDType());
  return *gradient;
}

Container &Container::addAlternative(Emitter &emitter,
                                     const Alternative &alternative) {
  Container *&holders = find().alternatives[alternative];
  if (!holders) {
    holders =
        ownedAlternatives
            .emplace_back(std::make_unique<Container>(kind, alternative.dtype))
            .get();
    emitter.isOutdated = true;
  }
  return *holders;
}

Type Container::getItemType(Emitter &emitter) {
  if (isOptional())
    return ListType::get(UnrankedTensorType::get(emitter.getType(DType::Bool)));
  if (const Outline &outline = getItem())
    return outline.getType(emitter);
  return UnrankedTensorType::get(
      emitter.getType(getDType().value_or(DType::Float32)));
}

Type Container::getType(Emitter &emitter) {
  Type itemType = getItemType(emitter);
  if (kind == Kind::Array)
    return ArrayType::get(itemType);
  if (kind == Kind::Stack)
    return StackType::get(itemType);
  return ListType::get(itemType);
}

Tensor Container::describe(Emitter &emitter, Value value,
                           std::optional<Index> length) {
  Outline outline;
  outline.kind = kind;
  outline.container = this;
  outline.length = length;
  return outline.describe(emitter, value);
}

/// Whether `other` is this class, or nested in it at any depth.
bool Container::holds(Container &other) {
  for (Container *at = this; at; at = at->getItem().container)
    if (&at->find() == &other.find() ||
        llvm::any_of(llvm::make_second_range(at->getAlternatives()),
                     [&](Container *holders) { return holders->holds(other); }))
      return true;
  return false;
}

void Container::unite(Emitter &emitter, Container &other) {
  Container &root = find();
  Container &absorbed = other.find();
  if (&root == &absorbed)
    return;
  bool differ = root.dtype && absorbed.dtype && root.dtype != absorbed.dtype;
  auto isSettled = [](Container &of) {
    return of.kind != Kind::List || of.isUsed || of.item;
  };
  if (root.holds(absorbed) || absorbed.holds(root) ||
      (differ && isSettled(root) && isSettled(absorbed)))
    return emitter.refuse(ErrorCode::Unimplemented,
                          build::describe(kind) +
                              " whose type of item is chosen at run time is "
                              "not supported");
  emitter.isOutdated = true;
  absorbed.parent = &root;
  if (!root.dtype || (differ && isSettled(absorbed)))
    root.dtype = absorbed.dtype;
  root.isUsed |= absorbed.isUsed;
  root.hasOtherDTypes |= differ || absorbed.hasOtherDTypes;
  root.hasUnsetSlots |= absorbed.hasUnsetSlots;
  root.item.join(emitter, absorbed.item);
  for (const DeclaredShape &shape : absorbed.declared)
    declare(emitter, shape);
  for (auto &[source, gradient] : absorbed.gradients)
    getGradient(source).unite(emitter, *gradient);
  root.hasOptionals |= absorbed.hasOptionals;
  for (auto &[alternative, holders] : absorbed.alternatives)
    addAlternative(emitter, alternative).unite(emitter, *holders);
}

void Container::useAs(Emitter &emitter, std::optional<DType> used) {
  Container &root = find();
  if (emitter.isHalted() || root.isUsed)
    return;
  if (root.hasOtherDTypes && !root.item && used && root.dtype != used) {
    root.dtype = used;
    emitter.isOutdated = true;
  }
  root.isUsed = root.dtype == used;
}

void Container::declare(Emitter &emitter, DeclaredShape shape) {
  if (emitter.isHalted())
    return;
  if (shape)
    for (std::optional<Index> &size : *shape)
      if (size && !size->isStatic() && !emitter.isGlobal(size->getDynamic()))
        size.reset();
  auto isSame = [&](const DeclaredShape &other) {
    return shape && other ? llvm::equal(*shape, *other, areIdentical)
                          : !shape && !other;
  };
  if (llvm::any_of(find().declared, isSame))
    return;
  find().declared.push_back(std::move(shape));
  emitter.isOutdated = true;
}

void Container::allowUnsetSlots(Emitter &emitter) {
  emitter.isOutdated |= !std::exchange(find().hasUnsetSlots, true);
}

void Container::forgetContents(Emitter &emitter) {
  for (Container *at = this; at; at = at->getItem().container) {
    emitter.isOutdated |= !at->getItem().elements.empty();
    at->find().item.forgetContents();
    for (Container *holders : llvm::make_second_range(at->getAlternatives()))
      holders->forgetContents(emitter);
  }
}

void Container::include(Emitter &emitter, Outline outline) {
  if (emitter.isHalted())
    return;
  unsigned depth = 1;
  for (Container *at = outline.container; at && depth <= limits::kNesting;
       at = at->getItem().container)
    ++depth;
  if (depth > limits::kNesting)
    return emitter.refuse(ErrorCode::Unimplemented,
                          "lists nest more than " + Twine(limits::kNesting) +
                              " deep");
  if (outline.container && outline.container->holds(*this))
    return emitter.refuse(ErrorCode::Unimplemented,
                          "lists that nest without bound are not supported");
  outline.only.reset();
  outline.forget([&](Value value) { return !emitter.isGlobal(value); });
  emitter.isOutdated |= find().item.join(emitter, outline);
}

void Container::store(Emitter &emitter, Outline outline) {
  if (outline.kind != Kind::Data)
    return include(emitter, outline);

  // What every declared shape fixes holds for the item too.
  Outline bound;
  for (const DeclaredShape &shape : getDeclaredShapes()) {
    if (!shape)
      return include(emitter, outline);
    PartialShape fixed;
    for (std::optional<Index> size : *shape)
      fixed.push_back(isFixed(size) ? size : std::nullopt);
    bound.join(emitter, {outline.dtype, fixed});
  }
  if (bound.dims && !outline.dims) {
    outline = bound;
  } else if (bound.dims && bound.dims->size() == outline.dims->size()) {
    for (auto [size, fixed] : llvm::zip_equal(*outline.dims, *bound.dims))
      if (fixed && !isFixed(size))
        size = fixed;
  }
  include(emitter, outline);
}
