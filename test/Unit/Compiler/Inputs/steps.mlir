// Each function takes a number of steps, and gives how many it has taken.

!state = tensor<32x64xf32>

func.func @scalar(%n: tensor<i64>) -> tensor<i64> {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %end = tensor.extract %n[] : tensor<i64>
  %count = scf.for %i = %c0 to %end step %c1 iter_args(%count = %c0) -> i64 : i64 {
    %next = arith.addi %count, %c1 : i64
    scf.yield %next : i64
  } loc("loop")
  %result = tensor.from_elements %count : tensor<i64>
  return %result : tensor<i64>
}

// Threads run the whole loop on their own rows.
func.func @rows(%n: tensor<i64>) -> tensor<i64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !state
  %ones = arith.constant dense<1.0> : !state
  %means = arith.constant dense<0.015625> : tensor<64x64xf32>
  %steps = tensor.extract %n[] : tensor<i64>
  %end = arith.index_cast %steps : i64 to index
  %last = scf.for %i = %c0 to %end step %c1 iter_args(%state = %zeros) -> !state {
    %next = linalg.matmul ins(%state, %means : !state, tensor<64x64xf32>) outs(%ones : !state) -> !state
    scf.yield %next : !state
  } loc("loop")
  %c31 = arith.constant 31 : index
  %value = tensor.extract %last[%c31, %c0] : !state
  %count = arith.fptosi %value : f32 to i64
  %result = tensor.from_elements %count : tensor<i64>
  return %result : tensor<i64>
}

// Threads share each kernel.
func.func @kernels(%n: tensor<i64>) -> tensor<i64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<128x128xf32>
  %ones = arith.constant dense<1.0> : tensor<128x128xf32>
  %means = arith.constant dense<0.0078125> : tensor<128x128xf32>
  %steps = tensor.extract %n[] : tensor<i64>
  %end = arith.index_cast %steps : i64 to index
  %last = scf.for %i = %c0 to %end step %c1 iter_args(%state = %zeros) -> tensor<128x128xf32> {
    %turned = linalg.transpose ins(%state : tensor<128x128xf32>) outs(%zeros : tensor<128x128xf32>) permutation = [1, 0]
    %next = linalg.matmul ins(%turned, %means : tensor<128x128xf32>, tensor<128x128xf32>)
      outs(%ones : tensor<128x128xf32>) -> tensor<128x128xf32>
    scf.yield %next : tensor<128x128xf32>
  } loc("loop")
  %value = tensor.extract %last[%c1, %c0] : tensor<128x128xf32>
  %count = arith.fptosi %value : f32 to i64
  %result = tensor.from_elements %count : tensor<i64>
  return %result : tensor<i64>
}

// The count goes on from call to call.
func.func @variable(%n: tensor<i64>, %total: tensor<i64> {spool.variable = dense<0> : tensor<i64>})
    -> (tensor<i64>, tensor<i64> {spool.variable = 1}) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %end = tensor.extract %n[] : tensor<i64>
  %last = scf.for %i = %c0 to %end step %c1 iter_args(%old = %total) -> tensor<i64> : i64 {
    %count = tensor.extract %old[] : tensor<i64>
    %next = arith.addi %count, %c1 : i64
    %new = tensor.insert %next into %old[] : tensor<i64>
    scf.yield %new : tensor<i64>
  } loc("loop")
  return %last, %last : tensor<i64>, tensor<i64>
}
