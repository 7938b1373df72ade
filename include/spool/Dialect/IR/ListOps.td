//===- ListOps.td - Ops on TensorLists ---------------------*- tablegen -*-===//

#ifndef SPOOL_DIALECT_IR_LISTOPS_TD
#define SPOOL_DIALECT_IR_LISTOPS_TD

include "spool/Dialect/IR/SpoolBase.td"
include "spool/Dialect/IR/SpoolInterfaces.td"

// A list op's shape is known only at run time, so it is a run of operands.
// `has_shape` tells a scalar's empty shape from an unknown rank.
defvar ShapeArguments = (ins Variadic<Index>:$shape, UnitAttr:$has_shape);
defvar ShapeFormat = " (`shape` $has_shape^ `(` $shape `)`)? attr-dict `:` ";

class Spool_ListSourceOp<string mnemonic, dag operands, list<Trait> traits = []>
    : Spool_Op<mnemonic, [Spool_MayFail, Spool_MakeOp] # traits> {
  let arguments = !con(operands, ShapeArguments, (ins UnitAttr:$slab));
  let results = (outs Spool_ListType:$list);
  let hasCanonicalizeMethod = 1;
}

class Spool_ListUpdateOp<string mnemonic, list<Trait> traits>
    : Spool_Op<mnemonic,
               [Spool_MayFail, AllTypesMatch<["list", "updated"]>] # traits> {
  let results = (outs Spool_ListType:$updated);
}

//===----------------------------------------------------------------------===//
// Making lists
//===----------------------------------------------------------------------===//

def Spool_ListEmptyOp : Spool_ListSourceOp<"list_empty",
    (ins Index:$max_size)> {
  let summary = "Make a list with no slots";
  let description = [{
    The list takes up to `max_size` pushes, or any number if that is -1. Models
    `EmptyTensorList`.

    In every op that makes a list, `shape` is the list's element shape, which
    each stored value must fit, and `slab` is as for `array_create`.

    - (C1) A slab's item type has a static shape.

    ```mlir
    %l = spool.list_empty %limit shape(%c4) : !spool.list<tensor<4xf32>>
    ```
  }];
  let assemblyFormat = !strconcat("$max_size", ShapeFormat,
    "qualified(type($list))");
  let extraClassDeclaration = HasShapeOperands;
}

def Spool_ListReserveOp : Spool_ListSourceOp<"list_reserve",
    (ins Index:$size)> {
  let summary = "Make a list of unset slots";
  let description = [{
    Models `TensorListReserve`.

    - (R1) `size` is not negative.

    ```mlir
    %l = spool.list_reserve %n shape(%c4) : !spool.list<tensor<4xf32>>
    ```
  }];
  let assemblyFormat = !strconcat("$size", ShapeFormat,
    "qualified(type($list))");
  let extraClassDeclaration = HasShapeOperands;
}

def Spool_ListFromTensorOp : Spool_ListSourceOp<"list_from_tensor",
    (ins Spool_Tensor:$value), [Spool_WriteOp]> {
  let summary = "Make a list of the rows of a tensor";
  let description = [{
    Models `TensorListFromTensor`.

    - (C1) The rows of `value` are compatible with the item type.

    ```mlir
    %l = spool.list_from_tensor %rows : tensor<3x4xf32> -> !spool.list<tensor<4xf32>>
    ```
  }];
  let assemblyFormat = !strconcat("$value", ShapeFormat,
    "type($value) `->` qualified(type($list))");
  let extraClassDeclaration = !strconcat(MovesRows, HasShapeOperands);
}

def Spool_ListScatterOp : Spool_ListSourceOp<"list_scatter",
    (ins Spool_Tensor:$value, Spool_Indices:$indices, Index:$size),
    [Spool_WriteOp]> {
  let summary = "Make a list with the rows of a tensor in given slots";
  let description = [{
    The list has `size` slots or, if that is -1, as many as the indices need.
    The last row for a repeated index wins. Models `TensorListScatterV2`.

    - (C1) The rows of `value` are compatible with the item type.
    - (C2, R1) There is one index for each row.
    - (R2) Each index is in range.

    ```mlir
    %l = spool.list_scatter %rows[%to] size %n : tensor<3x4xf32>[tensor<3xi32>] -> !spool.list<tensor<4xf32>>
    ```
  }];
  let assemblyFormat = !strconcat("$value `[` $indices `]` `size` $size", ShapeFormat,
    "type($value) `` `[` type($indices) `]` `->` qualified(type($list))");
  let extraClassDeclaration = !strconcat(MovesRows, HasShapeOperands);
}

