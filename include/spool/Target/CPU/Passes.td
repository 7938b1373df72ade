//===- Passes.td - Code generation for CPUs ----------------*- tablegen -*-===//

#ifndef SPOOL_TARGET_CPU_PASSES_TD
#define SPOOL_TARGET_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar MachineOptions = [
  Option<"triple", "triple", "std::string", "", "Target triple, if not the host's">,
  Option<"cpu", "cpu", "std::string", "", "Target CPU, if not the host's">];

def LiftWindowsPass : Pass<"spool-cpu-lift-windows", "mlir::func::FuncOp"> {
  let summary = "Internal: read a reduction's windows through indexing maps";
  let description = [{
    A `tensor.extract` whose subscripts are linear in the loops becomes an input.
    A convolution is then a product like any other.
    Example: test/Target/CPU/lift-windows.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::tensor::TensorDialect"];
}

def PackMatmulsPass : Pass<"spool-cpu-pack-matmuls", "mlir::func::FuncOp"> {
  let summary = "Internal: lay out a product's weights in panels";
  let description = [{
    A panel is as wide as the register tile, and is read straight through. An
    operand that is the same on every step is packed before the loop, and a
    constant at compile time. Any other is left to its kernel, which packs it
    block by block.
    Example: test/Target/CPU/pack-matmuls.mlir
  }];
  let options = MachineOptions;
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::linalg::LinalgDialect", "mlir::scf::SCFDialect",
    "mlir::tensor::TensorDialect"];
}

def TileChainsPass : Pass<"spool-cpu-tile-chains", "mlir::func::FuncOp"> {
  let summary = "Internal: keep large temporaries in cache";
  let description = [{
    Where a reduction makes a small result of a large temporary, it and the
    kernels before it run on one tile of rows at a time. So attention never holds
    all its scores. Needs static shapes, and that nothing else uses the
    temporaries. Example: test/Target/CPU/tile-chains.mlir
  }];
  let dependentDialects = ["mlir::affine::AffineDialect",
    "mlir::arith::ArithDialect", "mlir::scf::SCFDialect",
    "mlir::tensor::TensorDialect"];
}

def SplitReductionsPass
    : Pass<"spool-cpu-split-reductions", "mlir::func::FuncOp"> {
  let summary = "Internal: reduce in two stages, so that threads can share it";
  let description = [{
    Applies to a large reduction with few results. The split depends only on the
    shape, so the answer is the same for any number of threads.
    Example: test/Target/CPU/split-reductions.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::linalg::LinalgDialect", "mlir::tensor::TensorDialect"];
}

def WidenSumsPass : Pass<"spool-cpu-widen-sums", "mlir::func::FuncOp"> {
  let summary = "Internal: add up sums in twice their precision";
  let description = [{
    The reference code adds term by term, which in `f32` drifts over a few
    thousand terms and stalls over millions. So a total of `f32` is kept in
    `f64`, and one of `f64` has a second total beside it, of its rounding errors.
    Complex sums go the same way. Each term is still computed in its own type.
    Example: test/Target/CPU/widen-sums.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::complex::ComplexDialect",
    "mlir::linalg::LinalgDialect", "mlir::tensor::TensorDialect"];
}

def SkipEmptyKernelsPass
    : Pass<"spool-cpu-skip-empty-kernels", "mlir::func::FuncOp"> {
  let summary = "Internal: run no loop of a kernel that has no elements";
  let description = [{
    An empty tensor's other dimensions may be huge, and nothing can interrupt a
    kernel. Adds a test only where a loop that may be long could surround one
    that may be empty. Expects buffers.
    Example: test/Target/CPU/skip-empty-kernels.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::memref::MemRefDialect", "mlir::scf::SCFDialect"];
}

def GenerateKernelsPass : Pass<"spool-cpu-generate-kernels", "mlir::ModuleOp"> {
  let summary = "Internal: turn linalg ops into tiled, threaded vector loops";
  let description = [{
    A tiny kernel is unrolled in place, so that its operands can live in
    registers. Any other becomes a function, shared by all that are alike. A
    large product copies one input to the stack, a panel at a time.
    Expects buffers. Example: test/Target/CPU/generate-kernels.mlir
  }];
  let options = MachineOptions;
  let dependentDialects = ["mlir::LLVM::LLVMDialect",
    "mlir::arith::ArithDialect",
    "mlir::linalg::LinalgDialect", "mlir::memref::MemRefDialect",
    "mlir::scf::SCFDialect", "mlir::vector::VectorDialect",
    "spool::rt::RuntimeDialect"];
}

#endif // SPOOL_TARGET_CPU_PASSES_TD
