// RUN: spool-opt %s --spool-time-nodes --canonicalize | FileCheck %s

// CHECK:      %[[LOOP:.+]] = spool_rt.string "loop"
// CHECK:      "SpanBegin"(%[[LOOP]], %c0, %c0)
// CHECK-NEXT: scf.for
// CHECK:        spool_rt.string "kernel 8x32x16"
// CHECK:        "SpanBegin"(%{{.+}}, %c8192, %c3584)
// CHECK-NEXT:   linalg.matmul
// CHECK-NEXT:   "SpanEnd"
// A tiny kernel counts as its loop's own time.
// CHECK-NEXT:   memref.copy
// CHECK-NEXT: }
// CHECK-NEXT: "SpanEnd"
func.func @main(%a: memref<8x16xf32>, %b: memref<16x32xf32>, %c: memref<8x32xf32>, %d: memref<8x32xf32>, %n: index, %step: index) {
  scf.for %i = %step to %n step %step {
    linalg.matmul ins(%a, %b : memref<8x16xf32>, memref<16x32xf32>) outs(%c : memref<8x32xf32>)
    memref.copy %c, %d : memref<8x32xf32> to memref<8x32xf32>
  }
  return
}
