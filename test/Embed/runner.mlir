// The stock tools are not sanitized.
// UNSUPPORTED: sanitizer
// DEFINE: %{options} =
// DEFINE: %{lower} = mlir-opt %s -o %t --load-dialect-plugin=%build/lib/SpoolPlugin.so --load-pass-plugin=%build/lib/SpoolPlugin.so \
// DEFINE:   --pass-pipeline='builtin.module(spool-lower-in-place{%{options}}, one-shot-bufferize{bufferize-function-boundaries}, \
// DEFINE:     convert-linalg-to-loops, expand-strided-metadata, lower-affine, convert-scf-to-cf, convert-to-llvm, reconcile-unrealized-casts)'
// DEFINE: %{run} = mlir-runner %t --entry-point-result=void \
// DEFINE:   --shared-libs=%build/lib/libspool_runtime.so,%llvm_libs/libmlir_runner_utils.so,%llvm_libs/libmlir_c_runner_utils.so

// RUN: %{lower}
// RUN: not %{run} 2>&1 | FileCheck %s
// REDEFINE: %{options} = optimize=false
// RUN: %{lower}
// RUN: not %{run} 2>&1 | FileCheck %s

!list = !spool.list<tensor<f32>>
!rows = !spool.array<tensor<?xf32>>

func.func private @printMemrefF32(tensor<*xf32>)

// The shared runtime has the routines, Eigen's among them.
func.func private @routine() {
  %x = arith.constant dense<0.0> : tensor<f32>
  %y = spool.routine "bessel_i0"(%x) : (tensor<f32>) -> tensor<f32>
  %value = tensor.extract %y[] : tensor<f32>
  vector.print %value : f32
  return
}
// CHECK: {{^}}1{{$}}

// Its own stretch runs while that of its caller has stopped.
func.func private @twice(%x: f32) -> f32 {
  %limit = arith.constant -1 : index
  %item = tensor.from_elements %x : tensor<f32>
  %stack = spool.stack_create %limit : !spool.stack<tensor<f32>>
  spool.stack_push %item, %stack : tensor<f32>, !spool.stack<tensor<f32>>
  vector.print %x : f32
  %top = spool.stack_pop %stack : !spool.stack<tensor<f32>> -> tensor<f32>
  %y = tensor.extract %top[] : tensor<f32>
  %sum = arith.addf %x, %y : f32
  return %sum : f32
}

func.func private @push(%list: !list, %x: f32) -> !list {
  %item = tensor.from_elements %x : tensor<f32>
  %longer = spool.list_push %item, %list : tensor<f32>, !list
  return %longer : !list
}

// A loop that carries a list goes through the host's memory and functions.
func.func @stops() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %limit = arith.constant -1 : index
  %start = arith.constant 3.0 : f32
  %empty = spool.list_empty %limit shape() : !list
  %cell = memref.alloca() : memref<f32>
  memref.store %start, %cell[] : memref<f32>
  %full = scf.for %t = %c0 to %c3 step %c1 iter_args(%list = %empty) -> !list {
    %old = memref.load %cell[] : memref<f32>
    %new = func.call @twice(%old) : (f32) -> f32
    %longer = func.call @push(%list, %new) : (!list, f32) -> !list
    memref.store %new, %cell[] : memref<f32>
    scf.yield %longer : !list
  }
  %vague = builtin.unrealized_conversion_cast %full : !list to !spool.list<tensor<*xf32>>
  %all = spool.list_stack %vague : !spool.list<tensor<*xf32>> -> tensor<*xf32>
  call @printMemrefF32(%all) : (tensor<*xf32>) -> ()
  %end = memref.load %cell[] : memref<f32>
  vector.print %end : f32
  return
}
// CHECK:      {{^}}3
// CHECK-NEXT: 6
// CHECK-NEXT: 12
// CHECK-NEXT: sizes = [3]
// CHECK-NEXT: [6, 12, 24]
// CHECK-NEXT: 24

