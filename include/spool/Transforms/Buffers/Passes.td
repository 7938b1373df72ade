//===- Passes.td - Passes that give tensors buffers --------*- tablegen -*-===//

#ifndef SPOOL_TRANSFORMS_BUFFERS_PASSES_TD
#define SPOOL_TRANSFORMS_BUFFERS_PASSES_TD

include "mlir/Pass/PassBase.td"

def CarryWindowsPass : Pass<"spool-carry-windows", "mlir::func::FuncOp"> {
  let summary = "Internal: carry a tensor that grows or shrinks as a window";
  let description = [{
    A loop that slices what it carries, pads it or concatenates to it, carries a
    buffer and the bounds of a window on it instead. A slice moves the bounds. A concat
    writes next to the window, and moves to a buffer half as large again when
    there is no room, so a row costs constant time on average.
    Example: test/Transforms/Buffers/carry-windows.mlir
  }];
  let dependentDialects = ["mlir::arith::ArithDialect",
    "mlir::bufferization::BufferizationDialect", "mlir::linalg::LinalgDialect",
    "mlir::scf::SCFDialect", "mlir::tensor::TensorDialect",
    "spool::SpoolDialect", "spool::rt::RuntimeDialect"];
}

def AssignDestinationsPass
    : Pass<"spool-assign-destinations", "mlir::func::FuncOp"> {
  let summary = "Internal: say which buffer each carried tensor goes to";
  let description = [{
    A loop's tensor of static shape is computed in, or copied to, the buffer
    that the loop started with, so that no step allocates. One of dynamic shape
    gets a buffer that nothing else refers to. Run before
    `spool-bufferize`. Example: test/Transforms/Buffers/assign-destinations.mlir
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
    Example: test/Transforms/Buffers/cut-chains.mlir
  }];
  let dependentDialects = ["mlir::bufferization::BufferizationDialect",
    "spool::rt::RuntimeDialect"];
}

def BufferizePass : Pass<"spool-bufferize", "mlir::ModuleOp"> {
  let summary = "Internal: give tensors buffers";
  let description = [{
    Runs One-Shot Bufferize, then copies each buffer for the runtime that has
    gaps, or that it keeps while compiled code may still overwrite it.
    Example: test/Transforms/Buffers/bufferize.mlir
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
    small enough for registers. Example: test/Transforms/Buffers/use-slots-in-place.mlir
  }];
}

def MergeKernelsPass : Pass<"spool-merge-kernels", "mlir::func::FuncOp"> {
  let summary = "Internal: make one pass over neighbouring kernels' buffers";
  let description = [{
    Element-wise kernels and copies of one static shape in a loop become one
    kernel with several results, so that threads meet once and keep their rows.
    A kernel may wait past others that share no memory with it. Declines if two
    buffers overlap in any but the same elements.
    Example: test/Transforms/Buffers/merge-kernels.mlir
  }];
  let dependentDialects = ["mlir::linalg::LinalgDialect"];
}

def JournalWritesPass : Pass<"spool-journal-writes", "mlir::func::FuncOp"> {
  let summary = "Internal: let a failed call undo its writes to variables";
  let description = [{
    Before each write that may reach a variable which is updated in place, has
    the runtime record what it overwrites. No later pass may move or add such a
    write. Example: test/Transforms/Buffers/journal-writes.mlir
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
    Example: test/Transforms/Buffers/thread-rows.mlir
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
    Example: test/Transforms/Buffers/plan-buffers.mlir
  }];
  let dependentDialects = ["mlir::memref::MemRefDialect"];
}

def CountReferencesPass : Pass<"spool-count-references", "mlir::func::FuncOp"> {
  let summary = "Internal: free each buffer and object after its last use";
  let description = [{
    Inserts `retain` and `release`. A last use that takes ownership, such as a
    list update or a yield, gets the reference itself, which is what lets a
    list change in place. Fails on an op that gives something whose owner it
    cannot know. Example: test/Transforms/Buffers/count-references.mlir
  }];
  let dependentDialects = ["spool::rt::RuntimeDialect"];
}

def PollCancellationPass
    : Pass<"spool-poll-cancellation", "mlir::func::FuncOp"> {
  let summary = "Internal: let a call be cancelled between steps";
  let description = [{
    Checks the context's flag at the top of every loop. Run before kernels
    become loops. Example: test/Transforms/Buffers/poll-cancellation.mlir
  }];
  let dependentDialects = ["spool::SpoolDialect", "spool::rt::RuntimeDialect"];
}

def TimeNodesPass : Pass<"spool-time-nodes", "mlir::func::FuncOp"> {
  let summary = "Internal: tell a profile what runs, and how much work it is";
  let description = [{
    Puts runtime calls around each loop, routine and kernel that is large enough
    to time. Example: test/Transforms/Buffers/time-nodes.mlir
  }];
  let dependentDialects = ["spool::rt::RuntimeDialect",
                           "mlir::affine::AffineDialect"];
}

#endif // SPOOL_TRANSFORMS_BUFFERS_PASSES_TD
