//===- CPUFeatures.h - What a library needs of a CPU ------------*- C++ -*-===//

#ifndef SPOOL_LIB_LIBRARY_CPUFEATURES_H
#define SPOOL_LIB_LIBRARY_CPUFEATURES_H

#include "spool/Runtime/Host/LibraryImage.h"

#include <vector>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace spool {

/// Keeps the functions of `code` from instructions that the runtime cannot
/// test for, and gives the tests for the rest of those that `target` has.
std::vector<abi::CPUFeature>
limitToCheckedFeatures(llvm::Module &code, const llvm::TargetMachine &target);

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_CPUFEATURES_H
