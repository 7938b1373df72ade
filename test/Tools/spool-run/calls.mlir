// Functions that are not inlined take and give containers, tensors and scalars.
// DEFINE: %{run} = %python %root/test/Dialect/Rules/Inputs/run_each.py %s --memory-limit=4M
// RUN: %{run} | FileCheck %s
// RUN: %{run} -O0 | FileCheck %s
// RUN: not spool-run %s --signature=pushes --target=cuda --gpu-arch=sm_80 2>&1 | FileCheck %s --check-prefix=GPU
// GPU: cannot inline the call to @{{.*}}, and only the CPU target can make it
// RUN: sed 's/constant 20 : i64/constant 90 : i64/' %s > %t.mlir
// RUN: not spool-run %t.mlir --signature=fibonacci --timeout=0.05 2>&1 | FileCheck %s --check-prefix=TIMEOUT
// TIMEOUT: DeadlineExceeded

!row = tensor<2xf32>
!list = !spool.list<!row>
!array = !spool.array<!row>
!stack = !spool.stack<!row>

func.func private @push_doubles(%list: !list, %x: !row, %count: index) -> !list {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %count, %c0 : index
  %0 = scf.if %done -> !list {
    scf.yield %list : !list
  } else {
    %pushed = spool.list_push %x, %list : !row, !list
    %double = arith.addf %x, %x : !row
    %left = arith.subi %count, %c1 : index
    %rest = func.call @push_doubles(%pushed, %double, %left) : (!list, !row, index) -> !list
    scf.yield %rest : !list
  }
  return %0 : !list
}

// The caller's version of the list stays as it was.
// CHECK-LABEL: @pushes
// CHECK:      {{\[}}[1, 2],
// CHECK-NEXT: [1, 2],
// CHECK-NEXT: [2, 4],
// CHECK-NEXT: [4, 8]]
// CHECK:      {{\[}}[1, 2]]
func.func @pushes() -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %c3 = arith.constant 3 : index
  %any = arith.constant -1 : index
  %x = arith.constant dense<[1.0, 2.0]> : !row
  %empty = spool.list_empty %any : !list
  %one = spool.list_push %x, %empty : !row, !list
  %more = call @push_doubles(%one, %x, %c3) : (!list, !row, index) -> !list
  %0 = spool.list_stack %more : !list -> tensor<?x2xf32>
  %1 = spool.list_stack %one : !list -> tensor<?x2xf32>
  return %0, %1 : tensor<?x2xf32>, tensor<?x2xf32>
}

// CHECK-LABEL: @endless
// CHECK-NEXT:  error: ResourceExhausted: {{.*}}calls nest too deeply
func.func private @descend(%depth: i64) -> i64 {
  %one = arith.constant 1 : i64
  %next = arith.addi %depth, %one : i64
  %0 = call @descend(%next) : (i64) -> i64
  %1 = arith.addi %0, %depth : i64
  return %1 : i64
}

func.func @endless() -> tensor<i64> {
  %zero = arith.constant 0 : i64
  %0 = call @descend(%zero) : (i64) -> i64
  %1 = tensor.from_elements %0 : tensor<i64>
  return %1 : tensor<i64>
}

func.func private @fib(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %small = arith.cmpi sle, %n, %one : i64
  %0 = scf.if %small -> i64 {
    scf.yield %n : i64
  } else {
    %less = arith.subi %n, %one : i64
    %least = arith.subi %less, %one : i64
    %a = func.call @fib(%less) : (i64) -> i64
    %b = func.call @fib(%least) : (i64) -> i64
    %sum = arith.addi %a, %b : i64
    scf.yield %sum : i64
  }
  return %0 : i64
}

// CHECK-LABEL: @fibonacci
// CHECK:       6765
func.func @fibonacci() -> tensor<i64> {
  %n = arith.constant 20 : i64
  %0 = call @fib(%n) : (i64) -> i64
  %1 = tensor.from_elements %0 : tensor<i64>
  return %1 : tensor<i64>
}

