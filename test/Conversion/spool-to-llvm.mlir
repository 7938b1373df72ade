// RUN: spool-opt %s --convert-spool-to-llvm | FileCheck %s

!ref = !spool_rt.ref

// CHECK-LABEL: llvm.func @spool_call_push(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr) -> i32
// CHECK:         llvm.cond_br %{{.+}} weights({{.*}}), ^{{.+}}, ^[[REFUSE:bb[0-9]+]]
//                A sole owner with room to spare needs no call.
// CHECK:         llvm.icmp "eq"
// CHECK:         llvm.icmp "ult"
// CHECK:         llvm.call @spoolListPushSlot(%arg0,
// CHECK:         llvm.cond_br %{{.+}} weights({{.*}}), ^{{.+}}, ^[[FAILURE:bb[0-9]+]]
// CHECK:         llvm.store %{{.+}}, %arg2
// CHECK:       ^[[REFUSE]]:
// CHECK:         llvm.call @spoolFail(%arg0,
// CHECK-NEXT:    llvm.br ^[[FAILURE]]
func.func @push(%list: !ref) -> !ref {
  %ok = spool_rt.running
  spool.check %ok, Cancelled, "stopped"
  %view, %next = spool_rt.slot ListPush %list : (!ref) -> (memref<4xf32>, !ref)
  return %next : !ref
}
