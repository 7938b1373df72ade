//===- Attributes.h - Typed access to a node's attributes -------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_ATTRIBUTES_H
#define SPOOL_LIB_IMPORT_ONNX_ATTRIBUTES_H

#include "Importer.h"

namespace spool::onnx {

/// An attribute that is left out has the `fallback`. If there is none, or the
/// attribute has the wrong type, the node is refused and the answer is of no
/// consequence.
class Attributes {
public:
  Attributes(Importer &importer, const proto::Node &node, const Frame &frame)
      : importer(importer), node(node), frame(frame) {}

  bool hasAttribute(StringRef name) const { return find(name); }
  int64_t getInt(StringRef name, std::optional<int64_t> fallback = {}) const;
  bool getBool(StringRef name, bool fallback = false) const {
    return getInt(name, fallback) != 0;
  }
  /// A count, from 1 to the highest int32.
  int64_t getPositive(StringRef name,
                      std::optional<int64_t> fallback = {}) const;
  double getFloat(StringRef name, double fallback) const;
  StringRef getString(StringRef name) const;
  /// The position in `choices` of a string. The first is the default.
  size_t getChoice(StringRef name, ArrayRef<StringRef> choices) const;
  SmallVector<int64_t> getInts(StringRef name) const;
  SmallVector<float> getFloats(StringRef name) const;
  SmallVector<StringRef> getStrings(StringRef name) const;
  DType getDType(StringRef name, std::optional<DType> fallback = {}) const;
  Tensor getTensor(StringRef name) const;
  const proto::Type &getType(StringRef name) const;
  /// Null if the node is refused.
  const Plan *getGraph(StringRef name) const;

  Importer &importer;
  const proto::Node &node;
  const Frame &frame;

private:
  /// The numbers are ONNX's.
  enum Sort : uint8_t {
    Float = 1,
    Int,
    String,
    Dense,
    Graph,
    Floats,
    Ints,
    Strings,
    Sparse = 11,
    Type = 13
  };

  /// Follows references to the attributes of calls.
  const proto::Attribute *find(StringRef name) const;
  const proto::Attribute *find(StringRef name, Sort sort,
                               bool isRequired) const;
  void refuse(StringRef name, const Twine &reason) const;
};

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_ATTRIBUTES_H
