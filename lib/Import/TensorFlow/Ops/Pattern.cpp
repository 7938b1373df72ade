//===- Pattern.cpp - Regular expressions without choices ------------------===//

#include "Ops/Pattern.h"

#include "spool/Runtime/Patterns.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;
using namespace spool;
using namespace spool::tf;

/// `ends` has the first and the last character of each range.
static CharacterSet makeSet(StringRef ends) {
  CharacterSet set;
  for (; !ends.empty(); ends = ends.drop_front(2))
    set.insert(
        {static_cast<uint64_t>(ends[0]), static_cast<uint64_t>(ends[1]) + 1});
  return set;
}

static CharacterSet complement(const CharacterSet &set) {
  CharacterSet others;
  uint64_t next = 0;
  for (AddressRange range : set)
    others.insert({std::exchange(next, range.end()), range.start()});
  others.insert({next, abi::kIrregularCharacter});
  return others;
}

/// Takes `\d`, `\s`, `\w` or one of their opposites.
static std::optional<CharacterSet> takeNamedSet(StringRef &rest) {
  if (rest.size() < 2 || rest[0] != '\\' ||
      !StringRef("dsw").contains(toLower(rest[1])))
    return std::nullopt;
  char name = rest[1];
  rest = rest.drop_front(2);
  CharacterSet set = makeSet(toLower(name) == 'd'   ? "09"
                             : toLower(name) == 's' ? "\t\n\f\r  "
                                                    : "09AZ__az");
  return isUpper(name) ? complement(set) : set;
}

static std::optional<uint64_t> takeCharacter(StringRef &rest) {
  bool isEscaped = rest.consume_front("\\");
  if (rest.empty())
    return std::nullopt;
  const UTF8 *next = rest.bytes_begin();
  UTF32 character = 0;
  if (convertUTF8Sequence(&next, rest.bytes_end(), &character,
                          strictConversion) != conversionOK)
    return std::nullopt;
  char first = rest.front();
  rest = rest.drop_front(next - rest.bytes_begin());
  if (!isEscaped || (isASCII(first) && !isAlnum(first)))
    return character;
  size_t control = StringRef("afnrtv").find(first);
  if (control == StringRef::npos)
    return std::nullopt;
  return "\a\f\n\r\t\v"[control];
}

/// Takes what follows a `[`.
static std::optional<CharacterSet> takeClass(StringRef &rest) {
  bool isNegated = rest.consume_front("^");
  CharacterSet set;
  do {
    if (rest.starts_with("[:"))
      return std::nullopt;
    if (std::optional<CharacterSet> named = takeNamedSet(rest)) {
      for (AddressRange range : *named)
        set.insert(range);
      continue;
    }
    std::optional<uint64_t> first = takeCharacter(rest), last = first;
    if (!rest.starts_with("-]") && rest.consume_front("-"))
      last = takeCharacter(rest);
    if (!first || !last || *last < *first)
      return std::nullopt;
    set.insert({*first, *last + 1});
  } while (!rest.consume_front("]"));
  return isNegated ? complement(set) : set;
}

static std::optional<CharacterSet> takeStep(StringRef &rest) {
  if (rest.consume_front("["))
    return takeClass(rest);
  if (rest.consume_front("."))
    return complement(makeSet("\n\n"));
  if (std::optional<CharacterSet> named = takeNamedSet(rest))
    return named;
  if (rest.find_first_of("^$|*+?(){") == 0)
    return std::nullopt;
  std::optional<uint64_t> character = takeCharacter(rest);
  if (!character)
    return std::nullopt;
  CharacterSet set;
  set.insert({*character, *character + 1});
  return set;
}

std::optional<Pattern> Pattern::parse(StringRef text) {
  Pattern pattern;
  pattern.isGroup = text.consume_front("(");
  if (pattern.isGroup && !text.consume_back(")"))
    return std::nullopt;
  do {
    std::optional<CharacterSet> step = takeStep(text);
    if (!step)
      return std::nullopt;
    // RE2 does not look closely at a character if all beyond ASCII will do.
    if (step->contains(AddressRange(0x80, abi::kIrregularCharacter)))
      step->insert({abi::kIrregularCharacter, abi::kIrregularCharacter + 1});
    pattern.steps.push_back(*step);
    pattern.repeatsLast = text == "+";
  } while (!text.empty() && !pattern.repeatsLast);
  return pattern;
}
