// RUN: spool-run %s --signature=large_state | FileCheck %s --check-prefix=LARGE
// RUN: spool-run %s --signature=large_state -O0 | FileCheck %s --check-prefix=LARGE
// RUN: spool-run %s --signature=cast_result | FileCheck %s --check-prefix=CAST
// RUN: spool-run %s --signature=cast_result -O0 | FileCheck %s --check-prefix=CAST

// A branch may give either a buffer that is always written in place, or another
// that is read later. Bufferization must not take the two for one.

// The steps give 2, 2, 4, 2, 4.
// LARGE: 4
func.func @large_state() -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %ones = arith.constant dense<1.0> : tensor<20000xf32>
  %blank = tensor.empty() : tensor<20000xf32>
  %last = scf.for %t = %c0 to %c5 step %c1 iter_args(%state = %ones) -> tensor<20000xf32> {
    %resets = arith.index_cast %t : index to i1
    %chosen = scf.if %resets -> tensor<20000xf32> {
      scf.yield %ones : tensor<20000xf32>
    } else {
      scf.yield %state : tensor<20000xf32>
    }
    %next = linalg.add ins(%chosen, %chosen : tensor<20000xf32>, tensor<20000xf32>)
        outs(%blank : tensor<20000xf32>) -> tensor<20000xf32>
    scf.yield %next : tensor<20000xf32>
  }
  %entry = tensor.extract %last[%c5] : tensor<20000xf32>
  %result = tensor.from_elements %entry : tensor<f32>
  return %result : tensor<f32>
}

// The steps add [1, 2], double, add [3, 4] and double.
// CAST: [16, 28]
func.func @cast_result() -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %low = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %high = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %start = arith.constant dense<[1.5, 3.0]> : tensor<2xf32>
  %init = tensor.cast %start : tensor<2xf32> to tensor<?xf32>
  %last = scf.for %t = %c0 to %c4 step %c1 iter_args(%state = %init) -> tensor<?xf32> {
    %early = arith.cmpi eq, %t, %c0 : index
    %term = scf.if %early -> tensor<2xf32> {
      scf.yield %low : tensor<2xf32>
    } else {
      scf.yield %high : tensor<2xf32>
    }
    %doubles = arith.index_cast %t : index to i1
    %chosen = scf.if %doubles -> tensor<?xf32> {
      scf.yield %state : tensor<?xf32>
    } else {
      %cast = tensor.cast %term : tensor<2xf32> to tensor<?xf32>
      scf.yield %cast : tensor<?xf32>
    }
    %size = tensor.dim %state, %c0 : tensor<?xf32>
    %blank = tensor.empty(%size) : tensor<?xf32>
    %next = linalg.add ins(%chosen, %state : tensor<?xf32>, tensor<?xf32>)
        outs(%blank : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
