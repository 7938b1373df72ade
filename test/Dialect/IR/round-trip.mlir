// RUN: spool-opt %s | spool-opt | FileCheck %s
// RUN: spool-opt %s --emit-bytecode | spool-opt | FileCheck %s
// RUN: spool-opt %s --mlir-print-op-generic | spool-opt | FileCheck %s

!row = tensor<4xf32>
!rows = tensor<3x4xf32>
!indices = tensor<3xi32>
!array = !spool.array<!row>
!pieces = !spool.array<tensor<?x4xf32>>
!list = !spool.list<!row>

// CHECK-LABEL: @arrays
func.func @arrays(%n: index, %x: !row, %rows: !rows, %at: !indices, %lengths: tensor<2xi64>) {
  // CHECK: spool.array_create %arg0 {clear_after_read = false, dynamic_size, element_shape = array<i64: -1>, identical_element_shapes, slab, tensor_array_name = "states"} : !spool.array<tensor<4xf32>>
  %a = spool.array_create %n {clear_after_read = false, dynamic_size, element_shape = array<i64: -1>, identical_element_shapes, slab, tensor_array_name = "states"} : !array
  // CHECK: spool.array_write %arg1, %0[%arg0] : tensor<4xf32>, !spool.array
  spool.array_write %x, %a[%n] : !row, !array
  // CHECK: spool.array_read %0[%arg0] : {{.*}} -> tensor<*xf32>
  %y = spool.array_read %a[%n] : !array -> tensor<*xf32>
  // CHECK: spool.array_scatter %arg2, %0[%arg3] : tensor<3x4xf32>, {{.*}}[tensor<3xi32>]
  spool.array_scatter %rows, %a[%at] : !rows, !array[!indices]
  // CHECK: spool.array_gather %0[%arg3] {element_shape = array<i64: 4>}
  %all = spool.array_gather %a[%at] {element_shape = array<i64: 4>} : !array[!indices] -> !rows
  // CHECK: spool.array_size %0
  %size = spool.array_size %a : !array
  // CHECK: spool.array_grad %0 source "gradients" :
  %g = spool.array_grad %a source "gradients" : !array -> !array
  // CHECK: spool.array_grad %0 source "wide" prefix(%arg3 : tensor<3xi32>)
  %w = spool.array_grad %a source "wide" prefix(%at : !indices) : !array -> !spool.array<tensor<*xf32>>
  // CHECK: spool.array_close %0
  spool.array_close %a : !array
  %b = spool.array_create %n : !pieces
  // CHECK: spool.array_split %arg2, %{{.+}} by %arg4
  spool.array_split %rows, %b by %lengths : !rows, !pieces by tensor<2xi64>
  // CHECK: spool.array_concat %{{.+}} {element_shape_except0 = array<i64: 4>}
  %joined, %found = spool.array_concat %b {element_shape_except0 = array<i64: 4>} : !pieces -> tensor<?x4xf32>, tensor<?xi64>
  return
}

// CHECK-LABEL: @stacks
func.func @stacks(%n: index, %a: !array) {
  // CHECK: spool.stack_create %arg0 : !spool.stack<!spool.array<tensor<4xf32>>>
  %s = spool.stack_create %n : !spool.stack<!array>
  // CHECK: spool.stack_push %arg1, %0
  spool.stack_push %a, %s : !array, !spool.stack<!array>
  // CHECK: spool.stack_pop %0
  %top = spool.stack_pop %s : !spool.stack<!array> -> !array
  // CHECK: spool.stack_close %0
  spool.stack_close %s : !spool.stack<!array>
  return
}

