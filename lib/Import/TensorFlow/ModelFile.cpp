//===- ModelFile.cpp - Tell what kind of model a file is, and read it -----===//

#include "ModelFile.h"

#include "spool/Support/Error.h"

#include "llvm/Support/MemoryBuffer.h"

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
static bool isText(StringRef contents) {
  return llvm::none_of(contents, [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

static llvm::Error parseGraph(StringRef path, StringRef contents,
                              proto::GraphDef &graph) {
  auto refuse = [&](const Twine &reason) {
    return makeError(ErrorCode::InvalidArgument,
                     path + " is not a GraphDef or a SavedModel: " + reason);
  };
  if (contents.size() > static_cast<size_t>(INT_MAX))
    return refuse("it is larger than 2 GB");
  auto size = static_cast<int>(contents.size());

  // The parsers would repeat their errors on standard error.
  google::protobuf::LogSilencer silencer;
  if (isText(contents)) {
    constexpr int kMaxNesting = 100;
    FirstError error;
    google::protobuf::TextFormat::Parser parser;
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(kMaxNesting);
    parser.RecordErrorsTo(&error);
    google::protobuf::io::ArrayInputStream stream(contents.data(), size);
    if (!parser.Parse(&stream, &graph))
      return refuse(error.text);
  } else if (!graph.ParseFromArray(contents.data(), size)) {
    return refuse("it is neither text nor a complete binary graph");
  }
  if (graph.node().empty())
    return refuse("it has no nodes");
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<ModelFile>> tf::readModelFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return makeFileError(path, buffer.getError());
  auto file = std::make_unique<ModelFile>();
  if (llvm::Error error = parseGraph(path, (*buffer)->getBuffer(), file->graph))
    return error;
  return file;
}
