// RUN: spool-opt %s --spool-gpu-pipeline=arch=sm_80 | FileCheck %s --check-prefixes=CHECK,PTX --implicit-check-not=gpu.
// RUN: spool-opt %s --spool-gpu-pipeline | FileCheck %s --check-prefixes=CHECK,SPIRV --implicit-check-not=gpu.
// RUN: spool-opt %s --spool-gpu-pipeline | %python %S/Inputs/show_arguments.py | FileCheck %s --check-prefix=LOCAL --implicit-check-not=points

// OpenCL aligns a group's memory for the type that its argument points to.
// LOCAL: points to 128 bits, aligned to 16

// Memory on chip has to be external to take the size that the launch gives, and
// a product outside a sum is rounded.
// PTX:   .target sm_80{{.*}}.extern .shared{{.*}}.entry spool_{{[0-9]+.*}}mul.rn.ftz.f32{{.*}}add.rn.ftz.f32
// SPIRV: "\03\02#\07{{.*}}spool_{{[0-9]+}}
// CHECK: llvm.call @spoolDeviceOpen
// CHECK: llvm.call @spoolDeviceInput
// CHECK: llvm.call @spoolDeviceLaunch
func.func @main(%start: tensor<96xf32>) -> tensor<96xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %0 = scf.for %t = %c0 to %c9 step %c1 iter_args(%state = %start) -> tensor<96xf32> {
    %square = arith.mulf %state, %state : tensor<96xf32>
    %next = arith.addf %square, %start : tensor<96xf32>
    scf.yield %next : tensor<96xf32>
  }
  return %0 : tensor<96xf32>
}
