// RUN: %python %S/Inputs/chains.py 40 > %t.mlir
// RUN: spool-opt %t.mlir --spool-normalize --spool-simplify --spool-assign-destinations --spool-cut-chains | FileCheck %s

// CHECK-LABEL:   @straight
// CHECK-COUNT-16:  tensor.insert_slice {{.*}} [1] [1]
// CHECK:           %[[SOLE:.+]] = tensor.insert_slice {{.*}}[0] [0] [1]
// CHECK-NEXT:      %[[BUFFER:.+]] = bufferization.to_buffer %[[SOLE]] read_only
// CHECK-NEXT:      bufferization.to_tensor %[[BUFFER]] restrict writable
// CHECK:           bufferization.to_buffer %[[SOLE]] read_only

// CHECK-LABEL:   @in_loop
// CHECK:           %[[SOLE:.+]] = tensor.insert_slice {{.*}}[0] [0] [1]
// CHECK:           %[[NEXT:.+]] = spool_rt.take_over %[[SOLE]] by
// CHECK-NEXT:      scf.yield %[[NEXT]]

// No step copies the whole tensor.
// DEFINE: %{buffers} = spool-run %t.mlir --print-ir-after=bufferize
// RUN: %{buffers} --signature=in_loop 2>&1 | FileCheck %s --check-prefix=BUFFERS
// RUN: %{buffers} --signature=in_while 2>&1 | FileCheck %s --check-prefix=BUFFERS
// RUN: %{buffers} --signature=through_branches 2>&1 | FileCheck %s --check-prefix=BUFFERS
// BUFFERS:     scf.{{for|while}}
// BUFFERS-NOT:   memref.alloc() {{.*}}memref<40xi32>
// BUFFERS-NOT:   memref.copy {{.*}} memref<40xi32>
// BUFFERS:     return

// RUN: %python %S/Inputs/chains.py 500 > %t.long.mlir
// RUN: sh -c 'for name in straight in_loop in_while through_branches old_version_reused; do \
// RUN:   spool-run %t.long.mlir --signature=$name; done' | grep -v int32 | FileCheck %s --check-prefix=VALUES --match-full-lines
// VALUES:      125250
// VALUES-NEXT: 210
// VALUES-NEXT: 0
// VALUES-NEXT: 126250
// VALUES-NEXT: 126250
// VALUES-NEXT: 126250
// VALUES-NEXT: 0
// VALUES-NEXT: 125250
// VALUES-NEXT: 124750
