// RUN: spool-opt %s --spool-expand-math | FileCheck %s --check-prefixes=CHECK,FAST
// RUN: spool-opt %s --spool-expand-math=approximate=false | FileCheck %s --check-prefixes=CHECK,PLAIN

// CHECK-LABEL: @halves_round_after_each_op
// CHECK:         %[[PRODUCT:.+]] = arith.mulf {{.*}} : f32
// CHECK-NEXT:    arith.truncf %[[PRODUCT]]
// CHECK:         arith.addf {{.*}} : f32
func.func @halves_round_after_each_op(%x: f16) -> f16 {
  %0 = arith.mulf %x, %x : f16
  %1 = arith.addf %0, %x : f16
  return %1 : f16
}

// CHECK-LABEL: @tanh
// FAST:          math.fma {{.*}} : vector<4xf64>
// PLAIN:         math.tanh
func.func @tanh(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.tanh %x : vector<4xf64>
  return %0 : vector<4xf64>
}

// CHECK-LABEL: @exact_near_zero
// CHECK:         call @asinhf
func.func @exact_near_zero(%x: f32) -> f32 {
  %0 = math.asinh %x : f32
  return %0 : f32
}

// CHECK-LABEL: @cube
// FAST-COUNT-2:  arith.mulf {{.*}} : f64
// PLAIN:         math.powf
func.func @cube(%x: f32) -> f32 {
  %three = arith.constant 3.0 : f32
  %0 = math.powf %x, %three : f32
  return %0 : f32
}
