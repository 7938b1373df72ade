//===- ModelFile.cpp - Tell what kind of model a file is, and read it -----===//

#include "ModelFile.h"

#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

using namespace spool;
using namespace spool::tf;
using llvm::StringRef;
using llvm::Twine;

namespace {
struct FirstError : google::protobuf::io::ErrorCollector {
  void AddError(int line, int column, const std::string &message) override {
    if (text.empty())
      text = ("line " + Twine(line + 1) + ": " + message).str();
  }
  std::string text;
};
} // namespace

/// Every binary graph has control characters: they tag the op of each node.
static size_t findControlCharacter(StringRef contents) {
  return contents.find_if([](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

llvm::Error tf::refuseFile(StringRef path, const Twine &reason) {
  return makeError(ErrorCode::InvalidArgument,
                   path + " is not a GraphDef or a SavedModel: " + reason);
}

llvm::Error tf::parseModelMessage(StringRef path, StringRef contents,
                                  google::protobuf::Message &message) {
  std::string storage;
  contents = decodeText(contents, storage);
  if (contents.size() > limits::kGraphBytes)
    return refuseFile(path, "it is larger than 2 GB");

  // The parsers would repeat their errors on standard error.
  google::protobuf::LogSilencer silencer;
  size_t control = findControlCharacter(contents);
  if (control == StringRef::npos) {
    // Where lines end in CR alone, a comment would hide the rest of the file.
    std::string text = llvm::join(llvm::split(contents, "\r\n"), "\n");
    llvm::replace(text, '\r', '\n');
    FirstError error;
    google::protobuf::TextFormat::Parser parser;
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(limits::kMessageNesting);
    parser.RecordErrorsTo(&error);
    google::protobuf::io::ArrayInputStream stream(
        text.data(), static_cast<int>(text.size()));
    if (!parser.Parse(&stream, &message))
      return refuseFile(path, error.text);
  } else if (!message.ParseFromArray(contents.data(),
                                     static_cast<int>(contents.size()))) {
    return refuseFile(path,
                      "it is neither text nor a complete binary graph; line " +
                          Twine(contents.take_front(control).count('\n') + 1) +
                          " has the control character " +
                          Twine(static_cast<int>(contents[control])));
  }
  return llvm::Error::success();
}
