// RUN: spool-opt %s --spool-normalize --spool-assign-destinations | FileCheck %s

// CHECK-LABEL: @state_is_computed_in_place
// CHECK:         scf.for {{.*}} iter_args(%[[X:.+]] =
// CHECK:           linalg.generic {{.*}} ins(%[[X]] : tensor<4xf32>) outs(%[[X]]
// CHECK-NOT:       materialize_in_destination
func.func @state_is_computed_in_place(%start: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %start) -> tensor<4xf32> {
    %next = math.tanh %x : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @swap_goes_through_copies
// CHECK:         scf.for {{.*}} iter_args(%[[A:.+]] = %arg0, %[[B:.+]] = %arg1)
// CHECK:           %[[OLD_B:.+]] = bufferization.alloc_tensor() copy(%[[B]])
// CHECK:           %[[OLD_A:.+]] = bufferization.alloc_tensor() copy(%[[A]])
// CHECK:           materialize_in_destination %[[OLD_B]] in %[[A]]
// CHECK:           materialize_in_destination %[[OLD_A]] in %[[B]]
func.func @swap_goes_through_copies(%a0: tensor<4xf32>, %b0: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %a0, %b = %b0) -> (tensor<4xf32>, tensor<4xf32>) {
    scf.yield %b, %a : tensor<4xf32>, tensor<4xf32>
  }
  return %r#0 : tensor<4xf32>
}
