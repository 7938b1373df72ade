// Signatures over the same variables. `table` is large enough to be updated in place.
func.func @add(%step: tensor<i64> {spool.name = "step"},
               %total: tensor<i64> {spool.name = "total", spool.variable = dense<100> : tensor<i64>})
    -> (tensor<i64> {spool.name = "new"}, tensor<i64> {spool.variable = 1}) {
  %new = arith.addi %total, %step : tensor<i64>
  return %new, %new : tensor<i64>, tensor<i64>
}

func.func @scaled(%shift: tensor<i64> {spool.name = "shift"},
                  %total: tensor<i64> {spool.name = "total", spool.variable = dense<100> : tensor<i64>},
                  %gain: tensor<i64> {spool.name = "gain", spool.variable = dense<2> : tensor<i64>})
    -> (tensor<i64> {spool.name = "value"}) {
  %product = arith.muli %total, %gain : tensor<i64>
  %value = arith.addi %product, %shift : tensor<i64>
  return %value : tensor<i64>
}

// Adds 1 to the first element of `|steps|` rows, going round, and gives that of row 0. A negative count then fails.
func.func @mark(%steps: tensor<i64> {spool.name = "steps"},
                %table: tensor<4096x8xi64> {spool.name = "table", spool.variable = dense<0> : tensor<4096x8xi64>})
    -> (tensor<i64> {spool.name = "first"}, tensor<4096x8xi64> {spool.variable = 1}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant 4096 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %signed = tensor.extract %steps[] : tensor<i64>
  %size = math.absi %signed : i64
  %count = arith.index_cast %size : i64 to index
  %marked = scf.for %step = %c0 to %count step %c1 iter_args(%old = %table) -> tensor<4096x8xi64> {
    %row = arith.remui %step, %rows : index
    %before = tensor.extract %old[%row, %c0] : tensor<4096x8xi64>
    %after = arith.addi %before, %one : i64
    %new = tensor.insert %after into %old[%row, %c0] : tensor<4096x8xi64>
    scf.yield %new : tensor<4096x8xi64>
  }
  %ok = arith.cmpi sge, %signed, %zero : i64
  spool.check %ok, OutOfRange, "the count is {}"(%signed : i64) loc("guard")
  %element = tensor.extract %marked[%c0, %c0] : tensor<4096x8xi64>
  %first = tensor.from_elements %element : tensor<i64>
  return %first, %marked : tensor<i64>, tensor<4096x8xi64>
}

// What a random op without a seed starts from.
func.func @draw(%unused: tensor<i64>,
                %seed: tensor<3xi64> {spool.variable = dense<0> : tensor<3xi64>, spool.random = "seed"})
    -> tensor<3xi64> {
  return %seed : tensor<3xi64>
}
