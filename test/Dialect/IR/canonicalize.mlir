// RUN: spool-opt %s --canonicalize | FileCheck %s

!row = tensor<4xf32>
!any = tensor<?xf32>
!list = !spool.list<!row>
!array = !spool.array<!row>
!stack = !spool.stack<!row>

// CHECK-LABEL: @length_after_update
// CHECK:         return %arg1,
func.func @length_after_update(%x: !row, %size: index, %i: index) -> (index, !list) {
  %list = spool.list_reserve %size : !list
  %updated = spool.list_set %x, %list[%i] : !row, !list
  %length = spool.list_length %updated : !list
  return %length, %updated : index, !list
}

// The length is taken before the update, which can then be in place.
// CHECK-LABEL: @length_after_pushes_and_pops
// CHECK:         %[[FIRST:.+]] = spool.list_length %arg1
// CHECK:         spool.list_push
// CHECK-NOT:     spool.list_length
// CHECK:         %[[MORE:.+]] = arith.addi %[[FIRST]], %c2
// CHECK:         %[[LESS:.+]] = arith.addi %[[FIRST]], %c-1
// CHECK:         return %[[MORE]], %[[LESS]]
func.func @length_after_pushes_and_pops(%x: !row, %list: !list) -> (index, index) {
  %one = spool.list_push %x, %list : !row, !list
  %two = spool.list_push %x, %one : !row, !list
  %rest, %last = spool.list_pop %list : !list -> !row
  %0 = spool.list_length %two : !list
  %1 = spool.list_length %rest : !list
  return %0, %1 : index, index
}

// CHECK-LABEL: @length_through_loops
// CHECK:         %[[ROWS:.+]] = tensor.dim %arg1
// CHECK:         %[[PUSHED:.+]] = spool.list_length
// CHECK:         %[[GROWN:.+]] = spool.list_length
// CHECK:         return %[[ROWS]], %[[PUSHED]], %[[GROWN]]
func.func @length_through_loops(%x: !row, %rows: tensor<?x4xf32>, %n: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %list = spool.list_from_tensor %rows : tensor<?x4xf32> -> !list
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %list, %b = %list, %c = %list) -> (!list, !list, !list) {
    %set = spool.list_set %x, %a[%i] : !row, !list
    %pushed = spool.list_push %x, %b : !row, !list
    %grown = spool.list_set %x, %c[%i] {grow} : !row, !list
    scf.yield %set, %pushed, %grown : !list, !list, !list
  }
  %0 = spool.list_length %r#0 : !list
  %1 = spool.list_length %r#1 : !list
  %2 = spool.list_length %r#2 : !list
  return %0, %1, %2 : index, index, index
}

// The set stays, since the index may be out of range.
// CHECK-LABEL: @get_of_set
// CHECK-NEXT:    spool.list_set
// CHECK-NEXT:    return %arg0
func.func @get_of_set(%x: !row, %list: !list, %i: index) -> !row {
  %updated = spool.list_set %x, %list[%i] : !row, !list
  %same = spool.list_get %updated[%i] : !list -> !row
  return %same : !row
}

// CHECK-LABEL: @get_past_other_slots
// CHECK:         %[[UNSURE:.+]] = spool.list_get
// CHECK:         return %arg0, %[[UNSURE]]
func.func @get_past_other_slots(%x: !row, %y: !row, %list: !list, %i: index) -> (!row, !row) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = spool.list_set %x, %list[%c0] : !row, !list
  %b = spool.list_set %y, %a[%c1] : !row, !list
  %c = spool.list_set %y, %b[%i] : !row, !list
  %0 = spool.list_get %b[%c0] : !list -> !row
  %1 = spool.list_get %c[%c0] : !list -> !row
  return %0, %1 : !row, !row
}

// CHECK-LABEL: @a_type_may_widen_but_not_narrow
// CHECK:         %[[WIDE:.+]] = tensor.cast %arg0
// CHECK:         %[[NARROW:.+]] = spool.list_get
// CHECK:         return %[[WIDE]], %[[NARROW]]
func.func @a_type_may_widen_but_not_narrow(%x: !row, %y: !any, %list: !spool.list<!any>, %i: index) -> (!any, !row) {
  %a = spool.list_set %x, %list[%i] : !row, !spool.list<!any>
  %b = spool.list_set %y, %list[%i] : !any, !spool.list<!any>
  %0 = spool.list_get %a[%i] : !spool.list<!any> -> !any
  %1 = spool.list_get %b[%i] : !spool.list<!any> -> !row
  return %0, %1 : !any, !row
}

