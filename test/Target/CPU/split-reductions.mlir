// RUN: spool-opt %s --convert-spool-to-linalg --spool-cpu-split-reductions | FileCheck %s

// CHECK-LABEL: @few_results
// CHECK:         ["parallel", "reduction", "parallel"]{{.*}} outs(%{{.+}} : tensor<?x64xf32>)
// CHECK:         ["reduction", "parallel"]{{.*}} outs(%{{.+}} : tensor<64xf32>)
func.func @few_results(%x: tensor<?x3136x64xf32>) -> tensor<64xf32> {
  %0 = spool.bias_add_grad NHWC %x : tensor<?x3136x64xf32> -> tensor<64xf32>
  return %0 : tensor<64xf32>
}

// CHECK-LABEL: @channels_can_be_shared_out
// CHECK:         linalg.generic
// CHECK-NOT:     linalg.generic
func.func @channels_can_be_shared_out(%x: tensor<32x64x3136xf32>) -> tensor<64xf32> {
  %0 = spool.bias_add_grad NCHW %x : tensor<32x64x3136xf32> -> tensor<64xf32>
  return %0 : tensor<64xf32>
}
