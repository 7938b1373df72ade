//===- TensorOps.td - The ops that use no container --------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_IR_TENSOROPS_TD
#define SPOOL_DIALECT_IR_TENSOROPS_TD

include "spool/Dialect/IR/SpoolBase.td"

def Spool_CheckOp : Spool_Op<"check", [Spool_MayFail]> {
  let summary = "End the call with an error unless a condition holds";
  let description = [{
    The error has `code`, the name in the op's location, and `message` with
    each `{}` replaced by the next of `values`. The call frees what it
    allocated and the program stays usable.

    `{:K,R,N}` takes R sizes and then N elements, and shows the start of such a
    tensor as TensorFlow's `Assert` does. The reading K is `i` for signed
    integers, `u` for unsigned ones, `b` for bools, `f` or `d` for the bits of a
    `f32` or `f64`, `s` for the ids of strings, or `?`. `{:}` stands for `{`.

    - (C1) There are as many values as the message takes. Without values the
      message is taken as it is.

    ```mlir
    spool.check %ok, InvalidArgument, "index {} is past the end"(%i : index)
    ```
  }];
  let arguments = (ins I1:$condition, Spool_ErrorCode:$code, StrAttr:$message,
                       Variadic<AnySignlessIntegerOrIndex>:$values);
  let assemblyFormat = [{
    $condition `,` $code `,` $message (`` `(` $values^ `:` type($values) `)`)?
    attr-dict
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Spool_GuardOp : Spool_Op<"guard",
    [MemoryEffects<[MemRead<Spool_Status>]>, AllTypesMatch<["value", "result"]>]> {
  let summary = "Give a value once every earlier check has passed";
  let description = [{
    Upstream takes it for granted that indices are in range and that sizes
    agree, so it moves an access above the check that makes it safe, and draws
    conclusions about the operands of an op that never runs. An op that gets its
    operands from guards is proof against both. A guard reads the outcome of the
    call, so it stays behind each `check` and each other op that can fail, and
    inside its loop or branch. No folder sees through it, and it costs nothing
    at run time.

    `spool-normalize` adds the guards that a program needs.

    ```mlir
    %checked = spool.guard %i : index
    ```
  }];
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Spool_BiasAddOp : Spool_Op<"bias_add",
    [Spool_MayFail, AllTypesMatch<["value", "result"]>,
     AllElementTypesMatch<["value", "bias"]>]> {
  let summary = "Add a vector along the channel dimension";
  let description = [{
    The channel is the last dimension for `NHWC`, and dimension 1 at every rank
    for `NCHW`. TensorFlow's documentation calls it the third-to-the-last,
    which agrees with its kernel only at rank 4; this op follows the kernel.
    Models `BiasAdd`.

    - (C1) `value` holds numbers and has rank 2 or more.
    - (C2, R1) `bias` has one entry for each channel. It never broadcasts.

    ```mlir
    %y = spool.bias_add NCHW %x, %b : tensor<2x3x5xf32>, tensor<3xf32>
    ```
  }];
  let arguments = (ins Spool_RankedTensor:$value,
                       1DTensorOf<[Spool_Element]>:$bias,
                       Spool_DataFormat:$data_format);
  let results = (outs Spool_RankedTensor:$result);
  let assemblyFormat =
    "$data_format $value `,` $bias attr-dict `:` type($value) `,` type($bias)";
  let hasVerifier = 1;
}

def Spool_BiasAddGradOp : Spool_Op<"bias_add_grad",
    [Pure, AllElementTypesMatch<["backprop", "result"]>]> {
  let summary = "Sum over every dimension but the channel";
  let description = [{
    The channel is as in `bias_add`. 16-bit floats are summed in `f32` and
    rounded once, integers wrap, and an empty input gives zeros. Models
    `BiasAddGrad`.

    - (C1) `backprop` holds numbers and has rank 2 or more.
    - (C2) The result has the size of the channel dimension.

    ```mlir
    %db = spool.bias_add_grad NHWC %dy : tensor<8x3xf32> -> tensor<3xf32>
    ```
  }];
  let arguments = (ins Spool_RankedTensor:$backprop,
                       Spool_DataFormat:$data_format);
  let results = (outs 1DTensorOf<[Spool_Element]>:$result);
  let assemblyFormat =
    "$data_format $backprop attr-dict `:` type($backprop) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Spool_SparseSliceOp : Spool_Op<"sparse_slice",
    [Spool_MayFail, AllElementTypesMatch<["values", "output_values"]>]> {
  let summary = "Keep the entries of a sparse tensor that lie in a window";
  let description = [{
    Keeps the entries in `[start, start + size)`, in input order and shifted by
    `start`. Indices need not be sorted or distinct, and are not checked
    against `shape`. Models `SparseSlice`.

    - (C1, R1) There is one value for each row of `indices`.
    - (C2, R2) `shape`, `start` and `size` have one entry for each column.
    - (C3) The results have the columns of `indices`, and one value for each
      row.
    - (R3) `shape` and `size` are not negative.

    ```mlir
    %kept, %picked, %found = spool.sparse_slice %at, %x, %shape, %start, %size
        : (tensor<7x2xi64>, tensor<7xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)
        -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>)
    ```
  }];
  let arguments = (ins 2DTensorOf<[I64]>:$indices,
                       1DTensorOf<[Spool_Element]>:$values,
                       Spool_Lengths:$shape, Spool_Lengths:$start,
                       Spool_Lengths:$size);
  let results = (outs 2DTensorOf<[I64]>:$output_indices,
                      1DTensorOf<[Spool_Element]>:$output_values,
                      Spool_Lengths:$output_shape);
  let assemblyFormat =
    "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Spool_SparseSliceGradOp : Spool_Op<"sparse_slice_grad",
    [Spool_MayFail, AllElementTypesMatch<["backprop", "result"]>]> {
  let summary = "Send a sparse slice's gradient back to the input's entries";
  let description = [{
    In one forward pass, each row of `output_indices` claims the next row of
    `input_indices` that equals it plus `input_start`, which gets its gradient.
    The other rows get zero. Models `SparseSliceGrad`.

    - (C1, R1) There is one gradient for each row of `output_indices`.
    - (C2, R2) Both index matrices have one column for each entry of
      `input_start`.
    - (C3) The result has one entry for each row of `input_indices`.
    - (R3) Every output row claims an input row, or the error is `Internal`.

    ```mlir
    %dx = spool.sparse_slice_grad %dy, %at, %start, %kept
        : (tensor<3xf32>, tensor<7x2xi64>, tensor<2xi64>, tensor<3x2xi64>) -> tensor<7xf32>
    ```
  }];
  let arguments = (ins 1DTensorOf<[Spool_Element]>:$backprop,
                       2DTensorOf<[I64]>:$input_indices,
                       Spool_Lengths:$input_start,
                       2DTensorOf<[I64]>:$output_indices);
  let results = (outs 1DTensorOf<[Spool_Element]>:$result);
  let assemblyFormat =
    "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Spool_RoutineOp : Spool_Op<"routine", [Spool_MayFail]> {
  let summary = "Run a routine of the runtime on the host";
  let description = [{
    Stands for work that a library does better than generated loops, and for
    effects outside the model. [The routines](routines.md) have a page of their
    own. Routines run in order, once for each time that control reaches them.

    - (C1) `callee` names a routine.
    - (C2) The operands and results have the element types and ranks that the
      routine takes and gives.

    ```mlir
    %y = spool.routine "callback"(%number, %x)
        : (tensor<i64>, tensor<3xf32>) -> tensor<?xf32>
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<Spool_RankedTensor>:$inputs);
  let results = (outs Variadic<Spool_Tensor>:$outputs);
  let assemblyFormat = [{
    $callee `` `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)
  }];
  let extraClassDeclaration = [{
    /// What follows `spool` in the name of the runtime's function.
    llvm::StringRef getSymbolSuffix();
  }];
  let hasVerifier = 1;
}

#endif // SPOOL_DIALECT_IR_TENSOROPS_TD