// CHECK-LABEL: @sums_are_not_forwarded
// CHECK:         %[[SUM:.+]] = spool.list_get
// CHECK:         %[[GRADIENT:.+]] = spool.array_read
// CHECK:         %[[EITHER:.+]] = spool.array_read
// CHECK:         return %[[SUM]], %[[GRADIENT]], %[[EITHER]]
func.func @sums_are_not_forwarded(%x: !row, %list: !list, %array: !array, %i: index) -> (!row, !row, !row) {
  %added = spool.list_accumulate %x, %list[%i] : !row, !list
  %0 = spool.list_get %added[%i] : !list -> !row
  %sums = spool.array_grad %array source "g" : !array -> !array
  spool.array_write %x, %sums[%i] : !row, !array
  %1 = spool.array_read %sums[%i] : !array -> !row
  spool.array_write %x, %array[%i] : !row, !array
  %2 = spool.array_read %array[%i] : !array -> !row
  return %0, %1, %2 : !row, !row, !row
}

// The list may be full, and is not used again after the push has updated it.
// CHECK-LABEL: @pop_of_push
// CHECK-NEXT:    %[[PUSHED:.+]] = spool.list_push
// CHECK-NEXT:    %[[REST:.+]], %{{.+}} = spool.list_pop %[[PUSHED]]
// CHECK-NEXT:    return %[[REST]], %arg0
func.func @pop_of_push(%x: !row, %list: !list) -> (!list, !row) {
  %pushed = spool.list_push %x, %list : !row, !list
  %rest, %same = spool.list_pop %pushed : !list -> !row
  return %rest, %same : !list, !row
}

// CHECK-LABEL: @list_that_is_known_throughout
// CHECK-NOT:     spool.
// CHECK:         return %arg1, %arg0, %arg0, %true, %cst
func.func @list_that_is_known_throughout(%x: !row, %y: !row) -> (!row, !row, !row, i1, tensor<1xi64>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %empty = spool.list_empty %c4 shape(%c4) : !list
  %one = spool.list_push %x, %empty : !row, !list
  %two = spool.list_push %y, %one : !row, !list
  %first = spool.list_get %two[%c0] : !list -> !row
  %set = spool.list_is_set %two[%c0] : !list
  %shape = spool.list_element_shape %two : !list -> tensor<1xi64>
  %rest, %top = spool.list_pop %two : !list -> !row
  %none, %bottom = spool.list_pop %rest : !list -> !row
  return %top, %bottom, %first, %set, %shape : !row, !row, !row, i1, tensor<1xi64>
}

// CHECK-LABEL: @stack_of_from_tensor
// CHECK-NEXT:    return %arg0
func.func @stack_of_from_tensor(%rows: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %list = spool.list_from_tensor %rows : tensor<3x4xf32> -> !list
  %same = spool.list_stack %list : !list -> tensor<3x4xf32>
  return %same : tensor<3x4xf32>
}

