// Ids and sizes that no importer would give are errors.

// RUN: not spool-run %s --signature=output 2>&1 | FileCheck %s -DID=3
// RUN: not spool-run %s --signature=released 2>&1 | FileCheck %s -DID=-1
// RUN: not spool-run %s --signature=past_the_bytes 2>&1 | FileCheck %s -DID=2
// RUN: not spool-run %s --signature=shown 2>&1 | FileCheck %s -DID=9
// CHECK: error: InvalidArgument: {{.*}} no string has the id [[ID]]

func.func @output() -> (tensor<2xi64> {spool.string}) {
  %ids = arith.constant dense<[0, 3]> : tensor<2xi64>
  return %ids : tensor<2xi64>
}

func.func @released() -> (tensor<i64> {spool.string}) {
  %zero = arith.constant dense<0> : tensor<i64>
  %flag = arith.constant dense<0> : tensor<i8>
  %d = arith.constant dense<100> : tensor<i8>
  %one = arith.constant dense<1> : tensor<i64>
  %mark = spool.routine "string_mark"() : () -> tensor<i64>
  %text = spool.routine "string_of_number"(%one, %flag, %d, %zero, %zero)
      : (tensor<i64>, tensor<i8>, tensor<i8>, tensor<i64>, tensor<i64>) -> tensor<i64>
  spool.routine "string_release"(%mark) : (tensor<i64>) -> ()
  return %text : tensor<i64>
}

func.func @past_the_bytes() {
  %bytes = arith.constant dense<[97, 98]> : tensor<2xi8>
  %ends = arith.constant dense<[1, 900000]> : tensor<2xi64>
  %second = arith.constant dense<2> : tensor<i64>
  spool.routine "string_constants"(%bytes, %ends, %ends) : (tensor<2xi8>, tensor<2xi64>, tensor<2xi64>) -> ()
  spool.routine "print"(%second) : (tensor<i64>) -> ()
  return
}

func.func @shown() {
  %false = arith.constant false
  %id = arith.constant 9 : i64
  spool.check %false, Internal, "{:s,0,1}"(%id : i64)
  return
}

// RUN: not spool-run %s --signature=conversion 2>&1 | FileCheck %s --check-prefix=CONVERSION
// CONVERSION: error: InvalidArgument: {{.*}} the flag or the conversion does not suit the numbers
func.func @conversion() -> tensor<i64> {
  %zero = arith.constant dense<0> : tensor<i64>
  %n = arith.constant dense<110> : tensor<i8>
  %text = spool.routine "string_of_number"(%zero, %n, %n, %zero, %zero)
      : (tensor<i64>, tensor<i8>, tensor<i8>, tensor<i64>, tensor<i64>) -> tensor<i64>
  return %text : tensor<i64>
}
