module {
  func.func private @f(%arg0: f32) -> f32 attributes {spool.keeps_stops = true} {
    %0 = spool.stop_gradient %arg0 : f32
    %1 = arith.mulf %0, %arg0 : f32
    %2 = spool.custom_gradient %0 : f32 of(%1 : f32) rule "same"
    %3 = spool.custom_gradient %arg0 : f32 of(%arg0 : f32) refusal "never"
    %4 = spool.custom_gradient %2 : f32 of(%2 : f32) {
    ^bb0(%arg1: f32):
      %5 = arith.addf %arg1, %arg1 : f32
      spool.yield %5 : f32
    }
    return %4 : f32
  }
  func.func @main() -> tensor<2xf32> {
    %cst = arith.constant 3.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+01 : f32
    %0:2 = spool.vjp @f(%cst) of [0] wrt [0] by(%cst_0) {budget = 1024 : i64} : (f32) by (f32) -> (f32, f32)
    %from_elements = tensor.from_elements %0#0, %0#1 : tensor<2xf32>
    return %from_elements : tensor<2xf32>
  }
}

