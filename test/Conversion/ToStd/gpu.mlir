// The result goes through upstream's own GPU passes, to launches and to NVVM. Nothing runs.

// DEFINE: %{outline} = mlir-opt --one-shot-bufferize='bufferize-function-boundaries allow-return-allocs-from-loops' \
// DEFINE:   --convert-linalg-to-parallel-loops --gpu-map-parallel-loops --convert-parallel-loops-to-gpu \
// DEFINE:   --gpu-kernel-outlining
// DEFINE: %{to_nvvm} = mlir-opt --gpu-lower-to-nvvm-pipeline=cubin-format=isa

// RUN: spool-opt %s --convert-spool-to-std | %{outline} -o %t.bias
// RUN: FileCheck %s --check-prefix=BIAS < %t.bias
// RUN: %{to_nvvm} %t.bias | FileCheck %s --check-prefix=PTX

// RUN: spool-opt %root/examples/running-state.mlir --convert-spool-to-std | %{outline} -o %t.loop
// RUN: FileCheck %s --check-prefix=LOOP --implicit-check-not=@container < %t.loop
// RUN: %{to_nvvm} %t.loop | FileCheck %s --check-prefix=LOOP-PTX

// BIAS-LABEL: func.func @bias_add(
// BIAS: gpu.launch_func
// BIAS-LABEL: func.func @bias_add_grad(
// BIAS: gpu.launch_func

// PTX: gpu.launch_func @bias_add_kernel::@bias_add_kernel
// PTX: gpu.binary @bias_add_kernel {{.*}}#nvvm.target{{.*}}.entry bias_add_kernel{{.*}}add.rn.f32
// PTX: gpu.launch_func @bias_add_grad_kernel{{.*}}::@bias_add_grad_kernel
// PTX: gpu.binary @bias_add_grad_kernel{{.*}}#nvvm.target{{.*}}.entry bias_add_grad_kernel{{.*}}add.rn.f32

// LOOP: scf.for
// LOOP: gpu.launch_func

// LOOP-PTX: gpu.launch_func @main_kernel::@main_kernel
// LOOP-PTX: gpu.binary @main_kernel {{.*}}#nvvm.target{{.*}}.entry main_kernel

func.func @bias_add(%x: tensor<?x?x5xf32>, %b: tensor<?xf32>) -> tensor<?x?x5xf32> {
  %y = spool.bias_add NCHW %x, %b : tensor<?x?x5xf32>, tensor<?xf32>
  return %y : tensor<?x?x5xf32>
}

func.func @bias_add_grad(%dy: tensor<8x3xf32>) -> tensor<3xf32> {
  %db = spool.bias_add_grad NHWC %dy : tensor<8x3xf32> -> tensor<3xf32>
  return %db : tensor<3xf32>
}
