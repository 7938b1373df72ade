//===- Spool.h - The Spool dialect ------------------------------*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_SPOOL_H
#define SPOOL_DIALECT_IR_SPOOL_H

#include "spool/Dialect/IR/ErrorCode.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace spool {

class Backward;

/// Attributes on the arguments and results of a model's entry function.
/// A string: the name under which callers pass or fetch the tensor.
constexpr llvm::StringLiteral kNameAttr = "spool.name";
/// A unit: callers see the signless integers as unsigned.
constexpr llvm::StringLiteral kUnsignedAttr = "spool.unsigned";
/// A unit: the `i64` are ids, and callers see their strings.
constexpr llvm::StringLiteral kStringAttr = "spool.string";
/// On an argument, dense elements: it is a variable with this initial value.
/// On a result, an integer: it is the new value of that argument.
constexpr llvm::StringLiteral kVariableAttr = "spool.variable";
/// On a variable, a string: it is the state of a random op, and callers do not
/// see it. A `counter` lasts from call to call. A `seed` is three `i64`, which
/// are random and new in each call.
constexpr llvm::StringLiteral kRandomAttr = "spool.random";

/// Whether Spool's tensors can hold scalars of `type`.
bool isElementType(mlir::Type type);

/// Whether `op` has no effect and cannot trap. Upstream's `isPure` also holds
/// for some divisions whose divisor may be zero.
bool canSpeculate(mlir::Operation *op);

/// The size in memory of a scalar, or of a tensor or buffer of static shape.
/// Stops growing at 2^62.
int64_t getByteSize(mlir::Type type);

/// The item type of an array, stack or list, and null for any other type.
mlir::Type getItemType(mlir::Type container);

/// The name that errors and remarks give to what is at `loc`: its graph node,
/// or else its place in a file.
std::string getNodeName(mlir::Location loc);

/// The dimension that holds the channel in a tensor of `rank`.
inline int64_t getChannelDim(DataFormat format, int64_t rank) {
  return format == DataFormat::NCHW ? 1 : rank - 1;
}

/// The outcome of the running call, which an op that can fail writes.
struct StatusResource : mlir::SideEffects::Resource::Base<StatusResource> {
  llvm::StringRef getName() final { return "Status"; }
};

/// How the value of a read or a write holds items.
enum class ValueForm : uint8_t { Item, Rows, Joined };

/// Sizes that are -1 where unknown, or none for an unknown rank.
using MixedShape = std::optional<llvm::SmallVector<mlir::OpFoldResult>>;

/// What the generated interfaces call.
namespace detail {
mlir::Value findContainer(mlir::Operation *op);
MixedShape toMixedShape(mlir::DenseI64ArrayAttr sizes);
MixedShape toMixedShape(bool hasRank, mlir::ValueRange sizes);
mlir::LogicalResult verifyContainerOp(mlir::Operation *op);
} // namespace detail

} // namespace spool

#include "spool/Dialect/IR/SpoolDialect.h.inc"
#include "spool/Dialect/IR/SpoolInterfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "spool/Dialect/IR/SpoolTypes.h.inc"

#define GET_OP_CLASSES
#include "spool/Dialect/IR/SpoolOps.h.inc"

#endif // SPOOL_DIALECT_IR_SPOOL_H
