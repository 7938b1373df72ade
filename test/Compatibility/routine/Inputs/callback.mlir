func.func @main() -> tensor<2xf32> {
  %number = arith.constant dense<0> : tensor<i64>
  %y = spool.routine "callback"(%number) : (tensor<i64>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
