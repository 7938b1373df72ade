//===- Strings.h - Strings and shown values in IR ---------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_STRINGS_H
#define SPOOL_DIALECT_IR_STRINGS_H

#include "spool/Dialect/IR/Spool.h"
#include "spool/Runtime/Placeholders.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace spool {

/// The routine that tells the runtime the strings behind constant ids.
constexpr llvm::StringLiteral kStringConstants = "string_constants";

/// Whether `op` gives strings that it makes.
bool makesStrings(mlir::Operation *op);

/// Whether `op` has no effect that anything but its results would show.
bool onlyComputes(mlir::Operation *op);
/// Erases those ops under `root` if nothing uses them.
void eraseUnusedOps(mlir::Operation *root);

/// Whether `check` shows a tensor, of `reading` if that is given.
bool showsTensor(CheckOp check, std::optional<abi::Reading> reading = {});
/// Has `check` show `?` for all its values.
void hideValues(CheckOp check);
/// Erases the unwanted ops before `check` in its block, and those that need
/// them. Has it show `?` for what they gave. Nothing else may use them.
void hideValuesFrom(CheckOp check,
                    llvm::function_ref<bool(mlir::Operation *)> isUnwanted);

/// Whether running `function` may ask the runtime for the bytes behind an id.
bool readsStrings(mlir::FunctionOpInterface function);

} // namespace spool

#endif // SPOOL_DIALECT_IR_STRINGS_H
