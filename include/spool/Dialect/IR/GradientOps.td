//===- GradientOps.td - Asking for gradients ---------------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_IR_GRADIENTOPS_TD
#define SPOOL_DIALECT_IR_GRADIENTOPS_TD

include "spool/Dialect/IR/SpoolBase.td"
include "mlir/IR/SymbolInterfaces.td"

def Spool_VJPOp : Spool_Op<"vjp", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Call a function, and give its vector-Jacobian product";
  let description = [{
    Gives the results of `callee`, and then a gradient for each argument that
    `wrt` lists. Each result that `of` lists is weighted by its cotangent. The
    function's effects happen once. `spool-differentiate` replaces this op.

    With a `budget` in bytes, a loop that would store more keeps checkpoints and
    computes the rest again. [Gradients](gradients.md) gives the rules.

    - (C1) The arguments and the first results have the function's types.
    - (C2) `of` and `wrt` name floats or complex numbers, or tensors or lists
      of those. Each cotangent and gradient has the type of what it belongs to.
    - (R1) Each cotangent has the shape of its result.

    ```mlir
    %y, %dw = spool.vjp @f(%x, %w) of [0] wrt [1] by(%dy)
        : (tensor<3xf32>, tensor<3xf32>) by (f32) -> (f32, tensor<3xf32>)
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$arguments,
    Variadic<AnyType>:$cotangents, DenseI64ArrayAttr:$of, DenseI64ArrayAttr:$wrt,
    OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$budget);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $callee `(` $arguments `)` `of` $of `wrt` $wrt `by` `(` $cotangents `)`
    attr-dict `:` `(` type($arguments) `)` `by` ` ` `(` type($cotangents) `)`
    `->` `(` type($results) `)`
  }];
}

def Spool_StopGradientOp : Spool_Op<"stop_gradient",
    [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "Give a value that counts as a constant in a gradient";
  let description = [{
    Models `StopGradient`. `spool-normalize` replaces it by its operand.

    ```mlir
    %fixed = spool.stop_gradient %x : tensor<3xf32>
    ```
  }];
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Spool_CustomGradientOp : Spool_Op<"custom_gradient",
    [Pure, AttrSizedOperandSegments,
     RangedTypesMatchWith<"the results have the values' types", "values",
                          "results", "::llvm::to_vector($_self)">]> {
  let summary = "Give values, and say what their gradient is";
  let description = [{
    The results are `values`. Their gradient goes to `inputs`, and not to
    `values`, by one of three means. `spool-normalize` replaces the op by
    `values`.

    - The region takes a cotangent for each result, and yields a gradient for
      each input. It may use any value from outside, and runs only in a
      gradient.
    - `rule` names a formula. With `same`, each input gets the cotangent of the
      one result. `cholesky` is that of a factor of the one input. `solve`,
      `lower_solve` and `upper_solve` are those of X in A X = B, for inputs A
      and B with one batch shape.
    - With `refusal`, a gradient that needs this op is an error with that text.

    Its rules:

    - (C1) Exactly one of the three is given.
    - (C2) The region or the rule suits the types of the results and inputs.

    ```mlir
    %y = spool.custom_gradient %rounded : f32 of(%x : f32) {
    ^bb0(%dy: f32):
      spool.yield %dy : f32
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values, Variadic<AnyType>:$inputs,
    OptionalAttr<StrAttr>:$rule, OptionalAttr<StrAttr>:$refusal);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region MaxSizedRegion<1>:$backward);
  let assemblyFormat = [{
    $values `:` type($values) `of` `(` $inputs `:` type($inputs) `)`
    (`rule` $rule^)? (`refusal` $refusal^)? ($backward^)? attr-dict-with-keyword
  }];
  let hasRegionVerifier = 1;
}

def Spool_YieldOp : Spool_Op<"yield",
    [Pure, Terminator, HasParent<"CustomGradientOp">]> {
  let summary = "End the region of a custom gradient";
  let description = [{
    Gives the gradient of each input.

    ```mlir
    spool.yield %dx : f32
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$gradients);
  let assemblyFormat = "$gradients attr-dict `:` type($gradients)";
}

#endif // SPOOL_DIALECT_IR_GRADIENTOPS_TD
