// RUN: spool-opt %s --spool-count-loops --spool-simplify | FileCheck %s

func.func private @use(index)

// CHECK-LABEL: @within_a_dynamic_size
// CHECK:         scf.for
// CHECK-NOT:       arith.{{min|max|select}}
// CHECK:           call @use
func.func @within_a_dynamic_size(%xs: tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %n = tensor.dim %xs, %c0 : tensor<?xf32>
  %top = arith.subi %n, %c1 : index
  %size = arith.index_cast %n : index to i32
  scf.for %t = %c0 to %n step %c1 {
    %back = arith.subi %top, %t : index
    %i = arith.index_cast %back : index to i32
    %isNegative = arith.cmpi slt, %i, %zero : i32
    %wrapped = arith.addi %i, %size : i32
    %chosen = arith.select %isNegative, %wrapped, %i : i32
    %wide = arith.index_cast %chosen : i32 to index
    %above = arith.maxsi %wide, %c0 : index
    %at = arith.minui %above, %top : index
    func.call @use(%at) : (index) -> ()
  }
  return
}

// Each of these matters on one step, or where a sum wraps around.
// CHECK-LABEL: @needed
// CHECK:         arith.minsi
// CHECK:         arith.maxsi
// CHECK:         arith.minui
// CHECK:         arith.select
// CHECK:         arith.maxsi
func.func @needed(%offset: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  scf.for %t = %c0 to %c8 step %c1 {
    %0 = arith.minsi %t, %c6 : index
    func.call @use(%0) : (index) -> ()
    %earlier = arith.subi %t, %c1 : index
    %1 = arith.maxsi %earlier, %c0 : index
    func.call @use(%1) : (index) -> ()
    %2 = arith.minui %earlier, %c7 : index
    func.call @use(%2) : (index) -> ()
    %isEarly = arith.cmpi slt, %t, %c7 : index
    %3 = arith.select %isEarly, %t, %c0 : index
    func.call @use(%3) : (index) -> ()
    %moved = arith.addi %t, %offset : index
    %4 = arith.maxsi %moved, %offset : index
    func.call @use(%4) : (index) -> ()
  }
  return
}
