//===- Session.h - The context of one compilation ---------------*- C++ -*-===//

#ifndef SPOOL_TARGET_COMMON_SESSION_H
#define SPOOL_TARGET_COMMON_SESSION_H

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/Error.h"

namespace spool {

/// A context for one compilation, whose diagnostics become errors.
class Session {
public:
  Session();

  /// Gives `error` the words of the diagnostic that led to it, if one did.
  llvm::Error explain(llvm::Error error) const;

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};

private:
  std::string firstError;
};

} // namespace spool

#endif // SPOOL_TARGET_COMMON_SESSION_H