def Spool_ListSplitOp : Spool_ListSourceOp<"list_split",
    (ins Spool_Tensor:$value, Spool_Lengths:$lengths), [Spool_WriteOp]> {
  let summary = "Make a list by cutting a tensor";
  let description = [{
    Slot `k` holds the next `lengths[k]` rows. Models `TensorListSplit`.

    - (C1) `value` has rank 1 or more, and is compatible with the item type in
      all but its first dimension.
    - (R1) The lengths add up to the number of rows.

    ```mlir
    %l = spool.list_split %all by %lengths : tensor<6x4xf32> by tensor<3xi64> -> !spool.list<tensor<?x4xf32>>
    ```
  }];
  let assemblyFormat = !strconcat("$value `by` $lengths", ShapeFormat,
    "type($value) `by` type($lengths) `->` qualified(type($list))");
  let extraClassDeclaration = !strconcat(MovesJoined, HasShapeOperands);
}

//===----------------------------------------------------------------------===//
// Updating lists
//===----------------------------------------------------------------------===//

def Spool_ListSetOp : Spool_ListUpdateOp<"list_set", [Spool_WriteOp]> {
  let summary = "Replace one slot of a list";
  let description = [{
    Models `TensorListSetItem`; `grow` is its `resize_if_index_out_of_bounds`.

    - (C1) `value` is compatible with the item type.
    - (R1) `index` is not negative, and is below the length unless `grow` is set.
    - (R2) `value` fits the list's element shape.

    ```mlir
    %next = spool.list_set %x, %l[%i] : tensor<4xf32>, !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list, Index:$index, Spool_Item:$value,
                       UnitAttr:$grow);
  let assemblyFormat = [{
    $value `,` $list `[` $index `]` attr-dict `:` type($value) `,`
    qualified(type($list))
  }];
  let extraClassDeclaration =
    ChangesLength<"getGrow() ? ::std::nullopt : ::std::optional<int64_t>(0)">.by;
  let hasCanonicalizeMethod = 1;
}

def Spool_ListAccumulateOp : Spool_ListUpdateOp<"list_accumulate",
    [Spool_WriteOp]> {
  let summary = "Add a tensor to one slot of a list";
  let description = [{
    An unset slot counts as zero. This is `list_add` with a list that has one
    slot set, at the cost of that slot alone.

    - (C1) `value` is compatible with the item type.
    - (R1) `index` is in range.
    - (R2) `value` fits the list's element shape, and has the exact shape of
      what it is added to.

    ```mlir
    %next = spool.list_accumulate %x, %l[%i] : tensor<4xf32>, !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list, Index:$index, Spool_Tensor:$value);
  let assemblyFormat = [{
    $value `,` $list `[` $index `]` attr-dict `:` type($value) `,`
    qualified(type($list))
  }];
  let extraClassDeclaration = ChangesLength<"0">.by;
}

def Spool_ListPushOp : Spool_ListUpdateOp<"list_push", [Spool_WriteOp]> {
  let summary = "Append an item to a list";
  let description = [{
    Takes amortised constant time. Models `TensorListPushBack`.

    - (C1) `value` is compatible with the item type.
    - (R1) The list is below its `max_size`.
    - (R2) `value` fits the list's element shape.

    ```mlir
    %next = spool.list_push %x, %l : tensor<4xf32>, !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list, Spool_Item:$value);
  let assemblyFormat = [{
    $value `,` $list attr-dict `:` type($value) `,`
    qualified(type($list))
  }];
  let extraClassDeclaration = ChangesLength<"1">.by;
  let hasCanonicalizeMethod = 1;
}

def Spool_ListPopOp : Spool_ListUpdateOp<"list_pop", [Spool_ReadOp]> {
  let summary = "Take the last item off a list";
  let description = [{
    An unset slot gives zeros of the list's shape merged with `shape`. Models
    `TensorListPopBack`.

    - (C1) The result is compatible with the item type.
    - (R1) The list is not empty.
    - (R2) For an unset slot, the merged shape is fully known.

    ```mlir
    %rest, %x = spool.list_pop %l : !spool.list<tensor<4xf32>> -> tensor<4xf32>
    ```
  }];
  let arguments = !con((ins Spool_ListType:$list), ShapeArguments);
  let results = (outs Spool_ListType:$updated, Spool_Item:$value);
  let assemblyFormat = !strconcat("$list", ShapeFormat,
    "qualified(type($list)) `->` type($value)");
  let extraClassDeclaration =
    !strconcat(ChangesLength<"-1">.by, HasShapeOperands);
  let hasCanonicalizeMethod = 1;
}

def Spool_ListResizeOp : Spool_ListUpdateOp<"list_resize",
    [Spool_ContainerOp]> {
  let summary = "Change the length of a list";
  let description = [{
    New slots are unset, and cut ones are forgotten. Models `TensorListResize`.

    - (R1) `size` is not negative.

    ```mlir
    %next = spool.list_resize %l to %n : !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list, Index:$size);
  let assemblyFormat = [{
    $list `to` $size attr-dict `:` qualified(type($list))
  }];
  let hasCanonicalizeMethod = 1;
}

def Spool_ListScatterIntoOp : Spool_ListUpdateOp<"list_scatter_into",
    [Spool_WriteOp]> {
  let summary = "Replace slots of a list with the rows of a tensor";
  let description = [{
    The list grows to hold the largest index. Models
    `TensorListScatterIntoExistingList`.

    - (C1) The rows of `value` are compatible with the item type.
    - (C2, R1) There is one index for each row.
    - (R2) No index is negative.

    ```mlir
    %next = spool.list_scatter_into %rows, %l[%to] : tensor<3x4xf32>, !spool.list<tensor<4xf32>>[tensor<3xi32>]
    ```
  }];
  let arguments = (ins Spool_ListType:$list, Spool_Indices:$indices,
                       Spool_Tensor:$value);
  let assemblyFormat = [{
    $value `,` $list `[` $indices `]` attr-dict `:` type($value) `,`
    qualified(type($list)) `` `[` type($indices) `]`
  }];
  let extraClassDeclaration = MovesRows;
}

def Spool_ListAddOp : Spool_Op<"list_add",
    [Spool_MayFail, Spool_ContainerOp,
     AllTypesMatch<["list", "other", "updated"]>]> {
  let summary = "Add two lists slot by slot";
  let description = [{
    An unset slot counts as zero. Models `AddN` on lists.

    - (R1) The lists have one length and compatible element shapes.
    - (R2) Slots that are set in both have one shape.

    ```mlir
    %sum = spool.list_add %l, %m : !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list, Spool_ListType:$other);
  let results = (outs Spool_ListType:$updated);
  let assemblyFormat = [{
    $list `,` $other attr-dict `:` qualified(type($list))
  }];
  let extraClassDeclaration = ChangesLength<"0">.by;
}

def Spool_ListZerosLikeOp : Spool_Op<"list_zeros_like",
    [NoMemoryEffect, AllTypesMatch<["list", "zeros"]>, Spool_ContainerOp]> {
  let summary = "Make a list of zeros shaped like another";
  let description = [{
    Keeps the length, the shapes and which slots are set. Models `ZerosLike` on
    a list.

    ```mlir
    %zeros = spool.list_zeros_like %l : !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list);
  let results = (outs Spool_ListType:$zeros);
  let assemblyFormat = [{
    $list attr-dict `:` qualified(type($list))
  }];
  let extraClassDeclaration = ChangesLength<"0">.by;
  let hasFolder = 1;
}

//===----------------------------------------------------------------------===//
// Reading lists
//===----------------------------------------------------------------------===//

def Spool_ListGetOp : Spool_Op<"list_get", [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Read one slot of a list";
  let description = [{
    An unset slot gives zeros of the list's shape merged with `shape` and, if
    that leaves it partly unknown, with the shapes of the set slots. Models
    `TensorListGetItem`.

    - (C1) The result is compatible with the item type.
    - (R1) `index` is in range.
    - (R2) For an unset slot, the merged shape is fully known.

    ```mlir
    %x = spool.list_get %l[%i] : !spool.list<tensor<4xf32>> -> tensor<4xf32>
    ```
  }];
  let arguments = !con((ins Spool_ListType:$list, Index:$index), ShapeArguments);
  let results = (outs Spool_Item:$value);
  let assemblyFormat = !strconcat("$list `[` $index `]`", ShapeFormat,
    "qualified(type($list)) `->` type($value)");
  let extraClassDeclaration = HasShapeOperands;
  let hasCanonicalizeMethod = 1;
}

def Spool_ListGatherOp : Spool_Op<"list_gather",
    [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Stack slots of a list into a tensor";
  let description = [{
    Unset slots give zeros, which may borrow the shape of the set slots that
    are gathered. Models `TensorListGather`.

    - (C1) The rows of the result are compatible with the item type.
    - (C2) There is one index for each row.
    - (R1) Each index is in range.
    - (R2) The elements have one, fully known shape.

    ```mlir
    %rows = spool.list_gather %l[%at] : !spool.list<tensor<4xf32>>[tensor<3xi32>] -> tensor<3x4xf32>
    ```
  }];
  let arguments = !con((ins Spool_ListType:$list, Spool_Indices:$indices),
                       ShapeArguments);
  let results = (outs Spool_Tensor:$value);
  let assemblyFormat = !strconcat("$list `[` $indices `]`", ShapeFormat,
    "qualified(type($list)) `` `[` type($indices) `]` `->` type($value)");
  let extraClassDeclaration = !strconcat(MovesRows, HasShapeOperands);
}

def Spool_ListStackOp : Spool_Op<"list_stack", [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Stack all slots of a list into a tensor";
  let description = [{
    Unset slots give zeros, as in `list_get`. Models `TensorListStack`.

    - (C1) The rows of the result are compatible with the item type.
    - (C2) The result has `num_elements` rows, if that is given.
    - (R1) The length is `num_elements`, if that is given.
    - (R2) The elements have one, fully known shape.

    ```mlir
    %rows = spool.list_stack %l : !spool.list<tensor<4xf32>> -> tensor<?x4xf32>
    ```
  }];
  let arguments = !con((ins Spool_ListType:$list), ShapeArguments,
    (ins OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$num_elements));
  let results = (outs Spool_Tensor:$value);
  let assemblyFormat = !strconcat("$list", ShapeFormat,
    "qualified(type($list)) `->` type($value)");
  let extraClassDeclaration = !strconcat(MovesRows, HasShapeOperands);
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Spool_ListConcatOp : Spool_Op<"list_concat",
    [Spool_MayFail, Spool_ReadOp]> {
  let summary = "Join all slots of a list along their first dimension";
  let description = [{
    Also gives the number of rows of each slot. An unset slot has as many rows
    of zeros as the shape or `leading_dims` says, or else as all the set slots
    have. Models `TensorListConcatV2`.

    - (C1) The result has rank 1 or more, and is compatible with the item type
      in all but its first dimension.
    - (R1) The elements agree in all but their first dimension.

    ```mlir
    %all, %lengths = spool.list_concat %l leading(%none : tensor<0xi64>) : !spool.list<tensor<?x4xf32>> -> tensor<?x4xf32>, tensor<?xi64>
    ```
  }];
  let arguments = !con((ins Spool_ListType:$list, Spool_Lengths:$leading_dims),
                       ShapeArguments);
  let results = (outs Spool_Tensor:$value, Spool_Lengths:$lengths);
  let assemblyFormat = !strconcat("$list `leading` `(` $leading_dims `:` type($leading_dims) `)`", ShapeFormat,
    "qualified(type($list)) `->` type($value) `,` type($lengths)");
  let extraClassDeclaration = !strconcat(MovesJoined, HasShapeOperands);
}

def Spool_ListLengthOp : Spool_Op<"list_length",
    [NoMemoryEffect, Spool_ContainerOp]> {
  let summary = "Count the slots of a list";
  let description = [{
    Models `TensorListLength`.

    ```mlir
    %n = spool.list_length %l : !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list);
  let results = (outs Index:$size);
  let assemblyFormat = [{
    $list attr-dict `:` qualified(type($list))
  }];
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Spool_ListIsSetOp : Spool_Op<"list_is_set",
    [NoMemoryEffect, Spool_ContainerOp]> {
  let summary = "Say whether a slot of a list is set";
  let description = [{
    False for an index out of range. TensorFlow's optional is a list of one
    slot, and this op models `OptionalHasValue`.

    ```mlir
    %set = spool.list_is_set %l[%i] : !spool.list<tensor<4xf32>>
    ```
  }];
  let arguments = (ins Spool_ListType:$list, Index:$index);
  let results = (outs I1:$set);
  let assemblyFormat = [{
    $list `[` $index `]` attr-dict `:` qualified(type($list))
  }];
  let hasFolder = 1;
}

def Spool_ListElementShapeOp : Spool_Op<"list_element_shape",
    [NoMemoryEffect, Spool_ContainerOp]> {
  let summary = "Give the element shape that a list was made with";
  let description = [{
    A vector with -1 for unknown dimensions, or the scalar -1 if the rank is
    unknown. Models `TensorListElementShape`.

    - (C1) The result has rank 0 or 1.

    ```mlir
    %shape = spool.list_element_shape %l : !spool.list<tensor<4xf32>> -> tensor<*xi64>
    ```
  }];
  let arguments = (ins Spool_ListType:$list);
  let results = (outs TensorOf<[I64]>:$shape);
  let assemblyFormat = [{
    $list attr-dict `:` qualified(type($list)) `->` type($shape)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

#endif // SPOOL_DIALECT_IR_LISTOPS_TD
