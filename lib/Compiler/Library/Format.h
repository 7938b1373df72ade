//===- Format.h - What the writer and loader of libraries share -*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_LIBRARY_FORMAT_H
#define SPOOL_LIB_COMPILER_LIBRARY_FORMAT_H

#include "spool-c/Library.h"
#include "spool/Compiler/TensorData.h"

namespace spool {

/// What every shared library exports.
constexpr llvm::StringLiteral kVersionSymbol = "spoolFormatVersion";
constexpr llvm::StringLiteral kLibrarySymbol = "spoolGetLibrary";

/// SpoolDType is in the order of DType, and leaves zero for none.
constexpr int32_t toSpoolDType(DType dtype) {
  return SPOOL_BOOL + static_cast<int32_t>(dtype);
}
constexpr DType fromSpoolDType(int32_t dtype) {
  return static_cast<DType>(dtype - SPOOL_BOOL);
}
static_assert(toSpoolDType(DType::Complex128) == SPOOL_COMPLEX128);

/// All that a library says of its model.
struct LibraryContents {
  std::string name;
  std::string signature;
  std::string target;
  std::string triple;
  std::string cpu;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  /// Of the variables that a call assigns.
  std::vector<TensorData> initialValues;
  bool isShared = false;

  /// The function that gives the SpoolLibrary.
  std::string getAccessorName() const { return name + "_library"; }
};

} // namespace spool

#endif // SPOOL_LIB_COMPILER_LIBRARY_FORMAT_H
