// How unlikely some readings are under a Kalman filter for a level that drifts.
// `logs` has the logarithms of two variances: of the drift, and of a reading.
func.func @main(%readings: tensor<?xf64> {spool.name = "readings"}, %logs: tensor<2xf64> {spool.name = "logs"})
    -> (tensor<f64> {spool.name = "loss"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %vague = arith.constant 100.0 : f64
  %variances = math.exp %logs : tensor<2xf64>
  %drift = tensor.extract %variances[%c0] : tensor<2xf64>
  %noise = tensor.extract %variances[%c1] : tensor<2xf64>
  %count = tensor.dim %readings, %c0 : tensor<?xf64>
  %last:3 = scf.for %step = %c0 to %count step %c1 iter_args(%level = %zero, %spread = %vague, %loss = %zero) -> (f64, f64, f64) {
    %reading = tensor.extract %readings[%step] : tensor<?xf64>
    %prior = arith.addf %spread, %drift : f64
    %total = arith.addf %prior, %noise : f64
    %gain = arith.divf %prior, %total : f64
    %miss = arith.subf %reading, %level : f64
    %nextLevel = math.fma %gain, %miss, %level : f64
    %nextSpread = arith.mulf %gain, %noise : f64
    %weighted = arith.divf %miss, %total : f64
    %width = math.log %total : f64
    %surprise = math.fma %weighted, %miss, %width : f64
    %nextLoss = arith.addf %loss, %surprise : f64
    scf.yield %nextLevel, %nextSpread, %nextLoss : f64, f64, f64
  }
  %result = tensor.from_elements %last#2 : tensor<f64>
  return %result : tensor<f64>
}
