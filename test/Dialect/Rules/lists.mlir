// The run-time rules of lists.
// A function has the name of its rule. The op that must fail is at "here".

// RUN: %python %S/Inputs/run_each.py %s | FileCheck %s --match-full-lines --implicit-check-not={{.}}
// RUN: %python %S/Inputs/run_each.py %s -O0 | FileCheck %s --match-full-lines --implicit-check-not={{.}}

!vectors = !spool.list<tensor<?xf32>>
!matrices = !spool.list<tensor<?x?xf32>>

// CHECK-LABEL: @list_reserve_r1
// CHECK-NEXT: error: InvalidArgument: here: a list cannot have length -1
func.func @list_reserve_r1() {
  %minus1 = arith.constant -1 : index
  %l = spool.list_reserve %minus1 : !vectors loc("here")
  return
}

// CHECK-LABEL: @list_scatter_r1
// CHECK-NEXT: error: InvalidArgument: here: there are 3 indices for a value of shape [2, 2]
func.func @list_scatter_r1() {
  %c3 = arith.constant 3 : index
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %to_known = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %to = tensor.cast %to_known : tensor<3xi32> to tensor<?xi32>
  %l = spool.list_scatter %rows[%to] size %c3 : tensor<2x2xf32>[tensor<?xi32>] -> !vectors loc("here")
  return
}

// CHECK-LABEL: @list_scatter_r2
// CHECK-NEXT: error: InvalidArgument: here: slot 2 is out of range for a list of length 2
func.func @list_scatter_r2() {
  %c2 = arith.constant 2 : index
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %to = arith.constant dense<[0, 2]> : tensor<2xi32>
  %l = spool.list_scatter %rows[%to] size %c2 : tensor<2x2xf32>[tensor<2xi32>] -> !vectors loc("here")
  return
}

// CHECK-LABEL: @list_split_r1
// CHECK-NEXT: error: InvalidArgument: here: the lengths add up to 2, but the value has shape [3]
func.func @list_split_r1() {
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %lengths = arith.constant dense<[1, 1]> : tensor<2xi64>
  %l = spool.list_split %triple by %lengths : tensor<3xf32> by tensor<2xi64> -> !vectors loc("here")
  return
}

