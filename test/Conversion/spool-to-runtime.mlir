// RUN: spool-opt %s --split-input-file --verify-diagnostics --convert-spool-to-runtime | FileCheck %s --check-prefixes=CHECK,SLOT
// RUN: spool-opt %s --split-input-file --verify-diagnostics --convert-spool-to-runtime=use-slots=false | FileCheck %s --check-prefixes=CHECK,CALL

!array = !spool.array<tensor<4xf32>>

// CHECK-LABEL: @accumulate(%arg0: !spool_rt.ref) -> !spool_rt.ref
// CHECK:         spool_rt.call "ArrayCreate"
// SLOT:          spool_rt.slot ArrayWrite
// CALL:          spool_rt.wrap %{{.+}} {kept}
// CALL:          spool_rt.call "ArrayWrite"
// CHECK:         spool_rt.call "ArrayGrad"
// SLOT:          spool_rt.slot ArrayAdd
// CALL:          spool_rt.call "ArrayWrite"
// CHECK:         %[[READ:.+]] = spool_rt.call "ArrayRead"
// CHECK-NEXT:    return %[[READ]]
func.func @accumulate(%x: tensor<4xf32>) -> tensor<*xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = spool.array_create %c1 : !array
  spool.array_write %x, %a[%c0] : tensor<4xf32>, !array
  %g = spool.array_grad %a source "g" : !array -> !array
  spool.array_write %x, %g[%c0] : tensor<4xf32>, !array
  %0 = spool.array_read %g[%c0] : !array -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

// expected-error @below {{an entry point takes and gives tensors}}
func.func @scalar(%x: f32) {
  return
}

// -----

func.func @recursive() {
  // expected-error @below {{cannot inline the call to @recursive}}
  call @recursive() : () -> ()
  return
}

// -----

func.func private @elsewhere()

func.func @no_body() {
  // expected-error @below {{cannot inline the call to @elsewhere, which has no body}}
  call @elsewhere() : () -> ()
  return
}

// -----

// CHECK-LABEL: @routine
// CHECK:      %[[NUMBER:.*]] = spool_rt.wrap
// CHECK:      %[[RESULT:.*]] = spool_rt.routine "RoutineCallback"(%[[NUMBER]])
// CHECK:      TensorCheckShape{{.*}}%[[RESULT]]
// CHECK:      spool_rt.view %[[RESULT]]
func.func @routine(%number: tensor<i64>) -> tensor<3xf32> {
  %y = spool.routine "callback"(%number) : (tensor<i64>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @routine_of_unknown_rank
// CHECK:      %[[RESULT:.*]] = spool_rt.routine
// CHECK:      spool_rt.view %[[RESULT]]
func.func @routine_of_unknown_rank(%number: tensor<i64>) -> tensor<?xf32> {
  %y = spool.routine "callback"(%number) : (tensor<i64>) -> tensor<*xf32>
  %row = tensor.cast %y : tensor<*xf32> to tensor<?xf32>
  return %row : tensor<?xf32>
}

// -----

// expected-error @below {{a function that is not inlined cannot take or give 'memref<4xf32>'}}
func.func private @buffer(%x: memref<4xf32>) {
  return
}

// -----

func.func private @element() -> f32 attributes {no_inline} {
  %0 = arith.constant 1.0 : f32
  return %0 : f32
}

func.func @call_for_each_element() -> tensor<2xf32> {
  %0 = tensor.generate {
  ^bb0(%i: index):
    // expected-error @below {{a tensor.generate or tensor.pad cannot make it}}
    %x = func.call @element() : () -> f32
    tensor.yield %x : f32
  } : tensor<2xf32>
  return %0 : tensor<2xf32>
}
