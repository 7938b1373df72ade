// RUN: spool-opt %s --convert-copies-to-linalg | FileCheck %s

// CHECK-LABEL: @strided_copy_is_a_kernel
// CHECK-SAME:    (%[[FROM:.+]]: memref<4xf32, strided<[2]>>, %[[TO:.+]]: memref<4xf32>)
// CHECK-NEXT:    linalg.generic {{.*}} ins(%[[FROM]] : {{.*}}) outs(%[[TO]] :
// CHECK-NEXT:    ^bb0(%[[ELEMENT:[a-z0-9_]+]]:
// CHECK-NEXT:      linalg.yield %[[ELEMENT]]
// CHECK-NOT:     memref.copy
func.func @strided_copy_is_a_kernel(%from: memref<4xf32, strided<[2]>>, %to: memref<4xf32>) {
  memref.copy %from, %to : memref<4xf32, strided<[2]>> to memref<4xf32>
  return
}

// CHECK-LABEL: @unknown_rank_stays
// CHECK-NEXT:    memref.copy
func.func @unknown_rank_stays(%from: memref<*xf32>, %to: memref<*xf32>) {
  memref.copy %from, %to : memref<*xf32> to memref<*xf32>
  return
}
