// RUN: spool-opt %s --spool-cpu-skip-empty-kernels | FileCheck %s

// CHECK-LABEL: @two_unknown_sizes
// CHECK:         %[[BOTH:.+]] = arith.andi
// CHECK-NEXT:    scf.if %[[BOTH]]
// CHECK-NEXT:      memref.copy
func.func @two_unknown_sizes(%from: memref<?x?xf32>, %to: memref<?x?xf32>) {
  memref.copy %from, %to : memref<?x?xf32> to memref<?x?xf32>
  return
}

// CHECK-LABEL: @one_unknown_size
// CHECK-NOT:     scf.if
func.func @one_unknown_size(%from: memref<?x64xf32>, %to: memref<?x64xf32>) {
  linalg.tanh ins(%from : memref<?x64xf32>) outs(%to : memref<?x64xf32>)
  return
}

// A sum of nothing is still zero, so only the size of the totals counts.
// CHECK-LABEL: @sum_keeps_its_fill
// CHECK:         %[[ROWS:.+]] = memref.dim %arg1
// CHECK:         %[[SOME:.+]] = arith.cmpi sgt, %[[ROWS]]
// CHECK-NEXT:    scf.if %[[SOME]]
// CHECK-NEXT:      linalg.fill
// CHECK-NEXT:      linalg.reduce
func.func @sum_keeps_its_fill(%terms: memref<?x?xf32>, %totals: memref<?xf32>, %zero: f32) {
  linalg.fill ins(%zero : f32) outs(%totals : memref<?xf32>)
  linalg.reduce { arith.addf } ins(%terms : memref<?x?xf32>) outs(%totals : memref<?xf32>) dimensions = [1]
  return
}

// CHECK-LABEL: @sum_over_two_unknown_sizes
// CHECK:         linalg.fill
// CHECK:         scf.if
// CHECK-NEXT:      linalg.reduce
func.func @sum_over_two_unknown_sizes(%terms: memref<?x?xf32>, %total: memref<f32>, %zero: f32) {
  linalg.fill ins(%zero : f32) outs(%total : memref<f32>)
  linalg.reduce { arith.addf } ins(%terms : memref<?x?xf32>) outs(%total : memref<f32>) dimensions = [0, 1]
  return
}
