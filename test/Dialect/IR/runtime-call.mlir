// RUN: spool-opt %s --split-input-file --verify-diagnostics

func.func @results_follow_the_arguments(%list: !spool_rt.ref, %shape: !spool_rt.pointer, %i: index) {
  %0:2 = spool_rt.call "ListPop"(%list, %shape) : (!spool_rt.ref, !spool_rt.pointer) -> (!spool_rt.ref, !spool_rt.ref)
  %1 = spool_rt.call "ListIsSet"(%0#0, %i) : (!spool_rt.ref, index) -> index
  return
}

// -----

func.func @unknown_function() {
  // expected-error @+1 {{names no function of the runtime: "ArrayCrate"}}
  spool_rt.call "ArrayCrate"() : () -> ()
  return
}

// -----

func.func @wrong_operand(%i: index) {
  // expected-error @+1 {{expects the type '(!spool_rt.ref) -> ()' of ArrayClose, but got '(index) -> ()'}}
  spool_rt.call "ArrayClose"(%i) : (index) -> ()
  return
}

// -----

func.func @missing_result(%array: !spool_rt.ref) {
  // expected-error @+1 {{expects the type '(!spool_rt.ref) -> index' of ArraySize}}
  spool_rt.call "ArraySize"(%array) : (!spool_rt.ref) -> ()
  return
}
