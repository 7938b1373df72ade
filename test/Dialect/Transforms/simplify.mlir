// RUN: spool-opt %s --spool-simplify | FileCheck %s

// CHECK-LABEL: @carried_tensor_may_grow
// CHECK:         scf.for {{.*}} -> (tensor<?xf32>)
func.func @carried_tensor_may_grow(%x: tensor<1xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.cast %x : tensor<1xf32> to tensor<?xf32>
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%all = %start) -> tensor<?xf32> {
    %more = tensor.concat dim(0) %all, %x : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
    scf.yield %more : tensor<?xf32>
  }
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @cast_proves_nothing_about_its_source
// CHECK:         %[[OK:.+]] = arith.cmpi eq, %arg0
// CHECK:         spool.check %[[OK]]
func.func @cast_proves_nothing_about_its_source(%n: index, %v: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %empty = tensor.empty(%n) : tensor<?xf32>
  %x = linalg.fill ins(%v : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %ok = arith.cmpi eq, %size, %c4 : index
  spool.check %ok, InvalidArgument, "needs 4"
  %0 = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @kernel_whose_sizes_never_agree
// CHECK:         linalg.fill
// CHECK:         spool.check
// CHECK-NEXT:    return
func.func @kernel_whose_sizes_never_agree(%one: memref<1xf32>, %three: memref<3xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  linalg.fill ins(%x : f32) outs(%three : memref<3xf32>)
  %any = memref.cast %one : memref<1xf32> to memref<?xf32>
  %size = memref.dim %any, %c0 : memref<?xf32>
  %agree = arith.cmpi eq, %size, %c3 : index
  spool.check %agree, InvalidArgument, "the sizes differ"
  linalg.copy ins(%any : memref<?xf32>) outs(%three : memref<3xf32>)
  return
}

// Upstream makes selects of these. A scalar's may stay.
// CHECK-LABEL: @whole_values_are_chosen_by_a_branch
// CHECK-NEXT:    arith.select %arg0, %arg3, %arg4 : f32
// CHECK-NEXT:    scf.if %arg0
// CHECK-NEXT:      scf.yield %arg1, %arg2
// CHECK-NEXT:    else
// CHECK-NEXT:      scf.yield %arg2, %arg1
!list = !spool.list<tensor<4xf32>>
func.func @whole_values_are_chosen_by_a_branch(%p: i1, %a: !list, %b: !list, %x: f32, %y: f32) -> (f32, !list, !list) {
  %chosen:3 = scf.if %p -> (f32, !list, !list) {
    scf.yield %x, %a, %b : f32, !list, !list
  } else {
    scf.yield %y, %b, %a : f32, !list, !list
  }
  return %chosen#0, %chosen#1, %chosen#2 : f32, !list, !list
}

// CHECK-LABEL: @one_element_of_a_range
// CHECK-NEXT:    %[[ELEMENT:.+]] = arith.index_cast %arg1
// CHECK-NEXT:    return %[[ELEMENT]]
func.func @one_element_of_a_range(%n: index, %i: index) -> i64 {
  %empty = tensor.empty(%n) : tensor<?xi64>
  %range = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%empty : tensor<?xi64>) {
  ^bb0(%out: i64):
    %at = linalg.index 0 : index
    %number = arith.index_cast %at : index to i64
    linalg.yield %number : i64
  } -> tensor<?xi64>
  %element = tensor.extract %range[%i] : tensor<?xi64>
  return %element : i64
}
