//===- Summary.cpp - Tensors as TensorFlow prints them --------------------===//

#include "spool/Runtime/Core/Summary.h"

#include <cfloat>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace spool;
using namespace spool::runtime;
using spool::abi::Reading;

namespace {
class Summary {
public:
  Summary(Context &context, const Elements &elements, int64_t wanted,
          Text &text)
      : context(context), elements(elements), shape(elements.shape),
        total(shape.countElements()),
        limit(wanted < 0 ? total : std::min(wanted, total)), text(text) {}

  Status append(bool showsEnds);

private:
  Status appendElement(int64_t offset, bool isQuoted);
  Status appendFirst(int64_t dim, int64_t &offset);
  Status appendEnds(int64_t dim, int64_t row);

  Context &context;
  const Elements &elements;
  ShapeRef shape;
  int64_t total, limit;
  Text &text;
};
} // namespace

/// Tries the digits that every number has, and else takes all that it needs.
template <typename Real>
static void appendReal(Text &text, uint64_t bits, int fewDigits, int allDigits,
                       Real (*parse)(const char *, char **)) {
  Real value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  char digits[32];
  std::snprintf(digits, sizeof(digits), "%.*g", fewDigits, value);
  if (parse(digits, nullptr) != value)
    std::snprintf(digits, sizeof(digits), "%.*g", allDigits, value);
  text += digits;
}

Status Summary::appendElement(int64_t offset, bool isQuoted) {
  size_t width = std::min<size_t>(elements.width, sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(
      &bits, static_cast<const char *>(elements.data) + offset * elements.width,
      width);
  size_t spare = 64 - 8 * width;
  int64_t number = static_cast<int64_t>(bits << spare) >> spare;
  std::string_view bytes;
  switch (elements.reading) {
  case Reading::Signed:
    text += std::to_string(number);
    break;
  case Reading::Unsigned:
    text += std::to_string(bits);
    break;
  case Reading::Bool:
    text += bits & 1 ? '1' : '0';
    break;
  case Reading::Float:
    appendReal(text, bits, FLT_DIG, FLT_DECIMAL_DIG, std::strtof);
    break;
  case Reading::Double:
    appendReal(text, bits, DBL_DIG, DBL_DECIMAL_DIG, std::strtod);
    break;
  case Reading::String:
    SPOOL_TRY(context.getString(number, bytes));
    text.append(isQuoted, '"');
    spool::abi::appendEscaped(text, bytes);
    text.append(isQuoted, '"');
    break;
  default:
    text += '?';
  }
  return kOk;
}

Status Summary::appendFirst(int64_t dim, int64_t &offset) {
  bool isLast = dim + 1 == shape.getRank();
  int64_t index = 0;
  for (; index < shape[dim] && offset < limit; ++index) {
    text += !isLast ? "[" : index > 0 ? " " : "";
    SPOOL_TRY(isLast ? appendElement(offset++, /*isQuoted=*/false)
                     : appendFirst(dim + 1, offset));
    text += isLast ? "" : "]";
  }
  if (isLast && dim > 0 && index < shape[dim])
    text += "...";
  return kOk;
}

Status Summary::appendEnds(int64_t dim, int64_t row) {
  if (dim == shape.getRank())
    return appendElement(row, /*isQuoted=*/true);
  int64_t size = shape[dim], inner = shape.getRank() - 1 - dim;
  text += '[';
  for (int64_t index = 0; index < size; ++index) {
    bool isGap = index == limit && size - limit > limit;
    if (index > 0 || isGap)
      text.append(inner, '\n').append(inner > 0 ? dim + 1 : 1, ' ');
    if (isGap) {
      text += "...";
      index = size - limit - 1;
    } else {
      SPOOL_TRY(appendEnds(dim + 1, row * size + index));
    }
  }
  text += ']';
  return kOk;
}

Status Summary::append(bool showsEnds) {
  if (elements.reading == Reading::Bool && limit == 0)
    return kOk;
  bool isNested = shape.getRank() > 0;
  if (elements.reading == Reading::Opaque) {
    text.append(isNested && showsEnds, '[');
    for (int64_t offset = 0; offset < limit; ++offset)
      text += offset > 0 ? " ?" : "?";
    text.append(total > limit ? "..." : "").append(isNested && showsEnds, ']');
    return kOk;
  }
  if (isNested && showsEnds)
    return appendEnds(0, 0);
  int64_t offset = 0;
  if (limit > 0)
    SPOOL_TRY(isNested ? appendFirst(0, offset) : appendElement(0, showsEnds));
  text += total > limit ? "..." : "";
  return kOk;
}

Status runtime::appendFirst(Context &context, const Elements &elements,
                            int64_t limit, Text &text) {
  return Summary(context, elements, limit, text).append(/*showsEnds=*/false);
}

Status runtime::appendEnds(Context &context, const Elements &elements,
                           int64_t limit, Text &text) {
  return Summary(context, elements, limit, text).append(/*showsEnds=*/true);
}

/// `values` are the sizes and the elements that `place` asks for.
static Status addTensorToError(Context &context,
                               const spool::abi::Placeholder &place,
                               const int64_t *values) {
  Shape shape(values, std::min<int64_t>(place.rank, spool::abi::kMaxRank));
  if (place.rank > spool::abi::kMaxRank || !shape.ref().isFullyKnown() ||
      shape.ref().countElements() < 0)
    return context.refuse("a check shows a tensor that cannot have its shape");
  try {
    Text text(context.heap);
    SPOOL_TRY(appendFirst(
        context, {place.reading, shape, values + place.rank, sizeof(*values)},
        place.count, text));
    context.addToError(text);
  } catch (const std::bad_alloc &) {
    context.addToError("?");
  }
  return kOk;
}

int32_t spool::abi::spoolFail(Context *call, const char *node, int64_t code,
                              const char *message, int64_t count,
                              const int64_t *values) {
  runtime::Context &context = runtime::Context::enter(call, node);
  context.fail(static_cast<runtime::Status>(code));
  std::string_view rest = message;
  for (const int64_t *end = values + count; count > 0 && !rest.empty();) {
    Placeholder place = takePlaceholder(rest);
    context.addToError(place.before);
    if (place.countValues() > end - values)
      break;
    if (place.form == Placeholder::Integer)
      context.addToError(*values);
    else if (place.form == Placeholder::Brace)
      context.addToError("{");
    else if (place.form == Placeholder::Tensor)
      SPOOL_TRY(addTensorToError(context, place, values));
    values += place.countValues();
  }
  context.addToError(rest);
  return context.failure;
}
