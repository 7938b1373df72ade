// RUN: spool-opt %s --spool-drop-guards --spool-carry-windows | FileCheck %s
// RUN: spool-run %s --signature=main | FileCheck %s --check-prefix=VALUES
// RUN: spool-run %s --signature=main -O0 | FileCheck %s --check-prefix=VALUES

// Only the bounds are left to carry.
// CHECK-LABEL: @drain
// CHECK:         scf.for {{.*}} -> (index, index)
// CHECK-NOT:       tensor
// CHECK:           scf.yield
// CHECK:         tensor.extract_slice %arg0
func.func private @drain(%all: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %left = scf.for %i = %c0 to %n step %c1 iter_args(%rest = %all) -> tensor<?xi32> {
    %size = tensor.dim %rest, %c0 : tensor<?xi32>
    %fewer = arith.subi %size, %c1 : index
    %next = tensor.extract_slice %rest[1] [%fewer] [1] : tensor<?xi32> to tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  return %left : tensor<?xi32>
}

// The old version is read after the concat, which moves down past that.
// CHECK-LABEL: @grow_at_both_ends
// CHECK:         scf.for {{.*}} iter_args(%[[OLD:[^ ]+]] = {{.*}} -> (tensor<?xi32>, index, index, i32)
// CHECK:           tensor.extract
// CHECK:           %[[ROOMY:.+]] = scf.if
// CHECK-NEXT:        scf.yield %[[OLD]]
// CHECK:             tensor.empty
// CHECK:           %[[BUFFER:.+]] = spool_rt.take_over %[[OLD]] by %[[ROOMY]]
// CHECK:           %[[FRONT:.+]] = tensor.insert_slice {{.*}} into %[[BUFFER]]
// CHECK:           tensor.insert_slice {{.*}} into %[[FRONT]]
func.func private @grow_at_both_ends(%start: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %ten = arith.constant 10 : i32
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%old = %start, %item = %zero) -> (tensor<?xi32>, i32) {
    %row = tensor.from_elements %item : tensor<1xi32>
    %new = tensor.concat dim(0) %row, %old, %row : (tensor<1xi32>, tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
    %first = tensor.extract %old[%c0] : tensor<?xi32>
    %next = arith.addi %first, %ten : i32
    scf.yield %new, %next : tensor<?xi32>, i32
  }
  return %r#0 : tensor<?xi32>
}

// Another tensor may take its place, and the one from outside is not written to.
// CHECK-LABEL: @start_again
// CHECK:         scf.for
// CHECK:           scf.if
// CHECK:             %[[COPY:.+]] = bufferization.alloc_tensor() copy(%arg0)
// CHECK:             spool_rt.take_over %{{.*}} by %[[COPY]]
func.func private @start_again(%start: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %start) -> tensor<?xi32> {
    %again = arith.cmpi eq, %i, %c2 : index
    %new = scf.if %again -> tensor<?xi32> {
      scf.yield %start : tensor<?xi32>
    } else {
      %item = arith.index_cast %i : index to i32
      %marked = tensor.insert %item into %old[%c0] : tensor<?xi32>
      %row = tensor.from_elements %item : tensor<1xi32>
      %longer = tensor.concat dim(0) %marked, %row : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
      scf.yield %longer : tensor<?xi32>
    }
    scf.yield %new : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}

// Each step computes all of it anyway.
// CHECK-LABEL: @computed_anew
// CHECK:         tensor.concat
func.func private @computed_anew(%start: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %start) -> tensor<?xi32> {
    %doubled = arith.addi %old, %old : tensor<?xi32>
    %new = tensor.concat dim(0) %doubled, %start : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    scf.yield %new : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}

// Only the move to a larger buffer allocates.
// RUN: spool-run %s --signature=until_long --print-ir-after=bufferize 2>&1 | FileCheck %s --check-prefix=BUFFERS
// BUFFERS:     scf.while
// BUFFERS-NOT:   memref.alloc
// BUFFERS:       } else {
// BUFFERS:         memref.alloc(
// BUFFERS-NOT:   memref.alloc(%
// BUFFERS:       scf.yield %{{.*}} : memref<?xi32>, index
// BUFFERS:     [7, 7, 7, 7, 7, 7, 7, 7, 7]
func.func @until_long() -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %row = arith.constant dense<7> : tensor<1xi32>
  %start = tensor.cast %row : tensor<1xi32> to tensor<?xi32>
  %r = scf.while (%old = %start) : (tensor<?xi32>) -> tensor<?xi32> {
    %size = tensor.dim %old, %c0 : tensor<?xi32>
    %more = arith.cmpi slt, %size, %c9 : index
    scf.condition(%more) %old : tensor<?xi32>
  } do {
  ^bb0(%old: tensor<?xi32>):
    %new = tensor.concat dim(0) %old, %row : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
    scf.yield %new : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}

// VALUES:      [20, 27, 10, 17, 0, 7, 8, 0, 17, 10, 27, 20]
// VALUES:      [7, 8, 0, 17, 10, 27, 20]
// VALUES:      [4, 8, 3, 4]
// VALUES:      [7, 8]
func.func @main() -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %n = arith.constant 5 : index
  %pair = arith.constant dense<[7, 8]> : tensor<2xi32>
  %start = tensor.cast %pair : tensor<2xi32> to tensor<?xi32>
  %grown = call @grow_at_both_ends(%start, %n) : (tensor<?xi32>, index) -> tensor<?xi32>
  %drained = call @drain(%grown, %n) : (tensor<?xi32>, index) -> tensor<?xi32>
  %again = call @start_again(%start, %n) : (tensor<?xi32>, index) -> tensor<?xi32>
  return %grown, %drained, %again, %start : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}
