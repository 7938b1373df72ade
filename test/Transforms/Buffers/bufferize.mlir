// RUN: spool-opt %s --convert-spool-to-runtime=use-slots=false --empty-tensor-to-alloc-tensor --spool-bufferize | FileCheck %s

!list = !spool.list<tensor<4xf32>>

// CHECK-LABEL: @only_a_buffer_that_changes_later_is_copied
// CHECK:         %[[BUFFER:.+]] = memref.alloc
// CHECK:         memref.copy %[[BUFFER]], %[[COPY:.+]] :
// CHECK-NEXT:    spool_rt.wrap %[[COPY]] {kept}
// CHECK:         memref.store %{{.+}}, %[[BUFFER]]
// CHECK:         spool_rt.wrap %[[BUFFER]] {kept}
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

// CHECK-LABEL: @only_a_slice_with_gaps_is_copied
// CHECK:         %[[ROWS:.+]] = memref.subview
// CHECK:         %[[CORNER:.+]] = memref.subview
// CHECK:         spool_rt.wrap %[[ROWS]]
// CHECK:         memref.copy %[[CORNER]], %[[COPY:.+]] :
// CHECK-NEXT:    spool_rt.wrap %[[COPY]]
func.func @only_a_slice_with_gaps_is_copied(%x: tensor<?x4xf32>, %y: tensor<?x?xf32>) -> (tensor<?x4xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x4xf32>
  %0 = tensor.extract_slice %x[%n, 0] [%n, 4] [1, 1] : tensor<?x4xf32> to tensor<?x4xf32>
  %1 = tensor.extract_slice %y[0, 0] [%n, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  return %0, %1 : tensor<?x4xf32>, tensor<?x?xf32>
}
