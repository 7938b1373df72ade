//===- InputFiles.cpp - Read files that may hold anything -----------------===//

#include "spool/Support/InputFiles.h"

#include "MLIRText.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

#include "mlir/Bytecode/BytecodeReader.h"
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

StringRef spool::decodeText(StringRef bytes, std::string &storage) {
  ArrayRef<char> wide(bytes.data(), bytes.size());
  if (llvm::hasUTF16ByteOrderMark(wide) &&
      llvm::convertUTF16ToUTF8String(wide, storage))
    return storage;
  bytes.consume_front("\xEF\xBB\xBF");
  return bytes;
}

llvm::Expected<InputFile> spool::readMLIRFile(StringRef path) {
  auto file = path == "-" ? takeFile(path, MemoryBuffer::getSTDIN())
                          : readInputFile(path, limits::kMLIRBytes);
  if (!file || isBytecode(**file))
    return file;
  std::string storage;
  if (StringRef text = decodeText((*file)->getBuffer(), storage);
      text.data() != (*file)->getBufferStart())
    *file =
        MemoryBuffer::getMemBufferCopy(text, (*file)->getBufferIdentifier());
  if (llvm::Error error = checkMLIRText(path, (*file)->getBuffer()))
    return error;
  return file;
}
