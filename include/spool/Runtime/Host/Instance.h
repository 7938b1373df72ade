//===- Instance.h - A model's state, and calls on it ------------*- C++ -*-===//
//
// Internal. Compiled libraries and models in memory both call through this.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_HOST_INSTANCE_H
#define SPOOL_RUNTIME_HOST_INSTANCE_H

#include "spool-c/Library.h"
#include "spool/Runtime/Host/Runner.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <shared_mutex>

namespace spool {

/// What the random ops that have no seed start from.
constexpr int64_t kSeedWords = 3;

/// New random words, in every process. Null if the system has none.
std::shared_ptr<void> drawSeed();

/// An argument of compiled code that is no input.
struct StateUse {
  /// In place of a slot: each call gets new random words.
  static constexpr int64_t kSeed = -1;

  int64_t slot;
  int64_t isAssigned;
};

/// The code of a signature. It takes the inputs and then the uses, and gives
/// the outputs and then the new values of the uses that are assigned.
struct SignatureCode {
  abi::EntryPoint entryPoint;
  size_t numUses;
  const StateUse *uses;
};

/// The state that all signatures of a model share: variables, and places in
/// random streams. Each has a slot. Calls
/// that assign take turns with all others that use a slot.
class Instance {
public:
  /// The code that `call` gives if the code's constants may be out of date.
  static constexpr int32_t kStale = -1;

  /// Gives the new slot. `initial` is never written to. A variable has a name,
  /// and a random stream has none.
  size_t addSlot(std::string name, int32_t dtype, HostTensor initial);

  /// Checks the inputs and runs `code`. A failure changes no slot. The code was
  /// compiled when there were `numKnownVariables`. Without a `placement`, the
  /// inputs and outputs are on the host.
  CallResult call(Runner &runner, const SpoolSignature &signature,
                  const SignatureCode &code, const SpoolTensor *inputs,
                  const Placement *placement,
                  size_t numKnownVariables = SIZE_MAX);

  /// Gives copies of slots, all from between the same two calls.
  CallResult read(const size_t *slots, size_t count);
  /// Copies `values`, of the initial types, to slots: all of them or none.
  CallResult write(const size_t *slots, const SpoolTensor *values,
                   size_t count);
  void reset();

private:
  struct Slot {
    const HostTensor &get() const { return current ? *current : initial; }
    /// The device then keeps only the new value. Expects the turn to write.
    [[gnu::noinline]] void set(HostTensor &&value);

    std::string name;
    int32_t dtype;
    HostTensor initial;
    /// Without a value until it changes.
    std::optional<HostTensor> current;
  };
  class Turn;

  std::deque<Slot> state;
  std::atomic<size_t> numVariables{0};
  /// Whoever waits for `access` holds this, so readers cannot starve a writer.
  std::mutex queue;
  std::shared_mutex access;
};

} // namespace spool

#endif // SPOOL_RUNTIME_HOST_INSTANCE_H
