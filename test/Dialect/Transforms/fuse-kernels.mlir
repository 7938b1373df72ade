// RUN: spool-opt %s --spool-drop-guards --convert-spool-to-linalg --spool-normalize --spool-simplify --spool-fuse-kernels | FileCheck %s

// CHECK-LABEL: @gates_fuse_through_a_split
// CHECK:         linalg.generic
// CHECK-DAG:       math.tanh
// CHECK-DAG:       arith.mulf
// CHECK-NOT:     linalg.generic
func.func @gates_fuse_through_a_split(%x: tensor<2x8xf32>, %b: tensor<8xf32>) -> tensor<2x4xf32> {
  %z = spool.bias_add NHWC %x, %b : tensor<2x8xf32>, tensor<8xf32>
  %l = tensor.extract_slice %z[0, 0] [2, 4] [1, 1] : tensor<2x8xf32> to tensor<2x4xf32>
  %r = tensor.extract_slice %z[0, 4] [2, 4] [1, 1] : tensor<2x8xf32> to tensor<2x4xf32>
  %t = math.tanh %l : tensor<2x4xf32>
  %0 = arith.mulf %t, %r : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: @product_would_repeat_the_work
// CHECK:         math.exp
// CHECK-NEXT:    linalg.yield
func.func @product_would_repeat_the_work(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %e = math.exp %x : tensor<4x4xf32>
  %0 = linalg.matmul ins(%e, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// CHECK-LABEL: @sum_starts_from_the_accumulator
// CHECK:         scf.for {{.*}} iter_args(%[[TOTAL:.+]] = %arg0)
// CHECK-NEXT:      linalg.generic {{.*}}"reduction"{{.*}} outs(%[[TOTAL]]
// CHECK-NOT:       linalg.generic
func.func @sum_starts_from_the_accumulator(%start: tensor<4xf32>, %x: tensor<2x4xf32>, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%total = %start) -> tensor<4xf32> {
    %term = spool.bias_add_grad NHWC %x : tensor<2x4xf32> -> tensor<4xf32>
    %next = arith.addf %total, %term : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @cheap_rows_move_into_their_loop
// CHECK-NOT:     arith.negf
// CHECK:         math.sin
// CHECK:         scf.for
// CHECK:           arith.negf
// CHECK-NOT:       math.sin
func.func @cheap_rows_move_into_their_loop(%xs: tensor<10x64xf32>, %start: tensor<64xf32>) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %cheap = arith.negf %xs : tensor<10x64xf32>
  %dear = math.sin %xs : tensor<10x64xf32>
  %r = scf.for %t = %c0 to %c10 step %c1 iter_args(%h = %start) -> tensor<64xf32> {
    %a = tensor.extract_slice %cheap[%t, 0] [1, 64] [1, 1] : tensor<10x64xf32> to tensor<64xf32>
    %b = tensor.extract_slice %dear[%t, 0] [1, 64] [1, 1] : tensor<10x64xf32> to tensor<64xf32>
    %scaled = arith.mulf %h, %a : tensor<64xf32>
    %next = arith.addf %scaled, %b : tensor<64xf32>
    scf.yield %next : tensor<64xf32>
  }
  return %r : tensor<64xf32>
}

// CHECK-LABEL: @reversed_row_is_no_plain_row
// CHECK:         linalg.generic
// CHECK:         scf.for
// CHECK:           tensor.extract_slice {{.*}} [1, -1]
func.func @reversed_row_is_no_plain_row(%x: tensor<3x64xf32>, %first: tensor<64xf32>) -> tensor<64xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %blank = tensor.empty() : tensor<3x64xf32>
  %negated = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
                             iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<3x64xf32>) outs(%blank : tensor<3x64xf32>) {
  ^bb0(%element: f32, %old: f32):
    %new = arith.negf %element : f32
    linalg.yield %new : f32
  } -> tensor<3x64xf32>
  %0 = scf.for %i = %zero to %three step %one iter_args(%total = %first) -> tensor<64xf32> {
    %row = tensor.extract_slice %negated[%i, 63] [1, 64] [1, -1] : tensor<3x64xf32> to tensor<64xf32>
    %next = arith.addf %total, %row : tensor<64xf32>
    scf.yield %next : tensor<64xf32>
  }
  return %0 : tensor<64xf32>
}

// CHECK-LABEL: @nothing_is_cut_to_a_size_of_zero
// CHECK:         %[[SUMS:.+]] = linalg.generic
// CHECK:         tensor.extract_slice %[[SUMS]]
// CHECK:         %[[NEGATED:.+]] = linalg.generic
// CHECK:         tensor.extract_slice %[[NEGATED]]
func.func @nothing_is_cut_to_a_size_of_zero(%terms: tensor<8x0xf32>, %x: tensor<8xf32>) -> (tensor<2xf32>, tensor<?xf32>) {
  %sums = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                          iterator_types = ["parallel", "reduction"]}
      ins(%terms : tensor<8x0xf32>) outs(%x : tensor<8xf32>) {
  ^bb0(%term: f32, %total: f32):
    %sum = arith.addf %total, %term : f32
    linalg.yield %sum : f32
  } -> tensor<8xf32>
  %0 = tensor.extract_slice %sums[0] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %negated = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%x : tensor<8xf32>) {
  ^bb0(%old: f32):
    %new = arith.negf %old : f32
    linalg.yield %new : f32
  } -> tensor<8xf32>
  %zero = arith.constant 0 : index
  %1 = tensor.extract_slice %negated[3] [%zero] [1] : tensor<8xf32> to tensor<?xf32>
  return %0, %1 : tensor<2xf32>, tensor<?xf32>
}

// A gather that ran after the update would keep that from being done in place.
// CHECK-LABEL: @gather_stays_before_an_update
// CHECK:         tensor.extract %arg0
// CHECK:         tensor.insert
// CHECK:         math.tanh
func.func @gather_stays_before_an_update(%table: tensor<100xf32>, %at: tensor<8xindex>, %i: index, %x: f32)
    -> (tensor<8xf32>, tensor<100xf32>) {
  %blank = tensor.empty() : tensor<8xf32>
  %old = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%at : tensor<8xindex>) outs(%blank : tensor<8xf32>) {
  ^bb0(%index: index, %unused: f32):
    %item = tensor.extract %table[%index] : tensor<100xf32>
    linalg.yield %item : f32
  } -> tensor<8xf32>
  %new = tensor.insert %x into %table[%i] : tensor<100xf32>
  %squashed = math.tanh %old : tensor<8xf32>
  return %squashed, %new : tensor<8xf32>, tensor<100xf32>
}
