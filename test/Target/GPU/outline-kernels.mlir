// RUN: spool-opt %s --split-input-file --spool-gpu-outline-kernels --cse | FileCheck %s

// The state goes on chip, and each group keeps its own row for all steps of a
// round. The host can cancel the call between rounds.
// CHECK-LABEL: func.func @independent_rows
// CHECK:         scf.for {{.*}} step %c65536
// CHECK:           spool_rt.running
// CHECK:           spool_rt.call "DeviceLaunch"(%{{.+}}, %c8{{.*}}, %c64
// CHECK-NOT:     DeviceLaunch
// CHECK:       gpu.func @spool_{{[0-9]+}}
// CHECK:         gpu.dynamic_shared_memory
// CHECK:         gpu.barrier
// CHECK:         scf.for
// CHECK:           math.tanh
// CHECK:           gpu.barrier
func.func @independent_rows(%steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %state = memref.alloc() : memref<8x64xf32>
  scf.for %t = %c0 to %steps step %c1 {
    linalg.map { math.tanh } ins(%state : memref<8x64xf32>) outs(%state : memref<8x64xf32>)
  }
  return
}

// -----

// A transpose mixes the rows, so one group has them all.
// CHECK-LABEL: func.func @mixed_rows
// CHECK:         spool_rt.call "DeviceLaunch"(%{{.+}}, %c1{{(_[0-9]+)?}}, %c256
func.func @mixed_rows(%steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %state = memref.alloc() : memref<32x32xf32>
  scf.for %t = %c0 to %steps step %c1 {
    %turned = memref.alloc() : memref<32x32xf32>
    linalg.transpose ins(%state : memref<32x32xf32>) outs(%turned : memref<32x32xf32>) permutation = [1, 0]
    memref.copy %turned, %state : memref<32x32xf32> to memref<32x32xf32>
  }
  return
}

// -----

// Arguments may be the same memory, which a kernel's barriers would not cover.
// CHECK-LABEL: func.func @possible_aliases
// CHECK:         scf.for
// CHECK:           "DeviceLaunch"
func.func @possible_aliases(%from: memref<64xf32>, %to: memref<64xf32>, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %steps step %c1 {
    linalg.map { math.tanh } ins(%from : memref<64xf32>) outs(%to : memref<64xf32>)
  }
  return
}

// -----

// Only a check that can fail is read back.
// CHECK-LABEL: func.func @checks
// CHECK:         "DeviceLaunch"
// CHECK-NOT:     "always"
// CHECK:         spool.check %{{.+}}, OutOfRange, "sometimes {}"
// CHECK-NOT:     "always"
func.func @checks(%limit: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %state = memref.alloc() : memref<64xf32>
  scf.for %t = %c0 to %c9 step %c1 {
    %0 = arith.cmpi ult, %t, %c9 : index
    spool.check %0, OutOfRange, "always"
    %1 = arith.cmpi ult, %t, %limit : index
    spool.check %1, OutOfRange, "sometimes {}"(%t : index)
    linalg.map { math.tanh } ins(%state : memref<64xf32>) outs(%state : memref<64xf32>)
  }
  return
}

// -----

// Small neighbours share a launch, and their scalar reaches a large kernel in a buffer.
// CHECK-LABEL:   func.func @small_neighbours
// CHECK-NOT:       memref.load
// CHECK:           "DeviceLaunch"
// CHECK-NOT:       memref.load
// CHECK:           "DeviceLaunch"
// CHECK-NOT:       {{DeviceLaunch|memref.load}}
// CHECK:           return
func.func @small_neighbours(%scale: f32) {
  %small = memref.alloc() : memref<64xf32>
  %sum = memref.alloc() : memref<f32>
  %large = memref.alloc() : memref<100000xf32>
  linalg.map { math.tanh } ins(%small : memref<64xf32>) outs(%small : memref<64xf32>)
  linalg.reduce { arith.addf } ins(%small : memref<64xf32>) outs(%sum : memref<f32>) dimensions = [0]
  %total = memref.load %sum[] : memref<f32>
  %factor = arith.divf %scale, %total : f32
  linalg.map ins(%large : memref<100000xf32>) outs(%large : memref<100000xf32>) (%x: f32, %old: f32) {
    %0 = arith.mulf %x, %factor : f32
    linalg.yield %0 : f32
  }
  return
}
