// `x * x / y` in 128 bits, for which LLVM calls libgcc.
func.func @main(%x: tensor<i64>, %y: tensor<i64>) -> tensor<i64> {
  %narrowX = tensor.extract %x[] : tensor<i64>
  %narrowY = tensor.extract %y[] : tensor<i64>
  %wideX = arith.extsi %narrowX : i64 to i128
  %wideY = arith.extsi %narrowY : i64 to i128
  %square = arith.muli %wideX, %wideX : i128
  %quotient = arith.divsi %square, %wideY : i128
  %narrow = arith.trunci %quotient : i128 to i64
  %result = tensor.from_elements %narrow : tensor<i64>
  return %result : tensor<i64>
}
