//===- Passes.td - Target-independent passes ---------------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_TRANSFORMS_PASSES_TD
#define SPOOL_DIALECT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Spool_Pass<string flag> : PassBase<flag, "::spool::GuardedPass"> {
  let dependentDialects = ["mlir::affine::AffineDialect",
    "mlir::arith::ArithDialect", "mlir::complex::ComplexDialect",
    "mlir::linalg::LinalgDialect", "mlir::scf::SCFDialect",
    "mlir::tensor::TensorDialect", "spool::SpoolDialect"];
}

def NormalizePass : Spool_Pass<"spool-normalize"> {
  let summary = "Bring a program to the form that Spool's passes expect";
  let description = [{
    Turns `affine` loops and `cf` branches into `scf`, and `index` ops into `arith`.
    Checks the sizes that a `tensor.cast` asserts, and turns arithmetic on whole
    tensors, named `linalg` ops and `cf.assert` into `linalg.generic` and
    `spool.check`. A kernel that may write only part of its destination, or whose
    body has effects, becomes plain loops. An `scf.for` with a narrow counter
    counts in `index`. `linalg.softmax`, `pack` and `unpack`, `tensor.gather`
    and `scatter` are spelled out, with checks of sizes and indices. Then it
    puts each op that relies on a check behind a `spool.guard`, so that
    upstream's passes are safe to run. Stops and custom gradients become their
    values. Run first, or after `spool-differentiate`.
    Example: test/Dialect/Transforms/normalize.mlir
  }];
  let options = [Option<"keepsStops", "keep-stops", "bool", "false",
    "Leave stops and custom gradients, so that the result can be differentiated">];
}

def SimplifyPass : Spool_Pass<"spool-simplify"> {
  let summary = "Canonicalize without assuming that sizes agree";
  let description = [{
    Applies those of upstream's canonicalization patterns that take no cast or
    `linalg` op as proof of its operands' sizes. So unlike `canonicalize` it needs
    no guards, and folds across them. It leaves no `arith.select` of whole tensors,
    buffers or containers, since a branch can take one over without sharing it.
    Example: test/Dialect/Transforms/simplify.mlir
  }];
}

def CountLoopsPass : Spool_Pass<"spool-count-loops"> {
  let summary = "Turn a while loop with a known trip count into a for loop";
  let description = [{
    Applies when the condition is a conjunction of invariants and of bounds on
    counters with constant steps. The new loop counts from 0 by 1, and every
    counter is computed from that. Declines if the condition has effects or
    depends on data, or if a counter could overflow as it passes a constant
    limit. With any other limit, a counter that does so is an `Unimplemented`
    error after the loop. A counter or a condition may be a tensor of one
    element. An `scf.for` around kernels or containers gets the same form, and
    loses the counters that it carries. Clamps that change no step's index are
    dropped. Example: test/Dialect/Transforms/count-loops.mlir
  }];
}

def OrderListUpdatesPass : Spool_Pass<"spool-order-list-updates"> {
  let summary = "Keep list updates from copying the list";
  let description = [{
    Moves reads of a list ahead of its update, so that the old list is dead and
    the update happens in place. Adding a list that has one slot set, as the
    gradient of a read does, becomes `list_accumulate`.
    Example: test/Dialect/Transforms/order-list-updates.mlir
  }];
}

def PromoteListsPass : Spool_Pass<"spool-promote-lists"> {
  let summary = "Replace a list of fixed length by a tensor";
  let description = [{
    Reads of a list made from a tensor become slices of it. A reserved list of
    static items that is only set and then stacked becomes a tensor that is
    updated in place, and so do the lists of a loop's gradient. A scatter or a
    gather of the slots 0, 1, 2 and so on counts as unstacking or stacking. Each
    access keeps its bounds check. Run after `spool-count-loops`.
    Example: test/Dialect/Transforms/promote-lists.mlir
  }];
}

def PromoteArraysPass : Spool_Pass<"spool-promote-arrays"> {
  let summary = "Replace an array that cannot be misused by a tensor";
  let description = [{
    Applies to an array that is unstacked from a tensor and then only read, and
    to one that a counted loop fills in order and that is then stacked. Declines
    if a slot might be written or cleared twice, or if the array grows. The
    indices that stack or unstack it may be a constant, a list of elements, a
    `tensor.generate` or a kernel, through casts, offsets and idle clamps. A
    gradient accumulator that is used in those ways is promoted too, and any
    other keeps its array as it is. Run after `spool-count-loops`.
    Example: test/Dialect/Transforms/promote-arrays.mlir
  }];
}

