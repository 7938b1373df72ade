// RUN: spool-opt %s --spool-normalize --spool-hoist-matmuls --spool-simplify | FileCheck %s

// CHECK-LABEL: @input_hidden_in_a_concat
// CHECK:         %[[TOP:.+]] = tensor.extract_slice %arg1[0, 0] [3, 4]
// CHECK:         %[[BOTTOM:.+]] = tensor.extract_slice %arg1[3, 0] [4, 4]
// CHECK:         linalg.generic {{.*}} ins(%{{.+}}, %[[TOP]] : tensor<20x3xf32>, tensor<3x4xf32>)
// CHECK:         scf.for {{.*}} iter_args(%[[H:.+]] = %arg2)
// CHECK:           %[[SHARE:.+]] = tensor.extract_slice {{.*}} tensor<10x2x4xf32> to tensor<2x4xf32>
// CHECK:           linalg.generic {{.*}} ins(%[[H]], %[[BOTTOM]] {{.*}} outs(%[[SHARE]]
func.func @input_hidden_in_a_concat(%xs: tensor<10x2x3xf32>, %w: tensor<7x4xf32>, %h0: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%h0 : tensor<2x4xf32>) -> tensor<2x4xf32>
  %r = scf.for %t = %c0 to %c10 step %c1 iter_args(%h = %h0) -> tensor<2x4xf32> {
    %x = tensor.extract_slice %xs[%t, 0, 0] [1, 2, 3] [1, 1, 1] : tensor<10x2x3xf32> to tensor<2x3xf32>
    %both = tensor.concat dim(1) %x, %h : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
    %next = linalg.matmul ins(%both, %w : tensor<2x7xf32>, tensor<7x4xf32>) outs(%zeros : tensor<2x4xf32>) -> tensor<2x4xf32>
    scf.yield %next : tensor<2x4xf32>
  }
  return %r : tensor<2x4xf32>
}

// CHECK-LABEL: @weights_change
// CHECK-NOT:     linalg.generic
// CHECK:         scf.for
func.func @weights_change(%xs: tensor<10x4x4xf32>, %w0: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%w0 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = scf.for %t = %c0 to %c10 step %c1 iter_args(%w = %w0) -> tensor<4x4xf32> {
    %x = tensor.extract_slice %xs[%t, 0, 0] [1, 4, 4] [1, 1, 1] : tensor<10x4x4xf32> to tensor<4x4xf32>
    %next = linalg.matmul ins(%x, %w : tensor<4x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
    scf.yield %next : tensor<4x4xf32>
  }
  return %r : tensor<4x4xf32>
}
