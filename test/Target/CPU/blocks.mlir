// RUN: spool-opt %s --spool-cpu-pipeline='to=kernels triple=x86_64-linux-gnu cpu=skylake-avx512' | FileCheck %s

// CHECK-LABEL: func @transposed
// CHECK:         call @[[KERNEL:.+]](
func.func @transposed(%q: tensor<4x200x64xf32>, %k: tensor<4x256x64xf32>, %c: tensor<4x200x256xf32>) -> tensor<4x200x256xf32> {
  %r = linalg.batch_matmul
      indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>]
      ins(%q, %k : tensor<4x200x64xf32>, tensor<4x256x64xf32>) outs(%c : tensor<4x200x256xf32>) -> tensor<4x200x256xf32>
  return %r : tensor<4x200x256xf32>
}

// Each thread turns a panel in registers, and keeps it on its stack.
// CHECK:       memref.alloca() {{.*}} : memref<4096xf32>
// CHECK:       vector.shuffle {{.*}} : vector<16xf32>, vector<16xf32>
// CHECK:       arith.mulf {{.*}} fastmath<contract> : vector<16xf32>
