// The run-time rules of gradients.

// RUN: %python %S/Inputs/run_each.py %s | FileCheck %s --match-full-lines --implicit-check-not={{.}}
// RUN: %python %S/Inputs/run_each.py %s -O0 | FileCheck %s --match-full-lines --implicit-check-not={{.}}

func.func private @same(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// CHECK-LABEL: @vjp_r1
// CHECK-NEXT: error: InvalidArgument: here: a cotangent has size 1 in dimension 0, where its value has 2
func.func @vjp_r1() -> tensor<?xf32> {
  %two = arith.constant dense<1.0> : tensor<2xf32>
  %one = arith.constant dense<1.0> : tensor<1xf32>
  %x = tensor.cast %two : tensor<2xf32> to tensor<?xf32>
  %dy = tensor.cast %one : tensor<1xf32> to tensor<?xf32>
  %y, %dx = spool.vjp @same(%x) of [0] wrt [0] by(%dy)
      : (tensor<?xf32>) by (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) loc("here")
  return %dx : tensor<?xf32>
}