def KeepOnlySizesPass : Spool_Pass<"spool-keep-only-sizes"> {
  let summary = "Push the sizes of items that are only measured";
  let description = [{
    The gradient of a concat in a loop stores each operand to learn its length,
    which takes quadratic memory if the operand grows. A list or stack whose
    popped items are only asked for their sizes gets those instead. Run before
    `spool-promote-tapes`. Example: test/Dialect/Transforms/keep-only-sizes.mlir
  }];
}

def PromoteTapesPass : Spool_Pass<"spool-promote-tapes"> {
  let summary = "Replace the stacks that a loop's gradient reads by tensors";
  let description = [{
    Applies to a list or stack of static items that one counted loop pushes to
    once a step, and that another pops once a step. An item is not stored if it
    is never read, if the first loop's results hold it anyway, or if it is
    cheaper to compute again. Run after the other promotions, and run them
    again afterwards. Example: test/Dialect/Transforms/promote-tapes.mlir
  }];
}

def SelectStoragePass : Spool_Pass<"spool-select-storage"> {
  let summary = "Choose between slab and ragged storage";
  let description = [{
    Marks a container `slab` if its items have one static shape and are used one
    at a time. It stays ragged, sharing its items rather than copying them, if
    they vary in shape, are large or only move in bulk. Run after the
    promotions: for each container that they have left, a remark says what
    stopped them.
    Example: test/Dialect/Transforms/select-storage.mlir
  }];
}

def AddSparseTermsPass : Spool_Pass<"spool-add-sparse-terms"> {
  let summary = "Add only the parts of a term that are not zero";
  let description = [{
    The gradient of `x[i]`, a window or a lookup is a tensor of zeros with some
    parts put in. Adding it to a total becomes an update of those parts, also
    through reshapes, transposes, branches and inner loops. So the gradient of a
    loop that indexes takes time in proportion to its steps. Declines if the term
    has another reader or the total is small. A float total takes a scatter's
    terms one by one only in a loop that does nothing else with it, and is then
    carried in wider floats unless they are few. Run before `spool-fuse-kernels`.
    Example: test/Dialect/Transforms/add-sparse-terms.mlir
  }];
  let options = [Option<"hasFloat64", "float64", "bool", "true",
    "Allow a total in f64, without which a long scatter of f32 is added densely">];
}

def HoistInvariantsPass : Spool_Pass<"spool-hoist-invariants"> {
  let summary = "Compute before a loop what does not change in it";
  let description = [{
    Moves only work that is safe whether or not the loop runs and its checks
    pass: scalar arithmetic, and kernels and views of static shape.
    Example: test/Dialect/Transforms/hoist-invariants.mlir
  }];
}

def StandardizeStepsPass : Spool_Pass<"spool-standardize-steps"> {
  let summary = "Give a step's rows and products the form that other passes know";
  let description = [{
    In a loop, a slice of one entry becomes a row of the first dimension. A
    contraction becomes a product of two matrices if reshapes can make it one,
    and starts from a `linalg.fill` if it starts from zeros. Reshapes and
    transposes between a sum and its total go away, and so do zeros that the loop
    overwrites. Needs static sizes in a step. Run after `spool-hoist-invariants`,
    and before products are hoisted or sunk.
    Example: test/Dialect/Transforms/standardize-steps.mlir
  }];
}

def MatchSizesPass : Spool_Pass<"spool-match-sizes"> {
  let summary = "Add a version of a function for inputs whose sizes agree";
  let description = [{
    If a loop compares dynamic dimensions of different inputs, as a broadcast
    does, the function tests once whether they are equal. The version for that
    case has one value for them, so its loops keep their shapes and their
    containers are promoted. Run before `spool-promote-tapes`.
    Example: test/Dialect/Transforms/match-sizes.mlir
  }];
}

