// RUN: spool-opt %s --convert-spool-to-std --split-input-file --verify-diagnostics --allow-unregistered-dialect

!list = !spool.list<tensor<*xf32>>
func.func @unranked_result(%list: !list, %i: index) -> tensor<*xf32> {
  // expected-error @+1 {{cannot be lowered to upstream dialects, since the rank of its 'tensor<*xf32>' is unknown}}
  %item = spool.list_get %list[%i] : !list -> tensor<*xf32>
  return %item : tensor<*xf32>
}

// -----

!stack = !spool.stack<tensor<*xf32>>
func.func @unranked_operand(%stack: !stack, %item: tensor<*xf32>) {
  // expected-error @+1 {{the rank of its 'tensor<*xf32>' is unknown}}
  spool.stack_push %item, %stack : tensor<*xf32>, !stack
  return
}

// -----

func.func @unknown_owner(%list: !spool.list<tensor<f32>>) {
  // expected-error @+1 {{only Spool's ops, structured control flow and direct calls may pass containers}}
  "other.keep"(%list) : (!spool.list<tensor<f32>>) -> ()
  return
}

// -----

// expected-error @+1 {{it takes or gives 'tuple<!spool.list<tensor<f32>>>'}}
func.func private @inside_another_type(tuple<!spool.list<tensor<f32>>>)

// -----

func.func @parallel(%array: !spool.array<tensor<f32>>, %item: tensor<f32>) {
  scf.forall (%i) in (4) {
    // expected-error @+1 {{the steps of a parallel loop would share its container}}
    spool.array_write %item, %array[%i] : tensor<f32>, !spool.array<tensor<f32>>
  }
  return
}

// -----

module {
  module {
    // expected-error @+1 {{it is not in a func.func of the pass's module}}
    func.func private @nested(!spool.list<tensor<f32>>)
  }
}

// -----

func.func @routine(%number: tensor<i64>) {
  // expected-error @+1 {{cannot be lowered to upstream dialects, since only Spool's runtime has "callback"}}
  spool.routine "callback"(%number) : (tensor<i64>) -> ()
  return
}
