// RUN: spool-opt %s --convert-spool-to-runtime=update-in-place --spool-assign-destinations --spool-bufferize \
// RUN:   --canonicalize --cse --spool-journal-writes | FileCheck %s

// CHECK-LABEL: @row
// CHECK:         spool_rt.view {{.*}}writable
// CHECK-NOT:     memref.alloc
// CHECK:         spool_rt.call "Preserve"
// CHECK-NEXT:    memref.copy
func.func @row(%at: tensor<i64>, %row: tensor<8xf32>, %table: tensor<4096x8xf32> {spool_rt.updated})
    -> tensor<4096x8xf32> {
  %number = tensor.extract %at[] : tensor<i64>
  %index = arith.index_cast %number : i64 to index
  %new = tensor.insert_slice %row into %table[%index, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4096x8xf32>
  return %new : tensor<4096x8xf32>
}

// CHECK-LABEL: @elements_in_a_loop
// CHECK:         scf.for
// CHECK:           spool_rt.call "Preserve"
// CHECK-NEXT:      memref.store
func.func @elements_in_a_loop(%count: tensor<i64>, %table: tensor<8192xf32> {spool_rt.updated}) -> tensor<8192xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %number = tensor.extract %count[] : tensor<i64>
  %n = arith.index_cast %number : i64 to index
  %new = scf.for %i = %c0 to %n step %c1 iter_args(%old = %table) -> tensor<8192xf32> {
    %next = tensor.insert %one into %old[%i] : tensor<8192xf32>
    scf.yield %next : tensor<8192xf32>
  }
  return %new : tensor<8192xf32>
}

// A copy costs less than the journal would.
// CHECK-LABEL: @small
// CHECK:         memref.alloc
// CHECK-NOT:     Preserve
func.func @small(%at: tensor<i64>, %table: tensor<16xf32> {spool_rt.updated}) -> tensor<16xf32> {
  %number = tensor.extract %at[] : tensor<i64>
  %index = arith.index_cast %number : i64 to index
  %one = arith.constant 1.0 : f32
  %new = tensor.insert %one into %table[%index] : tensor<16xf32>
  return %new : tensor<16xf32>
}
