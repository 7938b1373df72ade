//===- Attributes.cpp - Typed access to a node's attributes ---------------===//

#include "Attributes.h"

#include "Constants.h"
#include "Graph/Graph.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::tf;
using proto::AttrValue;

static void refuseType(Emitter &emitter, StringRef name) {
  emitter.refuse(ErrorCode::InvalidArgument,
                 "the attribute '" + name + "' has the wrong type");
}

const AttrValue *Attributes::find(StringRef name, int expectedCase,
                                  bool isRequired) const {
  const AttrValue *attr = findAttr(def, name);
  if (attr && attr->value_case() == expectedCase)
    return attr;
  // Some writers leave an empty list without any value.
  if (attr && attr->value_case() != AttrValue::VALUE_NOT_SET)
    refuseType(emitter, name);
  else if (isRequired)
    emitter.refuse(ErrorCode::InvalidArgument,
                   "the attribute '" + name + "' is missing");
  return nullptr;
}

int64_t Attributes::getInt(StringRef name,
                           std::optional<int64_t> fallback) const {
  const AttrValue *attr = find(name, AttrValue::kI, !fallback);
  return attr ? attr->i() : fallback.value_or(0);
}

double Attributes::getFloat(StringRef name, float fallback) const {
  const AttrValue *attr = find(name, AttrValue::kF, /*isRequired=*/false);
  return attr ? attr->f() : fallback;
}

bool Attributes::getBool(StringRef name, bool fallback) const {
  const AttrValue *attr = find(name, AttrValue::kB, /*isRequired=*/false);
  return attr ? attr->b() : fallback;
}

StringRef Attributes::getString(StringRef name, StringRef fallback) const {
  const AttrValue *attr = find(name, AttrValue::kS, /*isRequired=*/false);
  return attr ? StringRef(attr->s()) : fallback;
}

size_t Attributes::getChoice(StringRef name, ArrayRef<StringRef> choices,
                             std::optional<StringRef> fallback) const {
  StringRef text = getString(name, fallback.value_or(""));
  const StringRef *found = llvm::find(choices, text);
  if (found != choices.end())
    return found - choices.begin();
  emitter.refuse(ErrorCode::InvalidArgument,
                 "expects '" + name + "' to be one of " +
                     llvm::join(choices, ", ") + ", but got '" + text + "'");
  return 0;
}

SmallVector<int64_t> Attributes::getInts(StringRef name) const {
  const AttrValue *attr = find(name, AttrValue::kList, /*isRequired=*/false);
  if (!attr)
    return {};
  if (attr->list().i().empty() && attr->list().ByteSizeLong() > 0)
    refuseType(emitter, name);
  return {attr->list().i().begin(), attr->list().i().end()};
}

SmallVector<float> Attributes::getFloats(StringRef name) const {
  const AttrValue *attr = find(name, AttrValue::kList, /*isRequired=*/false);
  if (!attr)
    return {};
  if (attr->list().f().empty() && attr->list().ByteSizeLong() > 0)
    refuseType(emitter, name);
  return {attr->list().f().begin(), attr->list().f().end()};
}

SmallVector<StringRef> Attributes::getStrings(StringRef name) const {
  const AttrValue *attr = find(name, AttrValue::kList, /*isRequired=*/false);
  if (!attr)
    return {};
  if (attr->list().s().empty() && attr->list().ByteSizeLong() > 0)
    refuseType(emitter, name);
  return {attr->list().s().begin(), attr->list().s().end()};
}

DType Attributes::getDType(StringRef name,
                           std::optional<DType> fallback) const {
  const AttrValue *attr = find(name, AttrValue::kType, !fallback);
  std::optional<DType> dtype = attr ? readDType(attr->type()) : fallback;
  if (attr && !dtype)
    emitter.refuse(ErrorCode::Unimplemented, def.op() + " of " +
                                                 getName(attr->type()) +
                                                 " is not supported");
  return dtype.value_or(DType::Float32);
}

DType Attributes::getIndexDType(StringRef name, DType fallback) const {
  DType dtype = getDType(name, fallback);
  if (dtype == DType::Int32 || dtype == DType::Int64)
    return dtype;
  emitter.refuse(ErrorCode::InvalidArgument,
                 "expects '" + name + "' to be int32 or int64, but got " +
                     getName(dtype));
  return fallback;
}

std::optional<DType> Attributes::getItemDType(StringRef name) const {
  const AttrValue *attr = findAttr(def, name);
  if (attr &&
      (attr->type() == proto::DT_VARIANT || attr->type() == proto::DT_RESOURCE))
    return std::nullopt;
  return getDType(name);
}

std::optional<DType> Attributes::findDType(StringRef name) const {
  const AttrValue *attr = findAttr(def, name);
  // Some ops have a list of dtypes, and a generic function leaves it open.
  if (attr && !attr->has_list() && !attr->has_placeholder())
    attr = find(name, AttrValue::kType, /*isRequired=*/false);
  return attr ? readDType(attr->type()) : std::nullopt;
}

std::optional<SmallVector<int64_t>>
Attributes::getShapeAttr(StringRef name) const {
  const AttrValue *attr = find(name, AttrValue::kShape, /*isRequired=*/false);
  return attr ? readShape(attr->shape()) : std::nullopt;
}

SmallVector<std::optional<DType>> Attributes::getDTypes(StringRef name) const {
  SmallVector<std::optional<DType>> dtypes;
  if (const AttrValue *attr = find(name, AttrValue::kList, /*isRequired=*/true))
    for (int dtype : attr->list().type())
      dtypes.push_back(readDType(static_cast<proto::DataType>(dtype)));
  return dtypes;
}

Tensor Attributes::getTensor(StringRef name) const {
  const AttrValue *attr = find(name, AttrValue::kTensor, /*isRequired=*/true);
  return attr ? readConstant(emitter, attr->tensor()) : Tensor();
}
