// RUN: spool-opt %s --spool-gpu-flatten-lists --spool-simplify | FileCheck %s

!row = tensor<4xf32>
!list = !spool.list<!row>

// The inner loop stops before a step that has no room, and the outer one makes more.
// CHECK-LABEL: @stacked_in_a_step
// CHECK-NOT:     spool.list
// CHECK:         scf.while
// CHECK:           tensor.empty
// CHECK:           spool_rt.take_over
// CHECK:           scf.while
// CHECK:             arith.cmpi sle
// CHECK:             scf.condition
// CHECK:             tensor.insert_slice
// CHECK:             tensor.extract_slice
// CHECK-NOT:     spool.list
func.func @stacked_in_a_step(%start: !row, %steps: index) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %any = arith.constant -1 : index
  %empty = spool.list_empty %any shape(%c4) : !list
  %0:2 = scf.for %t = %c0 to %steps step %c1 iter_args(%state = %start, %past = %empty) -> (!row, !list) {
    %longer = spool.list_push %state, %past : !row, !list
    %rows = spool.list_stack %longer : !list -> tensor<?x4xf32>
    %sum = linalg.reduce { arith.addf } ins(%rows : tensor<?x4xf32>) outs(%state : !row) dimensions = [0]
    scf.yield %sum, %longer : !row, !list
  }
  return %0#0 : !row
}

// The host can add the items afterwards.
// CHECK-LABEL: @only_pushed
// CHECK:         spool.list_push
func.func @only_pushed(%row: !row, %steps: index) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %any = arith.constant -1 : index
  %empty = spool.list_empty %any shape(%c4) : !list
  %0 = scf.for %t = %c0 to %steps step %c1 iter_args(%past = %empty) -> !list {
    %longer = spool.list_push %row, %past : !row, !list
    scf.yield %longer : !list
  }
  %rows = spool.list_stack %0 : !list -> tensor<?x4xf32>
  return %rows : tensor<?x4xf32>
}

// A tensor would be copied on each step.
// CHECK-LABEL: @old_version_is_read
// CHECK:         spool.list_set
func.func @old_version_is_read(%start: !row, %steps: index) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %blank = spool.list_reserve %steps shape(%c4) : !list
  %0:2 = scf.for %t = %c0 to %steps step %c1 iter_args(%state = %start, %past = %blank) -> (!row, !list) {
    %next = spool.list_set %state, %past[%t] : !row, !list
    %old = spool.list_get %past[%c0] : !list -> !row
    scf.yield %old, %next : !row, !list
  }
  return %0#0 : !row
}

// The gather takes each row from where the scatter would have.
// CHECK-LABEL: @indices_stay_on_the_device
// CHECK:         memref.atomic_rmw maxs
// CHECK:         linalg.generic {{.*}} outs({{.*}} tensor<{{.}}x4xf32>)
// CHECK:           scf.if
// CHECK-NEXT:        tensor.extract {{.*}} : tensor<3x4xf32>
// CHECK-NOT:     linalg.generic
// CHECK-NOT:     spool.list
func.func @indices_stay_on_the_device(%rows: tensor<3x4xf32>, %put: tensor<3xi32>, %take: tensor<2xi32>) -> tensor<2x4xf32> {
  %c4 = arith.constant 4 : index
  %blank = spool.list_reserve %c4 shape(%c4) : !list
  %filled = spool.list_scatter_into %rows, %blank[%put] : tensor<3x4xf32>, !list[tensor<3xi32>]
  %0 = spool.list_gather %filled[%take] : !list[tensor<2xi32>] -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
