module {
  func.func @arrays() -> (tensor<2xf32> {spool.name = "unwritten"}, tensor<2x2xf32> {spool.name = "gathered"}, tensor<i64> {spool.name = "size"}, tensor<2xf32> {spool.name = "gradient"}, tensor<*xf32> {spool.name = "wide"}, tensor<?x2xf32> {spool.name = "joined"}, tensor<?xi64> {spool.name = "lengths"}, tensor<2xf32> {spool.name = "popped"}) {
    %c-1 = arith.constant -1 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %cst = arith.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
    %cst_0 = arith.constant dense<[[3.000000e+00, 4.000000e+00], [5.000000e+00, 6.000000e+00]]> : tensor<2x2xf32>
    %cst_1 = arith.constant dense<[3, 2]> : tensor<2xi32>
    %cst_2 = arith.constant dense<2> : tensor<2xi32>
    %cst_3 = arith.constant dense<1> : tensor<1xi32>
    %cst_4 = arith.constant dense<[0, 2]> : tensor<2xi64>
    %0 = spool.array_create %c1 {clear_after_read = false, dynamic_size, element_shape = array<i64: -1>, identical_element_shapes, slab, tensor_array_name = "states"} : !spool.array<tensor<2xf32>>
    spool.array_write %cst, %0[%c0] : tensor<2xf32>, !spool.array<tensor<2xf32>>
    spool.array_scatter %cst_0, %0[%cst_1] : tensor<2x2xf32>, !spool.array<tensor<2xf32>>[tensor<2xi32>]
    %1 = spool.array_read %0[%c1] : !spool.array<tensor<2xf32>> -> tensor<2xf32>
    %2 = spool.array_gather %0[%cst_2] {element_shape = array<i64: 2>} : !spool.array<tensor<2xf32>>[tensor<2xi32>] -> tensor<2x2xf32>
    %3 = spool.array_size %0 : !spool.array<tensor<2xf32>>
    %4 = arith.index_cast %3 : index to i64
    %from_elements = tensor.from_elements %4 : tensor<i64>
    %5 = spool.array_grad %0 source "gradients" : !spool.array<tensor<2xf32>> -> !spool.array<tensor<2xf32>>
    spool.array_write %cst, %5[%c0] : tensor<2xf32>, !spool.array<tensor<2xf32>>
    spool.array_write %cst, %5[%c0] : tensor<2xf32>, !spool.array<tensor<2xf32>>
    %6 = spool.array_read %5[%c0] : !spool.array<tensor<2xf32>> -> tensor<2xf32>
    %7 = spool.array_grad %0 source "wide" prefix(%cst_3 : tensor<1xi32>) : !spool.array<tensor<2xf32>> -> !spool.array<tensor<*xf32>>
    %8 = spool.array_read %7[%c0] : !spool.array<tensor<*xf32>> -> tensor<*xf32>
    spool.array_close %0 : !spool.array<tensor<2xf32>>
    %9 = spool.array_create %c2 : !spool.array<tensor<?x2xf32>>
    spool.array_split %cst_0, %9 by %cst_4 : tensor<2x2xf32>, !spool.array<tensor<?x2xf32>> by tensor<2xi64>
    %10 = spool.stack_create %c1 : !spool.stack<!spool.array<tensor<?x2xf32>>>
    spool.stack_push %9, %10 : !spool.array<tensor<?x2xf32>>, !spool.stack<!spool.array<tensor<?x2xf32>>>
    %11 = spool.stack_pop %10 : !spool.stack<!spool.array<tensor<?x2xf32>>> -> !spool.array<tensor<?x2xf32>>
    %value, %lengths = spool.array_concat %11 {element_shape_except0 = array<i64: 2>} : !spool.array<tensor<?x2xf32>> -> tensor<?x2xf32>, tensor<?xi64>
    %12 = spool.stack_create %c-1 {slab} : !spool.stack<tensor<2xf32>>
    spool.stack_push %cst, %12 : tensor<2xf32>, !spool.stack<tensor<2xf32>>
    spool.stack_push %6, %12 : tensor<2xf32>, !spool.stack<tensor<2xf32>>
    %13 = spool.stack_pop %12 : !spool.stack<tensor<2xf32>> -> tensor<2xf32>
    %14 = spool.stack_pop %12 : !spool.stack<tensor<2xf32>> -> tensor<2xf32>
    spool.stack_close %12 : !spool.stack<tensor<2xf32>>
    return %1, %2, %from_elements, %6, %8, %value, %lengths, %14 : tensor<2xf32>, tensor<2x2xf32>, tensor<i64>, tensor<2xf32>, tensor<*xf32>, tensor<?x2xf32>, tensor<?xi64>, tensor<2xf32>
  }
  func.func @lists() -> (tensor<?x2xf32> {spool.name = "stacked"}, tensor<2xf32> {spool.name = "popped"}, tensor<2xf32> {spool.name = "zeros"}, tensor<2x2xf32> {spool.name = "gathered"}, tensor<?x2xf32> {spool.name = "joined"}, tensor<?xi64> {spool.name = "lengths"}, tensor<?x2xf32> {spool.name = "nested"}, tensor<i64> {spool.name = "length"}, tensor<2xi1> {spool.name = "set"}, tensor<*xi64> {spool.name = "shape"}) {
    %c-1 = arith.constant -1 : index
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %cst = arith.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
    %cst_0 = arith.constant dense<[[3.000000e+00, 4.000000e+00], [5.000000e+00, 6.000000e+00]]> : tensor<2x2xf32>
    %cst_1 = arith.constant dense<[2, 0]> : tensor<2xi32>
    %cst_2 = arith.constant dense<[2, 0]> : tensor<2xi64>
    %cst_3 = arith.constant dense<[2, 0, 1]> : tensor<3xi64>
    %0 = spool.list_reserve %c1 shape(%c2) {slab} : !spool.list<tensor<2xf32>>
    %1 = spool.list_set %cst, %0[%c2] {grow} : tensor<2xf32>, !spool.list<tensor<2xf32>>
    %2 = spool.list_accumulate %cst, %1[%c2] : tensor<2xf32>, !spool.list<tensor<2xf32>>
    %3 = spool.list_scatter %cst_0[%cst_1] size %c3 shape(%c2) {slab} : tensor<2x2xf32>[tensor<2xi32>] -> !spool.list<tensor<2xf32>>
    %4 = spool.list_add %2, %3 : !spool.list<tensor<2xf32>>
    %5 = spool.list_stack %4 shape(%c2) {num_elements = 3 : i64} : !spool.list<tensor<2xf32>> -> tensor<?x2xf32>
    %6 = spool.list_from_tensor %cst_0 shape(%c2) {slab} : tensor<2x2xf32> -> !spool.list<tensor<2xf32>>
    %updated, %value = spool.list_pop %6 shape(%c2) : !spool.list<tensor<2xf32>> -> tensor<2xf32>
    %7 = spool.list_zeros_like %updated : !spool.list<tensor<2xf32>>
    %8 = spool.list_get %7[%c0] shape(%c2) : !spool.list<tensor<2xf32>> -> tensor<2xf32>
    %9 = spool.list_empty %c-1 shape(%c2) {slab} : !spool.list<tensor<2xf32>>
    %10 = spool.list_scatter_into %cst_0, %9[%cst_1] : tensor<2x2xf32>, !spool.list<tensor<2xf32>>[tensor<2xi32>]
    %cst_4 = arith.constant dense<[0, 1]> : tensor<2xi32>
    %11 = spool.list_gather %10[%cst_4] shape(%c2) : !spool.list<tensor<2xf32>>[tensor<2xi32>] -> tensor<2x2xf32>
    %12 = spool.list_split %cst_0 by %cst_2 shape(%c-1, %c2) : tensor<2x2xf32> by tensor<2xi64> -> !spool.list<tensor<?x2xf32>>
    %13 = spool.list_resize %12 to %c3 : !spool.list<tensor<?x2xf32>>
    %value_5, %lengths = spool.list_concat %13 leading(%cst_3 : tensor<3xi64>) shape(%c-1, %c2) : !spool.list<tensor<?x2xf32>> -> tensor<?x2xf32>, tensor<?xi64>
    %cst_6 = arith.constant dense<1> : tensor<2xi64>
    %14 = spool.list_split %cst_0 by %cst_6 shape(%c1, %c2) {slab} : tensor<2x2xf32> by tensor<2xi64> -> !spool.list<tensor<1x2xf32>>
    %15 = spool.list_empty %c1 : !spool.list<!spool.list<tensor<2xf32>>>
    %16 = spool.list_push %6, %15 : !spool.list<tensor<2xf32>>, !spool.list<!spool.list<tensor<2xf32>>>
    %17 = spool.list_get %16[%c0] : !spool.list<!spool.list<tensor<2xf32>>> -> !spool.list<tensor<2xf32>>
    %18 = spool.list_stack %17 : !spool.list<tensor<2xf32>> -> tensor<?x2xf32>
    %19 = spool.list_length %14 : !spool.list<tensor<1x2xf32>>
    %20 = arith.index_cast %19 : index to i64
    %from_elements = tensor.from_elements %20 : tensor<i64>
    %21 = spool.list_is_set %10[%c0] : !spool.list<tensor<2xf32>>
    %22 = spool.list_is_set %10[%c1] : !spool.list<tensor<2xf32>>
    %from_elements_7 = tensor.from_elements %21, %22 : tensor<2xi1>
    %23 = spool.list_element_shape %12 : !spool.list<tensor<?x2xf32>> -> tensor<*xi64>
    return %5, %value, %8, %11, %value_5, %lengths, %18, %from_elements, %from_elements_7, %23 : tensor<?x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2x2xf32>, tensor<?x2xf32>, tensor<?xi64>, tensor<?x2xf32>, tensor<i64>, tensor<2xi1>, tensor<*xi64>
  }
  func.func @tensors() -> (tensor<1x2x2xf32> {spool.name = "biased"}, tensor<2xf32> {spool.name = "bias_gradient"}, tensor<?x2xi64> {spool.name = "indices"}, tensor<?xf32> {spool.name = "values"}, tensor<2xi64> {spool.name = "shape"}, tensor<3xf32> {spool.name = "values_gradient"}) {
    %cst = arith.constant dense<[[[1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00]]]> : tensor<1x2x2xf32>
    %cst_0 = arith.constant dense<[1.000000e+01, 2.000000e+01]> : tensor<2xf32>
    %0 = spool.bias_add NCHW %cst, %cst_0 : tensor<1x2x2xf32>, tensor<2xf32>
    %1 = spool.bias_add_grad NHWC %0 : tensor<1x2x2xf32> -> tensor<2xf32>
    %cst_1 = arith.constant dense<[[0, 0], [1, 2], [2, 1]]> : tensor<3x2xi64>
    %cst_2 = arith.constant dense<[7.000000e+00, 8.000000e+00, 9.000000e+00]> : tensor<3xf32>
    %cst_3 = arith.constant dense<[3, 4]> : tensor<2xi64>
    %cst_4 = arith.constant dense<[1, 0]> : tensor<2xi64>
    %cst_5 = arith.constant dense<[5, 3]> : tensor<2xi64>
    %output_indices, %output_values, %output_shape = spool.sparse_slice %cst_1, %cst_2, %cst_3, %cst_4, %cst_5 : (tensor<3x2xi64>, tensor<3xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> (tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>)
    %2 = spool.sparse_slice_grad %output_values, %cst_1, %cst_4, %output_indices : (tensor<?xf32>, tensor<3x2xi64>, tensor<2xi64>, tensor<?x2xi64>) -> tensor<3xf32>
    return %0, %1, %output_indices, %output_values, %output_shape, %2 : tensor<1x2x2xf32>, tensor<2xf32>, tensor<?x2xi64>, tensor<?xf32>, tensor<2xi64>, tensor<3xf32>
  }
}

