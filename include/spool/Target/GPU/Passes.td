//===- Passes.td - Code generation for GPUs ----------------*- tablegen -*-===//

#ifndef SPOOL_TARGET_GPU_PASSES_TD
#define SPOOL_TARGET_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar Architecture = Option<"arch", "arch", "std::string", [{"generic"}],
                             "As for spool-run's --gpu-arch">;

def FlattenListsPass : Pass<"spool-gpu-flatten-lists", "mlir::func::FuncOp"> {
  let summary = "Internal: keep a loop's lists in tensors, to make it one kernel";
  let description = [{
    A list that a loop stacks, resizes, or both reads and writes becomes a
    tensor with spare rows and a length. The loop runs in rounds, between which
    the tensors grow. So does a list with indices that only the device has.
    Declines if a list's items have no static shape, if an old
    version is used again, or if the loop needs the host anyway.
    Example: test/Target/GPU/flatten-lists.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::bufferization::BufferizationDialect", "mlir::linalg::LinalgDialect",
    "mlir::memref::MemRefDialect", "mlir::scf::SCFDialect",
    "mlir::tensor::TensorDialect", "spool::rt::RuntimeDialect"];
}

def StageContainersPass
    : Pass<"spool-gpu-stage-containers", "mlir::func::FuncOp"> {
  let summary = "Internal: take container ops out of a loop, to make it one kernel";
  let description = [{
    The loop writes its items to a buffer, from which the host adds them to the
    container afterwards. A counted loop's reads are likewise done beforehand.
    Declines if a container is used twice in a step, or if the loop still could
    not be one kernel. Run before `spool-count-references`.
    Example: test/Target/GPU/stage-containers.mlir
  }];
  let options = [Architecture];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::linalg::LinalgDialect", "mlir::memref::MemRefDialect",
    "mlir::scf::SCFDialect", "spool::rt::RuntimeDialect"];
}

def OutlineKernelsPass : Pass<"spool-gpu-outline-kernels", "mlir::ModuleOp"> {
  let summary = "Internal: turn linalg ops and whole loops into kernels";
  let description = [{
    Fills a `gpu.module`, and leaves calls to the runtime that launch its
    kernels. A loop is one kernel if its steps, or each of its independent
    rows, are small enough for one group of threads, or for a team of groups
    that share its weights. Elsewhere, neighbouring small ops share a launch.
    Run after `spool-count-references`.
    Example: test/Target/GPU/outline-kernels.mlir
  }];
  let options = [Architecture,
    Option<"argumentWords", "argument-words", "int64_t", "0",
           "If not zero, the most 64-bit arguments of a kernel">,
    Option<"optimize", "optimize", "bool", "true",
           "False gives a launch for each op and a thread for each result">];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::complex::ComplexDialect", "mlir::gpu::GPUDialect",
    "mlir::linalg::LinalgDialect", "mlir::math::MathDialect",
    "mlir::memref::MemRefDialect", "mlir::scf::SCFDialect",
    "mlir::LLVM::LLVMDialect", "mlir::NVVM::NVVMDialect",
    "mlir::vector::VectorDialect", "spool::SpoolDialect",
    "spool::rt::RuntimeDialect"];
}

def AnnounceHostAccessesPass
    : Pass<"spool-gpu-announce-host-accesses", "mlir::func::FuncOp"> {
  let summary = "Internal: tell the runtime what the host reads and writes";
  let description = [{
    The runtime then moves a buffer to the side that needs it. A loop that
    stays on the host announces its buffers once. Run after
    `spool-gpu-outline-kernels`.
    Example: test/Target/GPU/announce-host-accesses.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::memref::MemRefDialect", "spool::rt::RuntimeDialect"];
}

def EmbedKernelsPass : Pass<"spool-gpu-embed-kernels", "mlir::ModuleOp"> {
  let summary = "Internal: compile the kernels to PTX or SPIR-V";
  let description = [{
    Replaces the `gpu.module` by data, which each entry point hands to the
    runtime. Expects `scf` to be lowered.
    Example: test/Target/GPU/embed-kernels.mlir
  }];
  let options = [Option<"arch", "arch", "std::string", "",
    "An NVIDIA architecture such as sm_90, or none for SPIR-V">];
}

#endif // SPOOL_TARGET_GPU_PASSES_TD
