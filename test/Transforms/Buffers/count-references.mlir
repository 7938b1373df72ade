// RUN: spool-opt %s --spool-count-references | FileCheck %s

!ref = !spool_rt.ref

// CHECK-LABEL: @only_the_last_update_takes_the_list
// CHECK-NEXT:    %[[LIST:.+]] = spool_rt.call "ListZerosLike"
// CHECK-NEXT:    spool_rt.retain %[[LIST]]
// CHECK-NEXT:    %[[UNUSED:.+]] = spool_rt.call "ListAdd"
// CHECK-NEXT:    spool_rt.release %[[UNUSED]]
// CHECK-NEXT:    spool_rt.call "ListAdd"
// CHECK-NEXT:    return
func.func @only_the_last_update_takes_the_list(%other: !ref) -> !ref {
  %l = spool_rt.call "ListZerosLike"(%other) : (!ref) -> !ref
  %0 = spool_rt.call "ListAdd"(%l, %other) : (!ref, !ref) -> !ref
  %1 = spool_rt.call "ListAdd"(%l, %other) : (!ref, !ref) -> !ref
  return %1 : !ref
}

// CHECK-LABEL: @branch_takes_over
// CHECK-NOT:     spool_rt.retain
// CHECK:         } else {
// CHECK-NEXT:      spool_rt.release %0
func.func @branch_takes_over(%c: i1, %other: !ref) -> !ref {
  %l = spool_rt.call "ListZerosLike"(%other) : (!ref) -> !ref
  %r = scf.if %c -> !ref {
    %0 = spool_rt.call "ListAdd"(%l, %other) : (!ref, !ref) -> !ref
    scf.yield %0 : !ref
  } else {
    %0 = spool_rt.null
    scf.yield %0 : !ref
  }
  return %r : !ref
}

// CHECK-LABEL: @view_keeps_its_root
// CHECK:         memref.load
// CHECK-NEXT:    spool_rt.release %alloc
func.func @view_keeps_its_root(%i: index) -> f32 {
  %buffer = memref.alloc() : memref<4xf32>
  %view = memref.cast %buffer : memref<4xf32> to memref<?xf32>
  %0 = memref.load %view[%i] : memref<?xf32>
  return %0 : f32
}
