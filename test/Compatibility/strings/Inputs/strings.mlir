func.func @main() -> (tensor<i64> {spool.string}) {
  %bytes = arith.constant dense<[98, 97, 45]> : tensor<3xi8>
  %ends = arith.constant dense<[1, 2, 3]> : tensor<3xi64>
  %order = arith.constant dense<[3, 2, 1]> : tensor<3xi64>
  spool.routine "string_constants"(%bytes, %ends, %order) : (tensor<3xi8>, tensor<3xi64>, tensor<3xi64>) -> ()
  %parts = arith.constant dense<[2, 0, 1]> : tensor<3xi64>
  %dash = arith.constant dense<3> : tensor<i64>
  %joined = spool.routine "string_join"(%parts, %dash) : (tensor<3xi64>, tensor<i64>) -> tensor<i64>
  return %joined : tensor<i64>
}

func.func @shown() {
  %false = arith.constant false
  %size = arith.constant 4 : index
  %half = arith.constant 0x3f000000 : i32
  spool.check %false, InvalidArgument, "{:}{} of {:f,1,2}}"(%size, %size, %half, %half : index, index, i32, i32)
  return
}
