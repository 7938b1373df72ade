//===- Emitter.h - The importer's folding builder ---------------*- C++ -*-===//
//
// IR is only ever appended to the current block. Constants, and integers that
// depend on nothing but the function's arguments, go to a prologue instead.
// These "global" values outlive an attempt at the function's body, so what the
// importer learns of a shape in one attempt can be used in the next.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_IMPORT_BUILD_EMITTER_H
#define SPOOL_IMPORT_BUILD_EMITTER_H

#include "spool/Dialect/IR/ErrorCode.h"
#include "spool/Support/TensorSpec.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace spool::build {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::function_ref;
using mlir::Value;

class Index;
struct Tensor;

struct Failure {
  ErrorCode code;
  std::string message;
};

class Emitter {
public:
  Emitter(mlir::Block &prologue, mlir::Location loc,
          llvm::SmallVectorImpl<Tensor> &state);
  ~Emitter();

  mlir::Type getType(DType dtype) const;

  template <typename OpT, typename... Args>
  OpT create(Args &&...args) {
    return OpT::create(builder, loc, std::forward<Args>(args)...);
  }

  /// The value of a pure op, without the op if it folds or is there already.
  template <typename OpT, typename... Args>
  Value fold(Args &&...args) {
    return simplify(create<OpT>(std::forward<Args>(args)...));
  }

  Value getConstant(mlir::TypedAttr constant);
  /// If set, may give a constant that refers to `bytes` instead of copying
  /// them.
  std::function<mlir::TypedAttr(mlir::RankedTensorType, StringRef bytes)>
      shareBytes;
  /// The id that compiled code holds for a constant string.
  int64_t getStringId(StringRef bytes);
  /// The constant strings, by their ids.
  ArrayRef<StringRef> getStrings() const { return strings; }
  bool isGlobal(Value value) const {
    return value.getParentBlock() == &prologue;
  }

  //===--------------------------------------------------------------------===//
  // Blocks
  //===--------------------------------------------------------------------===//

  /// Appends to a nested block, and forgets its values and facts afterwards.
  class Scope {
  public:
    /// In a block that may not halt, a failed check leaves building to go on.
    Scope(Emitter &emitter, mlir::Block &block, bool mayHalt);
    ~Scope();
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    Emitter &emitter;
    mlir::Block *outerBlock;
    mlir::OpBuilder::InsertionGuard insertionPoint;
    mlir::Location outerLoc;
    size_t numKnownOps, numEqualities;
    bool wasHalted, outerMayHalt;
  };

  /// Says that the rest of the block never runs. What is built there until
  /// `resume` is thrown away, and so need not be valid.
  void halt();
  void resume();
  bool isHalted() const { return halted; }

  /// Takes a block that was built in vain.
  void discard(std::unique_ptr<mlir::Block> unused);

  /// Moves what has been built to the end of the prologue.
  void keepBody();
  /// Starts another attempt, with the same prologue.
  void restartBody();

  //===--------------------------------------------------------------------===//
  // Facts about sizes
  //===--------------------------------------------------------------------===//

  /// For a value that is not negative wherever it is defined.
  void markNonNegative(Value index) { nonNegative.insert(index); }
  bool isNonNegative(Value index) const { return nonNegative.contains(index); }

  /// A constant, or else a value.
  using Size = std::pair<int64_t, Value>;
  /// Holds for the rest of the block.
  void assumeEqual(Size lhs, Size rhs);
  Size resolve(Size size) const;

  //===--------------------------------------------------------------------===//
  // Errors
  //===--------------------------------------------------------------------===//

  /// Makes the call fail here unless `condition` holds, with each `{}` of
  /// `text` replaced by the next of `values`. If it certainly fails, halts:
  /// that is no fault of the model as long as the block never runs. Returns
  /// whether building can go on.
  bool check(Value condition, ErrorCode code, StringRef text,
             mlir::ValueRange values);

  /// Halts, and ends the import with an error.
  void refuse(ErrorCode code, const llvm::Twine &message);
  bool hasRefused() const { return refusal.has_value(); }

  /// The refusal, or else the failure that no call of the function can escape.
  const std::optional<Failure> &getFailure() const {
    return refusal ? refusal : certainFailure;
  }

  mlir::OpBuilder builder;
  mlir::Location loc;
  /// Set while the body of a `linalg.generic` is built. Gives an element as an
  /// argument of the body, or null if no indexing map can express the access.
  function_ref<Value(const Tensor &, ArrayRef<Index>)> readInKernel;
  /// The values of the assigned variables, which loops and branches carry.
  llvm::SmallVectorImpl<Tensor> &state;
  /// Set on learning something that makes IR of this attempt wrong.
  bool isOutdated = false;

private:
  struct EquivalentOps : llvm::DenseMapInfo<mlir::Operation *> {
    static unsigned getHashValue(const mlir::Operation *op);
    static bool isEqual(const mlir::Operation *lhs, const mlir::Operation *rhs);
  };

  Value simplify(mlir::Operation *op);
  Value tryFold(mlir::Operation *op);
  void forgetSince(size_t numKnownOps, size_t numEqualities);
  void eraseAttempt();

  mlir::Block &prologue;
  mlir::Block body;
  mlir::Block *block = &body;
  mlir::Block unreachable;
  std::vector<std::unique_ptr<mlir::Block>> discarded;
  bool halted = false;
  bool mayHalt = true;

  llvm::DenseMap<mlir::Attribute, Value> constants;
  llvm::StringMap<int64_t> stringIds = {{"", 0}};
  SmallVector<StringRef> strings = {""};
  llvm::DenseSet<mlir::Operation *, EquivalentOps> knownOps;
  SmallVector<mlir::Operation *> localKnownOps;
  llvm::DenseSet<Value> nonNegative;
  llvm::MapVector<Value, Size> equalities;

  std::optional<Failure> refusal, certainFailure;
};

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_EMITTER_H
