// For calls whose data is on a device. The tensors are too large for the host to take over their work.

// Multiplies each element by its position.
func.func @weigh(%x: tensor<32xf32> {spool.name = "x"}) -> (tensor<32xf32> {spool.name = "y"}) {
  %weights = arith.constant dense<[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0,
      16.0, 17.0, 18.0, 19.0, 20.0, 21.0, 22.0, 23.0, 24.0, 25.0, 26.0, 27.0, 28.0, 29.0, 30.0, 31.0]> : tensor<32xf32>
  %y = arith.mulf %x, %weights : tensor<32xf32>
  return %y : tensor<32xf32>
}

// Adds to the variable, and then fails if the first sum is negative.
func.func @add(%x: tensor<32xf32> {spool.name = "x"},
               %sum: tensor<32xf32> {spool.name = "sum", spool.variable = dense<100.0> : tensor<32xf32>})
    -> (tensor<32xf32> {spool.name = "new"}, tensor<32xf32> {spool.variable = 1}) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %new = arith.addf %sum, %x : tensor<32xf32>
  %first = tensor.extract %new[%c0] : tensor<32xf32>
  %ok = arith.cmpf oge, %first, %zero : f32
  spool.check %ok, OutOfRange, "the sum is negative" loc("guard")
  return %new, %new : tensor<32xf32>, tensor<32xf32>
}

func.func @double(%x: tensor<32xf32> {spool.name = "x"},
                  %sum: tensor<32xf32> {spool.name = "sum", spool.variable = dense<100.0> : tensor<32xf32>})
    -> (tensor<32xf32> {spool.name = "y"}, tensor<32xf32> {spool.variable = 1}) {
  %new = arith.addf %sum, %sum : tensor<32xf32>
  %y = arith.addf %new, %x : tensor<32xf32>
  return %y, %new : tensor<32xf32>, tensor<32xf32>
}

func.func @store(%x: tensor<32xf32> {spool.name = "x"},
                 %sum: tensor<32xf32> {spool.name = "sum", spool.variable = dense<100.0> : tensor<32xf32>})
    -> (tensor<32xf32> {spool.name = "old"}, tensor<32xf32> {spool.variable = 1}) {
  return %sum, %x : tensor<32xf32>, tensor<32xf32>
}

func.func @peek(%x: tensor<32xf32> {spool.name = "x"},
                %sum: tensor<32xf32> {spool.name = "sum", spool.variable = dense<100.0> : tensor<32xf32>})
    -> (tensor<32xf32> {spool.name = "y"}) {
  %y = arith.addf %sum, %x : tensor<32xf32>
  return %y : tensor<32xf32>
}

func.func @subtract(%x: tensor<?xf32> {spool.name = "x"}, %y: tensor<?xf32> {spool.name = "y"}) -> tensor<?xf32> {
  %difference = arith.subf %x, %y : tensor<?xf32>
  return %difference : tensor<?xf32>
}

func.func @head(%x: tensor<?xf32> {spool.name = "x"}) -> tensor<32xf32> {
  %head = tensor.extract_slice %x[0] [32] [1] : tensor<?xf32> to tensor<32xf32>
  %y = arith.negf %head : tensor<32xf32>
  return %y : tensor<32xf32>
}

// Gives what no kernel has made: its input twice, a constant, and `count` elements after the first.
func.func @echo(%x: tensor<?xf32> {spool.name = "x"}, %count: tensor<i64> {spool.name = "count"})
    -> (tensor<?xf32>, tensor<?xf32>, tensor<32xf32>, tensor<?xf32>) {
  %weights = arith.constant dense<[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0,
      16.0, 17.0, 18.0, 19.0, 20.0, 21.0, 22.0, 23.0, 24.0, 25.0, 26.0, 27.0, 28.0, 29.0, 30.0, 31.0]> : tensor<32xf32>
  %number = tensor.extract %count[] : tensor<i64>
  %size = arith.index_cast %number : i64 to index
  %part = tensor.extract_slice %x[1] [%size] [1] : tensor<?xf32> to tensor<?xf32>
  return %x, %x, %weights, %part : tensor<?xf32>, tensor<?xf32>, tensor<32xf32>, tensor<?xf32>
}
