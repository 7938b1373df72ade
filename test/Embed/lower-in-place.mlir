// RUN: spool-opt %s --allow-unregistered-dialect --spool-lower-in-place --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not='{{spool(_rt)?\.[a-z_]+ }}'

// Spool's own pipeline would rewrite every one of these ops.
// CHECK-LABEL: func.func @foreign(%arg0: tensor<4x4xf32>, %arg1: i1) -> tensor<4x4xf32> {
// CHECK-NEXT:    cf.assert %arg1, "mine"
// CHECK-NEXT:    %0 = linalg.matmul
// CHECK-NEXT:    %1 = tosa.abs %0
// CHECK-NEXT:    %2 = call @cell(%1)
// CHECK-NEXT:    return %2
func.func @foreign(%x: tensor<4x4xf32>, %ok: i1) -> tensor<4x4xf32> {
  cf.assert %ok, "mine"
  %product = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  %size = tosa.abs %product : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %result = call @cell(%size) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %result : tensor<4x4xf32>
}

// CHECK-LABEL: func.func private @cell
// CHECK-NEXT:    math.tanh %arg0 : tensor<4x4xf32>
func.func private @cell(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = math.tanh %x : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: func.func private @unused
func.func private @unused() {
  return
}

// CHECK-LABEL: func.func @mixed
// CHECK-SAME:    (%[[X:.+]]: tensor<4x4xf32>, %[[TOKEN:.+]]: !other.token) -> tensor<4x4xf32> attributes {other.mark}
// CHECK:         %[[BEFORE:.+]] = arith.negf %[[X]]
// CHECK:         call @spoolCoroutineCreate
// CHECK:         bufferization.to_buffer %[[BEFORE]]
// CHECK:         scf.index_switch
// CHECK-NEXT:    case 1 {
// CHECK:           %[[READ:.+]] = bufferization.to_tensor
// CHECK-NEXT:      "other.op"(%[[READ]], %[[TOKEN]])
// CHECK-NOT:     call @cell
// CHECK:         call @spoolCoroutineDestroy
// CHECK-NEXT:    call @cell
func.func @mixed(%x: tensor<4x4xf32>, %token: !other.token) -> tensor<4x4xf32> attributes {other.mark} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %before = arith.negf %x : tensor<4x4xf32>
  %array = spool.array_create %c2 : !spool.array<tensor<4x4xf32>>
  spool.array_write %before, %array[%c0] : tensor<4x4xf32>, !spool.array<tensor<4x4xf32>>
  %read = spool.array_read %array[%c0] : !spool.array<tensor<4x4xf32>> -> tensor<4x4xf32>
  %other = "other.op"(%read, %token) : (tensor<4x4xf32>, !other.token) -> tensor<4x4xf32>
  %inlined = call @cell(%other) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  spool.array_write %inlined, %array[%c1] : tensor<4x4xf32>, !spool.array<tensor<4x4xf32>>
  %last = spool.array_read %array[%c1] : !spool.array<tensor<4x4xf32>> -> tensor<4x4xf32>
  %after = call @cell(%last) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %after : tensor<4x4xf32>
}

// CHECK: gpu.module @kernels
gpu.module @kernels {}

// CHECK: llvm.func internal @spool_call_spool.part0

// -----

func.func @foreign_op_takes_a_container(%n: index) {
  %array = spool.array_create %n : !spool.array<tensor<f32>>
  // expected-error @below {{cannot use a container from outside}}
  "other.op"(%array) : (!spool.array<tensor<f32>>) -> ()
  return
}

// -----

func.func @foreign_op_gives_a_container() {
  // expected-error @below {{cannot take or give a container}}
  %array = "other.op"() : () -> !spool.array<tensor<f32>>
  return
}

// -----

func.func @container_in_a_foreign_loop(%n: index) {
  %array = spool.array_create %n : !spool.array<tensor<f32>>
  // expected-error @below {{cannot use a container from outside}}
  affine.for %i = 0 to 2 {
    spool.array_close %array : !spool.array<tensor<f32>>
  }
  return
}

// -----

func.func @container_leaves_its_block(%n: index) {
  %array = spool.array_create %n : !spool.array<tensor<f32>>
  cf.br ^later
^later:
  // expected-error @below {{takes a container out of its block}}
  spool.array_close %array : !spool.array<tensor<f32>>
  return
}

// -----

func.func @foreign_value_passes_a_spool_op(%n: index) -> !other.token {
  %array = spool.array_create %n : !spool.array<tensor<f32>>
  // expected-error @below {{gives '!other.token' while a container is live}}
  %token = "other.op"() : () -> !other.token
  spool.array_close %array : !spool.array<tensor<f32>>
  return %token : !other.token
}

// -----

// expected-error @below {{takes or gives a container, so it must be private}}
func.func @public(%array: !spool.array<tensor<f32>>) {
  return
}

// -----

func.func private @recursive(%array: !spool.array<tensor<f32>>) {
  // expected-error @below {{cannot pass a container to @recursive, which is recursive}}
  call @recursive(%array) : (!spool.array<tensor<f32>>) -> ()
  return
}
