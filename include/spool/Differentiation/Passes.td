//===- Passes.td - Differentiation -------------------------*- tablegen -*-===//

#ifndef SPOOL_DIFFERENTIATION_PASSES_TD
#define SPOOL_DIFFERENTIATION_PASSES_TD

include "mlir/Pass/PassBase.td"

def DifferentiatePass : Pass<"spool-differentiate", "mlir::ModuleOp"> {
  let summary = "Replace each vjp by a call of a function that computes it";
  let description = [{
    The new function runs a copy of the callee, and then goes back through it.
    Its loops record on lists what the way back needs. Only values that depend
    on an argument of `wrt`, and that a result of `of` depends on, are
    differentiated. An op among those that has no rule is an error. The result
    can be differentiated again. Run before `spool-normalize`.
    [Gradients](gradients.md) gives the rules.
    Example: test/Differentiation/loops.mlir
  }];
}

#endif // SPOOL_DIFFERENTIATION_PASSES_TD
