// RUN: spool-opt %s --spool-gpu-pipeline | FileCheck %s
// RUN: spool-opt %s --spool-gpu-pipeline=arch=sm_90 | FileCheck %s

// Long sums with no results share a kernel with a small op.
// CHECK: llvm.func @spool_call_main
func.func @main(%w: tensor<0x4096xf32>, %v: tensor<4096x8xf32>, %u: tensor<8xf32>) -> (tensor<0x8xf32>, tensor<8xf32>) {
  %z = arith.constant dense<0.0> : tensor<0x8xf32>
  %n = linalg.matmul ins(%w, %v : tensor<0x4096xf32>, tensor<4096x8xf32>) outs(%z : tensor<0x8xf32>) -> tensor<0x8xf32>
  %m = arith.mulf %u, %u : tensor<8xf32>
  return %n, %m : tensor<0x8xf32>, tensor<8xf32>
}
