// RUN: spool-opt %s --spool-promote-lists --spool-simplify | FileCheck %s

!row = tensor<4xf32>
!list = !spool.list<!row>

// CHECK-LABEL: @map
// CHECK-NOT:     spool.list
// CHECK-NOT:     linalg.fill
// CHECK:         scf.for {{.*}} -> (tensor<8x4xf32>)
// CHECK:           spool.check {{.*}} "index {} is out of range for {} slots"
// CHECK:           tensor.extract_slice %arg0
// CHECK:           tensor.insert_slice
// CHECK-NOT:     spool.list
func.func @map(%rows: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %in = spool.list_from_tensor %rows : tensor<8x4xf32> -> !list
  %blank = spool.list_reserve %c8 : !list
  %out = scf.for %i = %c0 to %c8 step %c1 iter_args(%l = %blank) -> !list {
    %x = spool.list_get %in[%i] : !list -> !row
    %next = spool.list_set %x, %l[%i] : !row, !list
    scf.yield %next : !list
  }
  %0 = spool.list_stack %out : !list -> tensor<8x4xf32>
  return %0 : tensor<8x4xf32>
}

// CHECK-LABEL: @slots_that_the_loop_misses_are_zeros
// CHECK:         linalg.fill {{.*}} -> tensor<3x4xf32>
// CHECK:         tensor.insert_slice {{.*}}[5, 0] [3, 4]
func.func @slots_that_the_loop_misses_are_zeros(%x: !row) -> tensor<8x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  %blank = spool.list_reserve %c8 : !list
  %out = scf.for %i = %c0 to %c5 step %c1 iter_args(%l = %blank) -> !list {
    %next = spool.list_set %x, %l[%i] : !row, !list
    scf.yield %next : !list
  }
  %0 = spool.list_stack %out : !list -> tensor<8x4xf32>
  return %0 : tensor<8x4xf32>
}

// With no step there is no shape for the zeros, and stacking must fail.
// CHECK-LABEL: @zeros_may_have_no_shape
// CHECK:         %[[RAN:.+]] = arith.cmpi sgt, %arg1, %c0
// CHECK:         spool.check %[[RAN]], InvalidArgument, "the element shape is not fully known
func.func @zeros_may_have_no_shape(%x: !row, %n: index) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blank = spool.list_reserve %n : !list
  %out = scf.for %i = %c0 to %n step %c1 iter_args(%l = %blank) -> !list {
    %next = spool.list_set %x, %l[%i] : !row, !list
    scf.yield %next : !list
  }
  %0 = spool.list_stack %out : !list -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @old_version_is_used
// CHECK:         spool.list_set
func.func @old_version_is_used(%x: !row, %n: index) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %c4 = arith.constant 4 : index
  %old = spool.list_reserve %n shape(%c4) : !list
  %new = spool.list_set %x, %old[%c4] : !row, !list
  %0 = spool.list_stack %new : !list -> tensor<?x4xf32>
  %1 = spool.list_stack %old : !list -> tensor<?x4xf32>
  return %0, %1 : tensor<?x4xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: @lists_of_a_gradient
// CHECK-NOT:     spool.list
// CHECK:         scf.for
// CHECK:           %[[ROW:.+]] = tensor.extract_slice %arg0
// CHECK:           tensor.insert_slice %[[ROW]]
// CHECK-NOT:     spool.list
func.func @lists_of_a_gradient(%incoming: tensor<5x4xf32>, %xs: tensor<5x4xf32>, %zeros: tensor<4xf32>) -> tensor<5x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %from = spool.list_from_tensor %incoming : tensor<5x4xf32> -> !spool.list<tensor<4xf32>>
  %inputs = spool.list_from_tensor %xs : tensor<5x4xf32> -> !spool.list<tensor<4xf32>>
  %to = spool.list_zeros_like %inputs : !spool.list<tensor<4xf32>>
  %r:2 = scf.for %t = %c0 to %c5 step %c1 iter_args(%a = %from, %b = %to) -> (!spool.list<tensor<4xf32>>, !spool.list<tensor<4xf32>>) {
    %g = spool.list_get %a[%t] : !spool.list<tensor<4xf32>> -> tensor<4xf32>
    %a1 = spool.list_set %zeros, %a[%t] : tensor<4xf32>, !spool.list<tensor<4xf32>>
    %b1 = spool.list_accumulate %g, %b[%t] : tensor<4xf32>, !spool.list<tensor<4xf32>>
    scf.yield %a1, %b1 : !spool.list<tensor<4xf32>>, !spool.list<tensor<4xf32>>
  }
  %all = spool.list_stack %r#1 : !spool.list<tensor<4xf32>> -> tensor<5x4xf32>
  return %all : tensor<5x4xf32>
}

