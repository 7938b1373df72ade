// A run that fails to write one file changes none.
// RUN: rm -rf %t && mkdir %t && cd %t && echo old > first.npy
// RUN: not spool-run %s --output=result0=first.npy --output=result1=absent/second.npy 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: not spool-run %s --output=result0=first.npy --output=result1=. 2>&1 | FileCheck %s --check-prefix=FOLDER
// RUN: not spool-run %s --output=result0=first.npy --output=result1=./first.npy 2>&1 | FileCheck %s --check-prefix=SAME
// RUN: not spool-run %s --output=result0=first.npy --output=result1=/dev/full 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: sh -c 'spool-run %s --output=result0=first.npy --output=result1 > /dev/full; test $? = 1' 2>&1 | FileCheck %s --check-prefix=PRINT
// RUN: sh -c 'ulimit -f 0; spool-run %s --output=result0=first.npy; test $? = 1' 2>&1 | FileCheck %s --check-prefix=LARGE
// RUN: ls -A | count 1
// RUN: grep -x old first.npy
// ABSENT: error: NotFound: absent/second.npy:
// FOLDER: error: FailedPrecondition: .: Is a directory
// SAME: error: InvalidArgument: two outputs would be written to ./first.npy
// FULL: error: ResourceExhausted: /dev/full:
// PRINT: error: ResourceExhausted: standard output:
// LARGE: error: ResourceExhausted: first.npy: File too large

// Nor do the other tools.
// RUN: echo old > graph.mlir && echo old > libold.a
// RUN: not spool-translate %root/examples/decay/graph.pb --output=absent -o graph.mlir
// RUN: sh -c 'ulimit -f 1; spool-translate %root/examples/decay/graph.pb -o graph.mlir; test $? = 1' 2>&1 | grep ResourceExhausted
// RUN: sh -c 'spool-translate %root/examples/decay/graph.pb > /dev/full; test $? = 1' 2>&1 | FileCheck %s --check-prefix=PRINT
// RUN: sh -c 'ulimit -f 1; spool-compile %s -o libold.a; test $? = 1' 2>&1 | grep ResourceExhausted
// RUN: not spool-compile %s -o libold.a --header=/dev/full 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: ls -A | count 3
// RUN: grep -x old graph.mlir && grep -x old libold.a

// A descriptor is written where the shell left it, under any of its names.
// RUN: spool-run %s --output=result0=one.npy && ln -s /dev/stdout link
// RUN: sh -c 'echo old > all; for to in /dev/stdout /dev/fd/1 link; do spool-run %s --output=result0=$to >> all; done'
// RUN: sh -c 'spool-run %s --output=result0=/proc/self/fd/7 7>> all'
// RUN: sh -c '{ echo old; cat one.npy one.npy one.npy one.npy; } | cmp - all'
// RUN: sh -c '{ echo old; spool-opt %s -o /dev/stdout; echo end; } > all' && grep -cxE 'old|module \{|end' all | grep -x 3
// RUN: not sh -c 'spool-run %s --output=result0=one.npy --output=result1=/dev/fd/3 3>&-'
// RUN: sh -c 'rm one.npy link all'

// No output replaces the model, though a SavedModel's folder may hold other files.
// RUN: rm -rf %t.models && mkdir %t.models && cd %t.models && tar xf %root/test/Cases/saved_model.tar.xz
// RUN: cp -r saved_model/v1_ref_variables/model saved && cp %s model.mlir && ln -s model.mlir link
// RUN: not spool-run model.mlir --output=result0=./link 2>&1 | FileCheck %s --check-prefix=MODEL
// RUN: not spool-compile model.mlir -o libm.a --header=link 2>&1 | FileCheck %s --check-prefix=MODEL
// RUN: not spool-translate saved -o saved/saved_model.pb 2>&1 | FileCheck %s --check-prefix=MODEL
// RUN: not spool-translate saved/saved_model.pb -o saved/variables/variables.index 2>&1 | FileCheck %s --check-prefix=MODEL
// RUN: cmp model.mlir %s && diff -r saved saved_model/v1_ref_variables/model
// RUN: spool-translate saved -o saved/ir.mlir && spool-translate saved -o saved/ir.mlir && cd %t
// MODEL: error: InvalidArgument: writing {{.*}} would overwrite the model

// An output may be an input, and keeps its permissions. What is printed never ends up in it.
// RUN: cp %root/examples/decay/start.npy both.npy && chmod 600 both.npy
// RUN: sh -c 'spool-run %root/examples/decay/graph.pb --input=start=both.npy --output=slope=both.npy --output=path >&-'
// RUN: %python -c "import numpy, os; assert numpy.load('both.npy').tolist() == [0.875] * 2 and os.stat('both.npy').st_size == 136"
// RUN: stat -c %%a both.npy | grep -x 600

// Ctrl-C waits for the renames, also where the model has a thread.
// RUN: %cc -fno-sanitize=address -shared -fPIC %S/Inputs/interrupt-rename.c -o %t.so
// RUN: mkdir late && echo old > late/one.npy && echo old > late/two.npy
// RUN: sh -c 'LD_PRELOAD=%t.so spool-run %s --timeout=1000 \
// RUN:   --output=result0=late/one.npy --output=result1=late/two.npy; true'
// RUN: ls -A late | count 2
// RUN: %python -c "import numpy; assert numpy.load('late/one.npy') == 1 and numpy.load('late/two.npy') == 2"

// A link is followed, not replaced.
// RUN: ln -s first.npy link.npy
// RUN: spool-run %s --output=result1=link.npy | count 0
// RUN: %python -c "import numpy; assert numpy.load('first.npy') == 2"
func.func @main() -> (tensor<i32>, tensor<i32>) {
  %one = arith.constant dense<1> : tensor<i32>
  %two = arith.constant dense<2> : tensor<i32>
  return %one, %two : tensor<i32>, tensor<i32>
}
