//===- Placeholders.h - Where a message shows values ------------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_PLACEHOLDERS_H
#define SPOOL_RUNTIME_PLACEHOLDERS_H

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace spool::abi {

/// How to read an element. Stored IR holds these letters.
enum class Reading : char {
  Signed = 'i',
  Unsigned = 'u',
  Bool = 'b',
  /// The bits of a float32 and of a float64.
  Float = 'f',
  Double = 'd',
  /// The id of a string.
  String = 's',
  /// TensorFlow prints `?` for each element.
  Opaque = '?',
};

/// What stands for `{` in a message that has values.
constexpr std::string_view kEscapedBrace = "{:}";

/// A part of the message of a `spool.check`.
struct Placeholder {
  enum Form : uint8_t {
    /// The end of the message.
    None,
    /// `{}`
    Integer,
    /// `kEscapedBrace`
    Brace,
    /// `{:READING,RANK,COUNT}`: a tensor's sizes, and its first elements.
    Tensor,
  };

  int64_t countValues() const { return form == Integer ? 1 : rank + count; }

  Form form = None;
  /// The text before it, and its own.
  std::string_view before, spelling;
  Reading reading = Reading::Signed;
  uint16_t rank = 0, count = 0;
};

/// The placeholder at the start of `text`, if there is one.
inline Placeholder parsePlaceholder(std::string_view text) {
  if (text.substr(0, 2) == "{}")
    return {Placeholder::Integer, {}, text.substr(0, 2)};
  if (text.substr(0, kEscapedBrace.size()) == kEscapedBrace)
    return {Placeholder::Brace, {}, kEscapedBrace};
  if (text.size() < 3 || text[1] != ':')
    return {};
  Placeholder found{Placeholder::Tensor, {}, {}, static_cast<Reading>(text[2])};
  const char *next = text.data() + 3, *end = text.data() + text.size();
  for (uint16_t *number : {&found.rank, &found.count}) {
    if (next == end || *next != ',')
      return {};
    auto [stop, fault] = std::from_chars(next + 1, end, *number);
    if (fault != std::errc())
      return {};
    next = stop;
  }
  found.spelling = text.substr(0, next + 1 - text.data());
  return next != end && *next == '}' ? found : Placeholder();
}

/// Takes all up to the end of the next placeholder off `message`.
inline Placeholder takePlaceholder(std::string_view &message) {
  Placeholder found;
  size_t start = message.find('{');
  while (start != std::string_view::npos &&
         (found = parsePlaceholder(message.substr(start))).form ==
             Placeholder::None)
    start = message.find('{', start + 1);
  found.before = message.substr(0, start);
  message.remove_prefix(found.before.size() + found.spelling.size());
  return found;
}

/// Appends `bytes` with C's escapes, but leaves UTF-8 as it is.
template <typename String>
void appendEscaped(String &text, std::string_view bytes) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\", kLetters = "nrt\"'\\";
  for (unsigned char byte : bytes) {
    size_t special = kSpecial.find(static_cast<char>(byte));
    if (special != std::string_view::npos) {
      text += '\\';
      text += kLetters[special];
    } else if (byte < ' ' || byte == 0x7f) {
      text += '\\';
      for (int shift : {6, 3, 0})
        text += static_cast<char>('0' + (byte >> shift & 7));
    } else {
      text += static_cast<char>(byte);
    }
  }
}

} // namespace spool::abi

#endif // SPOOL_RUNTIME_PLACEHOLDERS_H
