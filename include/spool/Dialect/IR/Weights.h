//===- Weights.h - Constants that stay out of the code ----------*- C++ -*-===//
//
// Internal. The weights of a large model are held once, where they were read.
// IR and LLVM only name them, so compiling takes no time or memory for their
// size.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_DIALECT_IR_WEIGHTS_H
#define SPOOL_DIALECT_IR_WEIGHTS_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"

namespace spool {

/// A smaller constant always stays in the code.
constexpr size_t kMinWeightsBytes = 64 << 10;
/// The others do too, if together they have no more than this. They can then be
/// folded and packed when they are compiled.
constexpr size_t kMaxEmbeddedBytes = 8 << 20;

/// The data of a constant, which compiled code finds at `symbol`.
struct Weights {
  std::string symbol;
  mlir::AsmResourceBlob data;
};

/// Takes the data from the large `dense_resource` constants under `root`, so
/// that no pass sees it.
std::vector<Weights> detachWeights(mlir::Operation *root);

/// The symbol that `detachWeights` gave to `constant`, or else nothing.
llvm::StringRef getWeightsSymbol(mlir::Attribute constant);

/// Whether `resource` has the bytes of as many numbers as its type.
bool hasAllData(mlir::DenseResourceElementsAttr resource);

} // namespace spool

#endif // SPOOL_DIALECT_IR_WEIGHTS_H
