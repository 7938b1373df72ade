// RUN: spool-opt %s --spool-drop-guards --spool-normalize | FileCheck %s

// CHECK-LABEL: @cast_is_checked
// CHECK:         spool.check {{.*}} "a tensor has rank {}, but must have rank {}"
// CHECK:         spool.check {{.*}} "dimension 1 of a tensor is {}, but must be {}"
// CHECK:         tensor.cast
func.func @cast_is_checked(%x: tensor<*xf32>) -> tensor<?x4xf32> {
  %0 = tensor.cast %x : tensor<*xf32> to tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @arithmetic_becomes_a_checked_kernel
// CHECK:         spool.check {{.*}} "operands have sizes {} and {}, which must agree"
// CHECK:         %[[EMPTY:.+]] = tensor.empty
// CHECK:         linalg.generic {{.*}} outs(%[[EMPTY]]
func.func @arithmetic_becomes_a_checked_kernel(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = arith.addf %x, %y : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @whole_tensors_are_chosen_by_a_branch
// CHECK:         spool.check %arg0, InvalidArgument, "needed"
// CHECK:         scf.if %arg0
func.func @whole_tensors_are_chosen_by_a_branch(%c: i1, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  cf.assert %c, "needed"
  %0 = arith.select %c, %x, %y : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @partial_write_keeps_its_destination
// CHECK:         scf.for %[[I:.+]] = {{.*}} iter_args(%[[SO_FAR:.+]] = %arg1)
// CHECK:           %[[X:.+]] = tensor.extract %arg0[%[[I]]]
// CHECK:           tensor.insert %[[X]] into %[[SO_FAR]][%[[I]], %[[I]]]
func.func @partial_write_keeps_its_destination(%x: tensor<3xf32>, %y: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<3xf32>) outs(%y : tensor<3x3xf32>) {
  ^bb0(%element: f32, %old: f32):
    linalg.yield %element : f32
  } -> tensor<3x3xf32>
  return %0 : tensor<3x3xf32>
}

// Fills that shared one such buffer could overwrite each other.
// CHECK-LABEL: @allocated
// CHECK-NEXT:    %[[BLANK:.+]] = tensor.empty(%arg1)
// CHECK-NEXT:    return %[[BLANK]], %arg0
func.func @allocated(%x: tensor<4xf32>, %n: index) -> (tensor<?xf32>, tensor<4xf32>) {
  %blank = bufferization.alloc_tensor(%n) : tensor<?xf32>
  %copy = bufferization.alloc_tensor() copy(%x) : tensor<4xf32>
  return %blank, %copy : tensor<?xf32>, tensor<4xf32>
}
