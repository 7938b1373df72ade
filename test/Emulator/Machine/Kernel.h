//===- Kernel.h - Between translated kernels and the machine --------------===//
//
// Both C and C++. A kernel is a function that runs one thread until it needs
// another thread, and is then called again to go on.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TEST_EMULATOR_MACHINE_KERNEL_H
#define SPOOL_TEST_EMULATOR_MACHINE_KERNEL_H

#include <stdint.h>

/// Why a thread stopped. Those from kWarpBarrier on wait for the lanes in
/// `members`, take their operands from `words`, and leave their results there.
enum Stop {
  kRunnable,
  kExit,
  kTrap,
  kPoll,
  /// With its number in words[0] and a predicate in words[1]. Leaves the count
  /// of true predicates in words[0].
  kBarrier,
  kWarpBarrier,
  /// Leaves the ballot, and the lanes that took part.
  kVote,
  kShuffleUp,
  kShuffleDown,
  kShuffleButterfly,
  kShuffleIndex,
  /// Each takes an address, then the number of matrices and the access's bits.
  kLoadMatrix,
  kLoadMatrixTransposed,
  /// Each takes four registers of C, four of A and two of B.
  kProductF16K8,
  kProductF16K16,
  kProductBF16K8,
  kProductBF16K16,
  kProductTF32K4,
  kProductTF32K8,
};

/// The bits that describe an access. With no space, its address is generic.
enum Access {
  kSizeMask = 0x3f,
  kGlobal = 1 << 6,
  kShared = 1 << 7,
  kLocal = 1 << 8,
  kVector = 1 << 9,
  kNonCoherent = 1 << 10,
  /// The scope of a strong access: one that is volatile, relaxed or atomic.
  kGroupScope = 1 << 11,
  kDeviceScope = 1 << 12,
  kAcquire = 1 << 13,
  kRelease = 1 << 14,
  /// The store of an atomic operation.
  kUpdate = 1 << 15,
  /// The load of a `red`, whose value the thread never sees.
  kUnseen = 1 << 16,
};

/// Shared and local addresses start at kFirstOffset, so that null is invalid.
/// Adding a window makes them generic.
static const uint64_t kFirstOffset = 1024, kWindowBytes = 1 << 24;
static const uint64_t kSharedWindow = (uint64_t)1 << 60;
static const uint64_t kLocalWindow = (uint64_t)2 << 60;

struct ThreadState;

/// What is the same for all threads of a launch. `line` is in the PTX.
struct LaunchState {
  /// Gives where the data is.
  const void *(*load)(struct ThreadState *, uint64_t address, uint32_t access,
                      uint32_t line);
  /// Takes the data from `words`.
  void (*store)(struct ThreadState *, uint64_t address, uint32_t access,
                uint32_t line);
  /// `access` has its scope, and kAcquire or kRelease or both.
  void (*fence)(struct ThreadState *, uint32_t access);
  void (*startCopy)(struct ThreadState *, uint64_t target, uint64_t source,
                    uint32_t access, uint32_t sourceBytes, uint32_t line);
  void (*commitCopies)(struct ThreadState *);
  void (*awaitCopies)(struct ThreadState *, uint32_t groupsLeft);
  void **parameters;
  const uint64_t *variables;
  uint32_t ntid[3], nctaid[3];
};

struct ThreadState {
  __attribute__((aligned(16))) uint32_t words[10];
  uint32_t members;
  /// Where to go on, or 0 at the start, and that place's line.
  uint32_t resume, line;
  /// Set by a load if the thread seems to be waiting for another's store.
  uint32_t isPolling;
  uint32_t tid[3], number;
  const uint32_t *ctaid;
  const struct LaunchState *launch;
  /// The registers that outlive a stop.
  void *registers;
};

struct KernelInfo {
  const char *name;
  enum Stop (*run)(struct ThreadState *);
  /// A letter for each: 'p' for a pointer, and otherwise 'v'.
  const char *parameters;
  uint32_t registerBytes, localBytes, sharedBytes, instructions;
  /// From .maxntid or .reqntid, .minnctapersm and .maxnreg, or 0.
  uint32_t threads, minGroups, maxRegisters;
};

struct VariableInfo {
  const void *data;
  uint64_t bytes;
};

/// Exported as `module`. Each list ends with an entry of zeros.
struct ModuleInfo {
  int capability;
  const struct KernelInfo *kernels;
  const struct VariableInfo *variables;
};

#endif // SPOOL_TEST_EMULATOR_MACHINE_KERNEL_H
