// RUN: spool-run %s --profile --trace=%t.json 2>&1 | FileCheck %s
// CHECK:     made up input arg0: float32[64, 64]
// CHECK:     own ms  share   total ms      runs  GFLOP/s     GB/s  what
// CHECK-DAG: % {{.*}} 10 {{ *[0-9.]+ +[0-9.]+}}  kernel {{.*}}64 of square
// CHECK-DAG: % {{.*}} 1 loop of steps
// CHECK-DAG: % {{.*}} 1 call

// RUN: %python -c "import json; events = json.load(open(r'%t.json'))['traceEvents']; \
// RUN:   loop, = [x for x in events if x['name'] == 'steps' and x['cat'] == 'loop']; \
// RUN:   print(sum(x['name'] == 'square' and x['cat'].count('x') > 1 and 0 <= x['ts'] - loop['ts'] <= loop['dur'] for x in events))" | grep -x 10

// RUN: spool-compile %s -o %t.so
// RUN: not spool-run %t.so --profile 2>&1 | FileCheck %s --check-prefix=LIBRARY
// LIBRARY: is compiled already; profile its model instead
// RUN: not spool-run %s --profile --target=cuda --gpu-arch=sm_90 2>&1 | FileCheck %s --check-prefix=GPU
// GPU: a profile needs the target cpu

func.func @main(%start: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %zero = arith.constant 0.0 : f32
  %r = scf.for %i = %c0 to %c10 step %c1 iter_args(%x = %start) -> tensor<64x64xf32> {
    %zeros = linalg.fill ins(%zero : f32) outs(%start : tensor<64x64xf32>) -> tensor<64x64xf32> loc("zeros")
    %next = linalg.matmul ins(%x, %x : tensor<64x64xf32>, tensor<64x64xf32>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32> loc("square")
    scf.yield %next : tensor<64x64xf32> loc("state")
  } loc("steps")
  return %r : tensor<64x64xf32>
}
