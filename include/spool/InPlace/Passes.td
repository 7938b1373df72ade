//===- Passes.td - Spool inside another compiler -----------*- tablegen -*-===//

#ifndef SPOOL_INPLACE_PASSES_TD
#define SPOOL_INPLACE_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerInPlacePass : Pass<"spool-lower-in-place", "mlir::ModuleOp"> {
  let summary = "Compile Spool's ops, and leave the rest of the module alone";
  let description = [{
    Each part of a block in which a container lives, and each other Spool op,
    goes through `spool-cpu-pipeline` and is replaced by calls to
    `libspool_runtime.so`. Ops of other dialects stay in their function and run
    in their order. A function with no Spool op or type does not change.
    [Embedding](embedding.md) has the rules.
    Example: test/Embed/lower-in-place.mlir
  }];
  let options = [
    Option<"optimize", "optimize", "bool", "true",
      "False gives ragged arrays and plain loops">,
    Option<"triple", "triple", "std::string", "",
      "Target triple, if not the host's">,
    Option<"cpu", "cpu", "std::string", "", "Target CPU, if not the host's">];
}

#endif // SPOOL_INPLACE_PASSES_TD
