// RUN: spool-opt %s --spool-drop-guards --spool-normalize --spool-simplify --spool-standardize-steps --mlir-print-local-scope | FileCheck %s

!x = tensor<2x8xf32>
!row = tensor<1x2x8xf32>
!xs = tensor<4x2x8xf32>
!w = tensor<8x8xf32>
#same = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @rows_of_the_full_rank
// CHECK:         %[[BLANK:.+]] = tensor.empty() : tensor<4x2x8xf32>
// CHECK:         iter_args(%[[YS:.+]] = %[[BLANK]])
// CHECK-NEXT:      %[[X:.+]] = tensor.extract_slice %arg0[%[[T:.+]], 0, 0] {{.*}} to tensor<2x8xf32>
// CHECK-NEXT:      tensor.insert_slice %[[X]] into %[[YS]][%[[T]], 0, 0]
func.func @rows_of_the_full_rank(%xs: !xs) -> !xs {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zeros = arith.constant dense<0.0> : !xs
  %r = scf.for %t = %c0 to %c4 step %c1 iter_args(%ys = %zeros) -> !xs {
    %row = tensor.extract_slice %xs[%t, %c0, %c0] [1, 2, 8] [1, 1, 1] : !xs to !row
    %next = tensor.insert_slice %row into %ys[%t, %c0, %c0] [1, 2, 8] [1, 1, 1] : !row into !xs
    scf.yield %next : !xs
  }
  return %r : !xs
}

// CHECK-LABEL: @one_row_keeps_its_zeros
// CHECK:         %[[ZEROS:.+]] = arith.constant dense<0.0
// CHECK:         iter_args(%{{.+}} = %[[ZEROS]])
func.func @one_row_keeps_its_zeros(%x: !x) -> !xs {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zeros = arith.constant dense<0.0> : !xs
  %r = scf.for %t = %c0 to %c3 step %c1 iter_args(%ys = %zeros) -> !xs {
    %next = tensor.insert_slice %x into %ys[%t, 0, 0] [1, 2, 8] [1, 1, 1] : !x into !xs
    scf.yield %next : !xs
  }
  return %r : !xs
}

// The product takes its rows from %x instead, and needs no transpose.
// CHECK-LABEL: @transposed_gradient
// CHECK:         iter_args(%[[TOTAL:.+]] = %arg2)
// CHECK:           %[[TERM:.+]] = linalg.generic
// CHECK-SAME:        -> (d2, d0)>, {{.*}} -> (d2, d1)>, {{.*}} -> (d0, d1)>], {{.*}} ins(%arg1, %arg0 :
// CHECK:           linalg.generic {{.*}} ins(%[[TOTAL]], %[[TERM]] :
func.func @transposed_gradient(%g: !x, %x: !x, %start: !w, %n: index) -> !w {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !w
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%total = %start) -> !w {
    %p = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>,
        affine_map<(m, n, k) -> (m, n)>] ins(%g, %x : !x, !x) outs(%zeros : !w) -> !w
    %term = linalg.transpose ins(%p : !w) outs(%zeros : !w) permutation = [1, 0]
    %next = arith.addf %total, %term : !w
    scf.yield %next : !w
  }
  return %r : !w
}

// CHECK-LABEL: @true_batch_stays
// CHECK:         linalg.generic {{.*}} : tensor<4x2x8xf32>, tensor<4x8x8xf32>)
func.func @true_batch_stays(%start: !xs, %w: tensor<4x8x8xf32>, %n: index) -> !xs {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%h = %start) -> !xs {
    %next = linalg.batch_matmul ins(%h, %w : !xs, tensor<4x8x8xf32>) outs(%start : !xs) -> !xs
    scf.yield %next : !xs
  }
  return %r : !xs
}

// The second kernel repeats a column, and so joins nothing.
// CHECK-LABEL: @joined_by_branches
// CHECK:         tensor.concat dim(1) %arg0, %arg1
// CHECK-NOT:     tensor.concat
// CHECK:         scf.if
func.func @joined_by_branches(%a: tensor<2x3xf32>, %b: tensor<2x5xf32>, %start: !x, %n: index) -> (!x, !x) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %r:2 = scf.for %t = %c0 to %n step %c1 iter_args(%h = %start, %g = %start) -> (!x, !x) {
    %joined = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]} outs(%h : !x) {
    ^bb0(%old: f32):
      %i = linalg.index 0 : index
      %j = linalg.index 1 : index
      %isFirst = arith.cmpi ult, %j, %c3 : index
      %element = scf.if %isFirst -> f32 {
        %e = tensor.extract %a[%i, %j] : tensor<2x3xf32>
        scf.yield %e : f32
      } else {
        %k = arith.subi %j, %c3 : index
        %e = tensor.extract %b[%i, %k] : tensor<2x5xf32>
        scf.yield %e : f32
      }
      linalg.yield %element : f32
    } -> !x
    %repeated = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]} outs(%g : !x) {
    ^bb0(%old: f32):
      %i = linalg.index 0 : index
      %j = linalg.index 1 : index
      %isFirst = arith.cmpi ult, %j, %c3 : index
      %element = scf.if %isFirst -> f32 {
        %e = tensor.extract %a[%i, %j] : tensor<2x3xf32>
        scf.yield %e : f32
      } else {
        %e = tensor.extract %b[%i, %c4] : tensor<2x5xf32>
        scf.yield %e : f32
      }
      linalg.yield %element : f32
    } -> !x
    %sum = arith.addf %joined, %h : !x
    %other = arith.addf %repeated, %g : !x
    scf.yield %sum, %other : !x, !x
  }
  return %r#0, %r#1 : !x, !x
}

// CHECK-LABEL: @total_as_destination
// CHECK:         scf.for {{.*}} iter_args(%[[TOTAL:.+]] = %arg2)
// CHECK:           linalg.generic {{.*}} ins(%{{.+}}, %[[TOTAL]] :
func.func @total_as_destination(%a: tensor<8x2xf32>, %b: tensor<2x8xf32>, %start: tensor<8x8xf32>, %n: index) -> tensor<8x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %end = scf.for %t = %c0 to %n step %c1 iter_args(%total = %start) -> tensor<8x8xf32> {
    %term = linalg.matmul ins(%a, %b : tensor<8x2xf32>, tensor<2x8xf32>) outs(%zeros : tensor<8x8xf32>) -> tensor<8x8xf32>
    %next = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]} ins(%term : tensor<8x8xf32>) outs(%total : tensor<8x8xf32>) {
    ^bb0(%part: f32, %sum: f32):
      %more = arith.addf %part, %sum : f32
      linalg.yield %more : f32
    } -> tensor<8x8xf32>
    scf.yield %next : tensor<8x8xf32>
  }
  return %end : tensor<8x8xf32>
}
