module {
  func.func @main(%arg0: tensor<i64>) -> tensor<f32> {
    %cst = arith.constant dense<[5.000000e+00, 6.000000e+00, 7.000000e+00]> : tensor<3xf32>
    %c3 = arith.constant 3 : index
    %extracted = tensor.extract %arg0[] : tensor<i64>
    %0 = arith.index_cast %extracted : i64 to index
    %1 = arith.cmpi ult, %0, %c3 : index
    spool.check %1, OutOfRange, "there is no entry {}"(%0 : index)
    %2 = spool.guard %0 : index
    %extracted_0 = tensor.extract %cst[%2] : tensor<3xf32>
    %from_elements = tensor.from_elements %extracted_0 : tensor<f32>
    return %from_elements : tensor<f32>
  }
}

