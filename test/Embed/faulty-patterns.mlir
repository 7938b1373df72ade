// The patterns of upstream's that FaultyPatterns.cpp avoids. When a WRONG line fails, upstream has mended its pattern,
// and the code that avoids it can go.
// RUN: mlir-opt %s --canonicalize --linalg-specialize-generic-ops -o %t.wrong.mlir
// RUN: spool-opt %s --spool-normalize --canonicalize --linalg-specialize-generic-ops -o %t.right.mlir
// RUN: spool-opt %s --spool-drop-guards --spool-simplify -o %t.simple.mlir
// RUN: %python -c "import numpy as np; np.save('%t.npy', np.float32([[1, 2], [3, 4]]))"

// DEFINE: %{name} =
// DEFINE: %{run} = --signature=%{name} --input=arg0=%t.npy 2>&1 | FileCheck %s --match-full-lines --check-prefix
// DEFINE: %{test} = spool-run %t.wrong.mlir %{run}=WRONG-%{name} && spool-run %t.right.mlir %{run}=%{name} \
// DEFINE:   && spool-run %t.simple.mlir %{run}=%{name}

// A loop's state is taken to keep the shape that a cast shows it to start with.
// REDEFINE: %{name} = growing
// RUN: FileCheck %s --input-file=%t.wrong.mlir --check-prefix=WRONG-%{name}
// RUN: spool-run %t.right.mlir %{run}=%{name} && spool-run %t.simple.mlir %{run}=%{name}
// WRONG-growing: @growing
// WRONG-growing-NEXT: arith.constant dense<2> : tensor<i64>
// growing: 16
func.func @growing(%x: tensor<2x2xf32>) -> tensor<i64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %start = tensor.cast %x : tensor<2x2xf32> to tensor<?x2xf32>
  %end = scf.for %t = %c0 to %c3 step %c1 iter_args(%rows = %start) -> tensor<?x2xf32> {
    %twice = tensor.concat dim(0) %rows, %rows : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    scf.yield %twice : tensor<?x2xf32>
  }
  %size = tensor.dim %end, %c0 : tensor<?x2xf32>
  %count = arith.index_cast %size : index to i64
  %result = tensor.from_elements %count : tensor<i64>
  return %result : tensor<i64>
}

// A branch on a loop's condition moves into its body, and only the first use of its result is put right.
// REDEFINE: %{name} = branching
// RUN: %{test}
// WRONG-branching: 7
// branching: 10
func.func @branching(%x: tensor<2x2xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %limit = arith.constant 7.0 : f32
  %start = tensor.extract %x[%c0, %c0] : tensor<2x2xf32>
  %end:2 = scf.while (%a = %start) : (f32) -> (f32, f32) {
    %more = arith.cmpf olt, %a, %limit : f32
    %chosen = scf.if %more -> f32 {
      %next = arith.addf %a, %one : f32
      scf.yield %next : f32
    } else {
      scf.yield %a : f32
    }
    scf.condition(%more) %chosen, %chosen : f32, f32
  } do {
  ^bb0(%first: f32, %second: f32):
    %sum = arith.addf %first, %second : f32
    scf.yield %sum : f32
  }
  %result = tensor.from_elements %end#0 : tensor<f32>
  return %result : tensor<f32>
}

// A product's operand is no longer transposed once the product is named.
// REDEFINE: %{name} = transposed
// RUN: %{test}
// WRONG-transposed: {{\[\[}}7, 10],
// transposed: {{\[\[}}10, 14],
#maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
func.func @transposed(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %y = math.absf %x : tensor<2x2xf32>
  %product = linalg.generic {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %y : tensor<2x2xf32>, tensor<2x2xf32>) outs(%zeros : tensor<2x2xf32>) {
  ^bb0(%left: f32, %right: f32, %total: f32):
    %term = arith.mulf %left, %right : f32
    %sum = arith.addf %total, %term : f32
    linalg.yield %sum : f32
  } -> tensor<2x2xf32>
  return %product : tensor<2x2xf32>
}
