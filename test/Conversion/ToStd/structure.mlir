// What the pass leaves for others to tile and fuse.

// RUN: spool-opt %s --convert-spool-to-std | FileCheck %s --implicit-check-not=spool
// RUN: spool-opt %s --convert-spool-to-std='promote=false expand-math=false' | FileCheck %s --check-prefix=PLAIN

// CHECK-LABEL: func.func @bias(%arg0: tensor<8x3xf32>, %arg1: tensor<3xf32> {other.note})
// CHECK: %[[SUM:.*]] = linalg.generic {{.*}} ["parallel", "parallel"]} ins(%arg0, %arg1 :
// CHECK: linalg.generic {{.*}} ["reduction", "parallel"]} ins(%[[SUM]] :
func.func @bias(%x: tensor<8x3xf32> {spool.name = "x"}, %b: tensor<3xf32> {other.note}) -> tensor<3xf32> {
  %y = spool.bias_add NHWC %x, %b : tensor<8x3xf32>, tensor<3xf32>
  %db = spool.bias_add_grad NHWC %y : tensor<8x3xf32> -> tensor<3xf32>
  return %db : tensor<3xf32>
}

// CHECK-LABEL: func.func @sparse_gradient
// CHECK: scf.for
// CHECK: cf.assert {{.*}}"Internal:
// CHECK: %[[DX:.*]] = linalg.generic {{.*}} ["parallel"]} {{.*}} outs(%{{.*}} : tensor<7xf32>)
// CHECK: return %[[DX]]
func.func @sparse_gradient(%dy: tensor<3xf32>, %at: tensor<7x2xi64>, %start: tensor<2xi64>, %kept: tensor<3x2xi64>)
    -> tensor<7xf32> {
  %dx = spool.sparse_slice_grad %dy, %at, %start, %kept
      : (tensor<3xf32>, tensor<7x2xi64>, tensor<2xi64>, tensor<3x2xi64>) -> tensor<7xf32>
  return %dx : tensor<7xf32>
}

!list = !spool.list<tensor<4xf32>>

// CHECK-LABEL: func.func @fixed_size
// CHECK-NOT: call
// CHECK: %[[ROWS:.*]] = scf.for {{.*}} -> (tensor<3x4xf32>)
// CHECK-NOT: call
// CHECK: tensor.insert_slice {{.*}} : tensor<4xf32> into tensor<3x4xf32>
// CHECK: return %[[ROWS]]
// PLAIN-LABEL: func.func @fixed_size
// PLAIN: call @container.list_set
func.func @fixed_size(%row: tensor<4xf32>) -> tensor<3x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %blank = spool.list_reserve %c3 shape(%c4) : !list
  %full = scf.for %i = %c0 to %c3 step %c1 iter_args(%list = %blank) -> !list {
    %next = spool.list_set %row, %list[%i] : tensor<4xf32>, !list
    scf.yield %next : !list
  }
  %rows = spool.list_stack %full : !list -> tensor<3x4xf32>
  return %rows : tensor<3x4xf32>
}

// CHECK-LABEL: func.func @scatter(%arg0: memref<?xi8>,
// CHECK: scf.for
// CHECK: %[[ROW:.*]] = tensor.extract_slice %arg1
// CHECK: bufferization.materialize_in_destination %[[ROW]] {{.*}} (tensor<4xf32>, memref<4xf32>)
func.func @scatter(%array: !spool.array<tensor<4xf32>>, %rows: tensor<3x4xf32>, %to: tensor<3xi32>) {
  spool.array_scatter %rows, %array[%to] : tensor<3x4xf32>, !spool.array<tensor<4xf32>>[tensor<3xi32>]
  return
}

// CHECK-LABEL: func.func @math
// CHECK: call @erff
// PLAIN-LABEL: func.func @math
// PLAIN: math.erf
func.func @math(%x: f32) -> f32 {
  %y = math.erf %x : f32
  return %y : f32
}

// CHECK: func.func private @declared(memref<?xi8>, memref<1xmemref<?xi8>>) -> index
func.func private @declared(!list) -> (!list, index)
