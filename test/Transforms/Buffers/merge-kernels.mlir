// RUN: spool-opt %s --spool-normalize --spool-merge-kernels | FileCheck %s

!half = memref<128xf32>

// CHECK-LABEL: @temporary_is_never_stored
// CHECK:         scf.for
// CHECK-NOT:       memref.alloc
// CHECK:           linalg.generic {{.*}} ins(%[[STATE:.+]] : memref<128xf32>) outs(%[[STATE]], %{{.+}} :
// CHECK-NOT:       linalg.generic
// CHECK-NOT:       memref.copy
func.func @temporary_is_never_stored(%n: index) {
  %state = memref.alloc() : !half
  %log = memref.alloc() : !half
  scf.for %i = %n to %n step %n {
    %next = memref.alloc() : !half
    linalg.exp ins(%state : !half) outs(%next : !half)
    memref.copy %next, %state : !half to !half
    memref.copy %state, %log : !half to !half
  }
  return
}

// CHECK-LABEL: @slices_overlap
// CHECK:         linalg.generic
// CHECK:         memref.copy
func.func @slices_overlap(%n: index) {
  %whole = memref.alloc() : memref<256xf32>
  %other = memref.alloc() : !half
  %low = memref.subview %whole[0] [128] [1] : memref<256xf32> to memref<128xf32, strided<[1]>>
  %middle = memref.subview %whole[64] [128] [1] : memref<256xf32> to memref<128xf32, strided<[1], offset: 64>>
  scf.for %i = %n to %n step %n {
    linalg.exp ins(%other : !half) outs(%low : memref<128xf32, strided<[1]>>)
    memref.copy %middle, %other : memref<128xf32, strided<[1], offset: 64>> to !half
  }
  return
}

// CHECK-LABEL: @waits_only_past_what_is_independent
// CHECK:         scf.for
// CHECK-NEXT:      memref.copy {{.*}} : memref<100xf32> to
// CHECK-NEXT:      linalg.generic {{.*}} outs(%{{.+}}, %{{.+}} :
// CHECK:           linalg.fill
// CHECK-NEXT:      memref.copy {{.*}} : memref<128xf32> to
func.func @waits_only_past_what_is_independent(%n: index, %zero: f32) {
  %state = memref.alloc() : !half
  %log = memref.alloc() : !half
  %from = memref.alloc() : memref<100xf32>
  %to = memref.alloc() : memref<100xf32>
  scf.for %i = %n to %n step %n {
    linalg.exp ins(%state : !half) outs(%state : !half)
    memref.copy %from, %to : memref<100xf32> to memref<100xf32>
    memref.copy %state, %log : !half to !half
    linalg.fill ins(%zero : f32) outs(%log : !half)
    memref.copy %log, %state : !half to !half
  }
  return
}
