//===- RuntimeCalls.h - Call the runtime from the LLVM dialect --*- C++ -*-===//

#ifndef SPOOL_LIB_CONVERSION_TOLLVM_RUNTIMECALLS_H
#define SPOOL_LIB_CONVERSION_TOLLVM_RUNTIMECALLS_H

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace spool {

/// Builds calls to the runtime, and the declarations and constants that they
/// need, once each for a module.
class RuntimeCalls {
public:
  explicit RuntimeCalls(mlir::ModuleOp module) : module(module) {}

  /// The context of the entry point that `builder` is in.
  static mlir::Value getContext(mlir::OpBuilder &builder);

  /// Room for a `type` in the frame of the function that `builder` is in.
  static mlir::Value allocateInFrame(mlir::OpBuilder &builder,
                                     mlir::Location loc, mlir::Type type);

  /// Calls `spool<name>(context, arguments...)`, which returns nothing.
  void call(mlir::OpBuilder &builder, mlir::Location loc, llvm::StringRef name,
            mlir::ValueRange arguments);

  /// Calls `spool<name>(context, node, arguments...)` and gives its status.
  mlir::Value callForStatus(mlir::OpBuilder &builder, mlir::Location loc,
                            llvm::StringRef name, mlir::ValueRange arguments);

  /// Like `callForStatus`, but returns from the function on failure, and gives
  /// what the callee stored through its trailing pointers.
  llvm::SmallVector<mlir::Value> callOrReturn(mlir::OpBuilder &builder,
                                              mlir::Location loc,
                                              llvm::StringRef name,
                                              mlir::ValueRange arguments,
                                              mlir::TypeRange resultTypes);

  mlir::Value getString(mlir::OpBuilder &builder, mlir::Location loc,
                        llvm::StringRef text);

  /// The address of `words`, which are `i64` values or pointers, side by side.
  mlir::Value getWords(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::ValueRange words);

  /// An `abi::Shape` of the `i64` values `dims`.
  mlir::Value getShape(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::ValueRange dims);

private:
  mlir::LLVM::CallOp buildCall(mlir::OpBuilder &builder, mlir::Location loc,
                               llvm::StringRef name, mlir::Type resultType,
                               mlir::ValueRange arguments);
  mlir::Value getConstant(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Attribute value, mlir::Type type);

  mlir::ModuleOp module;
  llvm::StringMap<mlir::LLVM::LLVMFuncOp> functions;
  llvm::DenseMap<mlir::Attribute, mlir::LLVM::GlobalOp> constants;
  /// For each function, where callees put their results.
  llvm::DenseMap<mlir::Region *, mlir::Value> resultAreas;
};

mlir::Value buildWord(mlir::OpBuilder &builder, mlir::Location loc,
                      int64_t value);

/// The address `bytes` after `pointer`.
mlir::Value buildAddress(mlir::OpBuilder &builder, mlir::Location loc,
                         mlir::Value pointer, size_t bytes);

/// A pattern that needs the runtime.
template <typename OpT>
class RuntimePattern : public mlir::ConvertOpToLLVMPattern<OpT> {
public:
  // The benefit puts these ahead of upstream's patterns for the same ops.
  RuntimePattern(const mlir::LLVMTypeConverter &converter, RuntimeCalls &calls)
      : mlir::ConvertOpToLLVMPattern<OpT>(converter, /*benefit=*/2),
        calls(calls) {}

protected:
  RuntimeCalls &calls;
};

void populateRuntimePatterns(const mlir::LLVMTypeConverter &converter,
                             RuntimeCalls &calls,
                             mlir::RewritePatternSet &patterns);
void populateSlotPattern(const mlir::LLVMTypeConverter &converter,
                         RuntimeCalls &calls,
                         mlir::RewritePatternSet &patterns);

/// Turns checks and failed calls into branches, and parallel regions into
/// functions. All other ops must be in the LLVM dialect already.
void lowerRuntimeControlFlow(mlir::ModuleOp module, RuntimeCalls &calls);

} // namespace spool

#endif // SPOOL_LIB_CONVERSION_TOLLVM_RUNTIMECALLS_H
