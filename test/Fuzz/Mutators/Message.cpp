//===- Message.cpp - Mutate any protocol buffer ---------------------------===//

#include "Mutators/Mutators.h"

using namespace spool::fuzz;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

static void mutateText(std::string &text, Random &random) {
  if (random.oneIn(2))
    text = random.pick({"", "{}", "SAME", "VALID", "EXPLICIT", "NCHW", "NHWC",
                        "REFLECT", "ij,jk->ik", "...i,ii->...", "4 3 0,2:-"});
  else
    mutateBytes(text);
  // The parser would refuse the whole message for a name that is not UTF-8.
  for (char &letter : text)
    letter &= 0x7f;
}

/// Gives a random value to the field, or to its entry at `index`.
static void mutateValue(Message &message, const FieldDescriptor *field,
                        int index, Random &random) {
  const Reflection &access = *message.GetReflection();
  bool isList = field->is_repeated();
  bool isNew = isList && index == access.FieldSize(message, field);
  auto store = [&](auto set, auto setEntry, auto add, auto value) {
    if (isNew)
      (access.*add)(&message, field, value);
    else if (isList)
      (access.*setEntry)(&message, field, index, value);
    else
      (access.*set)(&message, field, value);
  };
#define STORE(Type, value)                                                     \
  store(&Reflection::Set##Type, &Reflection::SetRepeated##Type,                \
        &Reflection::Add##Type, value)
  int64_t integer = random.getInteger();
  double real = random.pick<double>(
      {0.5, -1e30, INFINITY, NAN, static_cast<double>(integer)});
  switch (field->cpp_type()) {
  case FieldDescriptor::CPPTYPE_INT32:
    return STORE(Int32, static_cast<int32_t>(integer));
  case FieldDescriptor::CPPTYPE_INT64:
    return STORE(Int64, integer);
  case FieldDescriptor::CPPTYPE_UINT32:
    return STORE(UInt32, static_cast<uint32_t>(integer));
  case FieldDescriptor::CPPTYPE_UINT64:
    return STORE(UInt64, static_cast<uint64_t>(integer));
  case FieldDescriptor::CPPTYPE_FLOAT:
    return STORE(Float, static_cast<float>(real));
  case FieldDescriptor::CPPTYPE_DOUBLE:
    return STORE(Double, real);
  case FieldDescriptor::CPPTYPE_BOOL:
    return STORE(Bool, random.oneIn(2));
  case FieldDescriptor::CPPTYPE_ENUM:
    return STORE(EnumValue, random.oneIn(8) ? static_cast<int>(integer)
                                            : random.below(24));
  case FieldDescriptor::CPPTYPE_STRING: {
    std::string text;
    if (!isNew)
      text = isList ? access.GetRepeatedString(message, field, index)
                    : access.GetString(message, field);
    mutateText(text, random);
    return STORE(String, text);
  }
  case FieldDescriptor::CPPTYPE_MESSAGE:
    return mutateMessage(
        isNew    ? *access.AddMessage(&message, field)
        : isList ? *access.MutableRepeatedMessage(&message, field, index)
                 : *access.MutableMessage(&message, field),
        random);
  }
#undef STORE
}

void spool::fuzz::mutateMessage(Message &message, Random &random) {
  const Reflection &access = *message.GetReflection();
  const google::protobuf::Descriptor &type = *message.GetDescriptor();
  if (type.field_count() == 0)
    return;
  std::vector<const FieldDescriptor *> present;
  access.ListFields(message, &present);
  const FieldDescriptor *field =
      present.empty() || random.oneIn(8)
          ? type.field(random.below(type.field_count()))
          : random.pick(present);
  if (random.oneIn(32))
    return access.ClearField(&message, field);
  int size = field->is_repeated() ? access.FieldSize(message, field) : 0;
  int index = random.oneIn(6) ? size : random.below(size);
  if (index == size || !random.oneIn(6))
    return mutateValue(message, field, index, random);
  access.SwapElements(&message, field, index, size - 1);
  if (!random.oneIn(4))
    access.RemoveLast(&message, field);
}