def HoistMatmulsPass : Spool_Pass<"spool-hoist-matmuls"> {
  let summary = "Multiply all steps' inputs by their weights before the loop";
  let description = [{
    `x[t] @ w` becomes one large product, also when it is hidden in
    `concat(x[t], h) @ w`. The weights may be on either side, and `t` may be
    clamped. Declines if a step has enough rows of its own to use the weights
    well. Run after promotion and `spool-standardize-steps`.
    Example: test/Dialect/Transforms/hoist-matmuls.mlir
  }];
  let options = [Option<"anyRows", "any-rows", "bool", "false",
    "Hoist however many rows a step has, even an unknown number">];
}

def TabulateMatmulsPass : Spool_Pass<"spool-tabulate-matmuls"> {
  let summary = "Multiply a constant embedding by its weights when compiling";
  let description = [{
    In a loop, `table[token] @ w` becomes a row of `table @ w`, if both are `f32`
    constants. Declines if that would take long or make the model much larger.
    Example: test/Dialect/Transforms/tabulate-matmuls.mlir
  }];
}

def FuseKernelsPass : Spool_Pass<"spool-fuse-kernels"> {
  let summary = "Merge element-wise kernels into their consumers";
  let description = [{
    Fuses a producer that has one consumer and would not be computed twice, also
    through slices and dimensions of size 1. Constants and broadcasts fuse into
    every consumer. A sum that is added to a loop's accumulator starts from it.
    A cheap kernel whose rows a loop reads one by one moves into the loop.
    Example: test/Dialect/Transforms/fuse-kernels.mlir
  }];
}

def SinkSumsPass : Spool_Pass<"spool-sink-sums"> {
  let summary = "Add up a loop's weight gradients after the loop";
  let description = [{
    `total += transpose(a[t]) @ g[t]` becomes one large product after the loop,
    which records `a` and `g` unless they are rows of a tensor already. Other
    sums of what is recorded, such as a bias's gradient, move with it. Declines
    if the loop reads the total, if the total is small, or if the records would
    be much larger than what the loop reads. Run after `spool-fuse-kernels`.
    Example: test/Dialect/Transforms/sink-sums.mlir
  }];
  let options = [Option<"maxRows", "max-rows", "int64_t", "64",
    "Leave a product in the loop if a step has more rows than this">,
    Option<"anyRows", "any-rows", "bool", "false",
    "Sink however many rows a step has, even an unknown number">];
}

def DropGuardsPass : Pass<"spool-drop-guards", "mlir::ModuleOp"> {
  let summary = "Internal: take out the guards for a run of Spool's passes";
  let description = [{
    No pass adds any again until `spool-add-guards`, which saves each the work.
    Example: test/Dialect/Transforms/guards.mlir
  }];
  let dependentDialects = ["spool::SpoolDialect"];
}

def AddGuardsPass : Pass<"spool-add-guards", "mlir::ModuleOp"> {
  let summary = "Internal: put in the guards that upstream's passes need";
  let description = [{
    Guards the indices, sizes and tensors of dynamic shape of each op that is not
    plainly safe, and the loops that upstream's patterns would rewrite wrongly.
    Example: test/Dialect/Transforms/guards.mlir
  }];
  let dependentDialects = ["spool::SpoolDialect"];
}

def CheckCallsPass : Pass<"spool-check-calls", "mlir::ModuleOp"> {
  let summary = "Internal: refuse a module that the inliner cannot take";
  let description = [{
    Fails on an unregistered op with a region, whose uses of functions the
    inliner cannot know, and on calls that would add more than 2^22 ops to a
    function. Changes nothing. Example: test/Dialect/Transforms/check-calls.mlir
  }];
}

def CheckTypesPass : Pass<"spool-check-types", "mlir::ModuleOp"> {
  let summary = "Internal: refuse the types that no target can hold";
  let description = [{
    Fails on scalable vectors, `i0`, `tf32`, tensors and buffers of anything but
    numbers and vectors, unranked tensors of an element that the runtime lacks,
    and a new buffer with a layout. Changes nothing.
    Example: test/Dialect/Transforms/check-types.mlir
  }];
}

def ReadResourcesPass : Pass<"spool-read-resources", "mlir::ModuleOp"> {
  let summary = "Internal: turn `dense_resource` constants into `dense` ones";
  let description = [{
    Upstream lowers only some resources, and folds none. Fails on one that has
    no data, or not as much as its type needs. Leaves the weights that the
    compiler keeps outside the code.
    Example: test/Dialect/Transforms/read-resources.mlir
  }];
}

#endif // SPOOL_DIALECT_TRANSFORMS_PASSES_TD
