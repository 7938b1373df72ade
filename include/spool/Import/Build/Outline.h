//===- Outline.h - What several values have in common -----------*- C++ -*-===//
//
// Where values meet (after a branch, at the head of a loop, in the slots of an
// array) the importer joins their outlines, and takes the type from the result.
//
// A container's type names its items, but the graph only shows them where they
// are stored, long after the container is made. So a container records the
// outline of what is stored, and the import starts over until nothing new is
// recorded.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_OUTLINE_H
#define SPOOL_IMPORT_BUILD_OUTLINE_H

#include "spool/Import/Build/Tensor.h"

#include <map>

namespace spool::build {

/// Sizes, each of which may be unknown until the tensor exists.
using PartialShape = SmallVector<std::optional<Index>, 4>;

struct Outline {
  /// Describes no value at all, and gives way in a join.
  Outline() = default;
  explicit Outline(const Tensor &tensor);
  Outline(DType dtype, const PartialShape &dims);

  explicit operator bool() const { return kind != Kind::Absent; }

  /// Widens to cover `other` as well. Returns whether anything changed.
  bool join(Emitter &emitter, const Outline &other);
  /// Drops what is said in terms of the values for which `predicate` holds.
  void forget(function_ref<bool(Value)> predicate);
  /// Keeps only the type and the shape.
  void forgetContents();

  /// The outline of these values stacked, and of the rows of these values.
  Outline prepend(std::optional<Index> size) const;
  Outline getRows() const;

  mlir::Type getType(Emitter &emitter) const;
  /// `value`, of that type, with what the outline says of it.
  Tensor describe(Emitter &emitter, Value value) const;

  /// Across the border of a region, scalars travel unwrapped, and a value that
  /// the outline gives in full does not travel.
  bool travels() const;
  mlir::Type getTravelType(Emitter &emitter) const;
  /// For an absent `tensor` it is a stand-in that nothing may look at.
  Value send(Emitter &emitter, const Tensor &tensor) const;
  Tensor receive(Emitter &emitter, Value value) const;

  Kind kind = Kind::Absent;
  DType dtype = DType::Float32;
  /// The value itself, if there is only one.
  std::optional<Tensor> only;
  /// Without a value, the rank varies.
  std::optional<PartialShape> dims;
  RankSet ranks, lengths;
  /// Of a small tensor. Those that vary are null.
  SmallVector<Value, 1> elements;
  Container *container = nullptr;
  std::optional<Index> length;
};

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
  /// Whether the class has lists that were made for another dtype than its own.
  /// Those can be passed on, but not used.
  bool isMixed() { return find().hasOtherDTypes; }
  /// Records a use with items of `used`. The first decides for a mixed class.
  void useAs(Emitter &emitter, std::optional<DType> used);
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
  bool isUsed = false, hasOtherDTypes = false;
  std::map<std::string, std::unique_ptr<Container>> gradients;
  bool hasOptionals = false;
  Alternatives alternatives;
  std::vector<std::unique_ptr<Container>> ownedAlternatives;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_OUTLINE_H