// CHECK-LABEL: @list_set_r1_negative
// CHECK-NEXT: error: InvalidArgument: here: slot -1 is out of range for a list of length 1
func.func @list_set_r1_negative() {
  %c1 = arith.constant 1 : index
  %minus1 = arith.constant -1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_set %pair, %l[%minus1] {grow} : tensor<2xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_set_r1_past_the_end
// CHECK-NEXT: error: InvalidArgument: here: slot 1 is out of range for a list of length 1
func.func @list_set_r1_past_the_end() {
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_set %pair, %l[%c1] : tensor<2xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_set_r1_grows
// CHECK-NEXT: result0: float32[2]
// CHECK-NEXT: [1, 2]
func.func @list_set_r1_grows() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_set %pair, %l[%c2] {grow} : tensor<2xf32>, !vectors
  %x = spool.list_get %m[%c2] : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @list_set_r2
// CHECK-NEXT: error: InvalidArgument: here: a value of shape [3] does not fit the element shape [2]
func.func @list_set_r2() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %l = spool.list_reserve %c1 shape(%c2) : !vectors
  %m = spool.list_set %triple, %l[%c0] : tensor<3xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_accumulate_r1
// CHECK-NEXT: error: InvalidArgument: here: slot 1 is out of range for a list of length 1
func.func @list_accumulate_r1() {
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_accumulate %pair, %l[%c1] : tensor<2xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_accumulate_r2_element_shape
// CHECK-NEXT: error: InvalidArgument: here: a value of shape [3] does not fit the element shape [2]
func.func @list_accumulate_r2_element_shape() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %l = spool.list_reserve %c1 shape(%c2) : !vectors
  %m = spool.list_accumulate %triple, %l[%c0] : tensor<3xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_accumulate_r2_added_to
// CHECK-NEXT: error: InvalidArgument: here: cannot add a value of shape [3] to slot 0, which has shape [2]
func.func @list_accumulate_r2_added_to() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_set %pair, %l[%c0] : tensor<2xf32>, !vectors
  %n = spool.list_accumulate %triple, %m[%c0] : tensor<3xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_push_r1
// CHECK-NEXT: error: InvalidArgument: here: the list is full at its max_num_elements of 1
func.func @list_push_r1() {
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %l = spool.list_empty %c1 : !vectors
  %m = spool.list_push %pair, %l : tensor<2xf32>, !vectors
  %n = spool.list_push %pair, %m : tensor<2xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_push_r2
// CHECK-NEXT: error: InvalidArgument: here: a value of shape [3] does not fit the element shape [2]
func.func @list_push_r2() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %l = spool.list_empty %c1 shape(%c2) : !vectors
  %m = spool.list_push %triple, %l : tensor<3xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @list_pop_r1
// CHECK-NEXT: error: InvalidArgument: here: cannot pop an empty list
func.func @list_pop_r1() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %l = spool.list_empty %c1 : !vectors
  %m, %x = spool.list_pop %l : !vectors -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @list_pop_r2
// CHECK-NEXT: error: InvalidArgument: here: slot 0 is not set, and the element shape [?] is not known well enough to make zeros
func.func @list_pop_r2() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %minus1 = arith.constant -1 : index
  %l = spool.list_reserve %c1 shape(%minus1) : !vectors
  %m, %x = spool.list_pop %l : !vectors -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @list_pop_r2_merges_shapes
// CHECK-NEXT: result0: float32[2]
// CHECK-NEXT: [0, 0]
func.func @list_pop_r2_merges_shapes() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %minus1 = arith.constant -1 : index
  %l = spool.list_reserve %c1 shape(%minus1) : !vectors
  %m, %x = spool.list_pop %l shape(%c2) : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @list_resize_r1
// CHECK-NEXT: error: InvalidArgument: here: a list cannot have length -1
func.func @list_resize_r1() {
  %c1 = arith.constant 1 : index
  %minus1 = arith.constant -1 : index
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_resize %l to %minus1 : !vectors loc("here")
  return
}

// CHECK-LABEL: @list_scatter_into_r1
// CHECK-NEXT: error: InvalidArgument: here: there are 3 indices for a value of shape [2, 2]
func.func @list_scatter_into_r1() {
  %c3 = arith.constant 3 : index
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %to_known = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %to = tensor.cast %to_known : tensor<3xi32> to tensor<?xi32>
  %l = spool.list_reserve %c3 : !vectors
  %m = spool.list_scatter_into %rows, %l[%to] : tensor<2x2xf32>, !vectors[tensor<?xi32>] loc("here")
  return
}

// CHECK-LABEL: @list_scatter_into_r2
// CHECK-NEXT: error: InvalidArgument: here: slot -1 is out of range for a list of length 2
func.func @list_scatter_into_r2() {
  %c2 = arith.constant 2 : index
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %to = arith.constant dense<[0, -1]> : tensor<2xi32>
  %l = spool.list_reserve %c2 : !vectors
  %m = spool.list_scatter_into %rows, %l[%to] : tensor<2x2xf32>, !vectors[tensor<2xi32>] loc("here")
  return
}

// CHECK-LABEL: @list_add_r1_lengths
// CHECK-NEXT: error: InvalidArgument: here: cannot add lists of lengths 1 and 2
func.func @list_add_r1_lengths() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_reserve %c2 : !vectors
  %sum = spool.list_add %l, %m : !vectors loc("here")
  return
}

// CHECK-LABEL: @list_add_r1_element_shapes
// CHECK-NEXT: error: InvalidArgument: here: shape [3] is incompatible with the element shape [2]
func.func @list_add_r1_element_shapes() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %l = spool.list_reserve %c1 shape(%c2) : !vectors
  %m = spool.list_reserve %c1 shape(%c3) : !vectors
  %sum = spool.list_add %l, %m : !vectors loc("here")
  return
}

// CHECK-LABEL: @list_add_r2
// CHECK-NEXT: error: InvalidArgument: here: cannot add a value of shape [3] to slot 0, which has shape [2]
func.func @list_add_r2() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %l = spool.list_reserve %c1 : !vectors
  %m = spool.list_set %pair, %l[%c0] : tensor<2xf32>, !vectors
  %n = spool.list_set %triple, %l[%c0] : tensor<3xf32>, !vectors
  %sum = spool.list_add %m, %n : !vectors loc("here")
  return
}

// CHECK-LABEL: @list_get_r1
// CHECK-NEXT: error: InvalidArgument: here: slot 1 is out of range for a list of length 1
func.func @list_get_r1() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %l = spool.list_reserve %c1 shape(%c2) : !vectors
  %x = spool.list_get %l[%c1] : !vectors -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @list_get_r2
// CHECK-NEXT: error: InvalidArgument: here: slot 0 is not set, and the element shape [?] is not known well enough to make zeros
func.func @list_get_r2() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %minus1 = arith.constant -1 : index
  %l = spool.list_reserve %c1 shape(%minus1) : !vectors
  %x = spool.list_get %l[%c0] : !vectors -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @list_get_r2_borrows_a_shape
// CHECK-NEXT: result0: float32[3]
// CHECK-NEXT: [0, 0, 0]
func.func @list_get_r2_borrows_a_shape() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %minus1 = arith.constant -1 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %l = spool.list_reserve %c2 shape(%minus1) : !vectors
  %m = spool.list_set %triple, %l[%c1] : tensor<3xf32>, !vectors
  %x = spool.list_get %m[%c0] : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @list_gather_r1
// CHECK-NEXT: error: InvalidArgument: here: slot 2 is out of range for a list of length 2
func.func @list_gather_r1() -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %at = arith.constant dense<[0, 2]> : tensor<2xi32>
  %l = spool.list_reserve %c2 shape(%c2) : !vectors
  %x = spool.list_gather %l[%at] : !vectors[tensor<2xi32>] -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @list_gather_r2_two_shapes
// CHECK-NEXT: error: InvalidArgument: here: slot 1 has shape [3], but expected [2]
func.func @list_gather_r2_two_shapes() -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %at = arith.constant dense<[0, 1]> : tensor<2xi32>
  %l = spool.list_reserve %c2 : !vectors
  %m = spool.list_set %pair, %l[%c0] : tensor<2xf32>, !vectors
  %n = spool.list_set %triple, %m[%c1] : tensor<3xf32>, !vectors
  %x = spool.list_gather %n[%at] : !vectors[tensor<2xi32>] -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @list_gather_r2_unknown_shape
// CHECK-NEXT: error: InvalidArgument: here: the element shape [?] is not fully known, and no slot that is set completes it
func.func @list_gather_r2_unknown_shape() -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %minus1 = arith.constant -1 : index
  %at = arith.constant dense<[0, 1]> : tensor<2xi32>
  %l = spool.list_reserve %c2 shape(%minus1) : !vectors
  %x = spool.list_gather %l[%at] : !vectors[tensor<2xi32>] -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @list_stack_r1
// CHECK-NEXT: error: InvalidArgument: here: expected a list of length 3, but got one of length 2
func.func @list_stack_r1() -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %l = spool.list_reserve %c2 shape(%c2) : !vectors
  %x = spool.list_stack %l {num_elements = 3} : !vectors -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @list_stack_r2_two_shapes
// CHECK-NEXT: error: InvalidArgument: here: slot 1 has shape [3], but expected [2]
func.func @list_stack_r2_two_shapes() -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %l = spool.list_reserve %c2 : !vectors
  %m = spool.list_set %pair, %l[%c0] : tensor<2xf32>, !vectors
  %n = spool.list_set %triple, %m[%c1] : tensor<3xf32>, !vectors
  %x = spool.list_stack %n : !vectors -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @list_stack_r2_unknown_shape
// CHECK-NEXT: error: InvalidArgument: here: the element shape [?] is not fully known, and no slot that is set completes it
func.func @list_stack_r2_unknown_shape() -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %minus1 = arith.constant -1 : index
  %l = spool.list_reserve %c2 shape(%minus1) : !vectors
  %x = spool.list_stack %l : !vectors -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @list_concat_r1
// CHECK-NEXT: error: InvalidArgument: here: cannot concatenate slot 1 of shape [2, 3] with parts of shape [?, 2]
func.func @list_concat_r1() -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %wide = arith.constant dense<1.0> : tensor<2x3xf32>
  %none = arith.constant dense<> : tensor<0xi64>
  %l = spool.list_reserve %c2 : !matrices
  %m = spool.list_set %rows, %l[%c0] : tensor<2x2xf32>, !matrices
  %n = spool.list_set %wide, %m[%c1] : tensor<2x3xf32>, !matrices
  %x, %lengths = spool.list_concat %n leading(%none : tensor<0xi64>)
    : !matrices -> tensor<?x?xf32>, tensor<?xi64> loc("here")
  return %x : tensor<?x?xf32>
}
