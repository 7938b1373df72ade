// No kernel gets more words of arguments than the device takes. A buffer is two,
// and a loop's kernel keeps three for its report and its memory on chip.
// DEFINE: %{outline} = spool-opt %s --split-input-file --spool-gpu-outline-kernels
// RUN: %{outline}='argument-words=24' | FileCheck %s --check-prefixes=CHECK,ROOMY
// RUN: %{outline}='argument-words=10' | FileCheck %s --check-prefixes=CHECK,TIGHT

// The shapes are static, but the kernel needs each stride.
// CHECK-LABEL: func.func @strides
// ROOMY-NOT:     scf.for
// TIGHT:         scf.for
// CHECK:         DeviceLaunch
!strided = memref<2x2x2xf32, strided<[?, ?, ?]>>
func.func @strides(%n: index, %m: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %all = memref.alloc(%n, %n, %n) : memref<?x?x?xf32>
  %a = memref.subview %all[0, 0, 0] [2, 2, 2] [%n, %n, %n] : memref<?x?x?xf32> to !strided
  %b = memref.subview %all[0, 0, 0] [2, 2, 2] [%m, %m, %m] : memref<?x?x?xf32> to !strided
  %sum = memref.alloc() : memref<2x2x2xf32>
  scf.for %t = %c0 to %c9 step %c1 {
    linalg.add ins(%a, %sum : !strided, memref<2x2x2xf32>) outs(%sum : memref<2x2x2xf32>)
    linalg.mul ins(%b, %sum : !strided, memref<2x2x2xf32>) outs(%sum : memref<2x2x2xf32>)
  }
  return
}

// -----

// A temporary that does not fit on chip is an argument.
// CHECK-LABEL: func.func @large_temporaries
// ROOMY-NOT:     scf.for
// TIGHT:         scf.for
// CHECK:         DeviceLaunch
!large = memref<10007xf32>
func.func @large_temporaries() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %state = memref.alloc() : memref<f32>
  scf.for %t = %c0 to %c9 step %c1 {
    %a = memref.alloc() : !large
    %b = memref.alloc() : !large
    %c = memref.alloc() : !large
    %d = memref.alloc() : !large
    linalg.broadcast ins(%state : memref<f32>) outs(%a : !large) dimensions = [0]
    linalg.exp ins(%a : !large) outs(%b : !large)
    linalg.exp ins(%b : !large) outs(%c : !large)
    linalg.exp ins(%c : !large) outs(%d : !large)
    linalg.dot ins(%a, %d : !large, !large) outs(%state : memref<f32>)
  }
  return
}

// -----

// One op with too many operands stays on the host.
// CHECK-LABEL: func.func @many_operands
// ROOMY:         DeviceLaunch
// TIGHT-NOT:     DeviceLaunch
// TIGHT:         linalg.select
!any = memref<?x?xf32>
func.func @many_operands(%which: memref<?x?xi1>, %a: !any, %b: !any, %chosen: !any) {
  linalg.select ins(%which, %a, %b : memref<?x?xi1>, !any, !any) outs(%chosen : !any)
  return
}
