// RUN: spool-opt %s --spool-drop-guards --spool-normalize --spool-sink-sums --spool-simplify | FileCheck %s
// RUN: spool-opt %s --spool-drop-guards --spool-normalize --spool-sink-sums=max-rows=1 | FileCheck %s --check-prefix=KEPT

!x = tensor<2x32xf32>
!w = tensor<32x32xf32>
!b = tensor<32xf32>
#transposed = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]

// The inputs are read backwards, so the gradients are recorded backwards.
// CHECK-LABEL: @weights_and_bias
// CHECK:         %[[LOOP:.+]]:2 = scf.for %[[T:arg[0-9]+]] = {{.*}} -> (tensor<2x32xf32>, tensor<10x2x32xf32>)
// CHECK:           %[[BACK:.+]] = arith.subi %c9, %[[T]]
// CHECK:           tensor.insert_slice {{.*}}[%[[BACK]], 0, 0]
// CHECK-NOT:       "reduction"
// CHECK:           scf.yield
// CHECK-DAG:     linalg.generic {{.*}} ins(%[[LOOP]]#1 : tensor<10x2x32xf32>) outs(%arg3
// CHECK-DAG:     %[[XS:.+]] = tensor.collapse_shape %arg0
// CHECK-DAG:     %[[GS:.+]] = tensor.collapse_shape %[[LOOP]]#1
// CHECK:         linalg.generic {{.*}} ins(%[[XS]], %[[GS]] : tensor<20x32xf32>, tensor<20x32xf32>) outs(%arg2
// KEPT-LABEL:  @weights_and_bias
// KEPT-NOT:      tensor.insert_slice
func.func @weights_and_bias(%xs: tensor<10x2x32xf32>, %g0: !x, %w0: !w, %b0: !b) -> (!x, !w, !b) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c10 = arith.constant 10 : index
  %r:3 = scf.for %t = %c0 to %c10 step %c1 iter_args(%g = %g0, %w = %w0, %b = %b0) -> (!x, !w, !b) {
    %back = arith.subi %c9, %t : index
    %x = tensor.extract_slice %xs[%back, 0, 0] [1, 2, 32] [1, 1, 1] : tensor<10x2x32xf32> to !x
    %next = arith.mulf %g, %x : !x
    %w1 = linalg.matmul indexing_maps = #transposed ins(%x, %next : !x, !x) outs(%w : !w) -> !w
    %b1 = linalg.reduce { arith.addf } ins(%next : !x) outs(%b : !b) dimensions = [0]
    scf.yield %next, %w1, %b1 : !x, !w, !b
  }
  return %r#0, %r#1, %r#2 : !x, !w, !b
}

// CHECK-LABEL: @total_is_read
// CHECK-NOT:     tensor.insert_slice
// CHECK:         scf.yield
// CHECK-NOT:     linalg.generic
func.func @total_is_read(%xs: tensor<10x2x32xf32>, %g0: !x, %w0: !w) -> !w {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %r = scf.for %t = %c0 to %c10 step %c1 iter_args(%w = %w0) -> !w {
    %x = tensor.extract_slice %xs[%t, 0, 0] [1, 2, 32] [1, 1, 1] : tensor<10x2x32xf32> to !x
    %g = linalg.matmul ins(%x, %w : !x, !w) outs(%g0 : !x) -> !x
    %w1 = linalg.matmul indexing_maps = #transposed ins(%x, %g : !x, !x) outs(%w : !w) -> !w
    scf.yield %w1 : !w
  }
  return %r : !w
}

// CHECK-LABEL: @memory_would_grow_with_the_steps
// CHECK-NOT:     tensor.insert_slice
// CHECK:         scf.yield
// CHECK-NOT:     linalg.generic
func.func @memory_would_grow_with_the_steps(%n: index, %g0: !x, %w0: !w) -> !w {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %t = %c0 to %n step %c1 iter_args(%g = %g0, %w = %w0) -> (!x, !w) {
    %next = math.sin %g : !x
    %w1 = linalg.matmul indexing_maps = #transposed ins(%g, %next : !x, !x) outs(%w : !w) -> !w
    scf.yield %next, %w1 : !x, !w
  }
  return %r#1 : !w
}
