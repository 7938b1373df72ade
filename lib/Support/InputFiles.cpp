//===- InputFiles.cpp - Read files that may hold anything -----------------===//

#include "spool/Support/InputFiles.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace spool;
using llvm::MemoryBuffer;
namespace fs = llvm::sys::fs;

static llvm::Expected<InputFile> takeFile(StringRef path,
                                          llvm::ErrorOr<InputFile> file) {
  if (!file)
    return makeFileError(path, file.getError());
  return std::move(*file);
}

llvm::Expected<InputFile> spool::readInputFile(StringRef path,
                                               uint64_t maxBytes) {
  fs::file_status status;
  if (std::error_code cause = fs::status(path, status))
    return makeFileError(path, cause);
  if (status.type() == fs::file_type::character_file && path != "/dev/null")
    return makeError(ErrorCode::InvalidArgument,
                     path + " is a device, not a file");
  if (status.getSize() > maxBytes)
    return makeError(ErrorCode::ResourceExhausted,
                     path + " has " + Twine(status.getSize()) +
                         " bytes, but the limit for such a file is " +
                         Twine(maxBytes));
  return takeFile(path, MemoryBuffer::getFile(path));
}

std::optional<std::string> spool::decodeMarkedText(StringRef contents) {
  if (contents.consume_front("\xEF\xBB\xBF"))
    return contents.str();
  ArrayRef<char> bytes(contents.data(), contents.size());
  if (!llvm::hasUTF16ByteOrderMark(bytes))
    return std::nullopt;
  // The conversion needs aligned input.
  std::vector<char> aligned = bytes;
  std::string text;
  if (!llvm::convertUTF16ToUTF8String(aligned, text))
    return std::nullopt;
  return text;
}

/// Takes a string, a comment, a name, an arrow or one character off `text`.
static StringRef takeToken(StringRef &text) {
  size_t size = 1;
  if (text.front() == '"') {
    while (size < text.size() && text[size] != '"')
      size += text[size] == '\\' ? 2 : 1;
    ++size;
  } else if (text.starts_with("//")) {
    size = text.find_first_of("\r\n");
  } else if (text.starts_with("->")) {
    size = 2;
  } else if (text.front() == '#' || text.front() == '!' ||
             llvm::isAlpha(text.front())) {
    size = text.find_if_not(
        [](char c) {
          return llvm::isAlnum(c) || StringRef("$._-").contains(c);
        },
        1);
  }
  StringRef token = text.take_front(size);
  text = text.drop_front(token.size());
  return token;
}

/// Refuses what would crash MLIR's parser: brackets that nest too deeply, with
/// an alias counting as what it stands for, and a dense array of `index`.
static llvm::Error checkText(StringRef path, StringRef whole) {
  StringRef text = whole;
  auto refuse = [&](const Twine &reason) {
    size_t line = whole.drop_back(text.size()).count('\n') + 1;
    return makeError(ErrorCode::Unimplemented,
                     path + ":" + Twine(line) + ": " + reason);
  };
  SmallVector<char> open;
  llvm::StringMap<size_t> aliases;
  size_t *definition = nullptr;
  while (!text.empty()) {
    StringRef token = takeToken(text);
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
      inner = aliases.lookup(token);
      if (open.empty() && text.ltrim().starts_with("="))
        definition = &aliases[token];
    } else if (token == "array") {
      StringRef rest = text.ltrim();
      if (rest.consume_front("<") && rest.ltrim().starts_with("index"))
        return refuse("MLIR has no array<index>; use array<i64>");
    } else if (first == '\n' && open.empty()) {
      definition = nullptr;
    }
    size_t depth = open.size() + inner;
    if (depth > limits::kBracketNesting)
      return refuse("brackets nest more than " +
                    Twine(limits::kBracketNesting) + " deep");
    if (definition)
      *definition = std::max(*definition, depth);
  }
  return llvm::Error::success();
}

llvm::Expected<InputFile> spool::readMLIRFile(StringRef path) {
  auto file = path == "-" ? takeFile(path, MemoryBuffer::getSTDIN())
                          : readInputFile(path, limits::kMLIRBytes);
  if (!file || isBytecode(**file))
    return file;
  if (auto text = decodeMarkedText((*file)->getBuffer()))
    *file =
        MemoryBuffer::getMemBufferCopy(*text, (*file)->getBufferIdentifier());
  if (llvm::Error error = checkText(path, (*file)->getBuffer()))
    return error;
  return file;
}