// CHECK-LABEL: @lists
func.func @lists(%n: index, %x: !row, %rows: !rows, %at: !indices, %lengths: tensor<2xi64>) {
  // CHECK: spool.list_empty %arg0 shape() : !spool.list<!spool.list<tensor<4xf32>>>
  %nest = spool.list_empty %n shape() : !spool.list<!list>
  // CHECK: spool.list_reserve %arg0 shape(%arg0) {slab}
  %a = spool.list_reserve %n shape(%n) {slab} : !list
  // CHECK: spool.list_from_tensor %arg2 :
  %b = spool.list_from_tensor %rows : !rows -> !list
  // CHECK: spool.list_scatter %arg2[%arg3] size %arg0
  %c = spool.list_scatter %rows[%at] size %n : !rows[!indices] -> !list
  // CHECK: spool.list_split %arg2 by %arg4
  %d = spool.list_split %rows by %lengths : !rows by tensor<2xi64> -> !spool.list<tensor<?x4xf32>>
  // CHECK: spool.list_set %arg1, %1[%arg0] {grow}
  %e = spool.list_set %x, %a[%n] {grow} : !row, !list
  // CHECK: spool.list_accumulate %arg1, %1[%arg0]
  %f = spool.list_accumulate %x, %a[%n] : !row, !list
  // CHECK: spool.list_push %1, %0
  %g = spool.list_push %a, %nest : !list, !spool.list<!list>
  // CHECK: spool.list_pop %1 shape(%arg0)
  %h, %last = spool.list_pop %a shape(%n) : !list -> !row
  // CHECK: spool.list_resize %1 to %arg0
  %i = spool.list_resize %a to %n : !list
  // CHECK: spool.list_scatter_into %arg2, %1[%arg3]
  %j = spool.list_scatter_into %rows, %a[%at] : !rows, !list[!indices]
  // CHECK: spool.list_add %1, %2
  %k = spool.list_add %a, %b : !list
  // CHECK: spool.list_zeros_like %1
  %l = spool.list_zeros_like %a : !list
  // CHECK: spool.list_get %1[%arg0]
  %m = spool.list_get %a[%n] : !list -> !row
  // CHECK: spool.list_gather %1[%arg3]
  %o = spool.list_gather %a[%at] : !list[!indices] -> !rows
  // CHECK: spool.list_stack %1 {num_elements = 3 : i64}
  %p = spool.list_stack %a {num_elements = 3} : !list -> !rows
  // CHECK: spool.list_concat %1 leading(%arg4 : tensor<2xi64>)
  %q, %r = spool.list_concat %a leading(%lengths : tensor<2xi64>) : !list -> tensor<?xf32>, tensor<?xi64>
  // CHECK: spool.list_length %1
  %s = spool.list_length %a : !list
  // CHECK: spool.list_is_set %1[%arg0]
  %t = spool.list_is_set %a[%n] : !list
  // CHECK: spool.list_element_shape %1
  %u = spool.list_element_shape %a : !list -> tensor<*xi64>
  return
}

// CHECK-LABEL: @tensors
func.func @tensors(%ok: i1, %n: index, %x: !rows, %b: tensor<4xf32>, %at: tensor<4x2xi64>, %pair: tensor<2xi64>) {
  // CHECK: spool.check %arg0, OutOfRange, "{} is too far"(%arg1 : index)
  spool.check %ok, OutOfRange, "{} is too far"(%n : index)
  // CHECK: spool.bias_add NCHW %arg2, %arg3
  %y = spool.bias_add NCHW %x, %b : !rows, tensor<4xf32>
  // CHECK: spool.bias_add_grad NHWC %arg2
  %db = spool.bias_add_grad NHWC %x : !rows -> tensor<4xf32>
  // CHECK: spool.sparse_slice %arg4, %arg3, %arg5, %arg5, %arg5
  %kept, %picked, %shape = spool.sparse_slice %at, %b, %pair, %pair, %pair
      : (tensor<4x2xi64>, tensor<4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>)
  // CHECK: spool.sparse_slice_grad
  %dx = spool.sparse_slice_grad %picked, %at, %pair, %kept
      : (tensor<?xf32>, tensor<4x2xi64>, tensor<2xi64>, tensor<?x2xi64>) -> tensor<4xf32>
  return
}

// CHECK-LABEL: @routine
func.func @routine(%number: tensor<i64>, %x: !rows) {
  // CHECK: %0:2 = spool.routine "callback"(%arg0, %arg1)
  %y:2 = spool.routine "callback"(%number, %x) : (tensor<i64>, !rows) -> (tensor<?xi1>, tensor<*xf32>)
  // CHECK: spool.routine "callback"(%arg0) : (tensor<i64>) -> ()
  spool.routine "callback"(%number) : (tensor<i64>) -> ()
  return
}
