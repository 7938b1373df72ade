// Each function takes a size, and gives 1 if there is memory for it.

!row = tensor<4xf32>
!any = tensor<?xf32>

func.func private @index(%n: tensor<i64>) -> index {
  %value = tensor.extract %n[] : tensor<i64>
  %index = arith.index_cast %value : i64 to index
  return %index : index
}

func.func private @first(%row: !any) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %value = tensor.extract %row[%c0] : !any
  %result = tensor.from_elements %value : tensor<f32>
  return %result : tensor<f32>
}

func.func @promoted_list(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : !row
  %size = call @index(%n) : (tensor<i64>) -> index
  %blank = spool.list_reserve %size shape(%c4) : !spool.list<!row>
  %list = spool.list_set %ones, %blank[%c0] : !row, !spool.list<!row>
  %rows = spool.list_stack %list : !spool.list<!row> -> tensor<?x4xf32>
  %value = tensor.extract %rows[%c0, %c0] : tensor<?x4xf32>
  %result = tensor.from_elements %value : tensor<f32>
  return %result : tensor<f32>
}

func.func @slab_list(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : !row
  %size = call @index(%n) : (tensor<i64>) -> index
  %blank = spool.list_reserve %size : !spool.list<!row>
  %list = spool.list_set %ones, %blank[%c0] : !row, !spool.list<!row>
  %row = spool.list_get %list[%c0] : !spool.list<!row> -> !any
  %result = call @first(%row) : (!any) -> tensor<f32>
  return %result : tensor<f32>
}

func.func @ragged_list(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : !row
  %size = call @index(%n) : (tensor<i64>) -> index
  %blank = spool.list_reserve %size : !spool.list<!any>
  %list = spool.list_set %ones, %blank[%c0] : !row, !spool.list<!any>
  %row = spool.list_get %list[%c0] : !spool.list<!any> -> !any
  %result = call @first(%row) : (!any) -> tensor<f32>
  return %result : tensor<f32>
}

func.func @slab_array(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : !row
  %size = call @index(%n) : (tensor<i64>) -> index
  %array = spool.array_create %size : !spool.array<!row>
  spool.array_write %ones, %array[%c0] : !row, !spool.array<!row>
  %row = spool.array_read %array[%c0] : !spool.array<!row> -> !any
  %result = call @first(%row) : (!any) -> tensor<f32>
  return %result : tensor<f32>
}

func.func @ragged_array(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : !row
  %size = call @index(%n) : (tensor<i64>) -> index
  %array = spool.array_create %size : !spool.array<!any>
  spool.array_write %ones, %array[%c0] : !row, !spool.array<!any>
  %row = spool.array_read %array[%c0] : !spool.array<!any> -> !any
  %result = call @first(%row) : (!any) -> tensor<f32>
  return %result : tensor<f32>
}

func.func @array_written_at(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : !row
  %index = call @index(%n) : (tensor<i64>) -> index
  %array = spool.array_create %c0 {dynamic_size} : !spool.array<!row>
  spool.array_write %ones, %array[%index] : !row, !spool.array<!row>
  %row = spool.array_read %array[%index] : !spool.array<!row> -> !any
  %result = call @first(%row) : (!any) -> tensor<f32>
  return %result : tensor<f32>
}

func.func @list_set_at(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1.0> : !row
  %index = call @index(%n) : (tensor<i64>) -> index
  %empty = spool.list_reserve %c0 : !spool.list<!row>
  %list = spool.list_set %ones, %empty[%index] {grow} : !row, !spool.list<!row>
  %row = spool.list_get %list[%index] : !spool.list<!row> -> !any
  %result = call @first(%row) : (!any) -> tensor<f32>
  return %result : tensor<f32>
}

// The list's limit is no reason to fail while few items are pushed.
func.func @pushes(%n: tensor<i64>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1.0> : !row
  %limit = arith.constant 1800000 : index
  %count = call @index(%n) : (tensor<i64>) -> index
  %empty = spool.list_empty %limit : !spool.list<!row>
  %full = scf.for %i = %c0 to %count step %c1 iter_args(%list = %empty) -> !spool.list<!row> {
    %longer = spool.list_push %ones, %list : !row, !spool.list<!row>
    scf.yield %longer : !spool.list<!row>
  }
  %row = spool.list_get %full[%c0] : !spool.list<!row> -> !any
  %result = call @first(%row) : (!any) -> tensor<f32>
  return %result : tensor<f32>
}
