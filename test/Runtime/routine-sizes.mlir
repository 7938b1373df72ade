// Routines check the sizes that the importer would have, and end on any numbers.
// DEFINE: %{run} = spool-run %s --signature

// RUN: not %{run}=axis 2>&1 | FileCheck %s --check-prefix=AXIS
// AXIS: InvalidArgument: {{.*}}cannot transform axis 2 of shape [2] at a length of 2
func.func @axis() -> tensor<?xcomplex<f32>> {
  %x = arith.constant dense<(1.0, 0.0)> : tensor<2xcomplex<f32>>
  %two = arith.constant dense<2> : tensor<i64>
  %y = spool.routine "fft"(%x, %two, %two) : (tensor<2xcomplex<f32>>, tensor<i64>, tensor<i64>) -> tensor<?xcomplex<f32>>
  return %y : tensor<?xcomplex<f32>>
}

// RUN: not %{run}=oblong 2>&1 | FileCheck %s --check-prefix=OBLONG
// OBLONG: InvalidArgument: {{.*}}expects square matrices, but got shape [2, 3]
func.func @oblong() -> tensor<?x?xf32> {
  %x = arith.constant dense<1.0> : tensor<2x3xf32>
  %y:3 = spool.routine "lu"(%x) : (tensor<2x3xf32>) -> (tensor<?x?xf32>, tensor<?xi64>, tensor<i1>)
  return %y#0 : tensor<?x?xf32>
}

// RUN: not %{run}=system 2>&1 | FileCheck %s --check-prefix=SYSTEM
// SYSTEM: InvalidArgument: {{.*}}diagonals of shape [3, 2] and a right-hand side of shape [3, 2] do not make a system
func.func @system() -> tensor<?x?xf32> {
  %x = arith.constant dense<1.0> : tensor<3x2xf32>
  %no = arith.constant dense<false> : tensor<i1>
  %y = spool.routine "tridiagonal_solve"(%x, %x, %no, %no)
      : (tensor<3x2xf32>, tensor<3x2xf32>, tensor<i1>, tensor<i1>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// RUN: not %{run}=unequal 2>&1 | FileCheck %s --check-prefix=UNEQUAL
// UNEQUAL: InvalidArgument: {{.*}}expects inputs of one shape, but got [3] and [2]
func.func @unequal() -> tensor<?xf32> {
  %a = arith.constant dense<1.0> : tensor<3xf32>
  %x = arith.constant dense<1.0> : tensor<2xf32>
  %y = spool.routine "igamma"(%a, %x) : (tensor<3xf32>, tensor<2xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// Eigen would not end on the first, and would take days on the second, which is pi squared.
// RUN: %{run}=endless | FileCheck %s --check-prefix=ENDLESS
// ENDLESS: nan
// ENDLESS: 9.8696044
func.func @endless() -> (tensor<2x2xcomplex<f64>>, tensor<f64>) {
  %singular = arith.constant dense<(0.0, 0.0)> : tensor<2x2xcomplex<f64>>
  %log = spool.routine "matrix_log"(%singular) : (tensor<2x2xcomplex<f64>>) -> tensor<2x2xcomplex<f64>>
  %power = arith.constant dense<2.0> : tensor<f64>
  %shift = arith.constant dense<-100000000000000.5> : tensor<f64>
  %zeta = spool.routine "zeta"(%power, %shift) : (tensor<f64>, tensor<f64>) -> tensor<f64>
  return %log, %zeta : tensor<2x2xcomplex<f64>>, tensor<f64>
}
