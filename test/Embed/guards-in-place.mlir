// An access that stays in the host's function is still behind its check, which does not.
// RUN: spool-opt %s --spool-normalize --spool-lower-in-place -o %t
// RUN: mlir-opt %t --loop-invariant-code-motion --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @lookup
// CHECK-NOT:     tensor.extract
// CHECK:         scf.for
// CHECK:           call @spoolCoroutineResume
// CHECK:           tensor.extract
// CHECK:           vector.print
func.func @lookup(%table: tensor<3xf32>, %at: index, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %t = %c0 to %steps step %c1 {
    %ok = arith.cmpi ult, %at, %c3 : index
    spool.check %ok, InvalidArgument, "out of range"
    %entry = tensor.extract %table[%at] : tensor<3xf32>
    vector.print %entry : f32
  }
  return
}
