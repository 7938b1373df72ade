// RUN: spool-opt %s --spool-use-slots-in-place | FileCheck %s

!ref = !spool_rt.ref
!item = memref<128xf32>

// CHECK-LABEL: @from_slot_to_slot
// CHECK:         %[[OLD:.+]], %{{.+}} = spool_rt.slot ListPop
// CHECK-NEXT:    %[[NEW:.+]], %{{.+}} = spool_rt.slot ListPush
// CHECK-NEXT:    linalg.exp ins(%[[OLD]] : {{.*}} outs(%[[NEW]]
// CHECK-NEXT:    scf.yield
func.func @from_slot_to_slot(%n: index, %a: !ref, %b: !ref) {
  %r:2 = scf.for %i = %n to %n step %n iter_args(%from = %a, %to = %b) -> (!ref, !ref) {
    %old, %rest = spool_rt.slot ListPop %from : (!ref) -> (!item, !ref)
    %x = memref.alloc() : !item
    memref.copy %old, %x : !item to !item
    %y = memref.alloc() : !item
    linalg.exp ins(%x : !item) outs(%y : !item)
    %new, %more = spool_rt.slot ListPush %to : (!ref) -> (!item, !ref)
    memref.copy %y, %new : !item to !item
    scf.yield %rest, %more : !ref, !ref
  }
  return
}

// The two handles may be one array, whose slab moves as it grows.
// CHECK-LABEL: @write_may_move_the_slab
// CHECK:         spool_rt.slot ArrayRead
// CHECK:         memref.copy
// CHECK:         spool_rt.slot ArrayWrite
func.func @write_may_move_the_slab(%n: index, %a: !ref, %b: !ref) {
  scf.for %i = %n to %n step %n {
    %old = spool_rt.slot ArrayRead %a, %n : (!ref, index) -> !item
    %x = memref.alloc() : !item
    memref.copy %old, %x : !item to !item
    %new = spool_rt.slot ArrayWrite %b, %i : (!ref, index) -> !item
    linalg.exp ins(%x : !item) outs(%new : !item)
  }
  return
}

// The push would overwrite the slot that the kernel reads.
// CHECK-LABEL: @push_stays_after_the_last_read_of_a_pop
// CHECK:         %[[OLD:.+]] = spool_rt.slot StackPop
// CHECK:         linalg.exp ins(%[[OLD]]
// CHECK-NEXT:    spool_rt.slot StackPush
func.func @push_stays_after_the_last_read_of_a_pop(%n: index, %stack: !ref) {
  scf.for %i = %n to %n step %n {
    %old = spool_rt.slot StackPop %stack : (!ref) -> !item
    %x = memref.alloc() : !item
    memref.copy %old, %x : !item to !item
    %y = memref.alloc() : !item
    linalg.exp ins(%x : !item) outs(%y : !item)
    %new = spool_rt.slot StackPush %stack : (!ref) -> !item
    memref.copy %y, %new : !item to !item
  }
  return
}
