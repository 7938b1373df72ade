//===- Containers.h - Questions about any op on a container -----*- C++ -*-===//

#ifndef SPOOL_DIALECT_IR_CONTAINERS_H
#define SPOOL_DIALECT_IR_CONTAINERS_H

#include "spool/Dialect/IR/Spool.h"

namespace spool {

/// Whether `op` gives a new version of the list that is its first operand.
bool updatesList(mlir::Operation *op);

/// `op`, if it pushes an item to a stack or a list.
WriteOpInterface matchPush(mlir::Operation *op);

/// `op`, if it pops an item from a stack or a list.
ReadOpInterface matchPop(mlir::Operation *op);

/// The op of `use`, if that is the container it works on. Any other use may
/// give the container a second name.
ContainerOpInterface matchContainerUse(mlir::OpOperand &use);

/// Whether every item of `type` fits the shape that `op` declares.
bool alwaysFits(mlir::Type type, ContainerOpInterface op);

/// Whether `op` declares a shape whose sizes are all constant and known.
bool hasFullShape(ContainerOpInterface op);

} // namespace spool

#endif // SPOOL_DIALECT_IR_CONTAINERS_H
