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
