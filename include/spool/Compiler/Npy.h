//===- Npy.h - NumPy's file format ------------------------------*- C++ -*-===//
//
// The format has no bfloat16. Like the ml_dtypes package, Spool uses the raw
// two-byte type `V2` for it.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_COMPILER_NPY_H
#define SPOOL_COMPILER_NPY_H

#include "spool/Compiler/TensorData.h"

namespace spool {

/// Reads any version of the format, in either byte order and either layout.
llvm::Expected<TensorData> readNpy(llvm::StringRef path);

void writeNpy(const TensorData &tensor, llvm::raw_ostream &os);

} // namespace spool

#endif // SPOOL_COMPILER_NPY_H
