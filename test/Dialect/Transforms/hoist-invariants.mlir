// RUN: spool-opt %s --spool-drop-guards --spool-normalize --spool-hoist-invariants | FileCheck %s

// CHECK-LABEL: @only_safe_work_moves
// CHECK:         math.exp
// CHECK:         scf.for
// CHECK:           spool.check
// CHECK:           tensor.extract %arg0[%arg2]
// CHECK:           arith.divui
func.func @only_safe_work_moves(%w: tensor<4xf32>, %n: index, %at: index, %ok: i1) -> (tensor<4xf32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %w, %k = %n) -> (tensor<4xf32>, index) {
    spool.check %ok, InvalidArgument, "guards the index and the divisor"
    %e = math.exp %w : tensor<4xf32>
    %v = tensor.extract %w[%at] : tensor<4xf32>
    %q = arith.divui %n, %at : index
    %y = arith.addf %x, %e : tensor<4xf32>
    %z = tensor.insert %v into %y[%c0] : tensor<4xf32>
    scf.yield %z, %q : tensor<4xf32>, index
  }
  return %r#0, %r#1 : tensor<4xf32>, index
}

// CHECK-LABEL: @constant_index_may_be_out_of_range
// CHECK:         scf.for
// CHECK:           tensor.extract_slice
func.func @constant_index_may_be_out_of_range(%rows: tensor<5x4xf32>, %start: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %far = arith.constant 100000000 : index
  %r = scf.for %i = %n to %n step %n iter_args(%x = %start) -> tensor<4xf32> {
    %row = tensor.extract_slice %rows[%far, 0] [1, 4] [1, 1] : tensor<5x4xf32> to tensor<4xf32>
    scf.yield %row : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
