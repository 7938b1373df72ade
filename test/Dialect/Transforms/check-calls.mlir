// RUN: spool-opt %s --allow-unregistered-dialect --spool-cpu-pipeline=to=normalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @plain_op_is_left_alone
// CHECK-NEXT:    "other.op"
func.func @plain_op_is_left_alone() {
  call @callee() : () -> ()
  "other.op"() : () -> ()
  return
}
func.func private @callee() {
  return
}

// -----

func.func @op_with_a_region() {
  // expected-error @below {{'other.loop' op has a region, but is of no dialect that Spool knows}}
  "other.loop"() ({
    "other.end"() : () -> ()
  }) : () -> ()
  return
}
