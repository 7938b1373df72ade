// DEFINE: %{pack} = spool-opt %s --spool-drop-guards --spool-normalize --spool-cpu-pack-matmuls
// RUN: %{pack}='triple=x86_64-linux-gnu cpu=haswell' | FileCheck %s -DPANELS=64x256x16
// RUN: %{pack}='triple=x86_64-linux-gnu cpu=skylake-avx512' | FileCheck %s -DPANELS=16x256x64
// RUN: %{pack}='triple=aarch64-linux-gnu cpu=neoverse-n1' | FileCheck %s -DPANELS=64x256x16

// CHECK-LABEL: @weights_are_packed_before_the_loop
// CHECK:         %[[WHOLE:.+]] = tensor.pad %arg1 low[0, 0] high[0, 0]
// CHECK:         %[[SPLIT:.+]] = tensor.expand_shape %[[WHOLE]]
// CHECK:         %[[PACKED:.+]] = linalg.generic {{.*}} ins(%[[SPLIT]] {{.*}} tensor<[[PANELS]]xf32>
// CHECK:         scf.for
// CHECK:           linalg.generic {{.*}} ins(%arg0, %[[PACKED]]
func.func @weights_are_packed_before_the_loop(%x: tensor<30x256xf32>, %w: tensor<256x1024xf32>, %start: tensor<30x1024xf32>, %n: index) -> tensor<30x1024xf32> {
  %r = scf.for %i = %n to %n step %n iter_args(%sum = %start) -> tensor<30x1024xf32> {
    %next = linalg.matmul ins(%x, %w : tensor<30x256xf32>, tensor<256x1024xf32>) outs(%sum : tensor<30x1024xf32>) -> tensor<30x1024xf32>
    scf.yield %next : tensor<30x1024xf32>
  }
  return %r : tensor<30x1024xf32>
}

// CHECK-LABEL: @one_row_reads_the_weights_once
// CHECK-NEXT:    linalg.generic {{.*}} ins(%arg0, %arg1
// CHECK-NOT:     linalg.generic
func.func @one_row_reads_the_weights_once(%x: tensor<1x256xf32>, %w: tensor<256x1024xf32>, %start: tensor<1x1024xf32>) -> tensor<1x1024xf32> {
  %0 = linalg.matmul ins(%x, %w : tensor<1x256xf32>, tensor<256x1024xf32>) outs(%start : tensor<1x1024xf32>) -> tensor<1x1024xf32>
  return %0 : tensor<1x1024xf32>
}

// CHECK-LABEL: @constant_is_packed_now
// CHECK:         arith.constant dense<{{\[\[\[}}1.0{{.*}}, 4.0{{.*}}], [2.0{{.*}}, 5.0{{.*}}], [3.0{{.*}}, 6.0{{.*}}]]]> : tensor<1x3x2xf32>
func.func @constant_is_packed_now(%x: tensor<1x3xf32>, %start: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %0 = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<1x3xf32>, tensor<2x3xf32>) outs(%start : tensor<1x2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: @deep_product_goes_in_blocks
// CHECK:         scf.for {{.*}} step %c256
// CHECK:           tensor.extract_slice %arg1[%{{.+}}, 0] [256, 128]
// CHECK:           tensor.empty() : tensor<{{[0-9]+}}x256x{{[0-9]+}}xf32>
// CHECK:           scf.yield
// CHECK:         tensor.extract_slice %arg1[%{{.+}}, 0] [%{{.+}}, 128]
func.func @deep_product_goes_in_blocks(%a: tensor<32x?xf32>, %b: tensor<?x128xf32>, %c: tensor<32x128xf32>) -> tensor<32x128xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<32x?xf32>, tensor<?x128xf32>) outs(%c : tensor<32x128xf32>) -> tensor<32x128xf32>
  return %r : tensor<32x128xf32>
}
