// One remark for each container that stays, at the op that stopped its promotion.
// RUN: spool-run %s --remarks 2>&1 | FileCheck %s --implicit-check-not="not promoted"

!row = tensor<2xf32>
!rows = tensor<3x2xf32>
!array = !spool.array<!row>
!list = !spool.list<!row>
!stack = !spool.stack<!row>

// CHECK: remark: grows: not promoted: it may grow{{$}}
// CHECK: remark: backwards: not promoted: the indices are not known to count from 0 to its size (the container from shuffled)
// CHECK: remark: again: not promoted: a slot that a read clears may be read again (the container from cleared)
// CHECK: remark: peek: not promoted: it is also used by spool.list_get (the container from peeked)
// CHECK: remark: append: not promoted: its length may change (the container from longer)
// CHECK: remark: once: not promoted: it is not pushed by one counted loop and popped by another (the container from short)
func.func @main() -> (!rows, !rows, !rows, tensor<?x2xf32>, !row, !row) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %x = arith.constant dense<[1.0, 2.0]> : !row
  %rows = arith.constant dense<1.0> : !rows
  %all = arith.constant dense<[0, 1, 2]> : tensor<3xi32>
  %down = arith.constant dense<[2, 1, 0]> : tensor<3xi32>
  %grows = spool.array_create %c0 {dynamic_size} : !array loc("grows")
  %shuffled = spool.array_create %c3 : !array loc("shuffled")
  %cleared = spool.array_create %c3 : !array loc("cleared")
  spool.array_scatter %rows, %cleared[%all] : !rows, !array[tensor<3xi32>]
  %peeked = spool.list_reserve %c3 shape(%c2) : !list loc("peeked")
  %longer = spool.list_reserve %c3 shape(%c2) : !list loc("longer")
  %short = spool.stack_create %c3 : !stack loc("short")

  // Only the second run of the pass promotes this array, once the tape is gone.
  %late = spool.array_create %c3 : !array loc("late")
  spool.array_scatter %rows, %late[%all] : !rows, !array[tensor<3xi32>]
  %tape = spool.stack_create %c3 : !spool.stack<tensor<i32>> loc("tape")

  %lists:2 = scf.for %t = %c0 to %c3 step %c1 iter_args(%a = %peeked, %b = %longer) -> (!list, !list) {
    spool.array_write %x, %grows[%t] : !row, !array
    spool.array_write %x, %shuffled[%t] : !row, !array
    %square = arith.muli %t, %t : index
    %slot = arith.minsi %square, %c2 : index
    %y = spool.array_read %cleared[%slot] : !array -> !row loc("again")
    %old = spool.list_get %a[%c0] : !list -> !row loc("peek")
    %set = spool.list_set %old, %a[%t] : !row, !list
    %pushed = spool.list_push %y, %b : !row, !list loc("append")
    spool.stack_push %y, %short : !row, !stack
    %narrow = arith.index_cast %t : index to i32
    %step = tensor.from_elements %narrow : tensor<i32>
    spool.stack_push %step, %tape : tensor<i32>, !spool.stack<tensor<i32>>
    scf.yield %set, %pushed : !list, !list
  }
  %total = scf.for %t = %c0 to %c3 step %c1 iter_args(%sum = %x) -> !row {
    %step = spool.stack_pop %tape : !spool.stack<tensor<i32>> -> tensor<i32>
    %narrow = tensor.extract %step[] : tensor<i32>
    %slot = arith.index_cast %narrow : i32 to index
    %y = spool.array_read %late[%slot] : !array -> !row
    %next = arith.addf %sum, %y : !row
    scf.yield %next : !row
  }
  %0 = spool.array_gather %grows[%all] : !array[tensor<3xi32>] -> !rows
  %1 = spool.array_gather %shuffled[%down] : !array[tensor<3xi32>] -> !rows loc("backwards")
  %2 = spool.list_stack %lists#0 : !list -> !rows
  %3 = spool.list_stack %lists#1 : !list -> tensor<?x2xf32>
  %4 = spool.stack_pop %short : !stack -> !row loc("once")
  return %0, %1, %2, %3, %4, %total : !rows, !rows, !rows, tensor<?x2xf32>, !row, !row
}
