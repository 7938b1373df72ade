// The run-time rules of biases and sparse slices.
// A function has the name of its rule. The op that must fail is at "here".

// RUN: %python %S/Inputs/run_each.py %s | FileCheck %s --match-full-lines --implicit-check-not={{.}}
// RUN: %python %S/Inputs/run_each.py %s -O0 | FileCheck %s --match-full-lines --implicit-check-not={{.}}

// CHECK-LABEL: @bias_add_r1
// CHECK-NEXT: error: InvalidArgument: here: the bias has 1 entries, but the value has 3 channels
func.func @bias_add_r1() -> tensor<2x3xf32> {
  %wide = arith.constant dense<1.0> : tensor<2x3xf32>
  %bias_known = arith.constant dense<[1.0]> : tensor<1xf32>
  %bias = tensor.cast %bias_known : tensor<1xf32> to tensor<?xf32>
  %x = spool.bias_add NHWC %wide, %bias : tensor<2x3xf32>, tensor<?xf32> loc("here")
  return %x : tensor<2x3xf32>
}

// CHECK-LABEL: @sparse_slice_r1
// CHECK-NEXT: error: InvalidArgument: here: expected 2 entries in values, but got 1
func.func @sparse_slice_r1() -> tensor<?xf32> {
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %values_known = arith.constant dense<[1.0]> : tensor<1xf32>
  %values = tensor.cast %values_known : tensor<1xf32> to tensor<?xf32>
  %shape = arith.constant dense<[4, 4]> : tensor<2xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %size = arith.constant dense<[4, 4]> : tensor<2xi64>
  %kept, %x, %found = spool.sparse_slice %at, %values, %shape, %start, %size
    : (tensor<2x2xi64>, tensor<?xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)
    -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>) loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @sparse_slice_r2_shape
// CHECK-NEXT: error: InvalidArgument: here: expected 2 entries in shape, but got 1
func.func @sparse_slice_r2_shape() -> tensor<?xf32> {
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %values = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %shape_known = arith.constant dense<[4]> : tensor<1xi64>
  %shape = tensor.cast %shape_known : tensor<1xi64> to tensor<?xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %size = arith.constant dense<[4, 4]> : tensor<2xi64>
  %kept, %x, %found = spool.sparse_slice %at, %values, %shape, %start, %size
    : (tensor<2x2xi64>, tensor<2xf32>, tensor<?xi64>, tensor<2xi64>, tensor<2xi64>)
    -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>) loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @sparse_slice_r2_start
// CHECK-NEXT: error: InvalidArgument: here: expected 2 entries in start, but got 1
func.func @sparse_slice_r2_start() -> tensor<?xf32> {
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %values = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %shape = arith.constant dense<[4, 4]> : tensor<2xi64>
  %start_known = arith.constant dense<[0]> : tensor<1xi64>
  %start = tensor.cast %start_known : tensor<1xi64> to tensor<?xi64>
  %size = arith.constant dense<[4, 4]> : tensor<2xi64>
  %kept, %x, %found = spool.sparse_slice %at, %values, %shape, %start, %size
    : (tensor<2x2xi64>, tensor<2xf32>, tensor<2xi64>, tensor<?xi64>, tensor<2xi64>)
    -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>) loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @sparse_slice_r2_size
// CHECK-NEXT: error: InvalidArgument: here: expected 2 entries in size, but got 1
func.func @sparse_slice_r2_size() -> tensor<?xf32> {
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %values = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %shape = arith.constant dense<[4, 4]> : tensor<2xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %size_known = arith.constant dense<[4]> : tensor<1xi64>
  %size = tensor.cast %size_known : tensor<1xi64> to tensor<?xi64>
  %kept, %x, %found = spool.sparse_slice %at, %values, %shape, %start, %size
    : (tensor<2x2xi64>, tensor<2xf32>, tensor<2xi64>, tensor<2xi64>, tensor<?xi64>)
    -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>) loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @sparse_slice_r3_shape
