//===- MLIRSource.h - MLIR text or bytecode as a model ----------*- C++ -*-===//

#ifndef SPOOL_IMPORT_MLIR_MLIRSOURCE_H
#define SPOOL_IMPORT_MLIR_MLIRSOURCE_H

#include "spool/Import/Source/ModelSource.h"

namespace spool {

/// The signatures are the public functions. Their variables are one if they
/// have the same name and initial value. The file stays parsed in `context`,
/// whose diagnostics say why it does not parse.
SourceOrError openMLIRSource(llvm::StringRef path,
                             std::shared_ptr<mlir::MLIRContext> context);

} // namespace spool

#endif // SPOOL_IMPORT_MLIR_MLIRSOURCE_H
