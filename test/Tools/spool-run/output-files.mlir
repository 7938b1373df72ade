// A run that fails to write one file changes none.
// RUN: rm -rf %t && mkdir %t && cd %t && echo old > first.npy
// RUN: not spool-run %s --output=result0=first.npy --output=result1=absent/second.npy 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: not spool-run %s --output=result0=first.npy --output=result1=. 2>&1 | FileCheck %s --check-prefix=FOLDER
// RUN: not spool-run %s --output=result0=first.npy --output=result1=./first.npy 2>&1 | FileCheck %s --check-prefix=SAME
// RUN: not spool-run %s --output=result0=first.npy --output=result1=/dev/full 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: ls -A | count 1
// RUN: grep -x old first.npy
// ABSENT: error: NotFound: absent/second.npy:
// FOLDER: error: FailedPrecondition: .: Is a directory
// SAME: error: InvalidArgument: two outputs would be written to ./first.npy
// FULL: error: ResourceExhausted: /dev/full:

// A link is followed, not replaced.
// RUN: ln -s first.npy link.npy
// RUN: spool-run %s --output=result1=link.npy | count 0
// RUN: %python -c "import numpy; assert numpy.load('first.npy') == 2"
func.func @main() -> (tensor<i32>, tensor<i32>) {
  %one = arith.constant dense<1> : tensor<i32>
  %two = arith.constant dense<2> : tensor<i32>
  return %one, %two : tensor<i32>, tensor<i32>
}
