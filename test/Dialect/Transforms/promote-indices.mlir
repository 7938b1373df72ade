// RUN: spool-opt %s --spool-promote-arrays --spool-promote-lists | FileCheck %s

!row = tensor<4xf32>
!any = tensor<?xf32>
!array = !spool.array<!row>
!list = !spool.list<!row>
#each = affine_map<(i) -> (i)>

// CHECK-LABEL: @generated
// CHECK-NOT:     spool.array
// CHECK:         return
func.func @generated(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %all = tensor.generate %n {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @narrowed_by_a_kernel
// CHECK-NOT:     spool.array
// CHECK:         return
func.func @narrowed_by_a_kernel(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %wide = tensor.generate %n {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i64
    tensor.yield %entry : i64
  } : tensor<?xi64>
  %blank = tensor.empty(%n) : tensor<?xi32>
  %all = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%wide : tensor<?xi64>) outs(%blank : tensor<?xi32>) {
  ^bb0(%in: i64, %out: i32):
    %cut = arith.trunci %in : i64 to i32
    linalg.yield %cut : i32
  } -> tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @listed_behind_a_cast
// CHECK-NOT:     spool.array
// CHECK:         return
func.func @listed_behind_a_cast(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %listed = tensor.from_elements %zero, %one : tensor<2xi32>
  %all = tensor.cast %listed : tensor<2xi32> to tensor<?xi32>
  %array = spool.array_create %c2 {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %c2 step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @start_of_a_constant
// CHECK-NOT:     spool.array
// CHECK:         return
func.func @start_of_a_constant(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %many = arith.constant dense<[0, 1, 2, 3]> : tensor<4xi32>
  %all = tensor.extract_slice %many[0] [%n] [1] : tensor<4xi32> to tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @offset_and_clamped
// CHECK-NOT:     spool.array
// CHECK:         return
func.func @offset_and_clamped(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %last = arith.subi %n, %c1 : index
  %all = tensor.generate %n {
  ^bb0(%i: index):
    %next = arith.addi %i, %c1 : index
    %back = arith.subi %next, %c1 : index
    %low = arith.maxsi %back, %c0 : index
    %high = arith.minsi %low, %last : index
    %entry = arith.index_cast %high : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @size_in_two_widths
// CHECK-NOT:     spool.array
// CHECK:         return
func.func @size_in_two_widths(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %one = arith.constant 1 : i32
  %narrow_more = arith.addi %narrow, %one : i32
  %size = arith.index_cast %narrow_more : i32 to index
  %more = arith.addi %n, %c1 : index
  %all = tensor.generate %more {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %size {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %size step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @size_that_value_bounds_know
// CHECK-NOT:     spool.array
// CHECK:         return
func.func @size_that_value_bounds_know(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %padded = tensor.pad %like low[1] high[0] {
  ^bb0(%i: index):
    %zero = arith.constant 0.0 : f32
    tensor.yield %zero : f32
  } : !any to !any
  %size = tensor.dim %padded, %c0 : !any
  %fewer = tensor.dim %like, %c0 : !any
  %more = arith.addi %fewer, %c1 : index
  %all = tensor.generate %more {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %size {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %size step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @one_index_too_few
// CHECK:         spool.array_gather
func.func @one_index_too_few(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %fewer = arith.subi %n, %c1 : index
  %all = tensor.generate %fewer {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @shifted
// CHECK:         spool.array_gather
func.func @shifted(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %all = tensor.generate %n {
  ^bb0(%i: index):
    %next = arith.addi %i, %c1 : index
    %entry = arith.index_cast %next : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @clamp_that_bites
// CHECK:         spool.array_gather
func.func @clamp_that_bites(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %all = tensor.generate %n {
  ^bb0(%i: index):
    %high = arith.minsi %i, %c1 : index
    %entry = arith.index_cast %high : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @wraps_around
// CHECK:         spool.array_gather
func.func @wraps_around(%x: !row, %narrow: i32, %like: !any) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.index_cast %narrow : i32 to index
  %bytes = tensor.generate %n {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i8
    tensor.yield %entry : i8
  } : tensor<?xi8>
  %blank = tensor.empty(%n) : tensor<?xi32>
  %all = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%bytes : tensor<?xi8>) outs(%blank : tensor<?xi32>) {
  ^bb0(%in: i8, %out: i32):
    %wide = arith.extsi %in : i8 to i32
    linalg.yield %wide : i32
  } -> tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  scf.for %t = %c0 to %n step %c1 {
    spool.array_write %x, %array[%t] : !row, !array
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @lists_that_are_scattered_and_gathered
// CHECK-NOT:     spool.list
// CHECK:         return
func.func @lists_that_are_scattered_and_gathered(%rows: tensor<?x4xf32>, %n: index) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %all = tensor.generate %n {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %xs = spool.list_scatter %rows[%all] size %n : tensor<?x4xf32>[tensor<?xi32>] -> !list
  %unset = spool.list_reserve %n : !list
  %ys = spool.list_scatter_into %rows, %unset[%all] : tensor<?x4xf32>, !list[tensor<?xi32>]
  %blank = spool.list_reserve %n shape(%c4) : !list
  %sums = scf.for %t = %c0 to %n step %c1 iter_args(%list = %blank) -> !list {
    %x = spool.list_get %xs[%t] : !list -> !row
    %y = spool.list_get %ys[%t] : !list -> !row
    %sum = arith.addf %x, %y : !row
    %next = spool.list_set %sum, %list[%t] : !row, !list
    scf.yield %next : !list
  }
  %0 = spool.list_gather %sums[%all] : !list[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @accumulator_of_any_size
// CHECK-NOT:     spool.array_grad
// CHECK:         tensor.insert_slice
// CHECK-NOT:     spool.array
func.func @accumulator_of_any_size(%x: !row, %n: index) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %all = tensor.generate %n {
  ^bb0(%i: index):
    %entry = arith.index_cast %i : index to i32
    tensor.yield %entry : i32
  } : tensor<?xi32>
  %array = spool.array_create %n {element_shape = array<i64: 4>} : !array
  %sums = spool.array_grad %array source "g" : !array -> !array
  %last = arith.subi %n, %c1 : index
  scf.for %t = %c0 to %n step %c1 {
    %back = arith.subi %last, %t : index
    spool.array_write %x, %sums[%back] : !row, !array
  }
  %0 = spool.array_gather %sums[%all] : !array[tensor<?xi32>] -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}
