// The run-time rules of arrays and stacks.
// A function has the name of its rule. The op that must fail is at "here".

// RUN: %python %S/Inputs/run_each.py %s | FileCheck %s --match-full-lines --implicit-check-not={{.}}
// RUN: %python %S/Inputs/run_each.py %s -O0 | FileCheck %s --match-full-lines --implicit-check-not={{.}}

!vectors = !spool.array<tensor<?xf32>>
!matrices = !spool.array<tensor<?x?xf32>>
!stack = !spool.stack<tensor<?xf32>>

// CHECK-LABEL: @array_create_r1
// CHECK-NEXT: error: InvalidArgument: here: an array cannot have size -1
func.func @array_create_r1() {
  %minus1 = arith.constant -1 : index
  %a = spool.array_create %minus1 : !vectors loc("here")
  return
}

// CHECK-LABEL: @array_read_r1
// CHECK-NEXT: error: InvalidArgument: here: slot 2 is out of range for an array of size 2
func.func @array_read_r1() -> tensor<?xf32> {
  %c2 = arith.constant 2 : index
  %a = spool.array_create %c2 {element_shape = array<i64: 2>} : !vectors
  %x = spool.array_read %a[%c2] : !vectors -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_read_r1_accumulator_grows
// CHECK-NEXT: result0: float32[2]
// CHECK-NEXT: [0, 0]
func.func @array_read_r1_accumulator_grows() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = spool.array_create %c1 {element_shape = array<i64: 2>} : !vectors
  %g = spool.array_grad %a source "gradients" : !vectors -> !vectors
  %x = spool.array_read %g[%c2] : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_read_r2
// CHECK-NEXT: error: InvalidArgument: here: slot 0 was cleared by an earlier read; set clear_after_read=False to read it again
func.func @array_read_r2() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = spool.array_create %c1 : !vectors
  spool.array_write %pair, %a[%c0] : tensor<2xf32>, !vectors
  %first = spool.array_read %a[%c0] : !vectors -> tensor<?xf32>
  %x = spool.array_read %a[%c0] : !vectors -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_read_r3
// CHECK-NEXT: error: InvalidArgument: here: slot 0 has not been written, and the element shape [?] is not known well enough to make zeros
func.func @array_read_r3() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = spool.array_create %c1 {element_shape = array<i64: -1>} : !vectors
  %x = spool.array_read %a[%c0] : !vectors -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_read_r3_gives_zeros
// CHECK-NEXT: result0: float32[2]
// CHECK-NEXT: [0, 0]
func.func @array_read_r3_gives_zeros() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = spool.array_create %c1 {element_shape = array<i64: 2>} : !vectors
  %x = spool.array_read %a[%c0] : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_write_r1_negative
// CHECK-NEXT: error: InvalidArgument: here: slot -1 is out of range for an array of size 1
func.func @array_write_r1_negative() {
  %c1 = arith.constant 1 : index
  %minus1 = arith.constant -1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = spool.array_create %c1 {dynamic_size} : !vectors
  spool.array_write %pair, %a[%minus1] : tensor<2xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @array_write_r1_past_the_end
// CHECK-NEXT: error: InvalidArgument: here: slot 1 is out of range for an array of size 1; set dynamic_size=True to let it grow
func.func @array_write_r1_past_the_end() {
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = spool.array_create %c1 : !vectors
  spool.array_write %pair, %a[%c1] : tensor<2xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @array_write_r1_grows
// CHECK-NEXT: result0: float32[2]
// CHECK-NEXT: [1, 2]
func.func @array_write_r1_grows() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = spool.array_create %c1 {dynamic_size} : !vectors
  spool.array_write %pair, %a[%c2] : tensor<2xf32>, !vectors
  %x = spool.array_read %a[%c2] : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_write_r2_read
// CHECK-NEXT: error: InvalidArgument: here: cannot write slot 0, which has already been read
func.func @array_write_r2_read() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = spool.array_create %c1 {element_shape = array<i64: 2>} : !vectors
  %x = spool.array_read %a[%c0] : !vectors -> tensor<?xf32>
  spool.array_write %pair, %a[%c0] : tensor<2xf32>, !vectors loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_write_r2_written
// CHECK-NEXT: error: InvalidArgument: here: cannot write slot 0, which has already been written or read
func.func @array_write_r2_written() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = spool.array_create %c1 : !vectors
  spool.array_write %pair, %a[%c0] : tensor<2xf32>, !vectors
  spool.array_write %pair, %a[%c0] : tensor<2xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @array_write_r2_accumulator_adds
// CHECK-NEXT: result0: float32[2]
// CHECK-NEXT: [2, 4]
func.func @array_write_r2_accumulator_adds() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %a = spool.array_create %c1 : !vectors
  %g = spool.array_grad %a source "gradients" : !vectors -> !vectors
  spool.array_write %pair, %g[%c0] : tensor<2xf32>, !vectors
  spool.array_write %pair, %g[%c0] : tensor<2xf32>, !vectors
  %x = spool.array_read %g[%c0] : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_write_r3_element_shape
// CHECK-NEXT: error: InvalidArgument: here: a value of shape [3] does not fit the element shape [2]
func.func @array_write_r3_element_shape() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %a = spool.array_create %c1 {element_shape = array<i64: 2>} : !vectors
  spool.array_write %triple, %a[%c0] : tensor<3xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @array_write_r3_added_to
// CHECK-NEXT: error: InvalidArgument: here: cannot add a value of shape [3] to slot 0, which has shape [2]
func.func @array_write_r3_added_to() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %a = spool.array_create %c1 : !vectors
  %g = spool.array_grad %a source "gradients" : !vectors -> !vectors
  spool.array_write %pair, %g[%c0] : tensor<2xf32>, !vectors
  spool.array_write %triple, %g[%c0] : tensor<3xf32>, !vectors loc("here")
  return
}

// CHECK-LABEL: @array_scatter_r1
// CHECK-NEXT: error: InvalidArgument: here: there are 3 indices for a value of shape [2, 2]
func.func @array_scatter_r1() {
  %c3 = arith.constant 3 : index
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %to_known = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %to = tensor.cast %to_known : tensor<3xi32> to tensor<?xi32>
  %a = spool.array_create %c3 : !vectors
  spool.array_scatter %rows, %a[%to] : tensor<2x2xf32>, !vectors[tensor<?xi32>] loc("here")
  return
}

// CHECK-LABEL: @array_gather_r1
// CHECK-NEXT: error: InvalidArgument: here: cannot gather slot 1 of shape [3] into rows of shape [2]
func.func @array_gather_r1() -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %at = arith.constant dense<[0, 1]> : tensor<2xi32>
  %a = spool.array_create %c2 : !vectors
  spool.array_write %pair, %a[%c0] : tensor<2xf32>, !vectors
  spool.array_write %triple, %a[%c1] : tensor<3xf32>, !vectors
  %x = spool.array_gather %a[%at] : !vectors[tensor<2xi32>] -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @array_gather_r2
// CHECK-NEXT: error: Unimplemented: here: gathering nothing needs a fully known element shape, but got [*]
func.func @array_gather_r2() -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %at = arith.constant dense<> : tensor<0xi32>
  %a = spool.array_create %c2 {element_shape = array<i64: 2>} : !vectors
  %x = spool.array_gather %a[%at] : !vectors[tensor<0xi32>] -> tensor<?x?xf32> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @array_concat_r1
// CHECK-NEXT: error: InvalidArgument: here: cannot concatenate slot 1 of shape [2, 3] with rows of shape [2]
func.func @array_concat_r1() -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %wide = arith.constant dense<1.0> : tensor<2x3xf32>
  %a = spool.array_create %c2 : !matrices
  spool.array_write %rows, %a[%c0] : tensor<2x2xf32>, !matrices
  spool.array_write %wide, %a[%c1] : tensor<2x3xf32>, !matrices
  %x, %lengths = spool.array_concat %a : !matrices -> tensor<?x?xf32>, tensor<?xi64> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @array_concat_r2
// CHECK-NEXT: error: Unimplemented: here: concatenating nothing needs a fully known row shape, but got [*]
func.func @array_concat_r2() -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %a = spool.array_create %c0 : !matrices
  %x, %lengths = spool.array_concat %a : !matrices -> tensor<?x?xf32>, tensor<?xi64> loc("here")
  return %x : tensor<?x?xf32>
}

// CHECK-LABEL: @array_split_r1
// CHECK-NEXT: error: InvalidArgument: here: the lengths add up to 2, but the value has shape [3]
func.func @array_split_r1() {
  %c2 = arith.constant 2 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %lengths = arith.constant dense<[1, 1]> : tensor<2xi64>
  %a = spool.array_create %c2 : !vectors
  spool.array_split %triple, %a by %lengths : tensor<3xf32>, !vectors by tensor<2xi64> loc("here")
  return
}

// CHECK-LABEL: @array_split_r2
// CHECK-NEXT: error: InvalidArgument: here: there are 2 lengths for an array of size 1
func.func @array_split_r2() {
  %c1 = arith.constant 1 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %lengths = arith.constant dense<[1, 2]> : tensor<2xi64>
  %a = spool.array_create %c1 : !vectors
  spool.array_split %triple, %a by %lengths : tensor<3xf32>, !vectors by tensor<2xi64> loc("here")
  return
}

// CHECK-LABEL: @array_split_r2_grows
// CHECK-NEXT: result0: float32[2]
// CHECK-NEXT: [2, 3]
func.func @array_split_r2_grows() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %triple = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %lengths = arith.constant dense<[1, 2]> : tensor<2xi64>
  %a = spool.array_create %c1 {dynamic_size} : !vectors
  spool.array_split %triple, %a by %lengths : tensor<3xf32>, !vectors by tensor<2xi64>
  %x = spool.array_read %a[%c1] : !vectors -> tensor<?xf32>
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @array_grad_r1
// CHECK-NEXT: error: InvalidArgument: here: a gradient accumulator has no gradient of its own
func.func @array_grad_r1() {
  %c1 = arith.constant 1 : index
  %a = spool.array_create %c1 : !vectors
  %g = spool.array_grad %a source "gradients" : !vectors -> !vectors
  %h = spool.array_grad %g source "gradients" : !vectors -> !vectors loc("here")
  return
}

// CHECK-LABEL: @stack_push_r1
// CHECK-NEXT: error: InvalidArgument: here: the stack is full at its max_size of 1
func.func @stack_push_r1() {
  %c1 = arith.constant 1 : index
  %pair = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %s = spool.stack_create %c1 : !stack
  spool.stack_push %pair, %s : tensor<2xf32>, !stack
  spool.stack_push %pair, %s : tensor<2xf32>, !stack loc("here")
  return
}

// CHECK-LABEL: @stack_pop_r1
// CHECK-NEXT: error: InvalidArgument: here: cannot pop an empty stack
func.func @stack_pop_r1() -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %s = spool.stack_create %c1 : !stack
  %x = spool.stack_pop %s : !stack -> tensor<?xf32> loc("here")
  return %x : tensor<?xf32>
}
