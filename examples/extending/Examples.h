//===- Examples.h - The front end and target of CONTRIBUTING.md -*- C++ -*-===//

#ifndef SPOOL_EXAMPLES_EXTENDING_EXAMPLES_H
#define SPOOL_EXAMPLES_EXTENDING_EXAMPLES_H

#include "spool/Import/Source/ModelSource.h"
#include "spool/Target/Common/Target.h"

namespace spool {

SourceOrError openPolynomialSource(llvm::StringRef path,
                                   std::shared_ptr<mlir::MLIRContext> context);
TargetOrError createPlainTarget(const TargetRequest &request);

} // namespace spool

#endif // SPOOL_EXAMPLES_EXTENDING_EXAMPLES_H
