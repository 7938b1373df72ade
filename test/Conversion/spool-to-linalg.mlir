// RUN: spool-opt %s --convert-spool-to-linalg | FileCheck %s

// CHECK: #[[CHANNEL:.+]] = affine_map<(d0, d1, d2) -> (d1)>

// CHECK-LABEL: @bias_length_is_checked
// CHECK:         spool.check {{.*}} "the bias has {} entries, but the value has {} channels"
// CHECK:         linalg.generic {indexing_maps = [#{{.+}}, #[[CHANNEL]], #{{.+}}]
func.func @bias_length_is_checked(%x: tensor<2x?x5xf32>, %b: tensor<?xf32>) -> tensor<2x?x5xf32> {
  %0 = spool.bias_add NCHW %x, %b : tensor<2x?x5xf32>, tensor<?xf32>
  return %0 : tensor<2x?x5xf32>
}

// CHECK-LABEL: @halves_are_summed_in_single
// CHECK:         iterator_types = ["reduction", "parallel", "reduction"]
// CHECK:           arith.addf {{.*}} : f32
// CHECK:         linalg.generic
// CHECK:           arith.truncf
func.func @halves_are_summed_in_single(%x: tensor<2x3x5xf16>) -> tensor<3xf16> {
  %0 = spool.bias_add_grad NCHW %x : tensor<2x3x5xf16> -> tensor<3xf16>
  return %0 : tensor<3xf16>
}
