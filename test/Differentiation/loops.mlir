// RUN: spool-opt %s --spool-differentiate | FileCheck %s

!v = tensor<4xf32>

// A loop of unknown length counts its steps and records its results. The way back pops them.
// CHECK-LABEL: func private @halve_vjp(
// CHECK:         %[[LAST:.*]]:3 = scf.while
// CHECK:           math.tanh
// CHECK:           spool.list_push
// CHECK:         scf.for {{.*}} to %[[LAST]]#1
// CHECK:           spool.list_pop
// CHECK-NOT:       math.tanh
// CHECK:         return
func.func private @halve(%x: !v, %limit: f32) -> !v {
  %c0 = arith.constant 0 : index
  %y = scf.while (%state = %x) : (!v) -> !v {
    %first = tensor.extract %state[%c0] : !v
    %more = arith.cmpf ogt, %first, %limit : f32
    scf.condition(%more) %state : !v
  } do {
  ^bb0(%state: !v):
    %next = math.tanh %state : !v
    scf.yield %next : !v
  }
  return %y : !v
}

// The dialect's ops give the dialect's gradient ops, and only for what was asked.
// CHECK-LABEL: func private @shuffle_vjp(
// CHECK:         spool.array_scatter
// CHECK:         spool.array_gather
// CHECK:         spool.bias_add
// CHECK:         %[[GRADIENTS:.*]] = spool.array_grad {{.*}} source "gradients"
// CHECK:         spool.bias_add_grad
// CHECK:         spool.array_scatter {{.*}}, %[[GRADIENTS]][
// CHECK:         spool.array_gather %[[GRADIENTS]][
// CHECK-NOT:     math.cos
// CHECK:         return
func.func private @shuffle(%rows: tensor<2x4xf32>, %order: tensor<2xi32>, %bias: !v, %fixed: !v) -> tensor<2x4xf32> {
  %c2 = arith.constant 2 : index
  %array = spool.array_create %c2 : !spool.array<!v>
  spool.array_scatter %rows, %array[%order] : tensor<2x4xf32>, !spool.array<!v>[tensor<2xi32>]
  %again = spool.array_gather %array[%order] : !spool.array<!v>[tensor<2xi32>] -> tensor<2x4xf32>
  %sine = math.sin %fixed : !v
  %shift = arith.addf %bias, %sine : !v
  %y = spool.bias_add NHWC %again, %shift : tensor<2x4xf32>, !v
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func @main(
// CHECK:         call @halve_vjp(
// CHECK:         call @shuffle_vjp(
func.func @main(%x: !v, %limit: f32, %rows: tensor<2x4xf32>, %order: tensor<2xi32>) -> (!v, tensor<2x4xf32>) {
  %y, %dx = spool.vjp @halve(%x, %limit) of [0] wrt [0] by(%x) : (!v, f32) by (!v) -> (!v, !v)
  %z:3 = spool.vjp @shuffle(%rows, %order, %y, %x) of [0] wrt [0, 2] by(%rows)
      : (tensor<2x4xf32>, tensor<2xi32>, !v, !v) by (tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>, !v)
  return %dx, %z#1 : !v, tensor<2x4xf32>
}
