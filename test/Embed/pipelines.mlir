// The output suits upstream's usual passes, and a second run changes nothing.
// RUN: spool-opt %root/examples/embedding/mixed.mlir --spool-lower-in-place -o %t
// RUN: spool-opt %t --spool-lower-in-place | diff - %t
// RUN: mlir-opt %t --canonicalize --cse --inline --symbol-dce --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   --buffer-deallocation-pipeline | FileCheck %s --check-prefix=FREED
// FREED: memref.dealloc

// The pipeline for a whole model says which pass to use instead.
// RUN: not spool-opt %root/examples/embedding/mixed.mlir --spool-cpu-pipeline 2>&1 | FileCheck %s --check-prefix=HINT
// HINT: error: {{.*}} use spool-lower-in-place

// No pass on functions disturbs the ops of a dialect that it does not know.
// RUN: spool-opt %s --allow-unregistered-dialect -o %t.before
// RUN: spool-opt %s --allow-unregistered-dialect --spool-normalize --spool-cpu-pipeline='from=storage to=fuse' \
// RUN:   | diff - %t.before
func.func private @external(tensor<4xf32>) -> tensor<4xf32>

func.func @foreign(%x: tensor<4xf32>, %n: index, %token: !other.token) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %t = %c0 to %n step %c1 iter_args(%state = %x) -> tensor<4xf32> {
    %invariant = "other.op"(%x, %token) : (tensor<4xf32>, !other.token) -> tensor<4xf32>
    %sum = tosa.add %state, %invariant : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %next = func.call @external(%sum) : (tensor<4xf32>) -> tensor<4xf32>
    "other.region"() ({
      "other.yield"(%t) : (index) -> ()
    }) : () -> ()
    scf.yield %next : tensor<4xf32>
  }
  return %end : tensor<4xf32>
}

llvm.func @lowered() {
  llvm.return
}
