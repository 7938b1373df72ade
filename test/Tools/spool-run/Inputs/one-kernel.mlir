// Adds up the products of all pairs among `size` numbers.
func.func @main(%size: tensor<i64>) -> tensor<f32> {
  %one = arith.constant 1.0 : f32
  %zero = arith.constant dense<0.0> : tensor<f32>
  %value = tensor.extract %size[] : tensor<i64>
  %count = arith.index_cast %value : i64 to index
  %blank = tensor.empty(%count) : tensor<?xf32>
  %numbers = linalg.fill ins(%one : f32) outs(%blank : tensor<?xf32>) -> tensor<?xf32>
  %total = linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> ()>],
    iterator_types = ["reduction", "reduction"]
  } ins(%numbers, %numbers : tensor<?xf32>, tensor<?xf32>) outs(%zero : tensor<f32>) {
  ^bb0(%left: f32, %right: f32, %sum: f32):
    %product = arith.mulf %left, %right : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  return %total : tensor<f32>
}
