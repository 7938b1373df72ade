// The routines that draw random numbers check what hand-written IR gives them.

// RUN: %python %root/test/Dialect/Rules/Inputs/run_each.py %s | FileCheck %s --match-full-lines --implicit-check-not={{.}}

// CHECK-LABEL: @short_stream
// CHECK-NEXT: error: InvalidArgument: here: expects a stream of 3 entries, but got shape [2]
func.func @short_stream() -> tensor<?x?xf64> {
  %0 = arith.constant dense<0> : tensor<2xi64>
  %1 = arith.constant dense<2> : tensor<i64>
  %2 = arith.constant dense<1.0> : tensor<1xf64>
  %drawn = spool.routine "gamma"(%0, %1, %2)
      : (tensor<2xi64>, tensor<i64>, tensor<1xf64>) -> tensor<?x?xf64> loc("here")
  return %drawn : tensor<?x?xf64>
}

// CHECK-LABEL: @negative_count
// CHECK-NEXT: error: InvalidArgument: here: a tensor cannot have a dimension of -1
func.func @negative_count() -> tensor<?x?xf64> {
  %0 = arith.constant dense<0> : tensor<3xi64>
  %1 = arith.constant dense<-1> : tensor<i64>
  %2 = arith.constant dense<1.0> : tensor<1xf64>
  %drawn = spool.routine "gamma"(%0, %1, %2)
      : (tensor<3xi64>, tensor<i64>, tensor<1xf64>) -> tensor<?x?xf64> loc("here")
  return %drawn : tensor<?x?xf64>
}

// CHECK-LABEL: @hopeless_rate
// CHECK-NEXT: error: InvalidArgument: here: a rate is too high for the result's dtype
func.func @hopeless_rate() -> tensor<?x?xf64> {
  %0 = arith.constant dense<0> : tensor<3xi64>
  %1 = arith.constant dense<2> : tensor<i64>
  %2 = arith.constant dense<1.0e6> : tensor<1xf64>
  %3 = arith.constant dense<65504.0> : tensor<f64>
  %drawn = spool.routine "poisson"(%0, %1, %2, %3)
      : (tensor<3xi64>, tensor<i64>, tensor<1xf64>, tensor<f64>) -> tensor<?x?xf64> loc("here")
  return %drawn : tensor<?x?xf64>
}

// CHECK-LABEL: @few_probabilities
// CHECK-NEXT: error: InvalidArgument: here: expects a probability for each count
func.func @few_probabilities() -> tensor<?x?xf64> {
  %0 = arith.constant dense<0> : tensor<3xi64>
  %1 = arith.constant dense<2> : tensor<i64>
  %2 = arith.constant dense<5.0> : tensor<2xf64>
  %3 = arith.constant dense<0.5> : tensor<1xf64>
  %4 = arith.constant dense<10.0> : tensor<f64>
  %drawn = spool.routine "binomial"(%0, %1, %2, %3, %4)
      : (tensor<3xi64>, tensor<i64>, tensor<2xf64>, tensor<1xf64>, tensor<f64>) -> tensor<?x?xf64> loc("here")
  return %drawn : tensor<?x?xf64>
}

// CHECK-LABEL: @few_parameters
// CHECK-NEXT: error: InvalidArgument: here: parameters of shape [2, 4] do not fit 3 numbers in groups of 1
func.func @few_parameters() -> tensor<?xf32> {
  %0 = arith.constant dense<0> : tensor<3xi64>
  %1 = arith.constant dense<3> : tensor<i64>
  %2 = arith.constant dense<1> : tensor<i64>
  %3 = arith.constant dense<1.0> : tensor<2x4xf32>
  %drawn = spool.routine "truncated_normal"(%0, %1, %2, %3)
      : (tensor<3xi64>, tensor<i64>, tensor<i64>, tensor<2x4xf32>) -> tensor<?xf32> loc("here")
  return %drawn : tensor<?xf32>
}

// CHECK-LABEL: @few_classes
// CHECK-NEXT: error: InvalidArgument: here: cannot draw 2 candidates from 1 possible classes
func.func @few_classes() -> tensor<?xi64> {
  %0 = arith.constant dense<0> : tensor<3xi64>
  %1 = arith.constant dense<2> : tensor<i64>
  %2 = arith.constant dense<true> : tensor<i1>
  %3 = arith.constant dense<1> : tensor<i64>
  %drawn:2 = spool.routine "uniform_candidates"(%0, %1, %2, %3)
      : (tensor<3xi64>, tensor<i64>, tensor<i1>, tensor<i64>) -> (tensor<?xi64>, tensor<i64>) loc("here")
  return %drawn#0 : tensor<?xi64>
}

// CHECK-LABEL: @few_aliases
// CHECK-NEXT: error: InvalidArgument: here: expects an alias for each of 2 classes
func.func @few_aliases() -> tensor<?xi64> {
  %0 = arith.constant dense<0> : tensor<3xi64>
  %1 = arith.constant dense<2> : tensor<i64>
  %2 = arith.constant dense<false> : tensor<i1>
  %3 = arith.constant dense<0.5> : tensor<2xf32>
  %4 = arith.constant dense<0> : tensor<1xi64>
  %drawn:2 = spool.routine "alias_candidates"(%0, %1, %2, %3, %4)
      : (tensor<3xi64>, tensor<i64>, tensor<i1>, tensor<2xf32>, tensor<1xi64>) -> (tensor<?xi64>, tensor<i64>) loc("here")
  return %drawn#0 : tensor<?xi64>
}

// CHECK-LABEL: @few_settings
// CHECK-NEXT: error: InvalidArgument: here: expects 2 sizes, boxes of 4 edges and 5 settings
func.func @few_settings() -> tensor<?xi64> {
  %0 = arith.constant dense<0> : tensor<3xi64>
  %1 = arith.constant dense<2> : tensor<i64>
  %2 = arith.constant dense<9> : tensor<2xi64>
  %3 = arith.constant dense<0.5> : tensor<1x4xf32>
  %4 = arith.constant dense<0.5> : tensor<4xf32>
  %drawn = spool.routine "random_crop"(%0, %1, %2, %3, %4)
      : (tensor<3xi64>, tensor<i64>, tensor<2xi64>, tensor<1x4xf32>, tensor<4xf32>) -> tensor<?xi64> loc("here")
  return %drawn : tensor<?xi64>
}
