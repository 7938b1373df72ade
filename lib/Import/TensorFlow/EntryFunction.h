//===- EntryFunction.h - Build the function that runs a model ---*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_ENTRYFUNCTION_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_ENTRYFUNCTION_H

#include "Interface.h"

namespace spool::tf {

llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
buildEntryFunction(mlir::MLIRContext &context, const ModelFile &file,
                   const Slice &slice, ArrayRef<TensorSpec> inputs,
                   const ImportOptions &options, const Interface &interface);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_ENTRYFUNCTION_H
