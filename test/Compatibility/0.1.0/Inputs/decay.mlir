#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0) -> ()>
module {
  func.func @main(%arg0: tensor<2xf32> {spool.name = "start"}) -> (tensor<?x2xf32> {spool.name = "path"}, tensor<2xf32> {spool.name = "slope"}) {
    %c0_i32 = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %cst = arith.constant 1.000000e+00 : f32
    %c-1 = arith.constant -1 : index
    %cst_0 = arith.constant 0xFF800000 : f32
    %cst_1 = arith.constant 5.000000e-01 : f32
    %c1_i32 = arith.constant 1 : i32
    %c2 = arith.constant 2 : index
    %cst_2 = arith.constant 0.000000e+00 : f32
    %cst_3 = arith.constant dense<0.000000e+00> : tensor<2xf32>
    %0 = spool.list_reserve %c0 : !spool.list<tensor<2xf32>>
    %1 = spool.list_empty %c-1 shape() : !spool.list<tensor<i32>>
    %2 = spool.list_empty %c-1 shape() : !spool.list<tensor<i32>>
    %3:5 = scf.while (%arg1 = %c0_i32, %arg2 = %0, %arg3 = %arg0, %arg4 = %1, %arg5 = %2) : (i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>) -> (i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>) {
      %12 = tensor.empty() : tensor<f32>
      %13 = linalg.fill ins(%cst_0 : f32) outs(%12 : tensor<f32>) -> tensor<f32>
      %14 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction"]} ins(%arg3 : tensor<2xf32>) outs(%13 : tensor<f32>) {
      ^bb0(%in: f32, %out: f32):
        %16 = arith.maximumf %out, %in : f32
        linalg.yield %16 : f32
      } -> tensor<f32>
      %extracted = tensor.extract %14[] : tensor<f32>
      %15 = arith.cmpf ogt, %extracted, %cst : f32
      scf.condition(%15) %arg1, %arg2, %arg3, %arg4, %arg5 : i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>
    } do {
    ^bb0(%arg1: i32, %arg2: !spool.list<tensor<2xf32>>, %arg3: tensor<2xf32>, %arg4: !spool.list<tensor<i32>>, %arg5: !spool.list<tensor<i32>>):
      %12 = tensor.empty() : tensor<2xf32>
      %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg3 : tensor<2xf32>) outs(%12 : tensor<2xf32>) {
      ^bb0(%in: f32, %out: f32):
        %22 = arith.mulf %in, %cst_1 : f32
        linalg.yield %22 : f32
      } -> tensor<2xf32>
      %14 = spool.list_length %arg2 : !spool.list<tensor<2xf32>>
      %15 = arith.index_cast %14 : index to i32
      %from_elements = tensor.from_elements %15 : tensor<i32>
      %16 = spool.list_set %13, %arg2[%14] {grow} : tensor<2xf32>, !spool.list<tensor<2xf32>>
      %17 = arith.addi %arg1, %c1_i32 : i32
      %18 = spool.list_push %from_elements, %arg4 : tensor<i32>, !spool.list<tensor<i32>>
      %19 = spool.list_length %arg2 : !spool.list<tensor<2xf32>>
      %20 = arith.index_cast %19 : index to i32
      %from_elements_4 = tensor.from_elements %20 : tensor<i32>
      %21 = spool.list_push %from_elements_4, %arg5 : tensor<i32>, !spool.list<tensor<i32>>
      scf.yield %17, %16, %13, %18, %21 : i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>
    }
    %4 = spool.list_length %3#1 : !spool.list<tensor<2xf32>>
    %5 = spool.list_stack %3#1 shape(%c2) : !spool.list<tensor<2xf32>> -> tensor<?x2xf32>
    %6 = tensor.empty(%4) : tensor<?x2xf32>
    %7 = linalg.fill ins(%cst : f32) outs(%6 : tensor<?x2xf32>) -> tensor<?x2xf32>
    %8 = spool.list_from_tensor %7 shape(%c2) : tensor<?x2xf32> -> !spool.list<tensor<2xf32>>
    %9 = tensor.empty() : tensor<2xf32>
    %10 = linalg.fill ins(%cst_2 : f32) outs(%9 : tensor<2xf32>) -> tensor<2xf32>
    %11:5 = scf.while (%arg1 = %c0_i32, %arg2 = %8, %arg3 = %10, %arg4 = %3#3, %arg5 = %3#4) : (i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>) -> (i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>) {
      %12 = arith.cmpi slt, %arg1, %3#0 : i32
      scf.condition(%12) %arg1, %arg2, %arg3, %arg4, %arg5 : i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>
    } do {
    ^bb0(%arg1: i32, %arg2: !spool.list<tensor<2xf32>>, %arg3: tensor<2xf32>, %arg4: !spool.list<tensor<i32>>, %arg5: !spool.list<tensor<i32>>):
      %updated, %value = spool.list_pop %arg4 : !spool.list<tensor<i32>> -> tensor<i32>
      %extracted = tensor.extract %value[] : tensor<i32>
      %12 = arith.index_cast %extracted : i32 to index
      %13 = spool.list_set %cst_3, %arg2[%12] : tensor<2xf32>, !spool.list<tensor<2xf32>>
      %14 = spool.list_get %arg2[%12] shape(%c2) : !spool.list<tensor<2xf32>> -> tensor<2xf32>
      %updated_4, %value_5 = spool.list_pop %arg5 : !spool.list<tensor<i32>> -> tensor<i32>
      %extracted_6 = tensor.extract %value_5[] : tensor<i32>
      %15 = arith.index_cast %extracted_6 : i32 to index
      %16 = spool.list_resize %13 to %15 : !spool.list<tensor<2xf32>>
      %17 = tensor.empty() : tensor<2xf32>
      %18 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%arg3, %14 : tensor<2xf32>, tensor<2xf32>) outs(%17 : tensor<2xf32>) {
      ^bb0(%in: f32, %in_7: f32, %out: f32):
        %22 = arith.addf %in, %in_7 : f32
        linalg.yield %22 : f32
      } -> tensor<2xf32>
      %19 = tensor.empty() : tensor<2xf32>
      %20 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%18 : tensor<2xf32>) outs(%19 : tensor<2xf32>) {
      ^bb0(%in: f32, %out: f32):
        %22 = arith.mulf %in, %cst_1 : f32
        linalg.yield %22 : f32
      } -> tensor<2xf32>
      %21 = arith.addi %arg1, %c1_i32 : i32
      scf.yield %21, %16, %20, %updated, %updated_4 : i32, !spool.list<tensor<2xf32>>, tensor<2xf32>, !spool.list<tensor<i32>>, !spool.list<tensor<i32>>
    }
    return %5, %11#2 : tensor<?x2xf32>, tensor<2xf32>
  }
}
