// Adds the difference of its inputs to a variable.
func.func @main(%gain: tensor<32xf32> {spool.name = "gain"}, %loss: tensor<32xf32> {spool.name = "loss"},
                %sum: tensor<32xf32> {spool.name = "sum", spool.variable = dense<100.0> : tensor<32xf32>})
    -> (tensor<32xf32> {spool.name = "new"}, tensor<32xf32> {spool.variable = 2}) {
  %change = arith.subf %gain, %loss : tensor<32xf32>
  %new = arith.addf %sum, %change : tensor<32xf32>
  return %new, %new : tensor<32xf32>, tensor<32xf32>
}
