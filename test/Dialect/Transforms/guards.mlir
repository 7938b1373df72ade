// RUN: spool-opt %s --spool-add-guards -o %t && FileCheck %s --input-file=%t

// A pass takes the guards out and puts them back, and so do the two ends of a pipeline.
// RUN: spool-opt %t --spool-select-storage | diff %t -
// RUN: spool-opt %t --spool-drop-guards --spool-select-storage | FileCheck %s --check-prefix=DROPPED
// RUN: spool-opt %t --spool-drop-guards --spool-add-guards | diff %t -
// DROPPED-NOT: spool.guard

// Only spool-normalize gives guards to a function that has no Spool op.
// RUN: spool-opt %s --spool-hoist-invariants | FileCheck %s --check-prefix=UPSTREAM

// CHECK-LABEL: @indices
// CHECK:         spool.check
// CHECK-NEXT:    %[[AT:.+]] = spool.guard %arg1 : index
// CHECK-NEXT:    tensor.extract %arg0[%[[AT]]]
// CHECK-NEXT:    tensor.extract %arg0[%c3]
// CHECK-NEXT:    %[[PAST:.+]] = spool.guard %c4 : index
// CHECK-NEXT:    tensor.extract %arg0[%[[PAST]]]
func.func @indices(%x: tensor<4xf32>, %i: index, %ok: i1) -> (f32, f32, f32) {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  spool.check %ok, InvalidArgument, "out of range"
  %any = tensor.extract %x[%i] : tensor<4xf32>
  %last = tensor.extract %x[%c3] : tensor<4xf32>
  %past = tensor.extract %x[%c4] : tensor<4xf32>
  return %any, %last, %past : f32, f32, f32
}

// CHECK-LABEL: @casts
// CHECK:         spool.check
// CHECK-NEXT:    %[[WIDE:.+]] = tensor.cast %arg0
// CHECK-NEXT:    %[[SEEN:.+]] = spool.guard %[[WIDE]]
// CHECK-NEXT:    tensor.cast %[[SEEN]]
func.func @casts(%x: tensor<4xf32>, %ok: i1) -> tensor<3xf32> {
  spool.check %ok, InvalidArgument, "another size"
  %wide = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %narrow = tensor.cast %wide : tensor<?xf32> to tensor<3xf32>
  return %narrow : tensor<3xf32>
}

// Kernels whose sizes plainly agree stay free to fuse.
// CHECK-LABEL: @kernels
// CHECK-NOT:     spool.guard
// CHECK:         linalg.exp
// CHECK-NEXT:    %[[SUM:.+]] = linalg.add
// CHECK-NEXT:    %[[LEFT:.+]] = spool.guard %[[SUM]]
// CHECK-NEXT:    %[[RIGHT:.+]] = spool.guard %arg1
// CHECK:         linalg.mul ins(%[[LEFT]], %[[RIGHT]] :
!t = tensor<?xf32>
func.func @kernels(%x: !t, %y: !t, %ok: i1) -> !t {
  %c0 = arith.constant 0 : index
  spool.check %ok, InvalidArgument, "the sizes differ"
  %size = tensor.dim %x, %c0 : !t
  %empty = tensor.empty(%size) : !t
  %exp = linalg.exp ins(%x : !t) outs(%empty : !t) -> !t
  %sum = linalg.add ins(%exp, %x : !t, !t) outs(%empty : !t) -> !t
  %product = linalg.mul ins(%sum, %y : !t, !t) outs(%empty : !t) -> !t
  return %product : !t
}

// What a kernel's body needs is guarded outside it.
// CHECK-LABEL: @bodies
// CHECK:         %[[TABLE:.+]] = spool.guard %arg0
// CHECK-NEXT:    linalg.map
// CHECK-NOT:       spool.guard
// CHECK:           tensor.extract %[[TABLE]]
// CHECK:         %[[DIVISORS:.+]] = spool.guard %arg1
// CHECK:         linalg.map { arith.remsi } ins(%[[DIVISORS]], %[[DIVISORS]] :
!i = tensor<4xi32>
func.func @bodies(%table: !i, %at: !i, %ok: i1) -> (!i, !i) {
  spool.check %ok, InvalidArgument, "out of range, or zero"
  %empty = tensor.empty() : !i
  %found = linalg.map ins(%at : !i) outs(%empty : !i) (%narrow: i32, %unused: i32) {
    %index = arith.index_cast %narrow : i32 to index
    %entry = tensor.extract %table[%index] : !i
    linalg.yield %entry : i32
  }
  %rest = linalg.map { arith.remsi } ins(%at, %at : !i, !i) outs(%empty : !i)
  return %found, %rest : !i, !i
}

// UPSTREAM-LABEL: @upstream
// UPSTREAM-NOT:     spool.
// UPSTREAM:         return
func.func @upstream(%x: tensor<4xf32>, %i: index, %ok: i1) -> f32 {
  %any = tensor.extract %x[%i] : tensor<4xf32>
  return %any : f32
}
