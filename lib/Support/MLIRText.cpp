//===- MLIRText.cpp - Keep from MLIR's parser what would crash it ---------===//
//
// MLIR does not install its lexer, so this has a rough one. It leaves all other
// mistakes for the parser to name. Bad constants cannot wait for the parsed IR,
// because the parser's own diagnostics print them.
//
//===----------------------------------------------------------------------===//

#include "MLIRText.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;
using namespace spool;

/// Takes a string, a comment, a name, an arrow or one character off `text`.
static StringRef takeToken(StringRef &text) {
  size_t size = 1;
  if (text.starts_with('"')) {
    while (size < text.size() && text[size] != '"')
      size += text[size] == '\\' ? 2 : 1;
    ++size;
  } else if (text.starts_with("//")) {
    size = text.find_first_of("\r\n");
  } else if (text.starts_with("->")) {
    size = 2;
  } else if (!text.empty() && (isAlpha(text.front()) ||
                               StringRef("#!%@").contains(text.front()))) {
    size = text.find_if_not(
        [](char c) { return isAlnum(c) || StringRef("$._-").contains(c); }, 1);
  }
  StringRef token = text.take_front(size);
  text = text.drop_front(token.size());
  return token;
}

/// MLIR takes a null character for a space.
static bool isBlank(StringRef text) {
  return !text.empty() &&
         (isSpace(text.front()) || !text.front() || text.starts_with("//"));
}

static StringRef &skipBlanks(StringRef &text) {
  while (isBlank(text))
    takeToken(text);
  return text;
}

namespace {

struct Alias {
  /// How deep its brackets nest.
  size_t depth = 0;
  /// The text from its meaning on, which does not start with another alias.
  StringRef meaning;
};

class TextChecker {
public:
  TextChecker(StringRef path, StringRef whole)
      : path(path), whole(whole), rest(whole) {}

  Error check();

private:
  /// A construct whose type follows its next colon.
  enum class Typed : uint8_t { None, Literal, ComplexLiteral, Elements };

  /// Skips blanks, and goes on from the meaning of an alias that follows them.
  StringRef resolve(StringRef text) const;
  /// The number of elements of the type that starts `text`, such as
  /// `tensor<2x3xf32>`, and the first token of their own type. Zero and
  /// nothing for a type without a shape.
  std::pair<uint64_t, StringRef> readType(StringRef text) const;

  Error checkNesting(StringRef token);
  Error checkWord(StringRef token);
  Error checkType(StringRef token);
  Error refuse(ErrorCode code, const Twine &reason) const {
    size_t line = whole.drop_back(rest.size()).count('\n') + 1;
    return makeError(code, path + ":" + Twine(line) + ": " + reason);
  }

  StringRef path, whole, rest;
  /// The latest token that was not blank.
  StringRef previous;
  SmallVector<char> open;
  StringMap<Alias> aliases;
  Alias *definition = nullptr;
  Typed typed = Typed::None;
  /// How many brackets are open around that construct.
  size_t typedDepth = 0;
};
} // namespace

StringRef TextChecker::resolve(StringRef text) const {
  StringRef next = skipBlanks(text);
  auto alias = aliases.find(takeToken(next));
  return alias == aliases.end() ? text : alias->second.meaning;
}

std::pair<uint64_t, StringRef> TextChecker::readType(StringRef text) const {
  text = resolve(text);
  if (!is_contained({"tensor", "vector", "memref"}, takeToken(text)))
    return {0, ""};
  uint64_t count = 1;
  while (true) {
    text = skipBlanks(text).ltrim("<x[]?");
    if (isBlank(text))
      continue;
    uint64_t size = 0;
    if (text.consumeInteger(10, size))
      break;
    count = SaturatingMultiply(count, size);
  }
  text = resolve(text);
  return {count, takeToken(text)};
}

