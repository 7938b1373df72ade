// RUN: spool-opt %s --spool-promote-arrays --spool-simplify | FileCheck %s

!row = tensor<4xf32>
!rows = tensor<3x4xf32>
!array = !spool.array<!row>

// CHECK-LABEL: @map
// CHECK-NOT:     spool.array
// CHECK:         scf.for {{.*}} -> (tensor<3x4xf32>)
// CHECK:           tensor.extract_slice %arg0
// CHECK:           tensor.insert_slice
// CHECK-NOT:     spool.array
func.func @map(%rows: !rows) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %all = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %in = spool.array_create %c3 : !array
  %out = spool.array_create %c3 : !array
  spool.array_scatter %rows, %in[%all] : !rows, !array[tensor<3xi32>]
  scf.for %i = %c0 to %c3 step %c1 {
    %x = spool.array_read %in[%i] : !array -> !row
    spool.array_write %x, %out[%i] : !row, !array
  }
  %0 = spool.array_gather %out[%all] : !array[tensor<3xi32>] -> !rows
  return %0 : !rows
}

// The second step must fail on the cleared slot, or else on the written one.
// CHECK-LABEL: @one_slot_is_used_twice
// CHECK:         spool.array_read
// CHECK:         spool.array_write
func.func @one_slot_is_used_twice(%rows: !rows) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %all = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %in = spool.array_create %c3 : !array
  %out = spool.array_create %c3 : !array
  spool.array_scatter %rows, %in[%all] : !rows, !array[tensor<3xi32>]
  scf.for %i = %c0 to %c3 step %c1 {
    %x = spool.array_read %in[%c1] : !array -> !row
    spool.array_write %x, %out[%c1] : !row, !array
  }
  %0 = spool.array_gather %out[%all] : !array[tensor<3xi32>] -> !rows
  return %0 : !rows
}

// CHECK-LABEL: @loop_may_stop_short
// CHECK:         scf.for
// CHECK:         spool.check {{.*}} "only {} of {} slots were written
func.func @loop_may_stop_short(%x: !row, %n: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %all = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %out = spool.array_create %c3 : !array
  scf.for %i = %c0 to %n step %c1 {
    spool.array_write %x, %out[%i] : !row, !array
  }
  %0 = spool.array_gather %out[%all] : !array[tensor<3xi32>] -> !rows
  return %0 : !rows
}

// CHECK-LABEL: @gradient_of_an_unstack
// CHECK-NOT:     spool.array
func.func @gradient_of_an_unstack(%rows: !rows) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %all = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %in = spool.array_create %c3 : !array
  spool.array_scatter %rows, %in[%all] : !rows, !array[tensor<3xi32>]
  scf.for %i = %c0 to %c3 step %c1 {
    %x = spool.array_read %in[%i] : !array -> !row
    %g = spool.array_grad %in source "g" : !array -> !array
    spool.array_write %x, %g[%i] : !row, !array
  }
  %g = spool.array_grad %in source "g" : !array -> !array
  %0 = spool.array_gather %g[%all] : !array[tensor<3xi32>] -> !rows
  return %0 : !rows
}

// CHECK-LABEL: @accumulator_adds
// CHECK:         spool.array_grad
func.func @accumulator_adds(%rows: !rows) -> !rows {
  %c3 = arith.constant 3 : index
  %all = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %in = spool.array_create %c3 {element_shape = array<i64: 4>} : !array
  %g = spool.array_grad %in source "g" : !array -> !array
  spool.array_scatter %rows, %g[%all] : !rows, !array[tensor<3xi32>]
  spool.array_scatter %rows, %g[%all] : !rows, !array[tensor<3xi32>]
  %0 = spool.array_gather %g[%all] : !array[tensor<3xi32>] -> !rows
  return %0 : !rows
}
