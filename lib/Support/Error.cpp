//===- Error.cpp - Errors with TensorFlow's codes -------------------------===//

#include "spool/Support/Error.h"

using namespace spool;

char CodedError::ID;

void CodedError::log(llvm::raw_ostream &os) const {
  os << stringifyErrorCode(code) << ": " << text;
}

std::error_code CodedError::convertToErrorCode() const {
  return llvm::inconvertibleErrorCode();
}

llvm::Error spool::makeError(ErrorCode code, const llvm::Twine &message) {
  return llvm::make_error<CodedError>(code, message.str());
}

llvm::Error spool::makeFileError(const llvm::Twine &path,
                                 std::error_code cause) {
  ErrorCode code = ErrorCode::FailedPrecondition;
  if (cause == std::errc::no_such_file_or_directory)
    code = ErrorCode::NotFound;
  else if (cause == std::errc::permission_denied)
    code = ErrorCode::PermissionDenied;
  else if (cause == std::errc::no_space_on_device ||
           cause == std::errc::file_too_large ||
           cause == std::errc::not_enough_memory ||
           cause == std::error_condition(EDQUOT, std::generic_category()))
    code = ErrorCode::ResourceExhausted;
  return makeError(code, path + ": " + cause.message());
}