/// An alias counts as what it stands for.
Error TextChecker::checkNesting(StringRef token) {
  char first = token.front();
  size_t inner = 0;
  if (StringRef("([{<").contains(first)) {
    open.push_back(first);
  } else if (StringRef(")]}>").contains(first)) {
    // In an integer set, < and > also compare.
    bool closesAngle = !open.empty() && open.back() == '<';
    while (first != '>' && !open.empty() && open.back() == '<')
      open.pop_back();
    if (!open.empty() && (first != '>' || closesAngle))
      open.pop_back();
  } else if (first == '#' || first == '!') {
    inner = aliases.lookup(token).depth;
    if (StringRef next = rest;
        open.empty() && skipBlanks(next).consume_front("=")) {
      StringRef meaning = resolve(next);
      definition = &aliases[token];
      definition->meaning = meaning;
    }
  } else if (first == '\n' && open.empty()) {
    definition = nullptr;
  }
  size_t depth = open.size() + inner;
  if (depth > limits::kBracketNesting)
    return refuse(ErrorCode::Unimplemented, "brackets nest more than " +
                                                Twine(limits::kBracketNesting) +
                                                " deep");
  if (definition)
    definition->depth = std::max(definition->depth, depth);
  return Error::success();
}

Error TextChecker::checkWord(StringRef token) {
  if (StringRef next = rest; token == "array" &&
                             skipBlanks(next).consume_front("<") &&
                             resolve(next).starts_with("index"))
    return refuse(ErrorCode::Unimplemented,
                  "MLIR has no array<index>; use array<i64>");
  // The parser makes room for every result up to the one that `%x#7` names.
  uint64_t result = 0;
  if (StringRef digits = token;
      previous.starts_with('%') && digits.consume_front("#") &&
      !digits.consumeInteger(10, result) && result > whole.size())
    return refuse(ErrorCode::InvalidArgument,
                  "no op has a result number " + Twine(result));
  return Error::success();
}

static bool hasNoBits(StringRef type) {
  unsigned width = 1;
  return (type.consume_front("i") || type.consume_front("si") ||
          type.consume_front("ui")) &&
         !type.getAsInteger(10, width) && width == 0;
}

Error TextChecker::checkType(StringRef token) {
  static constexpr StringRef kListsElements[] = {
      "tensor.from_elements", "vector.from_elements", "vector.to_elements"};
  StringRef next = rest;
  bool isLiteral = (token == "dense" || token == "sparse") &&
                   skipBlanks(next).starts_with("<");
  // Its attributes may hold a literal, which goes unchecked.
  if (typed != Typed::Elements &&
      (isLiteral || is_contained(kListsElements, token))) {
    typed = isLiteral ? Typed::Literal : Typed::Elements;
    typedDepth = open.size();
  }
  if (token == "(" && typed == Typed::Literal)
    typed = Typed::ComplexLiteral;
  // It has ended without a type, which its op may supply.
  if (open.size() < typedDepth || (token == ">" && open.size() == typedDepth &&
                                   !skipBlanks(next).starts_with(":")))
    typed = Typed::None;
  if (token != ":" || typed == Typed::None || open.size() != typedDepth)
    return Error::success();

  Typed kind = std::exchange(typed, Typed::None);
  auto [count, element] = readType(rest);
  // The parser makes room for a value for each element.
  if (kind == Typed::Elements && count > whole.size())
    return refuse(ErrorCode::InvalidArgument,
                  "the type has more elements than the op can list");
  if (kind != Typed::Elements && hasNoBits(element))
    return refuse(ErrorCode::Unimplemented,
                  "a constant's elements must have at least one bit");
  // The parser would keep too little data or too much, and not say so.
  if (kind == Typed::ComplexLiteral && !is_contained({"", "complex"}, element))
    return refuse(ErrorCode::InvalidArgument,
                  "a constant of " + element + " has complex values");
  return Error::success();
}

Error TextChecker::check() {
  while (!rest.empty()) {
    StringRef token = takeToken(rest);
    for (auto checkToken : {&TextChecker::checkNesting, &TextChecker::checkWord,
                            &TextChecker::checkType})
      if (Error error = (this->*checkToken)(token))
        return error;
    if (!isBlank(token))
      previous = token;
  }
  return Error::success();
}

Error spool::checkMLIRText(StringRef path, StringRef text) {
  return TextChecker(path, text).check();
}
