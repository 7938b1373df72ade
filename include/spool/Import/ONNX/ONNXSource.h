//===- ONNXSource.h - The front end for ONNX --------------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_ONNX_ONNXSOURCE_H
#define SPOOL_IMPORT_ONNX_ONNXSOURCE_H

#include "spool/Import/Source/ModelSource.h"

namespace spool {

/// Reads a `.onnx` file, and the files that hold its weights.
SourceOrError openONNXSource(llvm::StringRef path,
                             std::shared_ptr<mlir::MLIRContext>);
/// The same for a model in memory, which can have no such files.
SourceOrError parseONNXSource(llvm::StringRef contents);

/// Prints the ops that the importer has, as Markdown.
void printONNXOps(llvm::raw_ostream &os);

} // namespace spool

#endif // SPOOL_IMPORT_ONNX_ONNXSOURCE_H
