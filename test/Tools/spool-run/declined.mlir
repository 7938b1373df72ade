// Each remark names the op that stopped an optimisation.
// RUN: %python -c "import numpy; numpy.save(r'%t.npy', numpy.zeros((8, 4, 64), 'float32'))"
// DEFINE: %{name} =
// DEFINE: %{check} = spool-run %s --input=arg0=%t.npy --signature=%{name} --output=result0=%t.out.npy --remarks 2>&1 \
// DEFINE:   | FileCheck %s --check-prefix=%{name} --implicit-check-not="not hoisted" --implicit-check-not="not sunk"

!x = tensor<4x64xf32>
!xs = tensor<8x4x64xf32>
!w = tensor<64x64xf32>
#gradient = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]

// REDEFINE: %{name} = strided
// RUN: %{check}
func.func @strided(%xs: !xs) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %w = arith.constant dense<0.5> : !w
  %start = arith.constant dense<0.0> : !x
  %r = scf.for %t = %c0 to %c4 step %c1 iter_args(%h = %start) -> !x {
    // strided: declined.mlir:[[@LINE+1]]:{{[0-9]+}}: not hoisted: the input's index does not move by one on each step
    %at = arith.addi %t, %t : index
    %x = tensor.extract_slice %xs[%at, 0, 0] [1, 4, 64] [1, 1, 1] : !xs to !x
    %next = linalg.matmul ins(%x, %w : !x, !w) outs(%h : !x) -> !x
    scf.yield %next : !x
  }
  return %r : !x
}

// REDEFINE: %{name} = uncounted
// RUN: %{check}
func.func @uncounted(%xs: !xs) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %limit = arith.constant 0.0 : f32
  %w = arith.constant dense<0.5> : !w
  %start = arith.constant dense<0.0> : !x
  // uncounted: declined.mlir:[[@LINE+2]]:{{[0-9]+}}: not hoisted: the number of steps is not known
  // uncounted: declined.mlir:[[@LINE+1]]:{{[0-9]+}}: not threaded: the number of steps is not known
  %r:2 = scf.while (%h = %start, %t = %c0) : (!x, index) -> (!x, index) {
    %first = tensor.extract %h[%c0, %c0] : !x
    %more = arith.cmpf olt, %first, %limit : f32
    scf.condition(%more) %h, %t : !x, index
  } do {
  ^bb0(%h: !x, %t: index):
    %x = tensor.extract_slice %xs[%t, 0, 0] [1, 4, 64] [1, 1, 1] : !xs to !x
    %next = linalg.matmul ins(%x, %w : !x, !w) outs(%h : !x) -> !x
    %later = arith.addi %t, %c1 : index
    scf.yield %next, %later : !x, index
  }
  return %r#0 : !x
}

// REDEFINE: %{name} = learning
// RUN: %{check}
func.func @learning(%xs: !xs) -> !w {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %start = arith.constant dense<0.5> : !w
  %zeros = arith.constant dense<0.0> : !x
  // learning: declined.mlir:[[@LINE+1]]:{{[0-9]+}}: not hoisted: the weights change from step to step
  %r = scf.for %t = %c0 to %c8 step %c1 iter_args(%w = %start) -> !w {
    %x = tensor.extract_slice %xs[%t, 0, 0] [1, 4, 64] [1, 1, 1] : !xs to !x
    // learning: declined.mlir:[[@LINE+1]]:{{[0-9]+}}: not sunk: the loop reads the total here
    %y = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !x) -> !x
    %next = linalg.matmul indexing_maps = #gradient ins(%x, %y : !x, !x) outs(%w : !w) -> !w
    scf.yield %next : !w
  }
  return %r : !w
}

// REDEFINE: %{name} = mixing
// RUN: %{check}
func.func @mixing(%xs: !xs) -> !w {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %start = arith.constant dense<0.0> : !w
  %r = scf.for %t = %c0 to %c100 step %c1 iter_args(%w = %start) -> !w {
    // mixing: declined.mlir:[[@LINE+1]]:{{[0-9]+}}: not threaded: this op may mix one row with another
    %next = linalg.matmul ins(%w, %w : !w, !w) outs(%start : !w) -> !w
    scf.yield %next : !w
  }
  return %r : !w
}
