// Once normalized, an access stays behind its check or its loop's bounds, whatever kind of loop it is in.
// RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.int64(1 << 40))"
// RUN: spool-opt %s --spool-normalize --inline --loop-invariant-code-motion --canonicalize -o %t.mlir
// DEFINE: %{run} = spool-run %t.mlir -O0 --input=arg0=%t.npy --signature
// RUN: not %{run}=affine 2>&1 | FileCheck %s
// RUN: not %{run}=forall 2>&1 | FileCheck %s
// RUN: not %{run}=calling 2>&1 | FileCheck %s
// RUN: %{run}=no_step | FileCheck %s --check-prefix=NONE --match-full-lines
// CHECK: error: InvalidArgument: {{.*}}out of range
// NONE: [0]

// Another pass must at least leave an affine loop valid.
// RUN: spool-opt %s --spool-add-guards -o /dev/null

!one = tensor<1xf32>
!table = tensor<3xf32>

func.func @lookup(%at: index) -> !one {
  %table = arith.constant dense<[1.0, 2.0, 3.0]> : !table
  %entry = tensor.extract %table[%at] : !table
  %result = tensor.from_elements %entry : !one
  return %result : !one
}

func.func @affine(%wide: tensor<i64>) -> !one {
  %c3 = arith.constant 3 : index
  %table = arith.constant dense<[1.0, 2.0, 3.0]> : !table
  %zero = arith.constant 0.0 : f32
  %number = tensor.extract %wide[] : tensor<i64>
  %at = arith.index_cast %number : i64 to index
  %total = affine.for %t = 0 to %at iter_args(%sum = %zero) -> f32 {
    %ok = arith.cmpi ult, %at, %c3 : index
    cf.assert %ok, "out of range"
    %entry = tensor.extract %table[%at] : !table
    %next = arith.addf %sum, %entry : f32
    affine.yield %next : f32
  }
  %result = tensor.from_elements %total : !one
  return %result : !one
}

func.func @forall(%wide: tensor<i64>) -> !table {
  %c3 = arith.constant 3 : index
  %table = arith.constant dense<[1.0, 2.0, 3.0]> : !table
  %number = tensor.extract %wide[] : tensor<i64>
  %at = arith.index_cast %number : i64 to index
  %result = scf.forall (%t) in (3) shared_outs(%all = %table) -> !table {
    %ok = arith.cmpi ult, %at, %c3 : index
    cf.assert %ok, "out of range"
    %entry = tensor.extract %table[%at] : !table
    %part = tensor.from_elements %entry : !one
    scf.forall.in_parallel { tensor.parallel_insert_slice %part into %all[%t] [1] [1] : !one into !table }
  }
  return %result : !table
}

func.func @calling(%wide: tensor<i64>) -> !one {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant dense<0.0> : !one
  %number = tensor.extract %wide[] : tensor<i64>
  %at = arith.index_cast %number : i64 to index
  %total = scf.for %t = %c0 to %c3 step %c1 iter_args(%sum = %zero) -> !one {
    %ok = arith.cmpi ult, %at, %c3 : index
    cf.assert %ok, "out of range"
    %entry = func.call @lookup(%at) : (index) -> !one
    %next = arith.addf %sum, %entry : !one
    scf.yield %next : !one
  }
  return %total : !one
}

func.func @no_step(%wide: tensor<i64>) -> !one {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant dense<0.0> : !one
  %number = tensor.extract %wide[] : tensor<i64>
  %at = arith.index_cast %number : i64 to index
  %total = scf.for %t = %at to %c3 step %c1 iter_args(%sum = %zero) -> !one {
    %entry = func.call @lookup(%at) : (index) -> !one
    %next = arith.addf %sum, %entry : !one
    scf.yield %next : !one
  }
  return %total : !one
}
