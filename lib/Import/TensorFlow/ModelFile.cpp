//===- ModelFile.cpp - Tell what kind of model a file is, and read it -----===//

#include "ModelFile.h"

#include "SavedModel/SavedModel.h"

#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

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

static llvm::Error refuseFile(StringRef path, const Twine &reason) {
  return makeError(ErrorCode::InvalidArgument,
                   path + " is not a GraphDef or a SavedModel: " + reason);
}

llvm::Error tf::parseModelMessage(StringRef path, StringRef contents,
                                  google::protobuf::Message &message) {
  std::optional<std::string> decoded = decodeMarkedText(contents);
  if (decoded)
    contents = *decoded;
  if (contents.size() > limits::kGraphBytes)
    return refuseFile(path, "it is larger than 2 GB");
  auto size = static_cast<int>(contents.size());

  // The parsers would repeat their errors on standard error.
  google::protobuf::LogSilencer silencer;
  size_t control = findControlCharacter(contents);
  if (control == StringRef::npos) {
    // Where lines end in CR alone, a comment would hide the rest of the file.
    std::string text = contents.str();
    for (size_t at : llvm::seq(text.size()))
      if (text[at] == '\r' && text[at + 1] != '\n')
        text[at] = '\n';
    FirstError error;
    google::protobuf::TextFormat::Parser parser;
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(limits::kMessageNesting);
    parser.RecordErrorsTo(&error);
    google::protobuf::io::ArrayInputStream stream(text.data(), size);
    if (!parser.Parse(&stream, &message))
      return refuseFile(path, error.text);
  } else if (!message.ParseFromArray(contents.data(), size)) {
    return refuseFile(path,
                      "it is neither text nor a complete binary graph; line " +
                          Twine(contents.take_front(control).count('\n') + 1) +
                          " has the control character " +
                          Twine(static_cast<int>(contents[control])));
  }
  return llvm::Error::success();
}

/// Keras saves its layers, not a graph, in a zip archive or in HDF5.
static bool isKerasFile(StringRef contents) {
  return contents.starts_with("PK\3\4") || contents.starts_with("\x89HDF");
}

llvm::Expected<std::unique_ptr<ModelFile>> tf::readModelFile(StringRef path) {
  if (llvm::sys::fs::is_directory(path))
    return readSavedModel(path);
  auto buffer = readInputFile(path, limits::kGraphBytes);
  if (!buffer)
    return buffer.takeError();
  StringRef contents = (*buffer)->getBuffer();
  if (isKerasFile(contents))
    return makeError(ErrorCode::Unimplemented,
                     path +
                         " looks like a Keras file, which holds no graph; "
                         "export a SavedModel with keras.models.load_model(\"" +
                         path + "\").export(\"saved_model\")");

  auto file = std::make_unique<ModelFile>();
  llvm::Error error = parseModelMessage(path, contents, file->graph);
  if (!error && !file->graph.node().empty())
    return file;
  // The name alone does not tell: frozen graphs are given it too.
  if (llvm::sys::path::stem(path) == "saved_model") {
    llvm::consumeError(std::move(error));
    StringRef folder = llvm::sys::path::parent_path(path);
    return readSavedModel(folder.empty() ? "." : folder);
  }
  return error ? std::move(error) : refuseFile(path, "it has no nodes");
}
