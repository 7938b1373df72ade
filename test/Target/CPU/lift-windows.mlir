// RUN: spool-opt %s --spool-cpu-lift-windows --mlir-print-local-scope | FileCheck %s

#filter = affine_map<(b, x, t) -> (t)>
#result = affine_map<(b, x, t) -> (b, x)>
#loops = {indexing_maps = [#filter, #result], iterator_types = ["parallel", "parallel", "reduction"]}

// CHECK-LABEL: @strided
// CHECK:         %[[ROWS:.+]] = tensor.extract_slice %arg0[0, 0] [2, 9]
// CHECK:         linalg.generic {{.*}} -> (d0, d1 * 2 + d2)>{{.*}} ins(%arg1, %[[ROWS]]
// CHECK-NOT:     tensor.extract %
func.func @strided(%image: tensor<5x9xf32>, %filter: tensor<3xf32>, %start: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %two = arith.constant 2 : index
  %0 = linalg.generic #loops ins(%filter : tensor<3xf32>) outs(%start : tensor<2x4xf32>) {
  ^bb0(%weight: f32, %total: f32):
    %b = linalg.index 0 : index
    %x = linalg.index 1 : index
    %t = linalg.index 2 : index
    %first = arith.muli %x, %two : index
    %at = arith.addi %first, %t : index
    %pixel = tensor.extract %image[%b, %at] : tensor<5x9xf32>
    %term = arith.mulf %pixel, %weight : f32
    %sum = arith.addf %total, %term : f32
    linalg.yield %sum : f32
  } -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// An input with this map would not verify.
// CHECK-LABEL: @past_the_end
// CHECK:         tensor.extract %arg0
func.func @past_the_end(%image: tensor<5xf32>, %filter: tensor<3xf32>, %start: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %0 = linalg.generic #loops ins(%filter : tensor<3xf32>) outs(%start : tensor<2x4xf32>) {
  ^bb0(%weight: f32, %total: f32):
    %x = linalg.index 1 : index
    %t = linalg.index 2 : index
    %at = arith.addi %x, %t : index
    %pixel = tensor.extract %image[%at] : tensor<5xf32>
    %sum = arith.addf %total, %pixel : f32
    linalg.yield %sum : f32
  } -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
