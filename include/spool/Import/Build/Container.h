//===- Container.h - The item types of arrays, stacks and lists -*- C++ -*-===//
//
// A container's type names its items, but the graph only shows them where they
// are stored, long after the container is made. So what is stored is recorded
// here, and the import starts over until nothing new is recorded.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_CONTAINER_H
#define SPOOL_IMPORT_BUILD_CONTAINER_H

#include "spool/Import/Build/Outline.h"

#include <map>

namespace spool::build {

/// An `element_shape`: -1 leaves a size open, a size without a value is decided
/// at run time, and a shape without a value leaves the rank open.
using DeclaredShape = std::optional<PartialShape>;

/// A shape that says what both do, or nothing if they cannot agree.
std::optional<DeclaredShape> merge(const DeclaredShape &lhs,
                                   const DeclaredShape &rhs);

/// The outline of zeros of `shape`, unless it certainly leaves something open.
Outline getZerosOutline(DType dtype, const DeclaredShape &shape);

/// All the arrays, stacks or lists that have to share a type because they meet.
class Container {
public:
  /// `dtype` has no value if the items are containers, or not yet known.
  Container(Kind kind, std::optional<DType> dtype) : kind(kind), dtype(dtype) {}

  std::optional<DType> getDType() { return find().dtype; }
  /// Covers all that can be taken out.
  const Outline &getItem() { return find().item; }
  ArrayRef<DeclaredShape> getDeclaredShapes() { return find().declared; }
  bool mayHaveUnsetSlots() { return find().hasUnsetSlots; }
  /// The accumulators for the gradients of these arrays.
  Container &getGradient(StringRef source);

  /// One kind of value that an optional may hold.
  struct Alternative {
    size_t component;
    /// Without a value for a list.
    std::optional<DType> dtype;
    size_t branch;

    bool operator<(const Alternative &other) const {
      return std::tie(component, dtype, branch) <
             std::tie(other.component, other.dtype, other.branch);
    }
  };
  using Alternatives = std::map<Alternative, Container *>;

  void makeOptional() { find().hasOptionals = true; }
  bool isOptional() { return find().hasOptionals; }
  /// For optionals, the class of the lists that hold each alternative.
  const Alternatives &getAlternatives() { return find().alternatives; }
  Container &addAlternative(Emitter &emitter, const Alternative &alternative);

  mlir::Type getType(Emitter &emitter);
  mlir::Type getItemType(Emitter &emitter);
  /// `value` as a member of this class.
  Tensor describe(Emitter &emitter, Value value,
                  std::optional<Index> length = std::nullopt);

  void unite(Emitter &emitter, Container &other);
  void declare(Emitter &emitter, DeclaredShape shape);
  void allowUnsetSlots(Emitter &emitter);
  /// For when the items may hold other values than those that were stored.
  void forgetContents(Emitter &emitter);
  /// Records an item that can be taken out.
  void include(Emitter &emitter, Outline outline);
  /// The same for a store, which fails unless it fits the declared shape.
  void store(Emitter &emitter, Outline outline);

private:
  Container &find();
  bool holds(Container &other);

  Kind kind;
  std::optional<DType> dtype;
  Container *parent = nullptr;
  Outline item;
  SmallVector<DeclaredShape, 1> declared;
  bool hasUnsetSlots = false;
  std::map<std::string, std::unique_ptr<Container>> gradients;
  bool hasOptionals = false;
  Alternatives alternatives;
  std::vector<std::unique_ptr<Container>> ownedAlternatives;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_CONTAINER_H
