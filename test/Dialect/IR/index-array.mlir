// MLIR's parser would crash on this attribute.
// RUN: not spool-opt %s 2>&1 | FileCheck %s

func.func @shape_of_index(%n: index) {
  // CHECK: index-array.mlir:[[@LINE+1]]: MLIR has no array<index>; use array<i64>
  %a = spool.array_create %n {element_shape = array<index: 4>} : !spool.array<tensor<4xf32>>
  return
}
