// RUN: spool-opt %s --spool-normalize --spool-thread-rows | FileCheck %s

!state = memref<5x64xf32>
!weights = memref<64x64xf32>

// The checks stay behind. Five rows make a group of three and one of two.
// CHECK-LABEL: @rows_never_meet
// CHECK:         scf.for
// CHECK-NEXT:      spool.check
// CHECK-NEXT:    }
// CHECK:         spool_rt.parallel %c2
// CHECK-NOT:       spool.check
// CHECK:           linalg.generic {{.*}} : memref<3x64xf32, {{.*}}, memref<64x64xf32>)
// CHECK:         } else {
// CHECK:           linalg.generic {{.*}} : memref<2x64xf32, {{.*}}, memref<64x64xf32>)
// CHECK:         spool_rt.done
// The groups' totals are added in order.
// CHECK:         scf.for
// CHECK:           linalg.generic {{.*}} outs(%{{.+}} : memref<64xf32>)
func.func @rows_never_meet(%n: index, %fine: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = memref.alloc() : !state
  %w = memref.alloc() : !weights
  %total = memref.alloc() : memref<64xf32>
  scf.for %t = %c0 to %n step %c1 {
    spool.check %fine, InvalidArgument, "not fine"
    %next = memref.alloc() : !state
    linalg.matmul ins(%h, %w : !state, !weights) outs(%next : !state)
    linalg.tanh ins(%next : !state) outs(%h : !state)
    linalg.reduce { arith.addf } ins(%h : !state) outs(%total : memref<64xf32>) dimensions = [0]
  }
  return
}

// CHECK-LABEL: @rows_mix
// CHECK-NOT:     spool_rt.parallel
func.func @rows_mix(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = memref.alloc() : !weights
  scf.for %t = %c0 to %n step %c1 {
    %next = memref.alloc() : !weights
    linalg.matmul ins(%h, %h : !weights, !weights) outs(%next : !weights)
    linalg.tanh ins(%next : !weights) outs(%h : !weights)
  }
  return
}

// CHECK-LABEL: @check_needs_a_kernel
// CHECK-NOT:     spool_rt.parallel
func.func @check_needs_a_kernel(%n: index, %limit: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = memref.alloc() : !weights
  scf.for %t = %c0 to %n step %c1 {
    linalg.tanh ins(%h : !weights) outs(%h : !weights)
    %first = memref.load %h[%c0, %c0] : !weights
    %fine = arith.cmpf olt, %first, %limit : f32
    spool.check %fine, InvalidArgument, "too large"
  }
  return
}

// CHECK-LABEL: @weights_are_better_divided
// CHECK-NOT:     spool_rt.parallel
func.func @weights_are_better_divided(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = memref.alloc() : memref<4x512xf32>
  %w = memref.alloc() : memref<512x512xf32>
  scf.for %t = %c0 to %n step %c1 {
    %next = memref.alloc() : memref<4x512xf32>
    linalg.matmul ins(%h, %w : memref<4x512xf32>, memref<512x512xf32>) outs(%next : memref<4x512xf32>)
    memref.copy %next, %h : memref<4x512xf32> to memref<4x512xf32>
  }
  return
}

// CHECK-LABEL: @weights_are_divided_among_many_threads
// CHECK:         %[[THREADS:.+]] = spool_rt.call "CountThreads"
// CHECK:         %[[FEW:.+]] = arith.cmpi ule, %[[THREADS]], %c2
// CHECK:         scf.if %[[FEW]]
// CHECK:           spool_rt.parallel
// CHECK:         } else {
// CHECK-NEXT:      scf.for
// CHECK:             linalg.generic {{.*}} : memref<32x512xf32>, memref<512x512xf32>)
func.func @weights_are_divided_among_many_threads(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = memref.alloc() : memref<32x512xf32>
  %w = memref.alloc() : memref<512x512xf32>
  scf.for %t = %c0 to %n step %c1 {
    %next = memref.alloc() : memref<32x512xf32>
    linalg.matmul ins(%h, %w : memref<32x512xf32>, memref<512x512xf32>) outs(%next : memref<32x512xf32>)
    memref.copy %next, %h : memref<32x512xf32> to memref<32x512xf32>
  }
  return
}

// CHECK-LABEL: @rows_keep_their_numbers
// CHECK:         spool_rt.parallel
// CHECK:           memref.subview %{{.+}}[%[[FIRST:[0-9]+]], 0] [4, 256]
// CHECK:           %[[LOCAL:.+]] = linalg.index 0
// CHECK-NEXT:      %[[ROW:.+]] = arith.addi %[[LOCAL]], %[[FIRST]]
// CHECK-NEXT:      %[[COLUMN:.+]] = linalg.index 1
// CHECK-NEXT:      arith.cmpi eq, %[[ROW]], %[[COLUMN]]
func.func @rows_keep_their_numbers(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = memref.alloc() : memref<8x256xf32>
  scf.for %t = %c0 to %n step %c1 {
    linalg.generic {indexing_maps = [affine_map<(r, c) -> (r, c)>], iterator_types = ["parallel", "parallel"]}
        outs(%h : memref<8x256xf32>) {
    ^bb0(%old: f32):
      %row = linalg.index 0 : index
      %column = linalg.index 1 : index
      %isKept = arith.cmpi eq, %row, %column : index
      %squashed = math.tanh %old : f32
      %new = arith.select %isKept, %old, %squashed : f32
      linalg.yield %new : f32
    }
  }
  return
}