// CHECK-LABEL: @one_slot_again_and_again
// CHECK:         spool.list_zeros_like
// CHECK:         spool.list_set
// CHECK:         spool.list_accumulate
func.func @one_slot_again_and_again(%incoming: tensor<5x4xf32>, %xs: tensor<5x4xf32>, %zeros: tensor<4xf32>) -> tensor<5x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %from = spool.list_from_tensor %incoming : tensor<5x4xf32> -> !spool.list<tensor<4xf32>>
  %inputs = spool.list_from_tensor %xs : tensor<5x4xf32> -> !spool.list<tensor<4xf32>>
  %to = spool.list_zeros_like %inputs : !spool.list<tensor<4xf32>>
  %r:2 = scf.for %t = %c0 to %c5 step %c1 iter_args(%a = %from, %b = %to) -> (!spool.list<tensor<4xf32>>, !spool.list<tensor<4xf32>>) {
    %g = spool.list_get %a[%c1] : !spool.list<tensor<4xf32>> -> tensor<4xf32>
    %a1 = spool.list_set %zeros, %a[%c1] : tensor<4xf32>, !spool.list<tensor<4xf32>>
    %b1 = spool.list_accumulate %g, %b[%c1] : tensor<4xf32>, !spool.list<tensor<4xf32>>
    scf.yield %a1, %b1 : !spool.list<tensor<4xf32>>, !spool.list<tensor<4xf32>>
  }
  %all = spool.list_stack %r#1 : !spool.list<tensor<4xf32>> -> tensor<5x4xf32>
  return %all : tensor<5x4xf32>
}

// A static offset in an empty dimension would not verify.
// CHECK-LABEL: @empty_items
// CHECK:         tensor.extract_slice %arg0[%{{.+}}, %{{.+}}, 0] [1, 0, 2]
func.func @empty_items(%x: tensor<2x0x2xf32>, %i: index) -> tensor<0x2xf32> {
  %list = spool.list_from_tensor %x : tensor<2x0x2xf32> -> !spool.list<tensor<0x2xf32>>
  %item = spool.list_get %list[%i] : !spool.list<tensor<0x2xf32>> -> tensor<0x2xf32>
  return %item : tensor<0x2xf32>
}

// The state keeps the batch that it starts with, so all the items have one shape.
// CHECK-LABEL: @dynamic_batch
// CHECK-NOT:     spool.list
// CHECK:         scf.for {{.*}} -> (tensor<?x4xf32>, tensor<?x?x4xf32>)
// CHECK-NOT:     spool.list
!batch = tensor<?x4xf32>
func.func @dynamic_batch(%start: !batch, %n: index) -> tensor<?x?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blank = spool.list_reserve %n : !spool.list<!batch>
  %out:2 = scf.for %i = %c0 to %n step %c1 iter_args(%state = %start, %l = %blank) -> (!batch, !spool.list<!batch>) {
    %next = linalg.exp ins(%state : !batch) outs(%state : !batch) -> !batch
    %set = spool.list_set %next, %l[%i] : !batch, !spool.list<!batch>
    scf.yield %next, %set : !batch, !spool.list<!batch>
  }
  %0 = spool.list_stack %out#1 : !spool.list<!batch> -> tensor<?x?x4xf32>
  return %0 : tensor<?x?x4xf32>
}

// The first state takes the second's batch, which grows.
// CHECK-LABEL: @changing_batch
// CHECK:         spool.list_set
func.func @changing_batch(%start: !batch, %n: index) -> tensor<?x?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blank = spool.list_reserve %n : !spool.list<!batch>
  %out:3 = scf.for %i = %c0 to %n step %c1 iter_args(%first = %start, %second = %start, %l = %blank)
      -> (!batch, !batch, !spool.list<!batch>) {
    %twice = tensor.concat dim(0) %second, %second : (!batch, !batch) -> !batch
    %set = spool.list_set %first, %l[%i] : !batch, !spool.list<!batch>
    scf.yield %second, %twice, %set : !batch, !batch, !spool.list<!batch>
  }
  %0 = spool.list_stack %out#2 : !spool.list<!batch> -> tensor<?x?x4xf32>
  return %0 : tensor<?x?x4xf32>
}
