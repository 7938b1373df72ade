// The sanitized build must see generated code read past either end of a buffer.
// REQUIRES: sanitizer
// RUN: %python -c "import numpy; [numpy.save(rf'%t.{i}.npy', numpy.int64(i)) for i in (-1, 4, 5)]"
// RUN: spool-run %s --input=size=%t.5.npy --input=index=%t.4.npy --output=read | FileCheck %s --check-prefix=INSIDE
// RUN: not spool-run %s --input=size=%t.5.npy --input=index=%t.5.npy 2>&1 | FileCheck %s --check-prefix=AFTER
// RUN: not spool-run %s --input=size=%t.5.npy --input=index=%t.5.npy -O0 2>&1 | FileCheck %s --check-prefix=AFTER
// RUN: not spool-run %s --input=size=%t.5.npy --input=index=%t.-1.npy 2>&1 | FileCheck %s --check-prefix=BEFORE
// INSIDE:      read: float32[]
// INSIDE-NEXT: 4
// AFTER: AddressSanitizer: heap-buffer-overflow
// BEFORE: AddressSanitizer: use-after-poison
func.func @main(%size: tensor<i64> {spool.name = "size"}, %index: tensor<i64> {spool.name = "index"})
    -> (tensor<f32> {spool.name = "read"}, tensor<?xf32>) {
  %n64 = tensor.extract %size[] : tensor<i64>
  %n = arith.index_cast %n64 : i64 to index
  %i64 = tensor.extract %index[] : tensor<i64>
  %i = arith.index_cast %i64 : i64 to index
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %empty = tensor.empty(%n) : tensor<?xf32>
  %ramp = scf.for %k = %zero to %n step %one iter_args(%partial = %empty) -> tensor<?xf32> {
    %k64 = arith.index_cast %k : index to i64
    %value = arith.sitofp %k64 : i64 to f32
    %next = tensor.insert %value into %partial[%k] : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %read = tensor.extract %ramp[%i] : tensor<?xf32>
  %result = tensor.from_elements %read : tensor<f32>
  return %result, %ramp : tensor<f32>, tensor<?xf32>
}
