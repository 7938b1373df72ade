// RUN: spool-opt %s --spool-poll-cancellation | FileCheck %s

// CHECK:      scf.while
// CHECK-NEXT:   %[[RUNNING:.+]] = spool_rt.running
// CHECK-NEXT:   spool.check %[[RUNNING]], Cancelled
func.func @endless(%true: i1) {
  scf.while : () -> () {
    scf.condition(%true)
  } do {
    scf.yield
  }
  return
}

// CHECK-LABEL: @threads_leave_their_loops
// CHECK:         scf.while
// CHECK-NEXT:      %[[IS_LEFT:.+]] = arith.cmpi slt
// CHECK-NEXT:      %[[RUNNING:.+]] = spool_rt.running
// CHECK-NEXT:      %[[GOES_ON:.+]] = arith.andi %[[IS_LEFT]], %[[RUNNING]]
// CHECK-NEXT:      scf.condition(%[[GOES_ON]])
// CHECK:           memref.copy
// CHECK-NEXT:      arith.addi
// CHECK:         spool_rt.done
// CHECK:         spool.check %{{.+}}, Cancelled
func.func @threads_leave_their_loops(%n: index, %true: i1, %buffer: memref<4xf32>) {
  spool_rt.parallel %n if %true {
  ^bb0(%begin: index, %end: index):
    scf.for %step = %begin to %end step %n {
      memref.copy %buffer, %buffer : memref<4xf32> to memref<4xf32>
    }
    spool_rt.done
  }
  return
}
