// RUN: spool-opt %s --spool-normalize --spool-tabulate-matmuls --spool-simplify | FileCheck %s

// CHECK-LABEL: @embedding_then_weights
// CHECK:         %[[TABLE:.+]] = arith.constant dense<{{\[\[}}2.100000e+01], [4.300000e+01], [6.500000e+01]]>
// CHECK:         tensor.extract_slice %[[TABLE]]
// CHECK-NOT:     arith.mulf
func.func @embedding_then_weights(%n: index, %start: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %zero = arith.constant 0.0 : f32
  %table = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %w = arith.constant dense<[[1.0], [10.0]]> : tensor<2x1xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%h = %start) -> tensor<1x1xf32> {
    %row = tensor.extract_slice %table[%t, 0] [1, 2] [1, 1] : tensor<3x2xf32> to tensor<2xf32>
    %x = tensor.expand_shape %row [[0, 1]] output_shape [1, 2] : tensor<2xf32> into tensor<1x2xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%h : tensor<1x1xf32>) -> tensor<1x1xf32>
    %next = linalg.matmul ins(%x, %w : tensor<1x2xf32>, tensor<2x1xf32>) outs(%zeros : tensor<1x1xf32>) -> tensor<1x1xf32>
    scf.yield %next : tensor<1x1xf32>
  }
  return %r : tensor<1x1xf32>
}

// CHECK-LABEL: @table_would_be_far_larger
// CHECK:         arith.mulf
func.func @table_would_be_far_larger(%n: index, %start: tensor<1x100xf32>) -> tensor<1x100xf32> {
  %zero = arith.constant 0.0 : f32
  %table = arith.constant dense<2.0> : tensor<100x2xf32>
  %w = arith.constant dense<3.0> : tensor<2x100xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%h = %start) -> tensor<1x100xf32> {
    %row = tensor.extract_slice %table[%t, 0] [1, 2] [1, 1] : tensor<100x2xf32> to tensor<2xf32>
    %x = tensor.expand_shape %row [[0, 1]] output_shape [1, 2] : tensor<2xf32> into tensor<1x2xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%h : tensor<1x100xf32>) -> tensor<1x100xf32>
    %next = linalg.matmul ins(%x, %w : tensor<1x2xf32>, tensor<2x100xf32>) outs(%zeros : tensor<1x100xf32>) -> tensor<1x100xf32>
    scf.yield %next : tensor<1x100xf32>
  }
  return %r : tensor<1x100xf32>
}
