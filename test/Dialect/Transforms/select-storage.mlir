// RUN: spool-opt %s --spool-select-storage | FileCheck %s

// CHECK-LABEL: @forms
func.func @forms(%n: index, %x: tensor<4xf32>, %big: tensor<1024x1024xf32>, %at: tensor<2xi32>) {
  // CHECK: spool.list_empty %arg0 {slab} : !spool.list<tensor<4xf32>>
  %a = spool.list_empty %n : !spool.list<tensor<4xf32>>
  %0 = spool.list_push %x, %a : tensor<4xf32>, !spool.list<tensor<4xf32>>
  // CHECK: spool.stack_create %arg0 : !spool.stack<tensor<?xf32>>
  %b = spool.stack_create %n : !spool.stack<tensor<?xf32>>
  spool.stack_push %x, %b : tensor<4xf32>, !spool.stack<tensor<?xf32>>
  // CHECK: spool.array_create %arg0 : !spool.array<tensor<1024x1024xf32>>
  %c = spool.array_create %n : !spool.array<tensor<1024x1024xf32>>
  spool.array_write %big, %c[%n] : tensor<1024x1024xf32>, !spool.array<tensor<1024x1024xf32>>
  // CHECK: spool.array_create %arg0 : !spool.array<tensor<f32>>
  %d = spool.array_create %n : !spool.array<tensor<f32>>
  %1 = spool.array_gather %d[%at] : !spool.array<tensor<f32>>[tensor<2xi32>] -> tensor<2xf32>
  return
}