// A column has gaps, and the host overwrites it while the array still holds it.
func.func @views(%matrix: tensor<2x3xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9.0 : f32
  %column = tensor.extract_slice %matrix[0, 1] [%n, 1] [1, 1] : tensor<2x3xf32> to tensor<?xf32>
  %array = spool.array_create %c1 : !rows
  spool.array_write %column, %array[%c0] : tensor<?xf32>, !rows
  %buffer = bufferization.to_buffer %matrix : tensor<2x3xf32> to memref<2x3xf32, strided<[?, ?], offset: ?>>
  memref.store %nine, %buffer[%c0, %c1] : memref<2x3xf32, strided<[?, ?], offset: ?>>
  %read = spool.array_read %array[%c0] : !rows -> tensor<?xf32>
  %shown = tensor.cast %read : tensor<?xf32> to tensor<*xf32>
  call @printMemrefF32(%shown) : (tensor<*xf32>) -> ()
  return
}
// CHECK-NEXT: sizes = [2]
// CHECK-NEXT: [2, 5]

// Values of each kind go in and come out.
func.func @kinds(%flag: i1, %byte: i8, %half: f16, %z: complex<f64>, %sizes: tensor<2xindex>) {
  %c1 = arith.constant 1 : index
  %array = spool.array_create %c1 : !rows
  %true = arith.constant true
  %not = arith.xori %flag, %true : i1
  %square = arith.muli %byte, %byte : i8
  %double = arith.addf %half, %half : f16
  %conjugate = complex.conj %z : complex<f64>
  %grown = tensor.insert %c1 into %sizes[%c1] : tensor<2xindex>
  %size = spool.array_size %array : !rows
  vector.print %not : i1
  vector.print %square : i8
  %wide = arith.extf %double : f16 to f32
  vector.print %wide : f32
  %imaginary = complex.im %conjugate : complex<f64>
  vector.print %imaginary : f64
  affine.for %i = 0 to 2 {
    %each = tensor.extract %grown[%i] : tensor<2xindex>
    vector.print %each : index
  }
  vector.print %size : index
  return
}
// CHECK-NEXT: {{^}}0
// CHECK-NEXT: 49
// CHECK-NEXT: 3
// CHECK-NEXT: -2
// CHECK-NEXT: 70
// CHECK-NEXT: {{^}}1
// CHECK-NEXT: {{^}}1

// Spool's ops may sit in a loop that it cannot compile.
func.func @inside() {
  %x = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 3 {
    %c2 = arith.constant 2 : index
    %ok = arith.cmpi slt, %i, %c2 : index
    spool.check %ok, OutOfRange, "step {} is too late"(%i : index) loc("guard")
    %bias = arith.constant dense<[10.0, 20.0]> : tensor<2xf32>
    %sum = spool.bias_add NHWC %x, %bias : tensor<1x2xf32>, tensor<2xf32>
    %value = tensor.extract %sum[%c0, %i] : tensor<1x2xf32>
    vector.print %value : f32
  }
  return
}
// CHECK-NEXT: 11
// CHECK-NEXT: 22
// CHECK-NEXT: error: OutOfRange: guard: step 2 is too late

func.func @main() {
  call @routine() : () -> ()
  call @stops() : () -> ()
  %matrix = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %c2 = arith.constant 2 : index
  call @views(%matrix, %c2) : (tensor<2x3xf32>, index) -> ()
  %flag = arith.constant true
  %byte = arith.constant -7 : i8
  %half = arith.constant 1.5 : f16
  %z = complex.constant [1.0, 2.0] : complex<f64>
  %sizes = arith.constant dense<[70, 80]> : tensor<2xindex>
  call @kinds(%flag, %byte, %half, %z, %sizes) : (i1, i8, f16, complex<f64>, tensor<2xindex>) -> ()
  call @inside() : () -> ()
  return
}
