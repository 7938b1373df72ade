// RUN: spool-opt %s --spool-drop-guards --spool-normalize --spool-promote-tapes --spool-simplify | FileCheck %s

!row = tensor<8xf32>
!list = !spool.list<!row>
!stack = !spool.stack<!row>

// The state is stored. Its square is cheaper to compute again.
// CHECK-LABEL: @stored_or_computed_again
// CHECK-NOT:     spool.list
// CHECK:         %[[TAPE:.+]]:2 = scf.for %[[T:arg[0-9]+]] = {{.*}} -> (tensor<8xf32>, tensor<?x8xf32>)
// CHECK:           spool.check {{.*}} "the list is full at its max_num_elements of {}"
// CHECK:           tensor.insert_slice {{.*}}[%[[T]], 0]
// CHECK:         scf.for
// CHECK:           spool.check {{.*}} "cannot pop an empty list"
// CHECK:           %[[BEFORE:.+]] = tensor.extract_slice %[[TAPE]]#1
// CHECK:           %[[STATE:.+]] = linalg.generic {{.*}} ins(%arg0, %[[BEFORE]] :
// CHECK:           linalg.generic {{.*}} ins(%[[STATE]], %[[STATE]] :
// CHECK-NOT:     spool.list
func.func @stored_or_computed_again(%start: !row, %n: index, %m: index, %limit: index) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a0 = spool.list_empty %limit : !list
  %b0 = spool.list_empty %limit : !list
  %forward:3 = scf.for %t = %c0 to %n step %c1 iter_args(%h = %start, %a = %a0, %b = %b0) -> (!row, !list, !list) {
    %square = arith.mulf %h, %h : !row
    %a1 = spool.list_push %h, %a : !row, !list
    %b1 = spool.list_push %square, %b : !row, !list
    %next = math.sin %square : !row
    scf.yield %next, %a1, %b1 : !row, !list, !list
  }
  %backward:3 = scf.for %t = %c0 to %m step %c1 iter_args(%g = %forward#0, %a = %forward#1, %b = %forward#2) -> (!row, !list, !list) {
    %a1, %h = spool.list_pop %a : !list -> !row
    %b1, %square = spool.list_pop %b : !list -> !row
    %scaled = arith.mulf %g, %h : !row
    %next = arith.addf %scaled, %square : !row
    scf.yield %next, %a1, %b1 : !row, !list, !list
  }
  return %backward#0 : !row
}

// CHECK-LABEL: @state_is_among_the_results
// CHECK-NOT:     spool.stack
// CHECK:         %[[OUT:.+]]:2 = scf.for {{.*}} -> (tensor<8xf32>, tensor<10x8xf32>)
// CHECK:         scf.for
// CHECK:           %[[BEFORE:.+]] = tensor.extract_slice %[[OUT]]#1
// CHECK:           linalg.generic {{.*}} ins(%arg0, %[[BEFORE]] :
// CHECK:             arith.select
func.func @state_is_among_the_results(%start: !row, %blank: tensor<10x8xf32>) -> (!row, tensor<10x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %tape = spool.stack_create %c10 : !stack
  %forward:2 = scf.for %t = %c0 to %c10 step %c1 iter_args(%h = %start, %all = %blank) -> (!row, tensor<10x8xf32>) {
    spool.stack_push %h, %tape : !row, !stack
    %next = math.sin %h : !row
    %more = tensor.insert_slice %next into %all[%t, 0] [1, 8] [1, 1] : !row into tensor<10x8xf32>
    scf.yield %next, %more : !row, tensor<10x8xf32>
  }
  %backward = scf.for %t = %c0 to %c10 step %c1 iter_args(%g = %start) -> !row {
    %h = spool.stack_pop %tape : !stack -> !row
    %next = arith.mulf %g, %h : !row
    scf.yield %next : !row
  }
  return %backward, %forward#1 : !row, tensor<10x8xf32>
}

// CHECK-LABEL: @pushed_on_some_steps
// CHECK:         spool.stack_push
// CHECK:         spool.stack_pop
func.func @pushed_on_some_steps(%x: !row, %n: index, %wanted: i1) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tape = spool.stack_create %n : !stack
  scf.for %t = %c0 to %n step %c1 {
    scf.if %wanted {
      spool.stack_push %x, %tape : !row, !stack
    }
  }
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%g = %x) -> !row {
    %h = spool.stack_pop %tape : !stack -> !row
    scf.yield %h : !row
  }
  return %last : !row
}

// CHECK-LABEL: @rest_is_used
// CHECK:         spool.list_push
// CHECK:         spool.list_pop
func.func @rest_is_used(%x: !row, %n: index, %m: index) -> !list {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = spool.list_empty %n : !list
  %full = scf.for %t = %c0 to %n step %c1 iter_args(%l = %empty) -> !list {
    %more = spool.list_push %x, %l : !row, !list
    scf.yield %more : !list
  }
  %rest = scf.for %t = %c0 to %m step %c1 iter_args(%l = %full) -> !list {
    %less, %item = spool.list_pop %l : !list -> !row
    scf.yield %less : !list
  }
  return %rest : !list
}
