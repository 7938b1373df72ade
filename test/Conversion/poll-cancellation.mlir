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