// CHECK-NEXT: error: InvalidArgument: here: dimension 0 of the dense shape cannot be -4
func.func @sparse_slice_r3_shape() -> tensor<?xf32> {
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %values = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %shape = arith.constant dense<[-4, 4]> : tensor<2xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %size = arith.constant dense<[4, 4]> : tensor<2xi64>
  %kept, %x, %found = spool.sparse_slice %at, %values, %shape, %start, %size
    : (tensor<2x2xi64>, tensor<2xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)
    -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>) loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @sparse_slice_r3_size
// CHECK-NEXT: error: InvalidArgument: here: dimension 1 of the slice cannot be -1
func.func @sparse_slice_r3_size() -> tensor<?xf32> {
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %values = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %shape = arith.constant dense<[4, 4]> : tensor<2xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %size = arith.constant dense<[4, -1]> : tensor<2xi64>
  %kept, %x, %found = spool.sparse_slice %at, %values, %shape, %start, %size
    : (tensor<2x2xi64>, tensor<2xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)
    -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>) loc("here")
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @sparse_slice_grad_r1
// CHECK-NEXT: error: InvalidArgument: here: expected 2 entries in backprop_val_grad, but got 1
func.func @sparse_slice_grad_r1() -> tensor<2xf32> {
  %dy_known = arith.constant dense<[1.0]> : tensor<1xf32>
  %dy = tensor.cast %dy_known : tensor<1xf32> to tensor<?xf32>
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %kept = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %x = spool.sparse_slice_grad %dy, %at, %start, %kept
    : (tensor<?xf32>, tensor<2x2xi64>, tensor<2xi64>, tensor<2x2xi64>) -> tensor<2xf32> loc("here")
  return %x : tensor<2xf32>
}

// CHECK-LABEL: @sparse_slice_grad_r2_start
// CHECK-NEXT: error: InvalidArgument: here: expected 2 entries in input_start, but got 1
func.func @sparse_slice_grad_r2_start() -> tensor<2xf32> {
  %dy = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %start_known = arith.constant dense<[0]> : tensor<1xi64>
  %start = tensor.cast %start_known : tensor<1xi64> to tensor<?xi64>
  %kept = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %x = spool.sparse_slice_grad %dy, %at, %start, %kept
    : (tensor<2xf32>, tensor<2x2xi64>, tensor<?xi64>, tensor<2x2xi64>) -> tensor<2xf32> loc("here")
  return %x : tensor<2xf32>
}

// CHECK-LABEL: @sparse_slice_grad_r2_output_indices
// CHECK-NEXT: error: InvalidArgument: here: output_indices of shape [2, 1] cannot be a slice of input_indices of shape [2, 2]
func.func @sparse_slice_grad_r2_output_indices() -> tensor<2xf32> {
  %dy = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %kept_known = arith.constant dense<[[0], [2]]> : tensor<2x1xi64>
  %kept = tensor.cast %kept_known : tensor<2x1xi64> to tensor<2x?xi64>
  %x = spool.sparse_slice_grad %dy, %at, %start, %kept
    : (tensor<2xf32>, tensor<2x2xi64>, tensor<2xi64>, tensor<2x?xi64>) -> tensor<2xf32> loc("here")
  return %x : tensor<2xf32>
}

// CHECK-LABEL: @sparse_slice_grad_r3
// CHECK-NEXT: error: Internal: here: row 1 of output_indices matches none of the rows left in input_indices; they must be in the same order
func.func @sparse_slice_grad_r3() -> tensor<2xf32> {
  %dy = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %at = arith.constant dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>
  %start = arith.constant dense<[0, 0]> : tensor<2xi64>
  %kept = arith.constant dense<[[2, 3], [0, 1]]> : tensor<2x2xi64>
  %x = spool.sparse_slice_grad %dy, %at, %start, %kept
    : (tensor<2xf32>, tensor<2x2xi64>, tensor<2xi64>, tensor<2x2xi64>) -> tensor<2xf32> loc("here")
  return %x : tensor<2xf32>
}
