// RUN: spool-opt %s --spool-count-loops --spool-simplify | FileCheck %s

// CHECK-LABEL: @shorter_of_two_bounds
// CHECK-DAG:     %[[TRIPS:.+]] = arith.constant 4 : index
// CHECK-DAG:     %[[LAST:.+]] = arith.constant -2 : i32
// CHECK:         %[[X:.+]] = scf.for %{{.+}} = %c0 to %[[TRIPS]] step %c1
// CHECK:         return %[[LAST]], %[[X]]
func.func @shorter_of_two_bounds(%start: f32) -> (i32, f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c10 = arith.constant 10 : i32
  %r:3 = scf.while (%up = %c0, %down = %c10, %x = %start) : (i32, i32, f32) -> (i32, i32, f32) {
    %a = arith.cmpi slt, %up, %c10 : i32
    %b = arith.cmpi sge, %down, %c1 : i32
    %go = arith.andi %a, %b : i1
    scf.condition(%go) %up, %down, %x : i32, i32, f32
  } do {
  ^bb0(%up: i32, %down: i32, %x: f32):
    %0 = arith.addi %up, %c1 : i32
    %1 = arith.subi %down, %c3 : i32
    %2 = arith.mulf %x, %x : f32
    scf.yield %0, %1, %2 : i32, i32, f32
  }
  return %r#1, %r#2 : i32, f32
}

// CHECK-LABEL: @exit_depends_on_data
// CHECK:         scf.while
func.func @exit_depends_on_data(%start: f32, %limit: f32) -> f32 {
  %r = scf.while (%x = %start) : (f32) -> f32 {
    %go = arith.cmpf olt, %x, %limit : f32
    scf.condition(%go) %x : f32
  } do {
  ^bb0(%x: f32):
    %0 = arith.addf %x, %x : f32
    scf.yield %0 : f32
  }
  return %r : f32
}

// CHECK-LABEL: @counter_moves_away_from_its_bound
// CHECK:         scf.while
func.func @counter_moves_away_from_its_bound(%first: i32, %limit: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %r = scf.while (%i = %first) : (i32) -> i32 {
    %go = arith.cmpi slt, %i, %limit : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%i: i32):
    %0 = arith.subi %i, %c1 : i32
    scf.yield %0 : i32
  }
  return %r : i32
}

// CHECK-LABEL: @just_fits_below_the_largest
// CHECK-NOT:     {{scf.while|spool.check}}
// CHECK:         return
func.func @just_fits_below_the_largest(%first: i32) -> i32 {
  %step = arith.constant 3 : i32
  %limit = arith.constant 2147483645 : i32
  %r = scf.while (%i = %first) : (i32) -> i32 {
    %go = arith.cmpi slt, %i, %limit : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%i: i32):
    %0 = arith.addi %i, %step : i32
    scf.yield %0 : i32
  }
  return %r : i32
}

// CHECK-LABEL: @may_wrap_past_the_largest
// CHECK:         scf.while
func.func @may_wrap_past_the_largest(%first: i32) -> i32 {
  %step = arith.constant 3 : i32
  %limit = arith.constant 2147483646 : i32
  %r = scf.while (%i = %first) : (i32) -> i32 {
    %go = arith.cmpi slt, %i, %limit : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%i: i32):
    %0 = arith.addi %i, %step : i32
    scf.yield %0 : i32
  }
  return %r : i32
}

// CHECK-LABEL: @may_wrap_past_the_lowest
// CHECK:         scf.while
func.func @may_wrap_past_the_lowest(%first: i32) -> i32 {
  %step = arith.constant -1 : i32
  %limit = arith.constant -2147483648 : i32
  %r = scf.while (%i = %first) : (i32) -> i32 {
    %go = arith.cmpi sge, %i, %limit : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%i: i32):
    %0 = arith.addi %i, %step : i32
    scf.yield %0 : i32
  }
  return %r : i32
}

// CHECK-LABEL: @stops_at_any_limit
// CHECK-NOT:     {{scf.while|spool.check}}
// CHECK:         return
func.func @stops_at_any_limit(%first: i32, %limit: i32) -> i32 {
  %step = arith.constant 1 : i32
  %r = scf.while (%i = %first) : (i32) -> i32 {
    %go = arith.cmpi slt, %i, %limit : i32
    scf.condition(%go) %i : i32
  } do {
  ^bb0(%i: i32):
    %0 = arith.addi %i, %step : i32
    scf.yield %0 : i32
  }
  return %r : i32
}

// The condition runs at least once, so its check of a bound can go first.
// CHECK-LABEL: @checked_bound
// CHECK:         spool.check
// CHECK:         scf.for
func.func @checked_bound(%start: f32, %end: i32, %fits: i1) -> f32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r:2 = scf.while (%i = %c0, %x = %start) : (i32, f32) -> (i32, f32) {
    spool.check %fits, InvalidArgument, "too long"
    %go = arith.cmpi slt, %i, %end : i32
    scf.condition(%go) %i, %x : i32, f32
  } do {
  ^bb0(%i: i32, %x: f32):
    %0 = arith.addi %i, %c1 : i32
    %1 = arith.mulf %x, %x : f32
    scf.yield %0, %1 : i32, f32
  }
  return %r#1 : f32
}
