// RUN: spool-opt %s --split-input-file --spool-gpu-pipeline=arch=sm_90 | sed 's/\\0A/\n/g' | FileCheck %s

// Dimensions that are contiguous count as one, even if their sizes are dynamic.
// CHECK:     .entry spool_{{[0-9]+}}(
// CHECK-NOT: {{div|rem}}.
// CHECK:     ld.global.nc.v4.b32
// CHECK-NOT: {{div|rem}}.
// CHECK:     st.global.v4.b32
// CHECK-NOT: {{div|rem}}.
// CHECK:     llvm.call @spoolDeviceLaunch
func.func @main(%x: tensor<?x?x?xf16>) -> tensor<?x?x?xf16> {
  %0 = arith.mulf %x, %x : tensor<?x?x?xf16>
  return %0 : tensor<?x?x?xf16>
}

// -----

// A thread of a sum has four vectors on their way at a time.
// CHECK:         .entry spool_{{[0-9]+}}(
// CHECK-COUNT-4: ld.global.nc.v4.b32
// CHECK:         llvm.call @spoolDeviceLaunch
func.func @main(%x: tensor<?x?x?x64xf32>) -> tensor<64xf32> {
  %0 = spool.bias_add_grad NHWC %x : tensor<?x?x?x64xf32> -> tensor<64xf32>
  return %0 : tensor<64xf32>
}

// -----

// What the kernel may write is not read through the cache that ignores writes.
// CHECK:     .entry spool_{{[0-9]+}}(
// CHECK-NOT: ld.global.nc
// CHECK:     ld.global.v4.b32
// CHECK-NOT: ld.global.nc
// CHECK:     llvm.call @spoolDeviceLaunch
func.func @main(%n: tensor<i64>) -> tensor<?xf32> {
  %number = tensor.extract %n[] : tensor<i64>
  %size = arith.index_cast %number : i64 to index
  %buffer = memref.alloc(%size) : memref<?xf32>
  linalg.map { math.absf } ins(%buffer : memref<?xf32>) outs(%buffer : memref<?xf32>)
  %0 = bufferization.to_tensor %buffer restrict : memref<?xf32> to tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// With static sizes, the scalar loads for a misaligned buffer must not replace the vector load.
// CHECK: .entry spool_{{[0-9]+}}(
// CHECK: ld.global.nc.v4.b32
// CHECK: st.global.v4.b32
// CHECK: llvm.call @spoolDeviceLaunch
func.func @main(%x: tensor<65536xf16>) -> tensor<65536xf16> {
  %0 = arith.mulf %x, %x : tensor<65536xf16>
  return %0 : tensor<65536xf16>
}
