// The tools take the same stages, and print the same text.
// RUN: rm -rf %t && mkdir %t
// RUN: spool-translate %s > %t/import
// RUN: FileCheck %s --check-prefix=IMPORT < %t/import
// RUN: spool-run %s --print-ir-after=import 2> %t/run | FileCheck %s --check-prefix=ANSWER
// RUN: diff %t/import %t/run
// RUN: spool-compile %s -o %t/libmodel.a --print-ir-after=import 2> %t/compile
// RUN: diff %t/import %t/compile
// IMPORT: arith.addf {{.*}} : tensor<2xf32>
// ANSWER: [2, 4]

// RUN: spool-translate %s --print-ir-after=bufferize -O0 > %t/translate
// RUN: spool-run %s --print-ir-after=bufferize -O0 2> %t/run
// RUN: diff %t/translate %t/run
// RUN: spool-compile %s -o %t/libmodel.a --print-ir-after=bufferize -O0 2>&1 | FileCheck %s --check-prefix=BUFFERS
// BUFFERS: linalg.generic {{.*}} memref<2xf32>

// RUN: spool-translate %s --print-ir-after=llvm-ir | FileCheck %s --check-prefix=LLVM
// LLVM: define {{.*}}i32 @{{.*}}main
// RUN: spool-translate %s --print-ir-after=ptx --target=cuda --gpu-arch=sm_80 | FileCheck %s --check-prefix=PTX
// PTX: .target sm_80

// RUN: not spool-run %s --print-ir-after=parse 2>&1 | FileCheck %s --check-prefix=STAGES
// RUN: not spool-compile %s -o %t/libmodel.a --print-ir-after=parse 2>&1 | FileCheck %s --check-prefix=STAGES
// RUN: not spool-translate %s --print-ir-after=parse 2>&1 | FileCheck %s --check-prefix=STAGES
// STAGES: the stages are: import, normalize, storage, fuse, pack, bufferize, kernels, llvm, llvm-ir, assembly, ptx

func.func @main(%x: tensor<2xf32> {spool.variable = dense<[1.0, 2.0]> : tensor<2xf32>})
    -> (tensor<2xf32>, tensor<2xf32> {spool.variable = 0}) {
  %0 = arith.addf %x, %x : tensor<2xf32>
  return %0, %0 : tensor<2xf32>, tensor<2xf32>
}
