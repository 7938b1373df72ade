//===- MachinePass.h - A pass that depends on the device --------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_MACHINEPASS_H
#define SPOOL_LIB_TARGET_GPU_MACHINEPASS_H

#include "spool/Target/GPU/Machine.h"

namespace spool::device {

/// Adds to a pass's generated base the machine that it was made for, which is
/// otherwise the one that its `arch` option names.
template <typename PassBase>
struct MachinePass : PassBase {
  using PassBase::PassBase;

  mlir::LogicalResult initialize(mlir::MLIRContext *context) override {
    if (machine)
      return mlir::success();
    if (llvm::Error error = GPUMachine::get(this->arch).moveInto(machine))
      return emitError(mlir::UnknownLoc::get(context),
                       toString(std::move(error)));
    return mlir::success();
  }

  std::optional<GPUMachine> machine;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_MACHINEPASS_H
