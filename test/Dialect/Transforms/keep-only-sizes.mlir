// RUN: spool-opt %s --spool-keep-only-sizes | FileCheck %s

!item = tensor<?x8xf32>
!list = !spool.list<!item>

// CHECK-LABEL: @measured
// CHECK:         spool.list_empty %{{.*}} : !spool.list<tensor<2xi64>>
// CHECK:         scf.for
// CHECK:           %[[SIZES:.+]] = tensor.from_elements
// CHECK:           spool.list_push %[[SIZES]]
// CHECK:         %{{.*}}, %[[POPPED:.+]] = spool.list_pop
// CHECK:         tensor.extract %[[POPPED]]
func.func @measured(%x: !item, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = spool.list_empty %n : !list
  %full = scf.for %i = %c0 to %n step %c1 iter_args(%list = %empty) -> !list {
    %next = spool.list_push %x, %list : !item, !list
    scf.yield %next : !list
  }
  %rest, %last = spool.list_pop %full : !list -> !item
  %rows = tensor.dim %last, %c0 : !item
  return %rows : index
}

// CHECK-LABEL: @stack
// CHECK:         spool.stack_pop {{.*}} -> tensor<2xi64>
func.func @stack(%x: !item, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %stack = spool.stack_create %n : !spool.stack<!item>
  spool.stack_push %x, %stack : !item, !spool.stack<!item>
  %last = spool.stack_pop %stack : !spool.stack<!item> -> !item
  %rows = tensor.dim %last, %c0 : !item
  return %rows : index
}

// CHECK-LABEL: @read
// CHECK-NOT:     i64
func.func @read(%x: !item, %n: index) -> !item {
  %empty = spool.list_empty %n : !list
  %full = spool.list_push %x, %empty : !item, !list
  %rest, %last = spool.list_pop %full : !list -> !item
  return %last : !item
}

// CHECK-LABEL: @may_be_another_list
// CHECK-NOT:     i64
func.func @may_be_another_list(%other: !list, %n: index, %which: i1) -> index {
  %c0 = arith.constant 0 : index
  %empty = spool.list_empty %n : !list
  %list = scf.if %which -> !list {
    scf.yield %empty : !list
  } else {
    scf.yield %other : !list
  }
  %rest, %last = spool.list_pop %list : !list -> !item
  %rows = tensor.dim %last, %c0 : !item
  return %rows : index
}
