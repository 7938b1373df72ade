// RUN: spool-opt %s --spool-order-list-updates | FileCheck %s

!row = tensor<4xf32>
!list = !spool.list<!row>

// CHECK-LABEL: @read_goes_first
// CHECK:         spool.list_length %arg0
// CHECK-NEXT:    spool.list_get %arg0
// CHECK-NEXT:    spool.list_set
func.func @read_goes_first(%l: !list, %i: index, %x: !row) -> (!list, !row, index) {
  %new = spool.list_set %x, %l[%i] : !row, !list
  %old = spool.list_get %l[%i] : !list -> !row
  %n = spool.list_length %l : !list
  return %new, %old, %n : !list, !row, index
}

// CHECK-LABEL: @read_needs_the_update
// CHECK:         spool.list_push
// CHECK:         spool.list_get %arg0
func.func @read_needs_the_update(%l: !list, %x: !row) -> !row {
  %new = spool.list_push %x, %l : !row, !list
  %n = spool.list_length %new : !list
  %old = spool.list_get %l[%n] : !list -> !row
  return %old : !row
}

// CHECK-LABEL: @sum_with_one_slot
// CHECK-NOT:     spool.list_reserve
// CHECK:         spool.check {{.*}} "cannot add lists of lengths {} and {}"
// CHECK:         spool.list_accumulate %arg3, %arg0[%arg2]
func.func @sum_with_one_slot(%total: !list, %n: index, %i: index, %x: !row) -> !list {
  %blank = spool.list_reserve %n : !list
  %one = spool.list_set %x, %blank[%i] : !row, !list
  %sum = spool.list_add %one, %total : !list
  return %sum : !list
}

// CHECK-LABEL: @term_is_used_again
// CHECK:         spool.list_add
func.func @term_is_used_again(%total: !list, %n: index, %i: index, %x: !row) -> (!list, !list) {
  %blank = spool.list_reserve %n : !list
  %one = spool.list_set %x, %blank[%i] : !row, !list
  %sum = spool.list_add %total, %one : !list
  return %sum, %one : !list, !list
}

// CHECK-LABEL: @sum_with_one_inner_list
// CHECK-NOT:     spool.list_reserve
// CHECK:         spool.list_is_set %arg0[%arg2]
// CHECK:         %[[SUM:.*]] = scf.if
// CHECK:           spool.list_add %{{.*}}, %arg3
// CHECK:         spool.list_set %[[SUM]], %arg0[%arg2]
func.func @sum_with_one_inner_list(%total: !spool.list<!list>, %n: index, %i: index, %x: !list) -> !spool.list<!list> {
  %blank = spool.list_reserve %n : !spool.list<!list>
  %one = spool.list_set %x, %blank[%i] : !list, !spool.list<!list>
  %sum = spool.list_add %total, %one : !spool.list<!list>
  return %sum : !spool.list<!list>
}
