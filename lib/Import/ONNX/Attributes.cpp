//===- Attributes.cpp - Typed access to a node's attributes ---------------===//

#include "Attributes.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::onnx;

template <typename List>
static const proto::Attribute *findIn(const List &attributes, StringRef name) {
  for (const proto::Attribute &attribute : attributes)
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

/// The attribute `name` of `node`, which is in the function of `frame`.
static const proto::Attribute *resolve(const proto::Node &node, StringRef name,
                                       const Frame &frame) {
  const proto::Attribute *own = findIn(node.attribute(), name);
  if (!own || own->ref_attr_name().empty())
    return own;
  if (!frame.call)
    return nullptr;
  if (const proto::Attribute *given =
          resolve(*frame.call, own->ref_attr_name(), *frame.caller))
    return given;
  return findIn(frame.function->declaration->attribute_proto(),
                own->ref_attr_name());
}

const proto::Attribute *Attributes::find(StringRef name) const {
  return resolve(node, name, frame);
}

void Attributes::refuse(StringRef name, const Twine &reason) const {
  importer.emitter.refuse(ErrorCode::InvalidArgument,
                          "the attribute '" + name + "' " + reason);
}

const proto::Attribute *Attributes::find(StringRef name, Sort sort,
                                         bool isRequired) const {
  const proto::Attribute *attribute = find(name);
  if (attribute && attribute->type() != sort) {
    refuse(name, "has the wrong type");
    return nullptr;
  }
  if (!attribute && isRequired)
    refuse(name, "is missing");
  return attribute;
}

int64_t Attributes::getInt(StringRef name,
                           std::optional<int64_t> fallback) const {
  const proto::Attribute *attribute = find(name, Int, !fallback);
  return attribute ? attribute->i() : fallback.value_or(0);
}

int64_t Attributes::getPositive(StringRef name,
                                std::optional<int64_t> fallback) const {
  int64_t count = getInt(name, fallback);
  if (count > 0 && count <= INT32_MAX)
    return count;
  refuse(name, "cannot be " + Twine(count));
  return 1;
}

double Attributes::getFloat(StringRef name, double fallback) const {
  const proto::Attribute *attribute = find(name, Float, /*isRequired=*/false);
  return attribute ? attribute->f() : static_cast<float>(fallback);
}

StringRef Attributes::getString(StringRef name) const {
  const proto::Attribute *attribute = find(name, String, /*isRequired=*/true);
  return attribute ? StringRef(attribute->s()) : "";
}

size_t Attributes::getChoice(StringRef name,
                             ArrayRef<StringRef> choices) const {
  StringRef text = hasAttribute(name) ? getString(name) : "";
  for (auto [index, choice] : llvm::enumerate(choices))
    if (text.empty() || text.equals_insensitive(choice))
      return index;
  refuse(name,
         "is '" + text + "', but must be one of " + llvm::join(choices, ", "));
  return 0;
}

SmallVector<int64_t> Attributes::getInts(StringRef name) const {
  const proto::Attribute *attribute = find(name, Ints, /*isRequired=*/false);
  return attribute ? llvm::to_vector(attribute->ints())
                   : SmallVector<int64_t>();
}

SmallVector<float> Attributes::getFloats(StringRef name) const {
  const proto::Attribute *attribute = find(name, Floats, /*isRequired=*/false);
  return attribute ? llvm::to_vector(attribute->floats())
                   : SmallVector<float>();
}

SmallVector<StringRef> Attributes::getStrings(StringRef name) const {
  const proto::Attribute *attribute = find(name, Strings, /*isRequired=*/false);
  return attribute ? llvm::to_vector_of<StringRef>(attribute->strings())
                   : SmallVector<StringRef>();
}

DType Attributes::getDType(StringRef name,
                           std::optional<DType> fallback) const {
  int64_t number = getInt(name, fallback ? std::optional(0) : std::nullopt);
  std::optional<DType> dtype = number == 0 ? fallback : readDType(number);
  if (!dtype)
    importer.emitter.refuse(ErrorCode::Unimplemented, "tensors of " +
                                                          getDTypeName(number) +
                                                          " are not supported");
  return dtype.value_or(DType::Float32);
}

Tensor Attributes::getTensor(StringRef name) const {
  const proto::Attribute *attribute =
      find(name, name == "sparse_value" ? Sparse : Dense, /*isRequired=*/true);
  return attribute ? importer.readConstant(attribute->t()) : Tensor();
}

const proto::Type &Attributes::getType(StringRef name) const {
  const proto::Attribute *attribute = find(name, Type, /*isRequired=*/true);
  return attribute ? attribute->tp() : proto::Type::default_instance();
}

const Plan *Attributes::getGraph(StringRef name) const {
  const proto::Attribute *attribute = find(name, Graph, /*isRequired=*/true);
  if (attribute && attribute->has_g() &&
      attribute == findIn(node.attribute(), name))
    return &importer.planner.getPlan(attribute->g());
  refuse(name, "must hold a graph itself");
  return nullptr;
}
