//===- Passes.td - From Spool's ops to upstream dialects ---*- tablegen -*-===//

#ifndef SPOOL_CONVERSION_PASSES_TD
#define SPOOL_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertSpoolToLinalgPass
    : PassBase<"convert-spool-to-linalg", "::spool::GuardedPass"> {
  let summary = "Turn bias ops into linalg";
  let description = [{
    `bias_add` becomes a check of the channel count and an element-wise
    `linalg.generic`, and `bias_add_grad` a reduction, so that both fuse with
    their neighbours. Example: test/Conversion/spool-to-linalg.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::complex::ComplexDialect", "mlir::linalg::LinalgDialect",
    "mlir::tensor::TensorDialect"];
}

def ConvertSpoolToStdPass : Pass<"convert-spool-to-std", "mlir::ModuleOp"> {
  let summary = "Lower all of Spool to upstream dialects";
  let description = [{
    Leaves no op, type, attribute or runtime call of Spool's. It normalizes the
    module and promotes what containers it can to tensors. The others become
    reference-counted buffers, and their rules become private functions of the
    module. Bias and sparse ops become `linalg`, and a check becomes `cf.assert`.
    Fails at an op whose tensor has no known rank. See
    [Lowering to upstream dialects](upstream.md).
    Example: test/Conversion/ToStd/structure.mlir
  }];
  let options = [Option<"promote", "promote", "bool", "true",
    "Promote containers to tensors, and add only the parts of sparse terms">,
    Option<"expandMath", "expand-math", "bool", "true",
    "Make calls of the math ops that `convert-to-llvm` cannot lower">];
  let dependentDialects = ["mlir::bufferization::BufferizationDialect",
    "mlir::cf::ControlFlowDialect", "mlir::func::FuncDialect",
    "mlir::memref::MemRefDialect", "mlir::vector::VectorDialect"];
}

def ConvertSpoolToRuntimePass
    : Pass<"convert-spool-to-runtime", "mlir::func::FuncOp"> {
  let summary = "Internal: turn containers and sparse ops into runtime calls";
  let description = [{
    Containers, unranked tensors and the function's arguments and results
    become references to runtime objects. Only `spool.check` is left of the
    dialect. A call must be to a private function with a body, which may also
    take and give scalars.
    Example: test/Conversion/spool-to-runtime.mlir
  }];
  let options = [Option<"useSlots", "use-slots", "bool", "true",
    "Copy items that suit a slab to and from their slot in line">,
    Option<"updateInPlace", "update-in-place", "bool", "false",
    "Let bufferization write to a large variable of which parts are updated">,
    Option<"allowCalls", "allow-calls", "bool", "true",
    "False refuses any call that is left">];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::bufferization::BufferizationDialect",
    "mlir::complex::ComplexDialect", "mlir::linalg::LinalgDialect",
    "mlir::tensor::TensorDialect", "spool::rt::RuntimeDialect"];
}

def ConvertCopiesToLinalgPass : Pass<"convert-copies-to-linalg"> {
  let summary = "Internal: turn copies between buffers into linalg";
  let description = [{
    Upstream would lower a strided `memref.copy` to a call to its runner's
    library. Leaves a copy of unknown rank.
    Example: test/Conversion/copies-to-linalg.mlir
  }];
  let dependentDialects = ["mlir::linalg::LinalgDialect"];
}

def LowerCallsPass : Pass<"spool-lower-calls", "mlir::ModuleOp"> {
  let summary = "Internal: let a function that was not inlined fail";
  let description = [{
    Such a function stores its results through new arguments and returns a
    status, which its callers pass on. It first checks that the call has not
    been cancelled, and that the thread's stack has room.
    Example: test/Conversion/lower-calls.mlir
  }];
  let dependentDialects = ["mlir::LLVM::LLVMDialect",
    "mlir::arith::ArithDialect", "mlir::memref::MemRefDialect",
    "spool::SpoolDialect", "spool::rt::RuntimeDialect"];
}

def LowerVectorsPass : Pass<"spool-lower-vectors", "mlir::func::FuncOp"> {
  let summary = "Internal: bring a program's vector ops down to what LLVM has";
  let description = [{
    Unrolls transfers, contractions, reductions and masks into loads, stores and
    arithmetic on vectors of one dimension, with upstream's patterns. Run on
    buffers. Example: test/Tools/spool-run/vector-ops.mlir
  }];
  let dependentDialects = ["mlir::affine::AffineDialect",
    "mlir::arith::ArithDialect", "mlir::memref::MemRefDialect",
    "mlir::scf::SCFDialect", "mlir::ub::UBDialect",
    "mlir::vector::VectorDialect"];
}

def ConvertSpoolToLLVMPass : Pass<"convert-spool-to-llvm", "mlir::ModuleOp"> {
  let summary = "Internal: lower everything to the LLVM dialect";
  let description = [{
    Gives each public function the runtime's calling convention, and turns
    checks and failed calls into branches that return the status. Expects `scf`
    to be lowered. Example: test/Conversion/spool-to-llvm.mlir
  }];
  let dependentDialects = ["mlir::LLVM::LLVMDialect",
    "mlir::arith::ArithDialect", "mlir::ub::UBDialect",
    "mlir::vector::VectorDialect", "spool::rt::RuntimeDialect"];
}

def ExpandMathPass : Pass<"spool-expand-math", "mlir::ModuleOp"> {
  let summary = "Internal: expand the math that a target has no instruction for";
  let description = [{
    16-bit floats are computed in `f32` and rounded after each op. The
    exponentials, logarithms, hyperbolic tangent and `f32` error functions become
    polynomials that vectorise, and the rest calls to the C library.
    Example: test/Conversion/expand-math.mlir
  }];
  let options = [Option<"approximate", "approximate", "bool", "true",
    "False leaves every function to the C library">];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::func::FuncDialect", "mlir::math::MathDialect",
    "mlir::vector::VectorDialect", "mlir::LLVM::LLVMDialect"];
}

#endif // SPOOL_CONVERSION_PASSES_TD
