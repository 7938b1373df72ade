// DEFINE: %{generate} = spool-opt %s --spool-cpu-generate-kernels
// RUN: %{generate}='triple=x86_64-linux-gnu cpu=haswell' | FileCheck %s -DLANES=8
// RUN: %{generate}='triple=x86_64-linux-gnu cpu=skylake-avx512' | FileCheck %s -DLANES=16
// RUN: %{generate}='triple=aarch64-linux-gnu cpu=neoverse-n1' | FileCheck %s -DLANES=4
// RUN: not %{generate}='triple=nowhere' 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: InvalidArgument:

// CHECK-LABEL: @tiny_kernel_is_unrolled_in_place
// CHECK:         scf.for
// CHECK-NOT:       scf.for
// CHECK:           vector.store {{.*}} vector<3xf32>
// CHECK:         return
func.func @tiny_kernel_is_unrolled_in_place(%a: memref<3x3xf32>, %c: memref<3x3xf32>, %n: index) {
  scf.for %i = %n to %n step %n {
    linalg.matmul ins(%a, %a : memref<3x3xf32>, memref<3x3xf32>) outs(%c : memref<3x3xf32>)
  }
  return
}

// CHECK-LABEL: @equal_kernels_share_a_function
// CHECK:         call @[[KERNEL:[a-z0-9.]+]](
// CHECK:         call @[[KERNEL]](
func.func @equal_kernels_share_a_function(%a: memref<256x256xf32>, %b: memref<256x256xf32>, %c: memref<256x256xf32>) {
  linalg.matmul ins(%a, %a : memref<256x256xf32>, memref<256x256xf32>) outs(%b : memref<256x256xf32>)
  linalg.matmul ins(%b, %b : memref<256x256xf32>, memref<256x256xf32>) outs(%c : memref<256x256xf32>)
  return
}

// CHECK:       func.func private @[[KERNEL]](
// CHECK:         spool_rt.parallel
// CHECK:           arith.addf {{.*}} fastmath<contract> : vector<[[LANES]]xf32>
// CHECK-NOT:   func.func
