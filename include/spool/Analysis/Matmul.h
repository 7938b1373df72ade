//===- Matmul.h - See and build matrix products -----------------*- C++ -*-===//

#ifndef SPOOL_ANALYSIS_MATMUL_H
#define SPOOL_ANALYSIS_MATMUL_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace spool {

struct MatmulOperand {
  mlir::Value tensor;
  bool isTransposed;
};

/// A `linalg.generic` that adds the product of two float matrices to a third.
struct Matmul {
  static std::optional<Matmul> match(mlir::linalg::GenericOp op);

  /// Whether the third matrix is filled with zeros.
  bool startsFromZero() const;

  /// The same op, seen as giving the transpose of its result.
  Matmul getMirror() const {
    return {op,
            {right.tensor, !right.isTransposed},
            {left.tensor, !left.isTransposed},
            columns,
            rows,
            depth};
  }

  mlir::linalg::GenericOp op;
  MatmulOperand left, right;
  /// Each is dynamic unless the result or the right operand has it.
  int64_t rows, columns, depth;
};

} // namespace spool

#endif // SPOOL_ANALYSIS_MATMUL_H
