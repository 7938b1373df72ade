// DEFINE: %{assemble} = mlir-translate --mlir-to-llvmir | opt -O1 | llc
// RUN: spool-opt %s --spool-cpu-pipeline='triple=x86_64-linux-gnu cpu=haswell' \
// RUN:   | %{assemble} -mtriple=x86_64-linux-gnu -mcpu=haswell | FileCheck %s --check-prefix=AVX2
// RUN: spool-opt %s --spool-cpu-pipeline='triple=x86_64-linux-gnu cpu=skylake-avx512' \
// RUN:   | %{assemble} -mtriple=x86_64-linux-gnu -mcpu=skylake-avx512 | FileCheck %s --check-prefix=AVX512
// RUN: spool-opt %s --spool-cpu-pipeline='triple=aarch64-linux-gnu cpu=neoverse-n1' \
// RUN:   | %{assemble} -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 | FileCheck %s --check-prefix=NEON
// RUN: spool-opt %s --spool-cpu-pipeline='optimize=false to=kernels' | FileCheck %s --check-prefix=PLAIN
// RUN: not spool-opt %s --spool-cpu-pipeline=to=end 2>&1 | FileCheck %s --check-prefix=STAGES

// The inner loop is vector FMAs, with its whole tile in registers.
// AVX2:             vfmadd231ps {{.*}}%ymm
// AVX2-COUNT-11:    vfmadd231ps {{.*}}%ymm
// AVX512:           vfmadd231ps {{.*}}%zmm
// AVX512-COUNT-15:  vfmadd231ps {{.*}}%zmm
// NEON-COUNT-16:    fmla v{{[0-9]+}}.4s

// PLAIN-NOT:        vector
// PLAIN:            arith.mulf {{.*}} : f32

// STAGES:           the stages are normalize, storage, fuse, pack, bufferize, kernels, llvm
func.func @main(%x: tensor<48x256xf32>, %w: tensor<256x1024xf32>, %start: tensor<48x1024xf32>) -> tensor<48x1024xf32> {
  %0 = linalg.matmul ins(%x, %w : tensor<48x256xf32>, tensor<256x1024xf32>) outs(%start : tensor<48x1024xf32>) -> tensor<48x1024xf32>
  return %0 : tensor<48x1024xf32>
}
