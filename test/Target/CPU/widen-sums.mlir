// RUN: spool-opt %s --spool-cpu-widen-sums | FileCheck %s
// RUN: spool-run %s -O0 --signature=count | FileCheck %s --check-prefix=COUNT

// CHECK-LABEL: @product
// CHECK:         %[[WIDE:.+]] = linalg.generic {{.*}} ins(%arg2 : tensor<?x4xf32>) outs(%{{.+}} : tensor<?x4xf64>)
// CHECK:         %[[SUM:.+]] = linalg.generic {{.*}} outs(%[[WIDE]] :
// CHECK:           arith.mulf {{.*}} : f32
// CHECK:           arith.addf {{.*}} : f64
// CHECK:         linalg.generic {{.*}} ins(%[[SUM]] : tensor<?x4xf64>) outs(%{{.+}} : tensor<?x4xf32>)
func.func @product(%x: tensor<?x3xf32>, %w: tensor<3x4xf32>, %start: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = linalg.matmul ins(%x, %w : tensor<?x3xf32>, tensor<3x4xf32>) outs(%start : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @complex
// CHECK:         complex.add {{.*}} : complex<f64>
func.func @complex(%x: tensor<8xcomplex<f32>>, %start: tensor<complex<f32>>) -> tensor<complex<f32>> {
  %0 = linalg.reduce { complex.add } ins(%x : tensor<8xcomplex<f32>>) outs(%start : tensor<complex<f32>>) dimensions = [0]
  return %0 : tensor<complex<f32>>
}

// CHECK-LABEL: @compensated
// CHECK:         %[[BOTH:.+]]:2 = linalg.generic
// CHECK-COUNT-4:   arith.subf
// CHECK:         linalg.generic {{.*}} ins(%[[BOTH]]#1 : tensor<f64>) outs(%[[BOTH]]#0 :
// CHECK:           arith.select
func.func @compensated(%x: tensor<8xf64>, %start: tensor<f64>) -> tensor<f64> {
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<8xf64>) outs(%start : tensor<f64>) dimensions = [0]
  return %0 : tensor<f64>
}

// CHECK-LABEL: @maximum
// CHECK-NOT:     f64
func.func @maximum(%x: tensor<8xf32>, %start: tensor<f32>) -> tensor<f32> {
  %0 = linalg.reduce { arith.maximumf } ins(%x : tensor<8xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %0 : tensor<f32>
}

// Term by term in f32, this would stick at 2^24.
// CHECK-LABEL: @count
// COUNT: 20000000
func.func @count() -> tensor<i32> {
  %one = arith.constant 1.0 : f32
  %zero = arith.constant dense<0.0> : tensor<f32>
  %blank = tensor.empty() : tensor<20000000xf32>
  %ones = linalg.fill ins(%one : f32) outs(%blank : tensor<20000000xf32>) -> tensor<20000000xf32>
  %sum = linalg.reduce { arith.addf } ins(%ones : tensor<20000000xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %total = tensor.extract %sum[] : tensor<f32>
  %whole = arith.fptosi %total : f32 to i32
  %0 = tensor.from_elements %whole : tensor<i32>
  return %0 : tensor<i32>
}
