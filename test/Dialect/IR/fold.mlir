// RUN: spool-opt %s --spool-simplify | FileCheck %s

!array = !spool.array<tensor<4xf32>>
!list = !spool.list<tensor<4xf32>>

// CHECK-LABEL: @size_is_known_unless_the_array_grows_or_closes
// CHECK:         %[[GROWING:.+]] = spool.array_size
// CHECK:         %[[CLOSED:.+]] = spool.array_size
// CHECK:         return %arg0, %[[GROWING]], %[[CLOSED]]
func.func @size_is_known_unless_the_array_grows_or_closes(%n: index) -> (index, index, index) {
  %fixed = spool.array_create %n : !array
  %growing = spool.array_create %n {dynamic_size} : !array
  %closed = spool.array_create %n : !array
  spool.array_close %closed : !array
  %0 = spool.array_size %fixed : !array
  %1 = spool.array_size %growing : !array
  %2 = spool.array_size %closed : !array
  return %0, %1, %2 : index, index, index
}

// The reserve stays, since it fails for a negative size.
// CHECK-LABEL: @length_of_new_list
// CHECK:         %[[THREE:.+]] = arith.constant 3
// CHECK:         spool.list_reserve
// CHECK:         return %arg0, %[[THREE]]
func.func @length_of_new_list(%n: index, %rows: tensor<3x4xf32>) -> (index, index) {
  %a = spool.list_reserve %n : !list
  %b = spool.list_from_tensor %rows : tensor<3x4xf32> -> !list
  %0 = spool.list_length %a : !list
  %1 = spool.list_length %b : !list
  return %0, %1 : index, index
}

// CHECK-LABEL: @only_a_passing_check_goes
// CHECK-NOT:     "passes"
// CHECK:         "may fail"
func.func @only_a_passing_check_goes(%ok: i1) {
  %true = arith.constant true
  spool.check %true, Internal, "passes"
  spool.check %ok, Internal, "may fail"
  return
}

// CHECK-LABEL: @gradient_of_nothing
// CHECK:         arith.constant dense<0.000000e+00> : tensor<3xf32>
func.func @gradient_of_nothing(%x: tensor<0x3xf32>) -> tensor<3xf32> {
  %0 = spool.bias_add_grad NHWC %x : tensor<0x3xf32> -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
