// Containers pass through calls, branches and loops, and each is freed once.

// RUN: spool-opt %s --convert-spool-to-std | %run_stock --free | FileCheck %s --match-full-lines

!item = tensor<i32>
!list = !spool.list<!item>
!array = !spool.array<!item>
!stack = !spool.stack<!list>

func.func private @empty() -> !list attributes {no_inline} {
  %any = arith.constant -1 : index
  %list = spool.list_empty %any shape() : !list
  return %list : !list
}

func.func private @count_down(%list: !list, %n: i32) -> (i32, !list) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %more = arith.cmpi sgt, %n, %c0 : i32
  %sum, %result = scf.if %more -> (i32, !list) {
    %item = tensor.from_elements %n : !item
    %longer = spool.list_push %item, %list : !item, !list
    %less = arith.subi %n, %c1 : i32
    %rest, %all = func.call @count_down(%longer, %less) : (!list, i32) -> (i32, !list)
    %total = arith.addi %rest, %n : i32
    scf.yield %total, %all : i32, !list
  } else {
    scf.yield %c0, %list : i32, !list
  }
  return %sum, %result : i32, !list
}

// The callee's updates do not show in the list that the caller keeps.
// CHECK-LABEL: @recursion
// CHECK-NEXT: [2, 1] [2, 1, 3, 2, 1] 6
func.func @recursion() -> (tensor<?xi32>, tensor<?xi32>, !item) {
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %empty = call @empty() : () -> !list
  %three, %short = call @count_down(%empty, %c2) : (!list, i32) -> (i32, !list)
  %six, %long = call @count_down(%short, %c3) : (!list, i32) -> (i32, !list)
  %before = spool.list_stack %short : !list -> tensor<?xi32>
  %after = spool.list_stack %long : !list -> tensor<?xi32>
  %sum = tensor.from_elements %six : !item
  return %before, %after, %sum : tensor<?xi32>, tensor<?xi32>, !item
}

func.func @add_gradient(%array: !array, %unused: !array, %term: !item) -> (!array, !array) {
  %c0 = arith.constant 0 : index
  %sums = spool.array_grad %array source "gradients" : !array -> !array
  spool.array_write %term, %sums[%c0] : !item, !array
  return %sums, %sums : !array, !array
}

// An array is one object for all who hold it.
// CHECK-LABEL: @shared_handle
// CHECK-NEXT: 10
func.func @shared_handle() -> !item {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %five = arith.constant dense<5> : !item
  %array = spool.array_create %c1 : !array
  %first:2 = call @add_gradient(%array, %array, %five) : (!array, !array, !item) -> (!array, !array)
  %second:2 = call @add_gradient(%array, %first#0, %five) : (!array, !array, !item) -> (!array, !array)
  %sum = spool.array_read %first#1[%c0] : !array -> !item
  return %sum : !item
}

// Each version of a list stays as it was when a stack took it.
// CHECK-LABEL: @lists_in_a_stack
// CHECK-NEXT: [0] [0, 2] [0, 2, 3]
func.func @lists_in_a_stack() -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %stack = spool.stack_create %c4 : !stack
  %empty = call @empty() : () -> !list
  %last = scf.for %i = %c0 to %c4 step %c1 iter_args(%list = %empty) -> !list {
    spool.stack_push %list, %stack : !list, !stack
    %number = arith.index_cast %i : index to i32
    %item = tensor.from_elements %number : !item
    %longer = spool.list_push %item, %list : !item, !list
    %skips = arith.cmpi eq, %i, %c1 : index
    %chosen = arith.select %skips, %list, %longer : !list
    %next = scf.index_switch %i -> !list
    case 3 {
      scf.yield %longer : !list
    }
    default {
      scf.yield %chosen : !list
    }
    scf.yield %next : !list
  }
  %newer = spool.stack_pop %stack : !stack -> !list
  %older = spool.stack_pop %stack : !stack -> !list
  %a = spool.list_stack %older : !list -> tensor<?xi32>
  %b = spool.list_stack %newer : !list -> tensor<?xi32>
  %c = spool.list_stack %last : !list -> tensor<?xi32>
  return %a, %b, %c : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}

// CHECK-LABEL: @several_blocks
// CHECK-NEXT: [5, 5, 5]
func.func @several_blocks() -> tensor<?xi32> {
  %c3 = arith.constant 3 : index
  %five = arith.constant dense<5> : !item
  %empty = call @empty() : () -> !list
  cf.br ^test(%empty : !list)
^test(%list: !list):
  %length = spool.list_length %list : !list
  %more = arith.cmpi slt, %length, %c3 : index
  cf.cond_br %more, ^push, ^end
^push:
  %longer = spool.list_push %five, %list : !item, !list
  cf.br ^test(%longer : !list)
^end:
  %rows = spool.list_stack %list : !list -> tensor<?xi32>
  return %rows : tensor<?xi32>
}

// CHECK-LABEL: @error_in_callee
// CHECK-NEXT: InvalidArgument: a gradient accumulator has no gradient of its own
func.func @error_in_callee() {
  %c1 = arith.constant 1 : index
  %five = arith.constant dense<5> : !item
  %array = spool.array_create %c1 : !array
  %first:2 = call @add_gradient(%array, %array, %five) : (!array, !array, !item) -> (!array, !array)
  %second:2 = call @add_gradient(%first#0, %array, %five) : (!array, !array, !item) -> (!array, !array)
  return
}
