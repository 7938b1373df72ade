// Once a cast has its check, no stock pass folds that away, in whatever order it visits the ops.
// DEFINE: %{pass} =
// DEFINE: %{test} = spool-opt %s --spool-normalize %{pass} -o %t.mlir \
// DEFINE:   && spool-run %t.mlir --input=arg0=%t.four.npy | FileCheck %s --check-prefix=FOUR \
// DEFINE:   && not spool-run %t.mlir --input=arg0=%t.three.npy 2>&1 | FileCheck %s --check-prefix=THREE
// RUN: %python -c "import numpy as np; np.save('%t.three.npy', np.int32(3)); np.save('%t.four.npy', np.int32(4))"
// REDEFINE: %{pass} = --canonicalize
// RUN: %{test}
// REDEFINE: %{pass} = --canonicalize=top-down=false
// RUN: %{test}
// REDEFINE: %{pass} = --linalg-fuse-elementwise-ops
// RUN: %{test}

// FOUR: [-1, -1, -1, -1]
// THREE: error: InvalidArgument: {{.*}}dimension 0 of a tensor is 3, but must be 4
func.func @main(%count: tensor<i32>) -> tensor<4xf32> {
  %one = arith.constant 1.0 : f32
  %narrow = tensor.extract %count[] : tensor<i32>
  %size = arith.index_cast %narrow : i32 to index
  %empty = tensor.empty(%size) : tensor<?xf32>
  %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %values = arith.negf %ones : tensor<?xf32>
  %four = tensor.cast %values : tensor<?xf32> to tensor<4xf32>
  return %four : tensor<4xf32>
}
