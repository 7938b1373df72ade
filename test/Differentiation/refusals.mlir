// RUN: spool-opt %s --spool-differentiate --split-input-file --verify-diagnostics

func.func private @f(%x: f32) -> f32 {
  %bits = arith.bitcast %x : f32 to i32
  %twice = arith.addi %bits, %bits : i32
  // expected-error @+1 {{arith.bitcast has no rule}}
  %y = arith.bitcast %twice : i32 to f32
  return %y : f32
}
func.func @user(%x: f32) -> f32 {
  %y, %dx = spool.vjp @f(%x) of [0] wrt [0] by(%x) : (f32) by (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func private @f(%x: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  memref.store %x, %cell[] : memref<f32>
  // expected-error @+1 {{memref.load has no rule}}
  %y = memref.load %cell[] : memref<f32>
  return %y : f32
}
func.func @user(%x: f32) -> f32 {
  %y, %dx = spool.vjp @f(%x) of [0] wrt [0] by(%x) : (f32) by (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func private @f(%x: f32) -> f32 {
  // expected-error @+1 {{func.call has no rule}}
  %y = func.call @f(%x) : (f32) -> f32
  return %y : f32
}
func.func @user(%x: f32) -> f32 {
  %y, %dx = spool.vjp @f(%x) of [0] wrt [0] by(%x) : (f32) by (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func private @f(%x: f32) -> f32 {
  // expected-error @+1 {{not this way}}
  %y = spool.custom_gradient %x : f32 of(%x : f32) refusal "not this way"
  return %y : f32
}
func.func @user(%x: f32) -> f32 {
  %y, %dx = spool.vjp @f(%x) of [0] wrt [0] by(%x) : (f32) by (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func private @f(%x: f32) -> f32 attributes {spool.keeps_stops = false} {
  %y = arith.negf %x : f32
  return %y : f32
}
func.func @user(%x: f32) -> f32 {
  // expected-error @+1 {{import the model again}}
  %y, %dx = spool.vjp @f(%x) of [0] wrt [0] by(%x) : (f32) by (f32) -> (f32, f32)
  return %dx : f32
}

// -----

memref.global "private" @cell : memref<f32>
func.func private @f(%x: f32) -> f32 {
  %in = memref.get_global @cell : memref<f32>
  memref.store %x, %in[] : memref<f32>
  %out = memref.get_global @cell : memref<f32>
  // expected-error @+1 {{memref.load has no rule}}
  %y = memref.load %out[] : memref<f32>
  return %y : f32
}
func.func @user(%x: f32) -> f32 {
  %y, %dx = spool.vjp @f(%x) of [0] wrt [0] by(%x) : (f32) by (f32) -> (f32, f32)
  return %dx : f32
}
