//===- Attributes.h - Typed access to a node's attributes -------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_ATTRIBUTES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_ATTRIBUTES_H

#include "spool/Import/Build/Tensor.h"

namespace spool::tf {

using namespace build;

namespace proto {
class AttrValue;
class NodeDef;
} // namespace proto

/// An attribute that is left out has the `fallback`. If there is none, or the
/// attribute has the wrong type, the node is refused and the answer is of no
/// consequence.
class Attributes {
public:
  Attributes(Emitter &emitter, const proto::NodeDef &def)
      : emitter(emitter), def(def) {}

  int64_t getInt(StringRef name, std::optional<int64_t> fallback = {}) const;
  double getFloat(StringRef name, float fallback) const;
  bool getBool(StringRef name, bool fallback = false) const;
  StringRef getString(StringRef name, StringRef fallback = "") const;
  /// The position in `choices` of a string that has to be one of them.
  size_t getChoice(StringRef name, ArrayRef<StringRef> choices,
                   std::optional<StringRef> fallback = {}) const;
  SmallVector<int64_t> getInts(StringRef name) const;
  SmallVector<float> getFloats(StringRef name) const;
  SmallVector<StringRef> getStrings(StringRef name) const;
  DType getDType(StringRef name, std::optional<DType> fallback = {}) const;
  /// The same for a dtype that has to be int32 or int64.
  DType getIndexDType(StringRef name, DType fallback = DType::Int32) const;
  /// Without a value if the items are handles.
  std::optional<DType> getItemDType(StringRef name) const;
  /// The dtype if the attribute is there and names one of Spool's.
  std::optional<DType> findDType(StringRef name) const;
  /// -1 is an unknown size. Without a value the rank is unknown.
  std::optional<SmallVector<int64_t>> getShapeAttr(StringRef name) const;
  /// Without a value for each that is not one of Spool's dtypes.
  SmallVector<std::optional<DType>> getDTypes(StringRef name) const;
  Tensor getTensor(StringRef name) const;

protected:
  Emitter &emitter;
  const proto::NodeDef &def;

private:
  const proto::AttrValue *find(StringRef name, int expectedCase,
                               bool isRequired) const;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_ATTRIBUTES_H
