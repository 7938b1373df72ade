// RUN: spool-opt %s --convert-spool-to-runtime --spool-count-references --spool-lower-calls | FileCheck %s

!list = !spool.list<tensor<4xf32>>

// The callee takes its arguments over.
// CHECK-LABEL: func private @second(
// CHECK-SAME:    %arg2: index, %[[LIST:.+]]: !llvm.ptr, %[[SCALAR:.+]]: memref<index>) -> i32
// CHECK:         spool_rt.running
// CHECK:         CheckCallDepth
// CHECK:         spool_rt.release %arg0
// CHECK-NOT:     spool_rt.{{retain|release}}
// CHECK:         llvm.store %{{.+}}, %[[LIST]]
// CHECK:         memref.store %arg2, %[[SCALAR]]
func.func private @second(%a: !list, %b: !list, %n: index) -> (!list, index) {
  return %b, %n : !list, index
}

// CHECK-LABEL: func @main
// CHECK:         spool_rt.retain
// CHECK-NEXT:    %[[STATUS:.+]] = call @second
// CHECK-NEXT:    spool_rt.propagate %[[STATUS]]
// CHECK:         spool_rt.release
func.func @main() {
  %c1 = arith.constant 1 : index
  %list = spool.list_reserve %c1 : !list
  %0:2 = call @second(%list, %list, %c1) : (!list, !list, index) -> (!list, index)
  return
}
