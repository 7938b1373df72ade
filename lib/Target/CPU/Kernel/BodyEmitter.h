//===- BodyEmitter.h - A kernel's body for a run of lanes -------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_CPU_KERNEL_BODYEMITTER_H
#define SPOOL_LIB_TARGET_CPU_KERNEL_BODYEMITTER_H

#include "Kernel.h"

namespace spool {

/// An index whose constant part stays out of the IR until it is needed.
struct Offset {
  mlir::Value variable;
  int64_t constant = 0;
};

/// A point of a kernel's loops.
struct Cursor {
  llvm::SmallVector<Offset> operands;
  llvm::SmallVector<Offset> indices;
};

/// Evaluates a kernel's body at `width` neighbouring points of the vector loop.
/// A value of width 1 is a scalar.
class BodyEmitter {
public:
  BodyEmitter(mlir::OpBuilder &builder, const Kernel &kernel,
              std::optional<unsigned> vectorLoop)
      : builder(builder), kernel(kernel), loc(kernel.loc),
        vectorLoop(vectorLoop), start(builder.getInsertionBlock()) {}

  Cursor getOrigin() const;
  Cursor advance(Cursor cursor, unsigned loop, mlir::OpFoldResult steps);

  mlir::Value getConstant(int64_t value);
  mlir::Value broadcast(mlir::Value scalar, int64_t width);

  mlir::Value load(const Cursor &cursor, unsigned operand, int64_t width);
  /// What `Kernel::initial` has for the output.
  mlir::Value loadInitial(const Cursor &cursor, int64_t width);
  void store(const Cursor &cursor, unsigned operand, int64_t width,
             mlir::Value value);

  /// Loads a tile of an input that is contiguous along the rows, for `evaluate`
  /// to find. `rows` is a power of two, and no less than `width`.
  void loadTurned(const Cursor &cursor, unsigned operand, int64_t rows,
                  int64_t width);

  /// Asks for the cache lines of `count` elements, `distance` ahead.
  void prefetch(const Cursor &cursor, unsigned operand, int64_t distance,
                int64_t count);

  /// The new values of the outputs, given the old ones.
  llvm::SmallVector<mlir::Value> evaluate(const Cursor &cursor, int64_t width,
                                          mlir::ValueRange outputs);

  /// Must be called when the builder leaves a block.
  void forgetLoads() { loads.clear(); }

private:
  /// A vector, or else a scalar for lane 0 that grows by `step` with each lane.
  struct Lanes {
    mlir::Value value;
    int64_t step = 0;

    bool isVector() const {
      return llvm::isa<mlir::VectorType>(value.getType());
    }
    bool isUniform() const { return step == 0 && !isVector(); }
  };

  mlir::Value materialize(Offset offset);
  mlir::Value materialize(Lanes lanes, int64_t width);
  Lanes getOffsets(const Cursor &cursor, unsigned operand, int64_t width);
  mlir::Value getLane(Lanes offsets, int64_t lane);
  Lanes loadLanes(const FlatBuffer &buffer, Lanes offsets, int64_t width);
  Lanes loadInput(const Cursor &cursor, unsigned operand, int64_t width);
  Lanes evaluateLoad(const FlatBuffer &buffer, llvm::ArrayRef<Lanes> indices,
                     int64_t width);
  Lanes add(Lanes lhs, Lanes rhs, int64_t width);
  Lanes scale(Lanes lanes, mlir::OpFoldResult factor, int64_t width);

  mlir::OpBuilder &builder;
  const Kernel &kernel;
  mlir::Location loc;
  std::optional<unsigned> vectorLoop;
  mlir::Block *start;
  llvm::DenseMap<int64_t, mlir::Value> constants;
  /// By operand, offset and width.
  llvm::DenseMap<std::tuple<unsigned, mlir::Value, int64_t, int64_t>, Lanes>
      loads;
};

} // namespace spool

#endif // SPOOL_LIB_TARGET_CPU_KERNEL_BODYEMITTER_H
