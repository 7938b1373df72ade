//===- EntryFunction.h - Build the function that runs a model ---*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_ENTRYFUNCTION_H
#define SPOOL_LIB_IMPORT_ONNX_ENTRYFUNCTION_H

#include "Interface.h"

namespace spool::onnx {

Expected<ImportedProgram>
buildEntryFunction(mlir::MLIRContext &context,
                   const std::shared_ptr<const ModelFile> &file,
                   const Interface &interface, const ImportOptions &options);

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_ENTRYFUNCTION_H
