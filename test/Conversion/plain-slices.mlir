// RUN: spool-opt %s --spool-assign-destinations | FileCheck %s
// RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.arange(6, dtype='i4').reshape(1, 2, 3))"
// RUN: spool-run %s --input=arg0=%t.npy --dynamic | FileCheck %s --check-prefix=VALUES
// RUN: spool-run %s --input=arg0=%t.npy --dynamic -O0 | FileCheck %s --check-prefix=VALUES

// After the branch no stride is known. The slice drops the last dimension of size 1, and keeps the first.
// CHECK-LABEL: @main
// CHECK:         %[[ROW:.+]] = tensor.extract_slice {{.*}} to tensor<2xi32>
// CHECK:         tensor.expand_shape %[[ROW]] {{.*}} into tensor<1x2xi32>
// VALUES:      {{\[\[}}2, 8]]
func.func @main(%x: tensor<1x2x?xi32>) -> tensor<1x2xi32> {
  %c2 = arith.constant 2 : index
  %size = tensor.dim %x, %c2 : tensor<1x2x?xi32>
  %is_long = arith.cmpi sgt, %size, %c2 : index
  %chosen = scf.if %is_long -> tensor<1x2x?xi32> {
    %rest = tensor.extract_slice %x[0, 0, 1] [1, 2, %c2] [1, 1, 1] : tensor<1x2x?xi32> to tensor<1x2x?xi32>
    scf.yield %rest : tensor<1x2x?xi32>
  } else {
    scf.yield %x : tensor<1x2x?xi32>
  }
  %column = tensor.extract_slice %chosen[0, 0, 0] [1, 2, 1] [1, 1, 1] : tensor<1x2x?xi32> to tensor<1x2xi32>
  %doubled = arith.addi %column, %column : tensor<1x2xi32>
  return %doubled : tensor<1x2xi32>
}

// CHECK-LABEL: @concat
// CHECK:         %[[FIRST:.+]] = tensor.insert_slice %arg0 into %{{.*}}[0] [%[[SIZE:.+]]] [1]
// CHECK:         tensor.insert_slice %arg1 into %[[FIRST]][%{{.*}}] [3] [1]
func.func private @concat(%a: tensor<?xf32>, %b: tensor<3xf32>) -> tensor<?xf32> {
  %both = tensor.concat dim(0) %a, %b : (tensor<?xf32>, tensor<3xf32>) -> tensor<?xf32>
  return %both : tensor<?xf32>
}
