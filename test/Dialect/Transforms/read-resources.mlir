// RUN: spool-opt %s --spool-read-resources --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: memref.global {{.*}} = dense<1.000000e+00>
memref.global constant @scalar : memref<f32> = dense_resource<one>
func.func @constants() {
  // CHECK: dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
  %0 = arith.constant dense_resource<two> : tensor<2xf32>
  // CHECK: dense<(1.000000e+00,2.000000e+00)> : tensor<1xcomplex<f32>>
  %1 = arith.constant dense_resource<two> : tensor<1xcomplex<f32>>
  // CHECK: dense<[false, false, true, true]> : tensor<4xi1>
  %2 = arith.constant dense_resource<one> : tensor<4xi1>
  // CHECK: dense<> : tensor<0x3xf32>
  %3 = arith.constant dense_resource<none> : tensor<0x3xf32>
  return
}
{-# dialect_resources: {builtin: {one: "0x040000000000803F", two: "0x040000000000803F00000040", none: "0x04000000"}} #-}

// -----

func.func @one_element_is_no_splat() {
  // expected-error @below {{the resource 'short' has 4 bytes, which do not fit 'tensor<2xf32>'}}
  %0 = arith.constant dense_resource<short> : tensor<2xf32>
  return
}
{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}

// -----

func.func @elided() {
  // expected-error @below {{the resource '__elided__' has no data}}
  %0 = arith.constant dense_resource<__elided__> : tensor<2xf32>
  return
}
