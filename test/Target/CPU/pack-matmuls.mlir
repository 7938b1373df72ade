// DEFINE: %{pack} = spool-opt %s --spool-drop-guards --spool-normalize --spool-cpu-pack-matmuls
// RUN: %{pack}='triple=x86_64-linux-gnu cpu=haswell' | FileCheck %s -DPANELS=64x256x16
// RUN: %{pack}='triple=x86_64-linux-gnu cpu=skylake-avx512' | FileCheck %s -DPANELS=16x256x64
// RUN: %{pack}='triple=aarch64-linux-gnu cpu=neoverse-n1' | FileCheck %s -DPANELS=64x256x16

// CHECK-LABEL: @weights_are_packed_before_the_loop
// CHECK:         %[[PANEL:.+]] = linalg.generic {{.*}} ins(%arg1 {{.*}} tensor<[[PANELS]]xf32>
// CHECK:         %[[PACKED:.+]] = tensor.insert_slice %[[PANEL]]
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
