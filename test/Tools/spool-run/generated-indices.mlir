// RUN: spool-run %s --remarks 2>&1 | FileCheck %s --check-prefixes=CHECK,PROMOTED
// RUN: spool-run %s -O0 | FileCheck %s

// PROMOTED:   promoted: filled in order and then stacked
// CHECK:      {{\[}}[2, 4],
// CHECK-NEXT: [4, 8],
// CHECK-NEXT: [8, 16]]

!row = tensor<2xf32>
!array = !spool.array<!row>

func.func @main(%count: tensor<i32> {spool.variable = dense<3> : tensor<i32>})
    -> (tensor<?x2xf32>, tensor<i32> {spool.variable = 0}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = arith.constant dense<[1.0, 2.0]> : !row
  %narrow = tensor.extract %count[] : tensor<i32>
  %steps = arith.index_cast %narrow : i32 to index
  %states = spool.array_create %steps {element_shape = array<i64: 2>} : !array
  scf.for %t = %c0 to %steps step %c1 iter_args(%state = %start) -> !row {
    %next = arith.addf %state, %state : !row
    spool.array_write %next, %states[%t] : !row, !array
    scf.yield %next : !row
  }
  %all = tensor.generate %steps {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %stacked = spool.array_gather %states[%all] : !array[tensor<?xi32>] -> tensor<?x2xf32>
  spool.array_close %states : !array
  return %stacked, %count : tensor<?x2xf32>, tensor<i32>
}