// With no rows, only a shape operand keeps stacking from failing.
// CHECK-LABEL: @stack_of_perhaps_no_rows
// CHECK:         %[[MAY_FAIL:.+]] = spool.list_stack
// CHECK-NEXT:    return %[[MAY_FAIL]], %arg0
func.func @stack_of_perhaps_no_rows(%rows: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %c4 = arith.constant 4 : index
  %list = spool.list_from_tensor %rows : tensor<?x4xf32> -> !list
  %0 = spool.list_stack %list : !list -> tensor<?x4xf32>
  %1 = spool.list_stack %list shape(%c4) : !list -> tensor<?x4xf32>
  return %0, %1 : tensor<?x4xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: @read_of_write
// CHECK-NEXT:    spool.array_create
// CHECK-NEXT:    spool.array_write
// CHECK-NEXT:    return %arg0
func.func @read_of_write(%x: !row, %size: index, %i: index) -> !row {
  %array = spool.array_create %size : !array
  spool.array_write %x, %array[%i] : !row, !array
  %same = spool.array_read %array[%i] : !array -> !row
  spool.array_close %array : !array
  return %same : !row
}

// CHECK-LABEL: @second_read_fails
// CHECK-COUNT-2: spool.array_read
// CHECK:         return %arg0, %arg0
func.func @second_read_fails(%x: !row, %size: index, %i: index) -> (!row, !row) {
  %array = spool.array_create %size : !array
  spool.array_write %x, %array[%i] : !row, !array
  %0 = spool.array_read %array[%i] : !array -> !row
  %1 = spool.array_read %array[%i] : !array -> !row
  return %0, %1 : !row, !row
}

// CHECK-LABEL: @write_that_may_not_have_run
// CHECK:         %[[READ:.+]] = spool.array_read
// CHECK:         return %[[READ]]
func.func @write_that_may_not_have_run(%x: !row, %size: index, %i: index, %writes: i1) -> !row {
  %array = spool.array_create %size {element_shape = array<i64: 4>} : !array
  scf.if %writes {
    spool.array_write %x, %array[%i] : !row, !array
  }
  %0 = spool.array_read %array[%i] : !array -> !row
  return %0 : !row
}

// CHECK-LABEL: @closed_under_another_name
// CHECK:         spool.array_close
// CHECK:         spool.array_size
func.func @closed_under_another_name(%size: index, %arrays: !spool.stack<!array>) -> index {
  %array = spool.array_create %size : !array
  spool.stack_push %array, %arrays : !array, !spool.stack<!array>
  %same = spool.stack_pop %arrays : !spool.stack<!array> -> !array
  spool.array_close %same : !array
  %0 = spool.array_size %array : !array
  return %0 : index
}

// CHECK-LABEL: @stack_without_limit
// CHECK-NEXT:    return %arg1, %arg0
func.func @stack_without_limit(%x: !row, %y: !row) -> (!row, !row) {
  %any = arith.constant -1 : index
  %stack = spool.stack_create %any : !stack
  spool.stack_push %x, %stack : !row, !stack
  spool.stack_push %y, %stack : !row, !stack
  %0 = spool.stack_pop %stack : !stack -> !row
  %1 = spool.stack_pop %stack : !stack -> !row
  spool.stack_close %stack : !stack
  return %0, %1 : !row, !row
}

// CHECK-LABEL: @stacks_that_may_be_one
// CHECK:         %[[UNSURE:.+]] = spool.stack_pop %arg2
// CHECK:         spool.stack_push
// CHECK:         spool.stack_pop
// CHECK:         return %[[UNSURE]], %arg0
func.func @stacks_that_may_be_one(%x: !row, %y: !row, %stack: !stack, %other: !stack) -> (!row, !row) {
  spool.stack_push %x, %stack : !row, !stack
  spool.stack_push %y, %other : !row, !stack
  %0 = spool.stack_pop %stack : !stack -> !row
  spool.stack_push %x, %stack : !row, !stack
  %1 = spool.stack_pop %stack : !stack -> !row
  return %0, %1 : !row, !row
}

// CHECK-LABEL: @unused_and_safe
// CHECK-NEXT:    return
func.func @unused_and_safe(%x: !row, %rows: tensor<2x4xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %to = arith.constant dense<[1, 0]> : tensor<2xi32>
  %by = arith.constant dense<[1, 3]> : tensor<2xi64>
  %empty = spool.list_empty %n : !list
  %reserved = spool.list_reserve %c2 : !list
  %set = spool.list_set %x, %reserved[%c0] : !row, !list
  %resized = spool.list_resize %set to %c0 : !list
  %scattered = spool.list_scatter %rows[%to] size %c2 : tensor<2x4xf32>[tensor<2xi32>] -> !list
  %split = spool.list_split %x by %by : !row by tensor<2xi64> -> !spool.list<!any>
  %array = spool.array_create %c2 : !array
  spool.array_write %x, %array[%c0] : !row, !array
  return
}

// CHECK-LABEL: @unused_but_may_fail
// CHECK:         spool.list_empty
// CHECK-NEXT:    spool.list_reserve %arg3
// CHECK-NEXT:    spool.list_reserve
// CHECK-NEXT:    spool.list_set %arg0
// CHECK-NEXT:    spool.list_set %arg1
// CHECK-NEXT:    spool.list_empty
// CHECK-NEXT:    spool.list_push
// CHECK-NEXT:    spool.list_from_tensor
// CHECK-NEXT:    spool.list_scatter
// CHECK-NEXT:    spool.array_create
// CHECK-NEXT:    spool.array_write
// CHECK-NEXT:    spool.array_write
// CHECK-NEXT:    spool.stack_create
// CHECK-NEXT:    spool.stack_push
func.func @unused_but_may_fail(%x: !row, %y: !any, %rows: tensor<2x4xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %to = arith.constant dense<[2, 0]> : tensor<2xi32>
  %bad_shape = spool.list_empty %n shape(%n) : !list
  %negative = spool.list_reserve %n : !list
  %reserved = spool.list_reserve %c2 : !list
  %past_the_end = spool.list_set %x, %reserved[%c2] : !row, !list
  %misfit = spool.list_set %y, %reserved[%c0] : !any, !list
  %no_room = spool.list_empty %c0 : !list
  %full = spool.list_push %x, %no_room : !row, !list
  %other_shape = spool.list_from_tensor %rows shape(%c2) : tensor<2x4xf32> -> !list
  %scattered = spool.list_scatter %rows[%to] size %c2 : tensor<2x4xf32>[tensor<2xi32>] -> !list
  %array = spool.array_create %c2 : !array
  spool.array_write %x, %array[%c0] : !row, !array
  spool.array_write %x, %array[%c0] : !row, !array
  %stack = spool.stack_create %n : !stack
  spool.stack_push %x, %stack : !row, !stack
  return
}
