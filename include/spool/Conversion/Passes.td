//===- Passes.td - From Spool's ops to upstream dialects ---*- tablegen -*-===//

#ifndef SPOOL_CONVERSION_PASSES_TD
#define SPOOL_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertSpoolToLinalgPass
    : Pass<"convert-spool-to-linalg", "mlir::func::FuncOp"> {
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




def CarryWindowsPass : Pass<"spool-carry-windows", "mlir::func::FuncOp"> {
  let summary = "Internal: carry a tensor that grows or shrinks as a window";
  let description = [{
    A loop that slices what it carries, pads it or concatenates to it, carries a
    buffer and the bounds of a window on it instead. A slice moves the bounds. A concat
    writes next to the window, and moves to a buffer half as large again when
    there is no room, so a row costs constant time on average.
    Example: test/Conversion/carry-windows.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::bufferization::BufferizationDialect", "mlir::linalg::LinalgDialect",
    "mlir::scf::SCFDialect", "mlir::tensor::TensorDialect",
    "spool::rt::RuntimeDialect"];
}

def ConvertSpoolToRuntimePass
    : Pass<"convert-spool-to-runtime", "mlir::func::FuncOp"> {
  let summary = "Internal: turn containers and sparse ops into runtime calls";
  let description = [{
    Containers, unranked tensors and the function's arguments and results
    become references to runtime objects. Only `spool.check` is left of the
    dialect. Expects calls to be inlined.
    Example: test/Conversion/spool-to-runtime.mlir
  }];
  let options = [Option<"useSlots", "use-slots", "bool", "true",
    "Copy items that suit a slab to and from their slot in line">,
    Option<"updateInPlace", "update-in-place", "bool", "false",
    "Let bufferization write to a large variable of which parts are updated">];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::bufferization::BufferizationDialect",
    "mlir::complex::ComplexDialect", "mlir::linalg::LinalgDialect",
    "mlir::tensor::TensorDialect", "spool::rt::RuntimeDialect"];
}

def AssignDestinationsPass
    : Pass<"spool-assign-destinations", "mlir::func::FuncOp"> {
  let summary = "Internal: say which buffer each carried tensor goes to";
  let description = [{
    A loop's tensor of static shape is computed in, or copied to, the buffer
    that the loop started with, so that no step allocates. One of dynamic shape
    gets a buffer that nothing else refers to. Run before
    `spool-bufferize`. Example: test/Conversion/assign-destinations.mlir
  }];
  let dependentDialects = ["mlir::bufferization::BufferizationDialect",
    "mlir::linalg::LinalgDialect", "mlir::arith::ArithDialect",
    "mlir::tensor::TensorDialect"];
}

def CutChainsPass : Pass<"spool-cut-chains", "mlir::func::FuncOp"> {
  let summary = "Internal: keep long chains of updates cheap to bufferize";
  let description = [{
    One-Shot Bufferize takes more than cubic time in the number of updates to one
    tensor. This shows it a long chain as short ones, which share their buffer
    all the same. Run directly before `spool-bufferize`.
    Example: test/Conversion/cut-chains.mlir
  }];
  let dependentDialects = ["mlir::bufferization::BufferizationDialect",
    "spool::rt::RuntimeDialect"];
}

def BufferizePass : Pass<"spool-bufferize", "mlir::ModuleOp"> {
  let summary = "Internal: give tensors buffers";
  let description = [{
    Runs One-Shot Bufferize, then copies each buffer for the runtime that has
    gaps, or that it keeps while compiled code may still overwrite it.
    Example: test/Conversion/bufferize.mlir
  }];
  let dependentDialects = ["mlir::bufferization::BufferizationDialect",
    "mlir::linalg::LinalgDialect", "mlir::memref::MemRefDialect",
    "mlir::scf::SCFDialect"];
}

def UseSlotsInPlacePass
    : Pass<"spool-use-slots-in-place", "mlir::func::FuncOp"> {
  let summary = "Internal: compute in a container's slot instead of a copy";
  let description = [{
    A producer writes straight to the slot, and a consumer reads from it.
    Declines if another op may reach the container meanwhile, and for items
    small enough for registers. Example: test/Conversion/use-slots-in-place.mlir
  }];
}

def MergeKernelsPass : Pass<"spool-merge-kernels", "mlir::func::FuncOp"> {
  let summary = "Internal: make one pass over neighbouring kernels' buffers";
  let description = [{
    Element-wise kernels and copies of one static shape in a loop become one
    kernel with several results, so that threads meet once and keep their rows.
    A kernel may wait past others that share no memory with it. Declines if two
    buffers overlap in any but the same elements.
    Example: test/Conversion/merge-kernels.mlir
  }];
  let dependentDialects = ["mlir::linalg::LinalgDialect"];
}

def JournalWritesPass : Pass<"spool-journal-writes", "mlir::func::FuncOp"> {
  let summary = "Internal: let a failed call undo its writes to variables";
  let description = [{
    Before each write that may reach a variable which is updated in place, has
    the runtime record what it overwrites. No later pass may move or add such a
    write. Example: test/Conversion/journal-writes.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::memref::MemRefDialect", "spool::rt::RuntimeDialect"];
}

def ThreadRowsPass : Pass<"spool-thread-rows", "mlir::func::FuncOp"> {
  let summary = "Internal: run a whole loop on each group of independent rows";
  let description = [{
    Applies to a counted loop on buffers whose kernels never mix the rows of a
    batch, other than by adding them to a total. Threads then meet once for the
    loop instead of once for each kernel. Declines if the loop uses a container,
    if a check or a branch depends on a kernel, if a step is small, or if the
    weights are better divided among threads.
    Example: test/Conversion/thread-rows.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::linalg::LinalgDialect", "mlir::memref::MemRefDialect",
    "spool::rt::RuntimeDialect"];
}

def PlanBuffersPass : Pass<"spool-plan-buffers", "mlir::func::FuncOp"> {
  let summary = "Internal: take allocations out of loops";
  let description = [{
    A buffer of static size that stays within its block goes on the stack if it
    is small, and is otherwise allocated before the outermost loop. Such buffers
    share memory when their lives do not overlap.
    Example: test/Conversion/plan-buffers.mlir
  }];
  let dependentDialects = ["mlir::memref::MemRefDialect"];
}

def CountReferencesPass : Pass<"spool-count-references", "mlir::func::FuncOp"> {
  let summary = "Internal: free each buffer and object after its last use";
  let description = [{
    Inserts `retain` and `release`. A last use that takes ownership, such as a
    list update or a yield, gets the reference itself, which is what lets a
    list change in place. Fails on an op that gives something whose owner it
    cannot know. Example: test/Conversion/count-references.mlir
  }];
  let dependentDialects = ["spool::rt::RuntimeDialect"];
}

def PollCancellationPass
    : Pass<"spool-poll-cancellation", "mlir::func::FuncOp"> {
  let summary = "Internal: let a call be cancelled between steps";
  let description = [{
    Checks the context's flag at the top of every loop. Run before kernels
    become loops. Example: test/Conversion/poll-cancellation.mlir
  }];
  let dependentDialects = ["spool::SpoolDialect", "spool::rt::RuntimeDialect"];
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

#endif // SPOOL_CONVERSION_PASSES_TD
