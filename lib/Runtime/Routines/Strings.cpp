//===- Strings.cpp - Make, measure and forget strings ---------------------===//

#include "Routine.h"

#include <cstdio>

namespace spool::runtime {

/// Memory that is not a constant's or the caller's may be used again.
template <typename T>
static Status keep(Context &context, const Tensor *tensor, const T *&data) {
  data = getData<T>(tensor);
  if (!tensor->buffer)
    return kOk;
  T *copy = nullptr;
  SPOOL_TRY(context.allocate(countElements(tensor), copy));
  context.strings.adopt(copy);
  data = copy;
  std::copy_n(getData<T>(tensor), countElements(tensor), copy);
  return kOk;
}

SPOOL_DEFINE_ROUTINE(StringConstants) {
  constexpr int64_t kFirstIds = 3;
  Context &context = call.context;
  int64_t count = countElements(call[1]);
  if (countElements(call[2]) != count ||
      call.numOutputs != call.numInputs - kFirstIds)
    return context.refuse("expects an order of as many strings as there are "
                          "ends, and a result for each tensor of ids");
  if (context.strings.constants.count > 0)
    return context.refuse("the call has its constant strings already");
  StringTable::Constants constants{{}, count};
  const char *bytes = nullptr;
  SPOOL_TRY(keep(context, call[0], bytes));
  SPOOL_TRY(keep(context, call[1], constants.ends));
  SPOOL_TRY(keep(context, call[2], constants.order));
  constants.bytes = {bytes, static_cast<size_t>(countElements(call[0]))};
  context.strings.constants = constants;

  for (int64_t index = 0; index < call.numOutputs; ++index) {
    const Tensor *old = call[kFirstIds + index];
    SPOOL_TRY(call.makeOutput(index, Element::I64, getShape(old)));
    auto *ids = getData<int64_t>(call.outputs[index]);
    for (int64_t at = 0, end = countElements(old); at < end; ++at) {
      std::string_view text;
      SPOOL_TRY(context.getString(getData<int64_t>(old)[at], text));
      ids[at] = context.strings.findConstant(text).value_or(
          getData<int64_t>(old)[at]);
    }
  }
  return kOk;
}

SPOOL_DEFINE_ROUTINE(StringMark) {
  SPOOL_TRY(call.makeOutput(0, Element::I64, ShapeRef::getScalar()));
  *getData<int64_t>(call.outputs[0]) = call.context.strings.countAdded();
  return kOk;
}

/// Calls `visit` on each id in the outputs that is newer than `mark`.
template <typename Visit>
static Status visitNewIds(const RoutineCall &call, int64_t mark, Visit visit) {
  for (int64_t index = 0; index < call.numOutputs; ++index) {
    auto *ids = getData<int64_t>(call.outputs[index]);
    for (int64_t at = 0, end = countElements(call.outputs[index]); at < end;
         ++at)
      if (ids[at] < -mark)
        SPOOL_TRY(visit(ids[at]));
  }
  return kOk;
}

SPOOL_DEFINE_ROUTINE(StringRelease) {
  Context &context = call.context;
  int64_t mark = *getData<int64_t>(call[0]);
  if (mark < 0)
    return context.refuse("a mark cannot be ", mark);
  if (call.numOutputs != call.numInputs - 1)
    return context.refuse("expects a result for each tensor of ids");
  for (int64_t index = 0; index < call.numOutputs; ++index) {
    const Tensor *old = call[1 + index];
    SPOOL_TRY(call.makeOutput(index, Element::I64, getShape(old)));
    std::copy_n(getData(old), countBytes(old), getData(call.outputs[index]));
  }

  std::vector<std::string_view, HeapAllocator<std::string_view>> kept(
      context.heap);
  size_t keptBytes = 0;
  SPOOL_TRY(visitNewIds(call, mark, [&](int64_t id) -> Status {
    SPOOL_TRY(context.getString(id, kept.emplace_back()));
    keptBytes += kept.back().size() + sizeof(id);
    return kOk;
  }));
  // Waiting until half is garbage bounds the copies by the bytes made.
  if (context.strings.countBytesAfter(mark) < 2 * keptBytes)
    return kOk;

  Text copy(context.heap);
  copy.reserve(keptBytes);
  for (std::string_view &text : kept) {
    const char *start = copy.data() + copy.size();
    copy += text;
    text = {start, text.size()};
  }
  context.strings.truncate(mark);
  auto next = kept.begin();
  return visitNewIds(call, mark,
                     [&](int64_t &id) { return context.intern(*next++, id); });
}

SPOOL_DEFINE_ROUTINE(StringJoin) {
  Context &context = call.context;
  ShapeRef shape = getShape(call[0]);
  int64_t rank = shape.getRank() - 1;
  SPOOL_TRY(call.makeOutput(0, Element::I64, Shape(shape.begin(), rank)));
  const auto *next = getData<int64_t>(call[0]);
  Text text(context.heap);
  for (int64_t row = 0, end = countElements(call.outputs[0]); row < end;
       ++row) {
    std::string_view separator, part;
    SPOOL_TRY(context.getString(*getData<int64_t>(call[1]), separator));
    text.clear();
    for (int64_t column = 0; column < shape[rank]; ++column) {
      SPOOL_TRY(context.getString(*next++, part));
      text.append(column > 0 ? separator : "").append(part);
    }
    SPOOL_TRY(context.intern(text, getData<int64_t>(call.outputs[0])[row]));
  }
  return kOk;
}

SPOOL_DEFINE_ROUTINE(StringLength) {
  bool countsCharacters = *getData(call[1]) & 1;
  SPOOL_TRY(call.makeOutput(0, Element::I32, getShape(call[0])));
  for (int64_t at = 0, end = countElements(call[0]); at < end; ++at) {
    std::string_view text;
    SPOOL_TRY(call.context.getString(getData<int64_t>(call[0])[at], text));
    size_t length = text.size();
    if (countsCharacters)
      length -= std::count_if(text.begin(), text.end(),
                              [](char byte) { return (byte & 0xc0) == 0x80; });
    getData<int32_t>(call.outputs[0])[at] = static_cast<int32_t>(length);
  }
  return kOk;
}

SPOOL_DEFINE_ROUTINE(StringOfNumber) {
  constexpr int64_t kMaxDigits = 1 << 20;
  Context &context = call.context;
  bool isReal = call[0]->element == Element::F64;
  char flag = *getData(call[1]), conversion = *getData(call[2]);
  int64_t width = *getData<int64_t>(call[3]);
  int64_t precision = *getData<int64_t>(call[4]);
  auto isAmong = [](char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
  };
  if ((flag && !isAmong(flag, " +-0#")) ||
      !isAmong(conversion, isReal ? "efg" : "du"))
    return context.refuse(
        "the flag or the conversion does not suit the numbers");
  if (std::max(width, precision) > kMaxDigits)
    return context.refuse("expects a width and a precision of at most ",
                          kMaxDigits);
  std::string format = "%" + std::string(flag != 0, flag) +
                       (isReal ? "*.*" : "*.*ll") + conversion;
  auto least = static_cast<int>(std::max<int64_t>(width, 0));
  auto digits = static_cast<int>(std::max<int64_t>(precision, -1));
  // The largest float64 has 309 digits before its point.
  Text text(least + digits + 400, '\0', context.heap);
  auto spell = [&](auto number) {
    return static_cast<size_t>(std::snprintf(
        text.data(), text.size(), format.c_str(), least, digits, number));
  };
  SPOOL_TRY(call.makeOutput(0, Element::I64, getShape(call[0])));
  for (int64_t at = 0, end = countElements(call[0]); at < end; ++at) {
    size_t length =
        isReal ? spell(getData<double>(call[0])[at])
               : spell(static_cast<long long>(getData<int64_t>(call[0])[at]));
    SPOOL_TRY(context.intern(std::string_view(text).substr(0, length),
                             getData<int64_t>(call.outputs[0])[at]));
  }
  return kOk;
}

} // namespace spool::runtime
