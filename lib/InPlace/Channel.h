//===- Channel.h - Pass values between a host and Spool's code --*- C++ -*-===//
//
// Spool's code for a stretch runs as a coroutine of the function that it was
// taken from, its host. Values go both ways through queues of tensors.
// lib/Runtime/InPlace/Coroutine.cpp has the functions that these two ends call.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_INPLACE_CHANNEL_H
#define SPOOL_LIB_INPLACE_CHANNEL_H

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/SymbolTable.h"

namespace spool::embed {

/// The stop at which a coroutine has nothing left to do.
constexpr int64_t kLastStop = 0;

/// Builds the host's end, from upstream ops that any pipeline can lower. All
/// values have plain types.
class HostEnd {
public:
  /// Makes a coroutine of the entry point `function`. It has not yet run.
  HostEnd(mlir::ImplicitLocOpBuilder &builder, mlir::SymbolTable &symbols,
          llvm::StringRef function);

  void send(mlir::Value value);
  mlir::Value receive(mlir::Type type);
  /// Runs the coroutine to its next stop, and gives the number of that.
  mlir::Value resume();
  /// Frees the coroutine, which is at its last stop.
  void finish();

private:
  mlir::Value call(const llvm::Twine &name, mlir::ValueRange arguments,
                   mlir::Type resultType = {});
  void transfer(llvm::StringRef verb, mlir::Value buffer);
  mlir::Value receiveUnranked(mlir::UnrankedTensorType type);

  mlir::ImplicitLocOpBuilder &builder;
  mlir::SymbolTable &symbols;
  mlir::Value coroutine;
};

/// Builds the other end, from ops that Spool's pipeline lowers.
class GuestEnd {
public:
  explicit GuestEnd(mlir::ImplicitLocOpBuilder &builder) : builder(builder) {}

  void send(mlir::Value value);
  mlir::Value receive(mlir::Type type);
  /// Waits for the host to resume it.
  void stop(int64_t number);

private:
  mlir::ImplicitLocOpBuilder &builder;
};

} // namespace spool::embed

#endif // SPOOL_LIB_INPLACE_CHANNEL_H
