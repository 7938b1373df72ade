// RUN: spool-opt %s --spool-drop-guards --spool-normalize --spool-simplify --spool-add-sparse-terms | FileCheck %s

// CHECK-LABEL: @row
// CHECK-NOT:     linalg.fill
// CHECK:         %[[OLD:.+]] = tensor.extract_slice %arg0[%arg2, 0] [1, 8]
// CHECK:         %[[NEW:.+]] = linalg.generic {{.*}} ins(%arg1 : tensor<8xf32>) outs(%[[OLD]]
// CHECK:         %[[SUM:.+]] = tensor.insert_slice %[[NEW]] into %arg0[%arg2, 0]
// CHECK:         return %[[SUM]]
func.func @row(%total: tensor<100x8xf32>, %row: tensor<8xf32>, %at: index) -> tensor<100x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<100x8xf32>
  %term = tensor.insert_slice %row into %zeros[%at, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<100x8xf32>
  %sum = arith.addf %total, %term : tensor<100x8xf32>
  return %sum : tensor<100x8xf32>
}

// CHECK-LABEL: @through_a_branch_and_a_reshape
// CHECK:         %[[SUM:.+]] = scf.if
// CHECK:           tensor.collapse_shape %arg0
// CHECK:           tensor.insert_slice
// CHECK:         else
// CHECK-NEXT:      scf.yield %arg0
// CHECK:         return %[[SUM]]
func.func @through_a_branch_and_a_reshape(%total: tensor<100x8xf32>, %row: tensor<8xf32>, %at: index, %taken: i1)
    -> tensor<100x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<100x8xf32>
  %term = scf.if %taken -> tensor<100x8xf32> {
    %flat = arith.constant dense<0.0> : tensor<800xf32>
    %set = tensor.insert_slice %row into %flat[%at] [8] [1] : tensor<8xf32> into tensor<800xf32>
    %whole = tensor.expand_shape %set [[0, 1]] output_shape [100, 8] : tensor<800xf32> into tensor<100x8xf32>
    scf.yield %whole : tensor<100x8xf32>
  } else {
    scf.yield %zeros : tensor<100x8xf32>
  }
  %sum = arith.addf %total, %term : tensor<100x8xf32>
  return %sum : tensor<100x8xf32>
}

// CHECK-LABEL: @term_is_needed_anyway
// CHECK:         %[[TERM:.+]] = tensor.insert_slice
// CHECK:         linalg.generic {{.*}} ins(%arg0, %[[TERM]] :
func.func @term_is_needed_anyway(%total: tensor<100x8xf32>, %row: tensor<8xf32>, %at: index)
    -> (tensor<100x8xf32>, tensor<100x8xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<100x8xf32>
  %term = tensor.insert_slice %row into %zeros[%at, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<100x8xf32>
  %sum = arith.addf %total, %term : tensor<100x8xf32>
  return %sum, %term : tensor<100x8xf32>, tensor<100x8xf32>
}

// CHECK-LABEL: @small
// CHECK:         %[[TERM:.+]] = tensor.insert_slice
// CHECK:         linalg.generic {{.*}} ins(%arg0, %[[TERM]] :
func.func @small(%total: tensor<4x8xf32>, %row: tensor<8xf32>, %at: index) -> tensor<4x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4x8xf32>
  %term = tensor.insert_slice %row into %zeros[%at, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
  %sum = arith.addf %total, %term : tensor<4x8xf32>
  return %sum : tensor<4x8xf32>
}

// A scatter's terms would be lost in a large total, one by one.
// CHECK-LABEL: @scatter
// CHECK:         %[[TERM:.+]] = scf.for
// CHECK:         linalg.generic {{.*}} ins(%arg0, %[[TERM]] :
func.func @scatter(%total: tensor<512xf32>, %n: index, %at: index) -> tensor<512xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<512xf32>
  %term = scf.for %i = %c0 to %n step %c1 iter_args(%counts = %zeros) -> tensor<512xf32> {
    %old = tensor.extract %counts[%at] : tensor<512xf32>
    %new = arith.addf %old, %one : f32
    %next = tensor.insert %new into %counts[%at] : tensor<512xf32>
    scf.yield %next : tensor<512xf32>
  }
  %sum = arith.addf %total, %term : tensor<512xf32>
  return %sum : tensor<512xf32>
}

// CHECK-LABEL: @scatters_in_a_loop
// CHECK:         arith.extf
// CHECK:         scf.for {{.*}} iter_args(%[[TOTAL:.+]] = {{.*}} -> (tensor<512xf64>)
// CHECK-NEXT:      scf.for {{.*}} = %[[TOTAL]]) -> (tensor<512xf64>)
// CHECK:         arith.truncf
func.func @scatters_in_a_loop(%start: tensor<512xf32>, %n: index, %at: index) -> tensor<512xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<512xf32>
  %end = scf.for %step = %c0 to %n step %c1 iter_args(%total = %start) -> tensor<512xf32> {
    %term = scf.for %i = %c0 to %n step %c1 iter_args(%counts = %zeros) -> tensor<512xf32> {
      %old = tensor.extract %counts[%at] : tensor<512xf32>
      %new = arith.addf %old, %one : f32
      %next = tensor.insert %new into %counts[%at] : tensor<512xf32>
      scf.yield %next : tensor<512xf32>
    }
    %sum = arith.addf %total, %term : tensor<512xf32>
    scf.yield %sum : tensor<512xf32>
  }
  return %end : tensor<512xf32>
}

// The total is narrowed once, and not for each element that a kernel looks up.
// CHECK-LABEL: @wide_total_is_looked_up
// CHECK:         arith.truncf
// CHECK-NEXT:    linalg.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    linalg.generic
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      tensor.extract
func.func @wide_total_is_looked_up(%start: tensor<512xf32>, %n: index, %at: index, %ids: tensor<8xindex>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<512xf32>
  %end = scf.for %step = %c0 to %n step %c1 iter_args(%total = %start) -> tensor<512xf32> {
    %term = scf.for %i = %c0 to %n step %c1 iter_args(%counts = %zeros) -> tensor<512xf32> {
      %old = tensor.extract %counts[%at] : tensor<512xf32>
      %new = arith.addf %old, %one : f32
      %next = tensor.insert %new into %counts[%at] : tensor<512xf32>
      scf.yield %next : tensor<512xf32>
    }
    %sum = arith.addf %total, %term : tensor<512xf32>
    scf.yield %sum : tensor<512xf32>
  }
  %blank = tensor.empty() : tensor<8xf32>
  %found = linalg.map ins(%ids : tensor<8xindex>) outs(%blank : tensor<8xf32>) (%id: index, %unused: f32) {
    %entry = tensor.extract %end[%id] : tensor<512xf32>
    linalg.yield %entry : f32
  }
  return %found : tensor<8xf32>
}
