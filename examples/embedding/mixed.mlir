// Halves a pair until its first value is at most 1, keeping each step in an array
// that grows. The printing is not Spool's, and goes on inside the loop.
!pair = tensor<2xf32>
!array = !spool.array<!pair>

func.func private @printMemrefF32(tensor<*xf32>)

func.func @decay(%start: !pair) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %half = arith.constant dense<0.5> : !pair
  %path = spool.array_create %c0 {dynamic_size} : !array
  %steps, %end = scf.while (%t = %c0, %state = %start) : (index, !pair) -> (index, !pair) {
    %first = tensor.extract %state[%c0] : !pair
    vector.print %first : f32
    %more = arith.cmpf ogt, %first, %one : f32
    scf.condition(%more) %t, %state : index, !pair
  } do {
  ^bb0(%t: index, %state: !pair):
    %next = arith.mulf %state, %half : !pair
    spool.array_write %next, %path[%t] : !pair, !array
    %later = arith.addi %t, %c1 : index
    scf.yield %later, %next : index, !pair
  }
  %all = tensor.generate %steps {
  ^bb0(%t: index):
    %position = arith.index_cast %t : index to i32
    tensor.yield %position : i32
  } : tensor<?xi32>
  %stacked = spool.array_gather %path[%all] : !array[tensor<?xi32>] -> tensor<?x2xf32>
  return %stacked : tensor<?x2xf32>
}

func.func @main() {
  %start = arith.constant dense<[8.0, 4.0]> : !pair
  %path = call @decay(%start) : (!pair) -> tensor<?x2xf32>
  %shown = tensor.cast %path : tensor<?x2xf32> to tensor<*xf32>
  call @printMemrefF32(%shown) : (tensor<*xf32>) -> ()
  return
}
