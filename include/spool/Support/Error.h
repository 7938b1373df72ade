//===- Error.h - Errors with TensorFlow's codes -----------------*- C++ -*-===//

#ifndef SPOOL_SUPPORT_ERROR_H
#define SPOOL_SUPPORT_ERROR_H

#include "spool/Dialect/IR/ErrorCode.h"

#include "llvm/Support/Error.h"

namespace spool {

/// Any failure to load, compile or call a model. Prints as `Code: message`.
class CodedError : public llvm::ErrorInfo<CodedError> {
public:
  static char ID;

  CodedError(ErrorCode code, std::string message)
      : code(code), text(std::move(message)) {}

  ErrorCode getCode() const { return code; }
  llvm::StringRef getText() const { return text; }

  void log(llvm::raw_ostream &os) const override;
  std::error_code convertToErrorCode() const override;

private:
  ErrorCode code;
  std::string text;
};

llvm::Error makeError(ErrorCode code, const llvm::Twine &message);

/// The error for a file that could not be read or written.
llvm::Error makeFileError(const llvm::Twine &path, std::error_code cause);

} // namespace spool

#endif // SPOOL_SUPPORT_ERROR_H
