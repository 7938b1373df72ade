//===- Strings.h - Tensors of strings ---------------------------*- C++ -*-===//
//
// A string is an `i64` id, and equal strings have equal ids. The ids of
// constants are constants, so a program that only moves and compares strings
// never needs their bytes.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_STRINGS_H
#define SPOOL_IMPORT_BUILD_STRINGS_H

#include "spool/Import/Build/Tensor.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace spool::build {

Scalar makeString(Emitter &emitter, StringRef bytes);
/// The bytes of `string`, if it is a constant.
std::optional<StringRef> findBytes(Scalar string);

/// Joins the strings along the last dimension of `parts`.
Tensor joinStrings(const Tensor &parts, StringRef separator);

/// Tells the runtime the `constants` of `Emitter::getStrings`, if it has to
/// read any string.
void declareStrings(mlir::FunctionOpInterface function,
                    ArrayRef<StringRef> constants);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_STRINGS_H
