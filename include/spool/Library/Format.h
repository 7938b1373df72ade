//===- Format.h - What the writer and loader of libraries share -*- C++ -*-===//

#ifndef SPOOL_LIBRARY_FORMAT_H
#define SPOOL_LIBRARY_FORMAT_H

#include "spool/Import/Source/EntryFunction.h"
#include "spool/Library/CTensors.h"
#include "spool/Runtime/Host/Instance.h"

namespace spool {

/// What every shared library exports.
constexpr llvm::StringLiteral kVersionSymbol = "spoolFormatVersion";
constexpr llvm::StringLiteral kLibrarySymbol = "spoolGetLibrary";

struct LibrarySignatureContents {
  OrderDescription order;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::string entryPoint;
  std::vector<StateUse> uses;
};

/// All that a library says of its model.
struct LibraryContents {
  std::string name;
  std::string target;
  std::string triple;
  std::string cpu;
  std::vector<LibrarySignatureContents> signatures;
  /// Those of the first slots. The other slots are random streams.
  std::vector<TensorSpec> variables;
  /// Of all slots.
  std::vector<TensorData> initialValues;
  /// Of the licences of others' code in the library.
  std::vector<std::string> notices;
  bool isShared = false;

  /// The function that gives the SpoolLibrary.
  std::string getAccessorName() const { return name + "_library"; }
};

} // namespace spool

#endif // SPOOL_LIBRARY_FORMAT_H
