// RUN: spool-opt %s --spool-check-types --split-input-file --verify-diagnostics

func.func @scalable(%x: f32) {
  // expected-error @below {{the type 'vector<[4]xf32>' is not supported}}
  %0 = vector.broadcast %x : f32 to vector<[4]xf32>
  return
}

// -----

func.func @scale() {
  // expected-error @below {{scalable vectors are not supported}}
  %0 = vector.vscale
  return
}

// -----

func.func @element(%x: tensor<4xf32>) {
  // expected-error @below {{the type 'tensor<4xtf32>' is not supported}}
  %0 = arith.truncf %x : tensor<4xf32> to tensor<4xtf32>
  return
}

// -----

func.func @no_bits(%x: i32) {
  // expected-error @below {{the type 'i0' is not supported}}
  %0 = arith.trunci %x : i32 to i0
  return
}

// -----

func.func @buffer_of_buffers() {
  // expected-error @below {{the type 'memref<memref<3xf32>>' is not supported}}
  %0 = memref.alloc() : memref<memref<3xf32>>
  return
}

// -----

func.func @unranked() {
  %0 = tensor.empty() : tensor<4xi128>
  // expected-error @below {{the type 'tensor<*xi128>' is not supported}}
  %1 = tensor.cast %0 : tensor<4xi128> to tensor<*xi128>
  return
}

// -----

func.func @layout() {
  // expected-error @below {{a new buffer cannot have a layout}}
  %0 = memref.alloc() : memref<3xf32, strided<[1000]>>
  return
}
