// RUN: spool-opt %s --spool-gpu-pipeline | FileCheck %s

// The copy is small by its target's type, and its source's does not say.
// CHECK: llvm.func @spool_call_main
func.func @main(%part: tensor<?xi32>, %whole: tensor<8xi32>) -> tensor<8xi32> {
  %four = tensor.cast %part : tensor<?xi32> to tensor<4xi32>
  %joined = tensor.insert_slice %four into %whole[2] [4] [1] : tensor<4xi32> into tensor<8xi32>
  return %joined : tensor<8xi32>
}
