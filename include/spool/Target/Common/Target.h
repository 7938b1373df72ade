//===- Target.h - What a program is compiled for ----------------*- C++ -*-===//
//
// Every target goes through the same stages. This class has the passes that all
// share, and a subclass adds those that depend on its machine.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TARGET_COMMON_TARGET_H
#define SPOOL_TARGET_COMMON_TARGET_H

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Error.h"

namespace spool {

class Progress;

/// Where a model runs.
struct TargetOptions {
  /// `cpu`, `cuda` or `opencl`.
  std::string name = "cpu";
  /// For `cuda`, an architecture from `sm_75` to `sm_100`; for `opencl`,
  /// `generic`. Compiling then needs no device. If empty, the device is asked.
  std::string gpuArch;
  /// Which of the driver's devices to use.
  unsigned device = 0;
  /// Whether large `float32` products may round their factors to
  /// TensorFloat-32, on the devices that have it.
  bool allowsTF32 = false;
};

struct CodeGenOptions {
  /// False gives the reference code: ragged arrays and plain loops.
  bool optimize = true;
  /// If this is one of `getPrintableStages()`, the program is printed to
  /// `printStream` after that stage.
  std::string printAfter;
  llvm::raw_ostream *printStream = nullptr;
  /// If set, gets a line for each optimisation and each choice of storage.
  llvm::raw_ostream *remarkStream = nullptr;
  /// Whether code may come from the cache of compiled code, and go into it. It
  /// does neither if anything is printed.
  bool usesCache = true;
  /// Internal: if set, hears of each step.
  Progress *progress = nullptr;
  /// Internal: whether the code reports to a `Profile`.
  bool timesNodes = false;
  /// Internal: if set, may change the program after `import` and each stage.
  std::function<llvm::LogicalResult(llvm::StringRef stage, mlir::Operation *)>
      afterStage;

  /// Whether anything shows the work of compiling.
  bool isWatched() const {
    return !printAfter.empty() || remarkStream || afterStage;
  }
};

struct TargetRequest {
  TargetOptions target;
  CodeGenOptions code;
  /// The machine that calls the code. Either may be empty for this one's.
  std::string triple;
  std::string cpu;
};

/// The names of the stages of MLIR passes, in order.
llvm::ArrayRef<llvm::StringRef> getPipelineStages();

/// Adds the dialects and interfaces that those stages read and write.
void registerPipelineDialects(mlir::DialectRegistry &registry);

class Target {
public:
  explicit Target(TargetRequest request) : request(std::move(request)) {}
  virtual ~Target() = default;

  /// Adds the stages `from` to `to`, which are by default the first and the
  /// last. Fails if either names no stage. `isOpen` says that other passes may
  /// have run since the stage before.
  llvm::LogicalResult addStages(mlir::OpPassManager &module,
                                llvm::StringRef from, llvm::StringRef to,
                                bool isOpen = true) const;

  /// All that decides this target's code, beside the request and the host's
  /// CPU. Without a value, its code is not cached.
  virtual std::optional<std::string> describeForCache() const {
    return std::nullopt;
  }

  const TargetRequest request;

protected:
  bool optimizes() const { return request.code.optimize; }
  /// Whether `float64` is fast enough to hold the totals of `float32` sums.
  virtual bool hasFastFloat64() const = 0;
  /// Whether a loop is only fast if its step is small and keeps its shapes.
  /// Products then leave it however many rows they have, and dynamic sizes are
  /// worth a second version of the code. Otherwise a CPU's figures decide.
  virtual bool runsLoopsOnChip() const { return false; }
  /// Whether kernels work on the memory of the caller's variables.
  virtual bool updatesInPlace() const = 0;

  virtual void addPackStage(mlir::OpPassManager &module) const = 0;
  /// The target's part of `bufferize`, when optimising. It runs once kernels
  /// are merged, and before references are counted.
  virtual void addBufferPasses(mlir::OpPassManager &functions) const = 0;
  virtual void addKernelsStage(mlir::OpPassManager &module) const = 0;
  virtual void addLLVMStage(mlir::OpPassManager &module) const = 0;

  /// For `addLLVMStage`: lowers `affine`, `complex`, `math` and `scf`.
  static void addScalarLowering(mlir::OpPassManager &module, bool approximate);

private:
  void addNormalizeStage(mlir::OpPassManager &module) const;
  void addStorageStage(mlir::OpPassManager &module) const;
  void addFuseStage(mlir::OpPassManager &module) const;
  void addBufferizeStage(mlir::OpPassManager &module) const;
};

using TargetOrError = llvm::Expected<std::unique_ptr<Target>>;

/// Lets `spool-opt` run a target's stages. `Options` has `from` and `to`.
template <typename Options>
void registerTargetPipeline(llvm::StringRef name, llvm::StringRef description,
                            TargetOrError (*create)(const Options &)) {
  mlir::registerPassPipeline(
      name, description,
      [=](mlir::OpPassManager &manager, llvm::StringRef text, auto reject) {
        Options options;
        if (failed(options.parseFromString(text)))
          return llvm::failure();
        TargetOrError target = create(options);
        if (!target)
          return reject(toString(target.takeError()));
        if (failed((*target)->addStages(manager, options.from, options.to)))
          return reject("the stages are " +
                        llvm::join(getPipelineStages(), ", "));
        return llvm::success();
      },
      [](auto describe) { describe(Options()); });
}

} // namespace spool

#endif // SPOOL_TARGET_COMMON_TARGET_H
