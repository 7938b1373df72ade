// RUN: spool-opt %s --convert-spool-to-runtime=use-slots=false --empty-tensor-to-alloc-tensor --spool-bufferize | FileCheck %s

!list = !spool.list<tensor<4xf32>>

// CHECK-LABEL: @only_a_buffer_that_changes_later_is_copied
// CHECK:         %[[BUFFER:.+]] = memref.alloc
// CHECK:         memref.copy %[[BUFFER]], %[[COPY:.+]] :
// CHECK-NEXT:    spool_rt.wrap %[[COPY]] {kept}
// CHECK:         memref.store %{{.+}}, %[[BUFFER]]
// CHECK-NEXT:    spool_rt.wrap %[[BUFFER]] {kept}
func.func @only_a_buffer_that_changes_later_is_copied() -> tensor<2x4xf32> {
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %empty = tensor.empty() : tensor<4xf32>
  %x = linalg.fill ins(%one : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %l0 = spool.list_empty %c2 : !list
  %l1 = spool.list_push %x, %l0 : tensor<4xf32>, !list
  %y = tensor.insert %two into %x[%c2] : tensor<4xf32>
  %l2 = spool.list_push %y, %l1 : tensor<4xf32>, !list
  %0 = spool.list_stack %l2 : !list -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
