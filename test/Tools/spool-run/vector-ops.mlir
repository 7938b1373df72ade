// RUN: spool-run %s --signature=one_row | FileCheck %s --check-prefix=ROW
// RUN: spool-run %s --signature=one_row -O0 | FileCheck %s --check-prefix=ROW
// RUN: spool-run %s --signature=product | FileCheck %s --check-prefix=PRODUCT
// RUN: spool-run %s --signature=product -O0 | FileCheck %s --check-prefix=PRODUCT

// Upstream's bufferization takes this write to cover the whole tensor, and would not copy the second row.
// ROW:      [9, 9],
// ROW-NEXT: [3, 4]]
func.func @one_row() -> tensor<2x2xf32> {
  %c0 = arith.constant 0 : index
  %x = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %nines = arith.constant dense<9.0> : vector<2xf32>
  %0 = vector.transfer_write %nines, %x[%c0, %c0] : vector<2xf32>, tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// The second row of %a lies past the end.
// PRODUCT:      [16, 20],
// PRODUCT-NEXT: [5, 6]]
#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
func.func @product() -> tensor<2x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %x = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %a = vector.transfer_read %x[%c1, %c0], %one : tensor<2x2xf32>, vector<2x2xf32>
  %p = vector.contract {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}
      %a, %a, %a : vector<2x2xf32>, vector<2x2xf32> into vector<2x2xf32>
  %0 = vector.transfer_write %p, %x[%c0, %c0] : vector<2x2xf32>, tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
