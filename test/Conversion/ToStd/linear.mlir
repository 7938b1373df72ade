// 100,000 steps allocate under 1,000 bytes each. A step that copied its container
// would allocate hundreds of times as much.

// RUN: spool-opt %s --convert-spool-to-std | %run_stock --free --max-bytes=1e8 | FileCheck %s --match-full-lines

!item = tensor<i64>
!list = !spool.list<!item>
!array = !spool.array<!item>

func.func private @steps() -> index attributes {no_inline} {
  %steps = arith.constant 100000 : index
  return %steps : index
}

func.func private @push(%list: !list, %item: !item) -> !list attributes {no_inline} {
  %longer = spool.list_push %item, %list : !item, !list
  return %longer : !list
}

// CHECK-LABEL: @pushes_in_a_branch_and_a_call
// CHECK-NEXT: 99999
func.func @pushes_in_a_branch_and_a_call() -> tensor<index> {
  %any = arith.constant -1 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %item = arith.constant dense<7> : !item
  %steps = call @steps() : () -> index
  %empty = spool.list_empty %any : !list
  %all = scf.for %i = %c0 to %steps step %c1 iter_args(%list = %empty) -> !list {
    %wanted = arith.cmpi ne, %i, %c1 : index
    %next = scf.if %wanted -> !list {
      %longer = func.call @push(%list, %item) : (!list, !item) -> !list
      scf.yield %longer : !list
    } else {
      scf.yield %list : !list
    }
    scf.yield %next : !list
  }
  %length = spool.list_length %all : !list
  %result = tensor.from_elements %length : tensor<index>
  return %result : tensor<index>
}

// The old list is read after its update.
// CHECK-LABEL: @sets_and_gets
// CHECK-NEXT: 99999
func.func @sets_and_gets() -> !item {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant dense<0> : !item
  %steps = call @steps() : () -> index
  %blank = spool.list_reserve %c1 shape() : !list
  %all, %last = scf.for %i = %c0 to %steps step %c1 iter_args(%list = %blank, %seen = %zero) -> (!list, !item) {
    %j = arith.addi %i, %c1 : index
    %number = arith.index_cast %j : index to i64
    %item = tensor.from_elements %number : !item
    %next = spool.list_set %item, %list[%j] {grow} : !item, !list
    %old = spool.list_get %list[%i] : !list -> !item
    scf.yield %next, %old : !list, !item
  }
  return %last : !item
}

// CHECK-LABEL: @growing_array
// CHECK-NEXT: 7
func.func @growing_array() -> !item {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %item = arith.constant dense<7> : !item
  %steps = call @steps() : () -> index
  %array = spool.array_create %c0 {dynamic_size} : !array
  scf.for %i = %c0 to %steps step %c1 {
    spool.array_write %item, %array[%i] : !item, !array
  }
  %second = spool.array_read %array[%c1] : !array -> !item
  return %second : !item
}

// This list is promoted to a tensor of dynamic size, whose updates have guards.
// CHECK-LABEL: @promoted_list
// CHECK-NEXT: 99999
func.func @promoted_list() -> !item {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = call @steps() : () -> index
  %blank = spool.list_reserve %steps shape() : !list
  %all = scf.for %i = %c0 to %steps step %c1 iter_args(%list = %blank) -> !list {
    %number = arith.index_cast %i : index to i64
    %item = tensor.from_elements %number : !item
    %next = spool.list_set %item, %list[%i] : !item, !list
    scf.yield %next : !list
  }
  %rows = spool.list_stack %all : !list -> tensor<?xi64>
  %end = arith.subi %steps, %c1 : index
  %last = tensor.extract %rows[%end] : tensor<?xi64>
  %result = tensor.from_elements %last : !item
  return %result : !item
}
