// Loops whose limits are not what they would be as small signed numbers.
// RUN: %python -c "import numpy as np; [np.save(f'%t.{k}.npy', np.int64(v)) for k, v in dict(three=3, minus=-1, wide=2**32 + 1).items()]"
// DEFINE: %{expect} = FileCheck %s --match-full-lines --check-prefix
// RUN: spool-opt %s --spool-normalize --spool-count-loops | FileCheck %s --check-prefix=COUNTED
// COUNTED-NOT: scf.while

// RUN: spool-run %s --signature=unequal --input=arg0=%t.three.npy | %{expect}=THREE
// RUN: spool-run %s --signature=unequal --input=arg0=%t.minus.npy | %{expect}=TEN
// RUN: spool-run %s --signature=unsigned --input=arg0=%t.three.npy | %{expect}=THREE
// RUN: spool-run %s --signature=unsigned --input=arg0=%t.minus.npy | %{expect}=TEN
// RUN: spool-run %s --signature=truncated --input=arg0=%t.wide.npy | %{expect}=THREE
// THREE: 3
// TEN: 10

func.func @unequal(%limit: tensor<i64>) -> tensor<i32> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c10 = arith.constant 10 : i32
  %wide = tensor.extract %limit[] : tensor<i64>
  %stop = arith.trunci %wide : i64 to i32
  %end = scf.while (%t = %c0) : (i32) -> i32 {
    %differs = arith.cmpi ne, %t, %stop : i32
    %below = arith.cmpi slt, %t, %c10 : i32
    %more = arith.andi %differs, %below : i1
    scf.condition(%more) %t : i32
  } do {
  ^bb0(%t: i32):
    %next = arith.addi %t, %c1 : i32
    scf.yield %next : i32
  }
  %result = tensor.from_elements %end : tensor<i32>
  return %result : tensor<i32>
}

func.func @unsigned(%limit: tensor<i64>) -> tensor<i32> {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %c10 = index.constant 10
  %wide = tensor.extract %limit[] : tensor<i64>
  %stop = index.casts %wide : i64 to index
  %end = scf.while (%t = %c0) : (index) -> index {
    %short = index.cmp ult(%t, %stop)
    %below = index.cmp slt(%t, %c10)
    %more = arith.andi %short, %below : i1
    scf.condition(%more) %t : index
  } do {
  ^bb0(%t: index):
    %next = index.add %t, %c1
    scf.yield %next : index
  }
  %narrow = index.casts %end : index to i32
  %result = tensor.from_elements %narrow : tensor<i32>
  return %result : tensor<i32>
}

// The step is below the limit, but not below its low 32 bits.
func.func @truncated(%limit: tensor<i64>) -> tensor<i32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %wide = tensor.extract %limit[] : tensor<i64>
  %most = arith.index_cast %wide : i64 to index
  %steps = arith.minsi %most, %c4 : index
  %low = arith.trunci %wide : i64 to i32
  %total = scf.for %t = %c0 to %steps step %c1 iter_args(%sum = %zero) -> i32 {
    %step = arith.index_cast %t : index to i32
    %term = arith.minsi %step, %low : i32
    %next = arith.addi %sum, %term : i32
    scf.yield %next : i32
  }
  %result = tensor.from_elements %total : tensor<i32>
  return %result : tensor<i32>
}
