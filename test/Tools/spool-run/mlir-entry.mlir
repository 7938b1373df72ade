// RUN: %python -c "import numpy; numpy.save(r'%t.x.npy', numpy.float32([1, 2.5])); numpy.save(r'%t.n.npy', numpy.uint8(200))"

// RUN: spool-run %s --input=n=%t.n.npy --input=x:0=%t.x.npy | FileCheck %s --match-full-lines
// RUN: spool-opt %s --emit-bytecode -o %t.mlirbc
// RUN: spool-run %t.mlirbc --input=x=%t.x.npy --input=n=%t.n.npy --dynamic -O0 | FileCheck %s --match-full-lines
// CHECK:      sum: float32[2]
// CHECK-NEXT: [2, 5]
// CHECK-NEXT: count: uint8[]
// CHECK-NEXT: 200
func.func @main(%x: tensor<?xf32> {spool.name = "x"},
                %n: tensor<i8> {spool.name = "n", spool.unsigned})
    -> (tensor<?xf32> {spool.name = "sum"},
        tensor<i8> {spool.name = "count", spool.unsigned}) {
  %sum = call @double(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %sum, %n : tensor<?xf32>, tensor<i8>
}

// Another function calls this one, and its tensors have no names.
// RUN: spool-run %s --signature=double --input=arg0=%t.x.npy --output=result0 | FileCheck %s --check-prefix=DOUBLE
// DOUBLE:      result0: float32[2]
// DOUBLE-NEXT: [2, 5]
func.func @double(%x: tensor<?xf32>) -> tensor<?xf32> {
  %sum = linalg.add ins(%x, %x : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %sum : tensor<?xf32>
}

// RUN: spool-run %s --signature=constants | FileCheck %s --check-prefix=PRINT --match-full-lines --strict-whitespace
//      PRINT:result0: int32[2, 2]
// PRINT-NEXT:{{\[\[}}1, -2],
// PRINT-NEXT: [3, 4]]
// PRINT-NEXT:result1: float32[3]
// PRINT-NEXT:[0.1, nan, -inf]
// PRINT-NEXT:result2: bool[2]
// PRINT-NEXT:[true, false]
func.func @constants() -> (tensor<2x2xi32>, tensor<3xf32>, tensor<2xi1>) {
  %integers = arith.constant dense<[[1, -2], [3, 4]]> : tensor<2x2xi32>
  %floats = arith.constant dense<[0.1, 0x7FC00000, 0xFF800000]> : tensor<3xf32>
  %bools = arith.constant dense<[true, false]> : tensor<2xi1>
  return %integers, %floats, %bools : tensor<2x2xi32>, tensor<3xf32>, tensor<2xi1>
}

// RUN: not spool-run %s --signature=scalar 2>&1 | FileCheck %s --check-prefix=SCALAR
// SCALAR: error: InvalidArgument: argument 0 of @scalar is not a tensor
func.func @scalar(%x: f32) {
  return
}

// RUN: spool-run %s --describe | FileCheck %s --check-prefix=DESCRIBE --implicit-check-not=scalar
// DESCRIBE:      signature main
// DESCRIBE-NEXT:   input x: float32[?]
// DESCRIBE-NEXT:   input n: uint8[]
// DESCRIBE-NEXT:   output sum: float32[?]
// DESCRIBE:      signature double

// RUN: spool-run %s --signature=constants --benchmark | tail -n 1 | FileCheck %s --check-prefix=BENCHMARK
// BENCHMARK: {"compile_ms": {{[0-9.]+}}, "run_ms": {{[0-9.]+}}}

// RUN: spool-run %s --signature=constants --print-ir-after=llvm-ir 2>&1 | FileCheck %s --check-prefix=IR
// IR: define {{.*}}i32 @

// RUN: not spool-run %s --signature=triple 2>&1 | FileCheck %s --check-prefix=NO-FUNCTION
// NO-FUNCTION: error: NotFound: there is no function 'triple'; the public ones are: main, double

// RUN: not spool-run %s --input=x=%t.x.npy 2>&1 | FileCheck %s --check-prefix=UNFED
// UNFED: error: InvalidArgument: input 'n' of type uint8[] has no value

// RUN: not spool-run %s --input=x=%t.n.npy 2>&1 | FileCheck %s --check-prefix=WRONG-TYPE
// WRONG-TYPE: error: InvalidArgument: input 'x' must be float32[?], but got uint8[]

// RUN: not spool-run %s --input=x=%t.x.npy --input=x:0=%t.x.npy 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: InvalidArgument: input 'x:0' is given twice

// RUN: not spool-run %s --input=y=%t.x.npy 2>&1 | FileCheck %s --check-prefix=NO-INPUT
// NO-INPUT: error: NotFound: there is no input 'y'; the inputs are: x, n

// RUN: echo "func.func @main( {" > %t.broken.mlir
// RUN: not spool-run %t.broken.mlir 2>&1 | FileCheck %s --check-prefix=BROKEN
// BROKEN: error: InvalidArgument: {{.*}}broken.mlir:1:{{[0-9]+}}: expected
