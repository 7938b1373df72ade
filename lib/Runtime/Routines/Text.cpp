//===- Text.cpp - Clean and split strings ---------------------------------===//

#include "Routine.h"

#include "spool/Runtime/Patterns.h"

namespace spool::runtime {

constexpr std::string_view kSpaces = " \t\n\v\f\r";
constexpr size_t kNowhere = std::string_view::npos;

/// Has `edit` write a new text for each string of the first operand.
template <typename Edit>
static Status editEach(const RoutineCall &call, Edit edit) {
  SPOOL_TRY(call.makeOutput(0, Element::I64, getShape(call[0])));
  Text edited(call.context.heap);
  for (int64_t at = 0, end = countElements(call[0]); at < end; ++at) {
    std::string_view text;
    SPOOL_TRY(call.context.getString(getData<int64_t>(call[0])[at], text));
    edited.clear();
    edit(text, edited);
    SPOOL_TRY(
        call.context.intern(edited, getData<int64_t>(call.outputs[0])[at]));
  }
  return kOk;
}

/// For bytes that are needed while strings are added.
static Status copyString(Context &context, int64_t id, Text &copy) {
  std::string_view text;
  SPOOL_TRY(context.getString(id, text));
  copy = text;
  return kOk;
}

static std::string_view skipSpaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kSpaces), text.size()));
}

SPOOL_DEFINE_ROUTINE(StringCase) {
  bool toUpper = *getData(call[1]) & 1;
  char from = toUpper ? 'a' : 'A', to = toUpper ? 'A' : 'a';
  return editEach(call, [&](std::string_view text, Text &edited) {
    for (char byte : text)
      edited += byte >= from && byte < from + 26
                    ? static_cast<char>(byte - from + to)
                    : byte;
  });
}

SPOOL_DEFINE_ROUTINE(StringStrip) {
  return editEach(call, [](std::string_view text, Text &edited) {
    edited = skipSpaces(text.substr(0, text.find_last_not_of(kSpaces) + 1));
  });
}

//===----------------------------------------------------------------------===//
// Splitting
//===----------------------------------------------------------------------===//

/// `split` gets a string, the separator, and a function to call on each part.
template <typename Split>
static Status splitEach(const RoutineCall &call, Split split) {
  Context &context = call.context;
  SPOOL_TRY(call.makeOutput(1, Element::I64, getShape(call[0])));
  Text text(context.heap), separator(context.heap);
  SPOOL_TRY(copyString(context, *getData<int64_t>(call[1]), separator));
  std::vector<int64_t, HeapAllocator<int64_t>> parts(context.heap);
  for (int64_t at = 0, end = countElements(call[0]); at < end; ++at) {
    SPOOL_TRY(copyString(context, getData<int64_t>(call[0])[at], text));
    size_t first = parts.size();
    split(text, separator, [&](std::string_view part) {
      parts.push_back(context.strings.intern(part));
    });
    getData<int64_t>(call.outputs[1])[at] =
        static_cast<int64_t>(parts.size() - first);
  }
  size_t count = parts.size();
  SPOOL_TRY(call.makeOutput(0, Element::I64, Shape(&count, 1)));
  std::copy(parts.begin(), parts.end(), getData<int64_t>(call.outputs[0]));
  return kOk;
}

SPOOL_DEFINE_ROUTINE(StringSplit) {
  int64_t maxCuts = *getData<int64_t>(call[2]);
  return splitEach(
      call, [&](std::string_view rest, std::string_view separator, auto add) {
        for (int64_t cuts = 0; cuts != maxCuts; ++cuts) {
          if (separator.empty()) {
            rest = skipSpaces(rest);
            if (rest.empty())
              return;
            size_t end = std::min(rest.find_first_of(kSpaces), rest.size());
            add(rest.substr(0, end));
            rest = skipSpaces(rest.substr(end));
          } else if (size_t end = rest.find(separator); end != kNowhere) {
            add(rest.substr(0, end));
            rest.remove_prefix(end + separator.size());
          } else {
            break;
          }
        }
        add(rest);
      });
}

SPOOL_DEFINE_ROUTINE(StringSplitAtBytes) {
  bool skipsEmpty = *getData(call[2]) & 1;
  return splitEach(
      call, [&](std::string_view text, std::string_view separators, auto add) {
        if (text.empty() || separators.empty()) {
          for (size_t at = 0; at < text.size(); ++at)
            add(text.substr(at, 1));
          return;
        }
        for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
          end = std::min(text.find_first_of(separators, start), text.size());
          if (end > start || !skipsEmpty)
            add(text.substr(start, end - start));
        }
      });
}

//===----------------------------------------------------------------------===//
// Replacing
//===----------------------------------------------------------------------===//

/// The character that `text` starts with, and its length, which is zero if
/// there is none. Surrogates count as characters, as they do for RE2.
static std::pair<int64_t, size_t> decode(std::string_view text) {
  if (text.empty())
    return {};
  int64_t code = static_cast<uint8_t>(text[0]);
  if (code < 0x80)
    return {code, 1};
  size_t length = code < 0xe0 ? 2 : code < 0xf0 ? 3 : 4;
  if (code < 0xc2 || code > 0xf4 || length > text.size())
    return {};
  code &= 0x7f >> length;
  for (char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80)
      return {};
    code = (code << 6) | (byte & 0x3f);
  }
  bool isTooLong = length > 2 && code < (length == 3 ? 0x800 : 0x10000);
  return {isTooLong ? abi::kIrregularCharacter
                    : std::min(code, abi::kIrregularCharacter),
          length};
}

SPOOL_DEFINE_ROUTINE(StringReplace) {
  const auto *bounds = getData<int64_t>(call[1]);
  const int64_t *boundsEnd = bounds + countElements(call[1]);
  int64_t numSteps = *getData<int64_t>(call[2]);
  bool repeatsLast = *getData(call[3]) & 1, replacesAll = *getData(call[5]) & 1;
  if (numSteps < 1)
    return call.context.refuse("a pattern cannot have ", numSteps, " steps");
  std::vector<Text> pieces(countElements(call[4]), Text(call.context.heap));
  for (size_t index = 0; index < pieces.size(); ++index)
    SPOOL_TRY(copyString(call.context, getData<int64_t>(call[4])[index],
                         pieces[index]));

  // The length of the match that `text` starts with, or else zero.
  auto match = [&](std::string_view text) -> size_t {
    size_t end = 0;
    for (int64_t step = 0; step < numSteps || repeatsLast; ++step) {
      auto [character, length] = decode(text.substr(end));
      int64_t key = abi::getPatternKey(std::min(step, numSteps - 1), character);
      if (length == 0 ||
          (std::upper_bound(bounds, boundsEnd, key) - bounds) % 2 == 0)
        return step < numSteps ? 0 : end;
      end += length;
    }
    return end;
  };
  return editEach(call, [&](std::string_view rest, Text &edited) {
    for (bool goesOn = true; goesOn && !rest.empty();) {
      size_t length = match(rest);
      if (length == 0)
        edited += rest.front();
      for (size_t index = 0; length > 0 && index < pieces.size(); ++index)
        edited.append(rest.substr(0, index > 0 ? length : 0))
            .append(pieces[index]);
      rest.remove_prefix(std::max<size_t>(length, 1));
      goesOn = replacesAll || length == 0;
    }
    edited += rest;
  });
}

} // namespace spool::runtime
