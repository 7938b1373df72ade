//===- Runtime.h - The runtime's ABI as an internal dialect -----*- C++ -*-===//

#ifndef SPOOL_DIALECT_RUNTIME_RUNTIME_H
#define SPOOL_DIALECT_RUNTIME_RUNTIME_H

#include "spool/Runtime/ABI.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace spool::rt {
enum class Function : uint8_t {
#define SPOOL_FUNCTION(name, ...) name,
#include "spool/Runtime/Functions.def"
};

enum class Effect : uint8_t {
  None,
  /// The result is an array or a stack that has no other name yet.
  Creates,
  /// Takes over the reference to the list that is the first argument.
  Consumes,
};

llvm::StringRef getName(Function function);
} // namespace spool::rt

#include "spool/Dialect/Runtime/RuntimeDialect.h.inc"
#include "spool/Dialect/Runtime/RuntimeEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "spool/Dialect/Runtime/RuntimeTypes.h.inc"

#define GET_OP_CLASSES
#include "spool/Dialect/Runtime/RuntimeOps.h.inc"

namespace spool::rt {

/// A unit on an entry's argument: the caller lets the code write to it, as
/// `Update` in Runner.h describes.
constexpr llvm::StringLiteral kUpdatedAttr = "spool_rt.updated";
/// On a kernel whose twin runs inside `spool_rt.parallel` in other calls. The
/// two must add in one order.
constexpr llvm::StringLiteral kTwinAttr = "spool_rt.twin";

/// Whether `container` comes straight from a call that creates it.
bool isNewContainer(mlir::Value container);

/// The runtime's code for a scalar type, or for a list if `type` is no scalar.
abi::Element getElement(mlir::Type type);

/// A `shape` op for what `type` says of a shape. Anything but a ranked tensor
/// or buffer has unknown rank.
mlir::Value buildShape(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Type type);

/// A `shape` op for constant `dims`, negative where unknown.
mlir::Value buildShape(mlir::OpBuilder &builder, mlir::Location loc,
                       std::optional<llvm::ArrayRef<int64_t>> dims);

} // namespace spool::rt

#endif // SPOOL_DIALECT_RUNTIME_RUNTIME_H
