//===- Code.h - Write upstream IR as C++ expressions ------------*- C++ -*-===//
//
// The containers' rules are a few hundred lines of scalar code. These operators
// and statements build that code, and outline it into functions that a module
// gets only if it uses them.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_CONVERSION_TOSTD_CODE_H
#define SPOOL_LIB_CONVERSION_TOSTD_CODE_H

#include "spool/Dialect/IR/ErrorCode.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"

namespace spool::standard {

class Code;

/// A value, and the place where ops on it are built.
struct Expr {
  Code *code;
  mlir::Value value;

  operator mlir::Value() const { return value; }
};

/// An expression, or a constant of the other operand's type.
struct Operand {
  Operand(Expr expr) : value(expr) {}
  Operand(int64_t constant) : constant(constant) {}
  mlir::Value buildLike(Expr other) const;

private:
  mlir::Value value;
  int64_t constant = 0;
};

/// A builder for one module.
class Code : public mlir::IRRewriter {
public:
  explicit Code(mlir::ModuleOp module)
      : IRRewriter(module.getContext()), loc(module.getLoc()), symbols(module) {
  }

  Expr wrap(mlir::Value value) { return {this, value}; }
  Expr word(int64_t constant);
  template <typename OpT, typename... Args>
  Expr make(Args &&...args) {
    return wrap(OpT::create(*this, loc, std::forward<Args>(args)...));
  }

  /// The module's buffer `name`, which starts as zeros.
  Expr getGlobal(llvm::StringRef name, mlir::MemRefType type);

  /// Calls the module's function `name`, for which `result` may be null. On
  /// first use `body` builds it, while `arguments` stand for its parameters.
  mlir::Value call(llvm::StringRef name,
                   llvm::ArrayRef<std::reference_wrapper<Expr>> arguments,
                   mlir::Type result, llvm::function_ref<mlir::Value()> body);
  /// Whether `call` made `function`.
  bool defines(mlir::func::FuncOp function) const {
    return llvm::is_contained(llvm::make_second_range(definitions), function);
  }

  mlir::Location loc;
  /// How many entries a `Shape` has.
  int64_t shapeLanes = 0;
  /// The element types of the module's containers.
  llvm::SetVector<mlir::Type> elementTypes;

private:
  mlir::SymbolTable symbols;
  llvm::StringMap<mlir::Operation *> definitions;
};

// Integers are signed. Both sides of `&` and `|` are always computed.
Expr operator+(Expr lhs, Operand rhs);
Expr operator-(Expr lhs, Operand rhs);
Expr operator*(Expr lhs, Operand rhs);
Expr operator&(Expr lhs, Operand rhs);
Expr operator|(Expr lhs, Operand rhs);
Expr operator==(Expr lhs, Operand rhs);
Expr operator!=(Expr lhs, Operand rhs);
Expr operator<(Expr lhs, Operand rhs);
Expr operator<=(Expr lhs, Operand rhs);
Expr operator>(Expr lhs, Operand rhs);
Expr operator>=(Expr lhs, Operand rhs);
Expr operator!(Expr condition);
Expr min(Expr lhs, Operand rhs);
Expr max(Expr lhs, Operand rhs);
Expr select(Expr condition, Expr yes, Operand no);
/// Converts an integer to or from `index`.
Expr castIndex(Expr integer, mlir::Type type);
Expr toIndex(Expr integer);

Expr getSize(Expr tensor, int64_t dim);
Expr extract(Expr tensor, mlir::ValueRange indices);
/// A `spool.guard` of `value`.
Expr guard(Expr value);

using Statements = llvm::function_ref<void()>;
using Computation = llvm::function_ref<Expr()>;

/// Aborts unless `condition` holds.
void require(Expr condition, const llvm::Twine &message,
             ErrorCode error = ErrorCode::InvalidArgument);
void when(Expr condition, Statements yes, Statements no = nullptr);
Expr choose(Expr condition, Computation yes, Computation no);
void forEach(Operand begin, Expr end, llvm::function_ref<void(Expr)> body);
/// Carries a state through `step(index, state)`, for each index below `count`.
Expr fold(Expr count, Expr state, llvm::function_ref<Expr(Expr, Expr)> step);
/// The first index below `count` that passes `test`, or else `count`.
Expr findFirst(Expr count, llvm::function_ref<Expr(Expr)> test);

} // namespace spool::standard

#endif // SPOOL_LIB_CONVERSION_TOSTD_CODE_H
