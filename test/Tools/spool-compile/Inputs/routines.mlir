func.func @spectrum(%x: tensor<?xf32> {spool.name = "x"}) -> (tensor<?xcomplex<f32>> {spool.name = "y"}) {
  %length = arith.constant dense<4> : tensor<i64>
  %y = spool.routine "rfft"(%x, %length) : (tensor<?xf32>, tensor<i64>) -> tensor<?xcomplex<f32>>
  return %y : tensor<?xcomplex<f32>>
}

func.func @factor() -> (tensor<1x1xf32> {spool.name = "r"}) {
  %x = arith.constant dense<[[3.0], [4.0]]> : tensor<2x1xf32>
  %full = arith.constant dense<false> : tensor<i1>
  %q, %r = spool.routine "qr"(%x, %full) : (tensor<2x1xf32>, tensor<i1>) -> (tensor<2x1xf32>, tensor<1x1xf32>)
  return %r : tensor<1x1xf32>
}

// This routine does not use Eigen.
func.func @integral() -> (tensor<f32> {spool.name = "y"}) {
  %x = arith.constant dense<1.0> : tensor<f32>
  %y = spool.routine "dawsn"(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
