// RUN: not spool-run %s 2>&1 | FileCheck %s

// MLIR parses this, as two numbers followed by whatever is in memory.
// CHECK: error: InvalidArgument: {{.*}}a constant's values do not fit {{.*}}tensor<9xf32>
func.func @main() -> tensor<9xf32> {
  %0 = arith.constant dense<(1.0, 2.0)> : tensor<9xf32>
  return %0 : tensor<9xf32>
}
