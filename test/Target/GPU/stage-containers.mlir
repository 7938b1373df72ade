// RUN: spool-opt %s --spool-gpu-stage-containers | FileCheck %s

// The pops go before the loop and the pushes after it.
// CHECK-LABEL: @pops_and_pushes
// CHECK:         scf.for
// CHECK:           scf.for
// CHECK:             spool_rt.slot StackPop
// CHECK:           scf.for
// CHECK-NOT:         spool_rt
// CHECK:             math.tanh
// CHECK-NOT:         spool_rt
// CHECK:           scf.for
// CHECK:             spool_rt.slot ListPush
func.func @pops_and_pushes(%stack: !spool_rt.ref, %list: !spool_rt.ref, %steps: index) -> !spool_rt.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %list) -> !spool_rt.ref {
    %from = spool_rt.slot StackPop %stack : (!spool_rt.ref) -> memref<64xf32>
    %to, %new = spool_rt.slot ListPush %old : (!spool_rt.ref) -> (memref<64xf32>, !spool_rt.ref)
    linalg.map { math.tanh } ins(%from : memref<64xf32>) outs(%to : memref<64xf32>)
    scf.yield %new : !spool_rt.ref
  }
  return %0 : !spool_rt.ref
}

// A step may read what an earlier one wrote.
// CHECK-LABEL: @handles_may_be_one_array
// CHECK:         scf.for
// CHECK-NEXT:      spool_rt.slot ArrayRead
// CHECK-NEXT:      spool_rt.slot ArrayWrite
// CHECK-NOT:     scf.for
func.func @handles_may_be_one_array(%source: !spool_rt.ref, %target: !spool_rt.ref, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %steps step %c1 {
    %from = spool_rt.slot ArrayRead %source, %c0 : (!spool_rt.ref, index) -> memref<64xf32>
    %to = spool_rt.slot ArrayWrite %target, %t : (!spool_rt.ref, index) -> memref<64xf32>
    linalg.map { math.tanh } ins(%from : memref<64xf32>) outs(%to : memref<64xf32>)
  }
  return
}

// CHECK-LABEL: @push_is_dropped
// CHECK:         scf.for
// CHECK-NEXT:      spool_rt.slot ListPush
// CHECK-NOT:     scf.for
func.func @push_is_dropped(%list: !spool_rt.ref, %steps: index) -> !spool_rt.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %list) -> !spool_rt.ref {
    %to, %new = spool_rt.slot ListPush %old : (!spool_rt.ref) -> (memref<64xf32>, !spool_rt.ref)
    linalg.map { math.tanh } ins(%to : memref<64xf32>) outs(%to : memref<64xf32>)
    scf.yield %old : !spool_rt.ref
  }
  return %0 : !spool_rt.ref
}
