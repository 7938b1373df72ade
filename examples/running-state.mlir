// states[t] = tanh(inputs[t] + states[t - 1]), for three steps of width 4.
!row = tensor<4xf32>
!rows = tensor<3x4xf32>
!array = !spool.array<!row>

func.func @main() -> (!rows {spool.name = "states"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 3 : index
  %all = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %start = arith.constant dense<0.0> : !row
  %data = arith.constant dense<[[0.0, 1.0, 2.0, 3.0], [0.0, -1.0, 0.0, 1.0], [1.0, 1.0, 1.0, 1.0]]> : !rows

  %inputs = spool.array_create %steps : !array
  spool.array_scatter %data, %inputs[%all] : !rows, !array[tensor<3xi32>]
  %states = spool.array_create %steps : !array

  scf.while (%t = %c0, %state = %start) : (index, !row) -> (index, !row) {
    %more = arith.cmpi slt, %t, %steps : index
    scf.condition(%more) %t, %state : index, !row
  } do {
  ^bb0(%t: index, %state: !row):
    %input = spool.array_read %inputs[%t] : !array -> !row
    %sum = arith.addf %input, %state : !row
    %next = math.tanh %sum : !row
    spool.array_write %next, %states[%t] : !row, !array
    %later = arith.addi %t, %c1 : index
    scf.yield %later, %next : index, !row
  }

  %stacked = spool.array_gather %states[%all] : !array[tensor<3xi32>] -> !rows
  return %stacked : !rows
}