func.func private @fill(%array: !array, %stack: !stack, %x: !row, %slot: index) -> (!array, !stack, !row)
    attributes {no_inline} {
  %double = arith.addf %x, %x : !row
  spool.array_write %double, %array[%slot] : !row, !array loc("in the callee")
  spool.stack_push %x, %stack : !row, !stack
  return %array, %stack, %double : !array, !stack, !row
}

// CHECK-LABEL: @handles
// CHECK:      {{\[}}[2, 4],
// CHECK-NEXT: [4, 8]]
// CHECK:      [2, 4]
// CHECK:      [1, 2]
func.func @handles() -> (tensor<2x2xf32>, !row, !row) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %x = arith.constant dense<[1.0, 2.0]> : !row
  %all = arith.constant dense<[0, 1]> : tensor<2xi32>
  %array = spool.array_create %c2 : !array
  %stack = spool.stack_create %c2 : !stack
  %r:3 = scf.for %t = %c0 to %c2 step %c1 iter_args(%a = %array, %s = %stack, %y = %x) -> (!array, !stack, !row) {
    %next:3 = func.call @fill(%a, %s, %y, %t) : (!array, !stack, !row, index) -> (!array, !stack, !row)
    scf.yield %next#0, %next#1, %next#2 : !array, !stack, !row
  }
  %0 = spool.array_gather %array[%all] : !array[tensor<2xi32>] -> tensor<2x2xf32>
  %1 = spool.stack_pop %r#1 : !stack -> !row
  %2 = spool.stack_pop %stack : !stack -> !row
  return %0, %1, %2 : tensor<2x2xf32>, !row, !row
}

// CHECK-LABEL: @fails_inside
// CHECK-NEXT:  error: InvalidArgument: in the callee: slot 2 is out of range
func.func @fails_inside() -> !row {
  %c2 = arith.constant 2 : index
  %x = arith.constant dense<[1.0, 2.0]> : !row
  %array = spool.array_create %c2 : !array
  %stack = spool.stack_create %c2 : !stack
  %r:3 = call @fill(%array, %stack, %x, %c2) : (!array, !stack, !row, index) -> (!array, !stack, !row)
  return %r#2 : !row
}

func.func private @make(%x: tensor<*xf32>, %unused: !list) -> (!spool.list<tensor<*xf32>>, tensor<*xf32>, i1)
    attributes {no_inline} {
  %any = arith.constant -1 : index
  %true = arith.constant true
  %empty = spool.list_empty %any : !spool.list<tensor<*xf32>>
  %0 = spool.list_push %x, %empty : tensor<*xf32>, !spool.list<tensor<*xf32>>
  return %0, %x, %true : !spool.list<tensor<*xf32>>, tensor<*xf32>, i1
}

func.func private @twice(%a: !list, %b: !list) -> (!list, !list) attributes {no_inline} {
  return %b, %b : !list, !list
}

// Anything that a step leaked would pass the limit on memory.
// CHECK-LABEL: @frees_as_it_goes
// CHECK:       [1e+05, 1e+05]
func.func @frees_as_it_goes() -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 100000 : index
  %zeros = arith.constant dense<0.0> : !row
  %ones = arith.constant dense<1.0> : !row
  %0 = scf.for %t = %c0 to %steps step %c1 iter_args(%sum = %zeros) -> !row {
    %next = arith.addf %sum, %ones : !row
    %unset = spool.list_reserve %c1 : !list
    %list = spool.list_set %next, %unset[%c0] : !row, !list
    %same:2 = func.call @twice(%list, %list) : (!list, !list) -> (!list, !list)
    %item = spool.list_get %same#0[%c0] : !list -> !row
    %any = tensor.cast %item : !row to tensor<*xf32>
    %made:3 = func.call @make(%any, %same#1) : (tensor<*xf32>, !list) -> (!spool.list<tensor<*xf32>>, tensor<*xf32>, i1)
    spool.check %made#2, Internal, "a scalar was lost"
    %back = spool.list_get %made#0[%c0] : !spool.list<tensor<*xf32>> -> !row
    scf.yield %back : !row
  }
  return %0 : !row
}
