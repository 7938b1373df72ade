// RUN: spool-opt %s --spool-gpu-announce-host-accesses | FileCheck %s

// CHECK-LABEL: @single_elements
// CHECK:         "DeviceInput"(%arg0)
// CHECK:         "DeviceRead"(%{{.+}}, %c4
// CHECK-NEXT:    memref.load
// CHECK:         memref.store
// CHECK-NEXT:    "DeviceWrote"(%{{.+}}, %c4
func.func @single_elements(%input: !spool_rt.ref) {
  %view = spool_rt.view %input : memref<f32>
  %cell = memref.alloc() : memref<f32>
  %0 = memref.load %view[] : memref<f32>
  memref.store %0, %cell[] : memref<f32>
  return
}

// CHECK-LABEL: @whole_loop
// CHECK:         "DeviceRead"(%{{.+}}, %c400
// CHECK-NEXT:    scf.for
// CHECK-NOT:       spool_rt.call
// CHECK:         }
// CHECK-NEXT:    "DeviceWrote"(%{{.+}}, %c400
func.func @whole_loop() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %values = memref.alloc() : memref<100xf32>
  scf.for %i = %c0 to %c100 step %c1 {
    %0 = memref.load %values[%c0] : memref<100xf32>
    memref.store %0, %values[%i] : memref<100xf32>
  }
  return
}
