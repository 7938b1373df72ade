// An item's rank may come from the item type, or from a cast.

// RUN: spool-opt %s --convert-spool-to-std | %run_stock --free | FileCheck %s --match-full-lines

!any = tensor<*xi32>
!array = !spool.array<!any>

// CHECK-LABEL: @from_casts
// CHECK-NEXT: 7 [1, 2]
func.func @from_casts() -> (tensor<i32>, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %scalar = arith.constant dense<7> : tensor<i32>
  %pair = arith.constant dense<[1, 2]> : tensor<2xi32>
  %erased = tensor.cast %pair : tensor<2xi32> to !any
  %array = spool.array_create %c3 {clear_after_read = false} : !array
  spool.array_write %scalar, %array[%c0] : tensor<i32>, !array
  spool.array_write %erased, %array[%c1] : !any, !array
  %unused = spool.array_read %array[%c0] : !array -> !any
  %first = spool.array_read %array[%c0] : !array -> tensor<i32>
  %second = spool.array_read %array[%c1] : !array -> !any
  %ranked = tensor.cast %second : !any to tensor<2xi32>
  return %first, %ranked : tensor<i32>, tensor<2xi32>
}

func.func private @read_vector(%array: !array) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %item = spool.array_read %array[%c0] : !array -> !any
  %ranked = tensor.cast %item : !any to tensor<?xi32>
  return %ranked : tensor<?xi32>
}

// CHECK-LABEL: @wrong_rank
// CHECK-NEXT: InvalidArgument: an item does not fit the result's type
func.func @wrong_rank() -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %scalar = arith.constant dense<7> : tensor<i32>
  %array = spool.array_create %c1 : !array
  spool.array_write %scalar, %array[%c0] : tensor<i32>, !array
  %vector = call @read_vector(%array) : (!array) -> tensor<?xi32>
  return %vector : tensor<?xi32>
}

func.func private @recast(%scalar: tensor<i32>) -> tensor<?xi32> {
  %erased = tensor.cast %scalar : tensor<i32> to !any
  %vector = tensor.cast %erased : !any to tensor<?xi32>
  return %vector : tensor<?xi32>
}

// CHECK-LABEL: @wrong_cast
// CHECK-NEXT: InvalidArgument: {{.*}}: a tensor has rank ?, but must have rank ?
func.func @wrong_cast() -> tensor<?xi32> {
  %scalar = arith.constant dense<7> : tensor<i32>
  %vector = call @recast(%scalar) : (tensor<i32>) -> tensor<?xi32>
  return %vector : tensor<?xi32>
}

func.func private @rank_of_stack(%rows: !any) -> tensor<index> {
  %list = spool.list_from_tensor %rows : !any -> !spool.list<tensor<?xi32>>
  %stacked = spool.list_stack %list : !spool.list<tensor<?xi32>> -> !any
  %rank = tensor.rank %stacked : !any
  %result = tensor.from_elements %rank : tensor<index>
  return %result : tensor<index>
}

// CHECK-LABEL: @from_item_type
// CHECK-NEXT: 2
func.func @from_item_type() -> tensor<index> {
  %rows = arith.constant dense<1> : tensor<2x3xi32>
  %erased = tensor.cast %rows : tensor<2x3xi32> to !any
  %rank = call @rank_of_stack(%erased) : (!any) -> tensor<index>
  return %rank : tensor<index>
}

!deep = tensor<1x1x1x1x1x1x1x1x?xi32>

// CHECK-LABEL: @high_rank
// CHECK-NEXT: 3
func.func @high_rank() -> tensor<index> {
  %any = arith.constant -1 : index
  %c9 = arith.constant 9 : index
  %item = arith.constant dense<1> : tensor<1x1x1x1x1x1x1x1x3xi32>
  %empty = spool.list_empty %any : !spool.list<!deep>
  %list = spool.list_push %item, %empty : tensor<1x1x1x1x1x1x1x1x3xi32>, !spool.list<!deep>
  %rows = spool.list_stack %list : !spool.list<!deep> -> tensor<?x1x1x1x1x1x1x1x1x?xi32>
  %size = tensor.dim %rows, %c9 : tensor<?x1x1x1x1x1x1x1x1x?xi32>
  %result = tensor.from_elements %size : tensor<index>
  return %result : tensor<index>
}
