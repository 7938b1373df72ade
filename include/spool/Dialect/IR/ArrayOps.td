//===- ArrayOps.td - Ops on TensorArrays and stacks --------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_IR_ARRAYOPS_TD
#define SPOOL_DIALECT_IR_ARRAYOPS_TD

include "spool/Dialect/IR/SpoolBase.td"
include "spool/Dialect/IR/SpoolInterfaces.td"

// Reads change an array too: they clear slots and forbid later writes.
defvar UpdatedArray = Arg<Spool_ArrayType, "", [MemRead, MemWrite]>;
defvar UpdatedStack = Arg<Spool_StackType, "", [MemRead, MemWrite]>;

def Spool_ArrayCreateOp : Spool_Op<"array_create",
    [Spool_MayFail, Spool_MakeOp]> {
  let summary = "Make a TensorArray";
  let description = [{
    Makes a new array of `size` unwritten slots each time it runs. Models
    `TensorArrayV3`.

    - `element_shape` must fit every value written. When it is fully known an
      unwritten slot reads as zeros.
    - `dynamic_size` lets a write, scatter or split grow the array.
    - `clear_after_read`, true unless given, allows one read of each slot.
    - `identical_element_shapes` narrows `element_shape` at each write.
    - `tensor_array_name` is only a label: arrays never share by name.
    - `slab` keeps all elements in one buffer, which changes no result.

    - (C1) `element_shape` is compatible with the item type.
    - (C2) A slab's item type has a static shape.
    - (R1) `size` is not negative.

    ```mlir
    %a = spool.array_create %n {element_shape = array<i64: 4>} : !spool.array<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Index:$size,
    OptionalAttr<Spool_ShapeAttr>:$element_shape,
    UnitAttr:$dynamic_size,
    DefaultValuedAttr<BoolAttr, "true">:$clear_after_read,
    UnitAttr:$identical_element_shapes,
    OptionalAttr<StrAttr>:$tensor_array_name,
    UnitAttr:$slab);
  let results = (outs Res<Spool_ArrayType, "", [MemAlloc]>:$array);
  let assemblyFormat = "$size attr-dict `:` qualified(type($array))";
  let extraClassDeclaration = HasShapeAttribute;
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Spool_ArrayReadOp : Spool_Op<"array_read", [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Read one slot of an array";
  let description = [{
    Gives the value in slot `index`. Models `TensorArrayReadV3`.

    - (C1) The result is compatible with the item type.
    - (R1) `index` is in range. An accumulator grows instead.
    - (R2) An earlier read has not cleared the slot.
    - (R3) An unwritten slot has a fully known shape, and gives zeros.

    ```mlir
    %x = spool.array_read %a[%i] : !spool.array<tensor<4xf32>> -> tensor<4xf32>
    ```
  }];
  let arguments = (ins UpdatedArray:$array, Index:$index);
  let results = (outs Spool_Tensor:$value);
  let assemblyFormat = [{
    $array `[` $index `]` attr-dict `:` qualified(type($array)) `->` type($value)
  }];
}

def Spool_ArrayWriteOp : Spool_Op<"array_write",
    [Spool_MayFail, Spool_WriteOp]> {
  let summary = "Write one slot of an array";
  let description = [{
    Stores `value` in slot `index`, or adds it to that slot of an accumulator.
    Models `TensorArrayWriteV3`.

    - (C1) `value` is compatible with the item type.
    - (R1) `index` is not negative, and is below the size unless the array grows.
    - (R2) The slot has not been read, nor, outside an accumulator, written.
    - (R3) `value` fits the element shape, and has the exact shape of what it
      is added to.

    ```mlir
    spool.array_write %x, %a[%i] : tensor<4xf32>, !spool.array<tensor<4xf32>>
    ```
  }];
  let arguments = (ins UpdatedArray:$array, Index:$index, Spool_Tensor:$value);
  let assemblyFormat = [{
    $value `,` $array `[` $index `]` attr-dict `:` type($value) `,`
    qualified(type($array))
  }];
}

def Spool_ArrayScatterOp : Spool_Op<"array_scatter",
    [Spool_MayFail, Spool_WriteOp]> {
  let summary = "Write the rows of a tensor to slots of an array";
  let description = [{
    Writes row `k` of `value` to slot `indices[k]`, in order, under the rules
    of `array_write`: a repeated index is a second write. Models
    `TensorArrayScatterV3`.

    - (C1) The rows of `value` are compatible with the item type.
    - (C2, R1) There is one index for each row.

    ```mlir
    spool.array_scatter %rows, %a[%to] : tensor<3x4xf32>, !spool.array<tensor<4xf32>>[tensor<3xi32>]
    ```
  }];
  let arguments = (ins UpdatedArray:$array, Spool_Indices:$indices,
                       Spool_Tensor:$value);
  let assemblyFormat = [{
    $value `,` $array `[` $indices `]` attr-dict `:` type($value) `,`
    qualified(type($array)) `` `[` type($indices) `]`
  }];
  let extraClassDeclaration = MovesRows;
}

def Spool_ArrayGatherOp : Spool_Op<"array_gather",
    [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Stack slots of an array into a tensor";
  let description = [{
    Reads the slots at `indices`, under the rules of `array_read`, as the rows
    of the result. `element_shape` is merged into the array's for good. Models
    `TensorArrayGatherV3`.

    - (C1) The rows of the result are compatible with the item type.
    - (C2) There is one index for each row.
    - (R1) The elements have one shape.
    - (R2) Gathering nothing needs a full `element_shape` on this op, or is
      `Unimplemented`.

    ```mlir
    %rows = spool.array_gather %a[%at] : !spool.array<tensor<4xf32>>[tensor<3xi32>] -> tensor<3x4xf32>
    ```
  }];
  let arguments = (ins UpdatedArray:$array, Spool_Indices:$indices,
                       OptionalAttr<Spool_ShapeAttr>:$element_shape);
  let results = (outs Spool_Tensor:$value);
  let assemblyFormat = [{
    $array `[` $indices `]` attr-dict `:` qualified(type($array)) ``
    `[` type($indices) `]` `->` type($value)
  }];
  let extraClassDeclaration = !strconcat(MovesRows, HasShapeAttribute);
}

def Spool_ArrayConcatOp : Spool_Op<"array_concat",
    [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Join all slots of an array along their first dimension";
  let description = [{
    Reads every slot, and also gives the number of rows of each. On an
    accumulator it covers the slots that the forward `array_split` made. Models
    `TensorArrayConcatV3`.

    - (C1) The result has rank 1 or more, and is compatible with the item type
      in all but its first dimension.
    - (R1) The elements agree in all but their first dimension.
    - (R2) Joining nothing needs a full `element_shape_except0`, or is
      `Unimplemented`.

    ```mlir
    %all, %lengths = spool.array_concat %a : !spool.array<tensor<?x4xf32>> -> tensor<?x4xf32>, tensor<?xi64>
    ```
  }];
  let arguments = (ins UpdatedArray:$array,
                       OptionalAttr<Spool_ShapeAttr>:$element_shape_except0);
  let results = (outs Spool_Tensor:$value, Spool_Lengths:$lengths);
  let assemblyFormat = [{
    $array attr-dict `:` qualified(type($array)) `->` type($value) `,`
    type($lengths)
  }];
  let extraClassDeclaration = MovesJoined;
}

def Spool_ArraySplitOp : Spool_Op<"array_split",
    [Spool_MayFail, Spool_WriteOp]> {
  let summary = "Cut a tensor into the slots of an array";
  let description = [{
    Writes the next `lengths[k]` rows of `value` to slot `k`, under the rules
    of `array_write`. Models `TensorArraySplitV3`.

    - (C1) `value` has rank 1 or more, and is compatible with the item type in
      all but its first dimension.
    - (R1) The lengths add up to the number of rows.
    - (R2) There is one length for each slot, once a dynamic array has grown.

    ```mlir
    spool.array_split %all, %a by %lengths : tensor<6x4xf32>, !spool.array<tensor<?x4xf32>> by tensor<3xi64>
    ```
  }];
  let arguments = (ins UpdatedArray:$array, Spool_Tensor:$value,
                       Spool_Lengths:$lengths);
  let assemblyFormat = [{
    $value `,` $array `by` $lengths attr-dict `:` type($value) `,`
    qualified(type($array)) `by` type($lengths)
  }];
  let extraClassDeclaration = MovesJoined;
}

def Spool_ArraySizeOp : Spool_Op<"array_size",
    [Spool_MayFail, Spool_ContainerOp]> {
  let summary = "Count the slots of an array";
  let description = [{
    Counts slots, written or not. Models `TensorArraySizeV3`.

    ```mlir
    %n = spool.array_size %a : !spool.array<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Arg<Spool_ArrayType, "", [MemRead]>:$array);
  let results = (outs Index:$size);
  let assemblyFormat = "$array attr-dict `:` qualified(type($array))";
}

def Spool_ArrayCloseOp : Spool_Op<"array_close", [Spool_ContainerOp]> {
  let summary = "Drop the contents of an array";
  let description = [{
    Afterwards every op on the array fails, except this one. Values already
    read and existing accumulators stay valid. Models `TensorArrayCloseV3`.

    ```mlir
    spool.array_close %a : !spool.array<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Arg<Spool_ArrayType, "", [MemWrite]>:$array);
  let assemblyFormat = "$array attr-dict `:` qualified(type($array))";
}

def Spool_ArrayGradOp : Spool_Op<"array_grad",
    [Spool_MayFail, Spool_ContainerOp]> {
  let summary = "Find or make the gradient accumulator of an array";
  let description = [{
    There is one accumulator for each array and `source`. Making it locks the
    array's size, and takes a snapshot of that size and of each slot's shape.
    Writes to an accumulator add up, an unwritten slot reads as zeros shaped
    like the forward slot, and reading always clears. Models
    `TensorArrayGradV3`.

    With `prefix` it models `TensorArrayGradWithShape`: those dimensions come
    before every slot's shape. Both forms share accumulators, and the first
    lookup decides the shapes.

    - (C1) The accumulator has the array's element type.
    - (C2) Its item type is compatible with the array's, after one dimension
      for each entry of `prefix`.
    - (R1) `array` is not itself an accumulator.

    ```mlir
    %g = spool.array_grad %a source "gradients" : !spool.array<tensor<4xf32>> -> !spool.array<tensor<4xf32>>
    ```
  }];
  let arguments = (ins UpdatedArray:$array, StrAttr:$source,
                       Optional<Spool_Indices>:$prefix);
  let results = (outs Spool_ArrayType:$accumulator);
  let assemblyFormat = [{
    $array `source` $source (`prefix` `(` $prefix^ `:` type($prefix) `)`)?
    attr-dict `:` qualified(type($array)) `->` qualified(type($accumulator))
  }];
  let hasVerifier = 1;
}

def Spool_StackCreateOp : Spool_Op<"stack_create", [Spool_MakeOp]> {
  let summary = "Make a stack";
  let description = [{
    Makes an empty stack for up to `max_size` items, or any number if that is
    negative. `slab` is as for `array_create`. Models `StackV2`.

    - (C1) A slab's item type has a static shape.

    ```mlir
    %s = spool.stack_create %limit : !spool.stack<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Index:$max_size, UnitAttr:$slab);
  let results = (outs Res<Spool_StackType, "", [MemAlloc]>:$stack);
  let assemblyFormat = "$max_size attr-dict `:` qualified(type($stack))";
  let hasCanonicalizeMethod = 1;
}

def Spool_StackPushOp : Spool_Op<"stack_push", [Spool_MayFail, Spool_WriteOp]> {
  let summary = "Put an item on a stack";
  let description = [{
    Models `StackPushV2`.

    - (C1) `value` is compatible with the item type.
    - (R1) The stack is not full.

    ```mlir
    spool.stack_push %x, %s : tensor<4xf32>, !spool.stack<tensor<4xf32>>
    ```
  }];
  let arguments = (ins UpdatedStack:$stack, Spool_StackItem:$value);
  let assemblyFormat = [{
    $value `,` $stack attr-dict `:` type($value) `,` qualified(type($stack))
  }];
}

def Spool_StackPopOp : Spool_Op<"stack_pop", [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Take the newest item off a stack";
  let description = [{
    Models `StackPopV2`.

    - (C1) The result is compatible with the item type.
    - (R1) The stack is not empty.

    ```mlir
    %x = spool.stack_pop %s : !spool.stack<tensor<4xf32>> -> tensor<4xf32>
    ```
  }];
  let arguments = (ins UpdatedStack:$stack);
  let results = (outs Spool_StackItem:$value);
  let assemblyFormat =
    "$stack attr-dict `:` qualified(type($stack)) `->` type($value)";
  let hasCanonicalizeMethod = 1;
}

def Spool_StackCloseOp : Spool_Op<"stack_close", [Spool_ContainerOp]> {
  let summary = "Drop the contents of a stack";
  let description = [{
    Afterwards a push or a pop fails. Models `StackCloseV2`.

    ```mlir
    spool.stack_close %s : !spool.stack<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Arg<Spool_StackType, "", [MemWrite]>:$stack);
  let assemblyFormat = "$stack attr-dict `:` qualified(type($stack))";
}

#endif // SPOOL_DIALECT_IR_ARRAYOPS_TD
