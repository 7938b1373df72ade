// RUN: spool-opt %s --spool-plan-buffers | FileCheck %s

// CHECK-LABEL: @no_step_allocates_a_fixed_local_buffer
// CHECK-NEXT:    memref.alloca() {{.*}} memref<4xf32>
// CHECK-NEXT:    memref.alloc() : memref<65536xf32>
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      memref.alloc(%{{.+}}) : memref<?xf32>
// CHECK-NEXT:      memref.alloc() : memref<8xf32>
func.func @no_step_allocates_a_fixed_local_buffer(%n: index, %v: f32) {
  scf.for %i = %n to %n step %n {
    %small = memref.alloc() : memref<4xf32>
    %large = memref.alloc() : memref<65536xf32>
    %varying = memref.alloc(%i) : memref<?xf32>
    %escaping = memref.alloc() : memref<8xf32>
    memref.store %v, %small[%i] : memref<4xf32>
    memref.store %v, %large[%i] : memref<65536xf32>
    %0 = spool_rt.wrap %escaping : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @dead_buffer_is_used_again
// CHECK:         memref.copy %arg0, %[[A:.+]] :
// CHECK:         memref.copy %[[A]], %[[B:.+]] :
// CHECK-NEXT:    memref.copy %[[B]], %[[A]] :
func.func @dead_buffer_is_used_again(%x: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  memref.copy %x, %a : memref<4xf32> to memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  %c = memref.alloc() : memref<4xf32>
  memref.copy %b, %c : memref<4xf32> to memref<4xf32>
  return
}
