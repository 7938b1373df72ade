// RUN: spool-opt %s --spool-cpu-tile-chains --canonicalize --cse | FileCheck %s

#all = affine_map<(i, j) -> (i, j)>
#outer = {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, #all], iterator_types = ["parallel", "parallel"]}
#each = {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
#rows = {indexing_maps = [#all, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
!square = tensor<2000x2000xf32>
!row = tensor<2000xf32>

// CHECK-LABEL: @tile_by_tile
// CHECK-NOT:     2000x2000
// CHECK:         scf.for {{.*}} step %c125
// CHECK-COUNT-2:   } -> tensor<125x2000xf32>
// CHECK:           } -> tensor<125xf32>
func.func @tile_by_tile(%x: !row, %start: !row) -> !row {
  %blank = tensor.empty() : !square
  %0 = linalg.generic #outer ins(%x, %x : !row, !row) outs(%blank : !square) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.mulf %a, %b : f32
    linalg.yield %r : f32
  } -> !square
  %1 = linalg.generic #each ins(%0 : !square) outs(%blank : !square) {
  ^bb0(%a: f32, %out: f32):
    %r = math.exp %a : f32
    linalg.yield %r : f32
  } -> !square
  %2 = linalg.generic #rows ins(%1 : !square) outs(%start : !row) {
  ^bb0(%a: f32, %out: f32):
    %r = arith.addf %a, %out : f32
    linalg.yield %r : f32
  } -> !row
  return %2 : !row
}

// CHECK-LABEL: @temporary_is_needed_whole
// CHECK-NOT:     scf.for
func.func @temporary_is_needed_whole(%x: !square, %start: !row) -> (!row, !square) {
  %1 = linalg.generic #each ins(%x : !square) outs(%x : !square) {
  ^bb0(%a: f32, %out: f32):
    %r = math.exp %a : f32
    linalg.yield %r : f32
  } -> !square
  %2 = linalg.generic #rows ins(%1 : !square) outs(%start : !row) {
  ^bb0(%a: f32, %out: f32):
    %r = arith.addf %a, %out : f32
    linalg.yield %r : f32
  } -> !row
  return %2, %1 : !row, !square
}
