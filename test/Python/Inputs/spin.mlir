// Counts up to `limit`, which no one waits for if it is large.
func.func @main(%limit: tensor<f64>) -> tensor<f64> {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %end = tensor.extract %limit[] : tensor<f64>
  %last = scf.while (%count = %zero) : (f64) -> f64 {
    %below = arith.cmpf olt, %count, %end : f64
    scf.condition(%below) %count : f64
  } do {
  ^bb0(%count: f64):
    %next = arith.addf %count, %one : f64
    scf.yield %next : f64
  }
  %result = tensor.from_elements %last : tensor<f64>
  return %result : tensor<f64>
}
