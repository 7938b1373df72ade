// Any name gives a header that compiles, and models of any shape link together.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: spool-compile %s --signature=names -o 'lib2 odd, names.a'
// RUN: FileCheck %s --match-full-lines < model_2_odd_names.h
// RUN: spool-compile %s --signature=spin -o libspin.a
// RUN: spool-compile %s --signature=sink --input='x=float32[2,?]' -o libsink.so
// RUN: spool-run libsink.so --describe | FileCheck %s --check-prefix=DESCRIBE
// RUN: %cc -std=c99 -pedantic -I. %S/Inputs/together.c 'lib2 odd, names.a' libspin.a ./libsink.so -lstdc++ -lm -pthread -o c
// RUN: env LD_LIBRARY_PATH=. ./c
// RUN: %cc -x c++ -std=c++11 -pedantic -fsyntax-only -include model_2_odd_names.h -include spin.h -include sink.h /dev/null

// CHECK:      SpoolTensor in_int; /* "int": int32[] */
// CHECK-NEXT: SpoolTensor in_a_b_2; /* "a/b:0": int32[] */
// CHECK-NEXT: SpoolTensor in_a_b; /* "a_b": uint32[] */
// CHECK:      SpoolTensor out_error_1; /* "\x2A/ #error \x3F\x3F/\x0A\x22{1}\x5C": int32[] */
// CHECK-NEXT: SpoolTensor out; /* "\xC3\xA9": int32[] */
func.func @names(%a: tensor<i32> {spool.name = "int"}, %b: tensor<i32> {spool.name = "a/b:0"},
                 %c: tensor<i32> {spool.name = "a_b", spool.unsigned})
    -> (tensor<i32> {spool.name = "*/ #error ??/\0A\22{1}\\"}, tensor<i32> {spool.name = "é"}) {
  %sum = arith.addi %a, %b : tensor<i32>
  return %sum, %c : tensor<i32>, tensor<i32>
}

func.func @spin() -> tensor<i64> {
  %zero = arith.constant 0 : i64
  %two = arith.constant 2 : i64
  %odd = arith.constant 1 : i64
  %never = scf.while (%even = %zero) : (i64) -> i64 {
    %more = arith.cmpi ne, %even, %odd : i64
    scf.condition(%more) %even : i64
  } do {
  ^bb0(%even: i64):
    %next = arith.addi %even, %two : i64
    scf.yield %next : i64
  }
  %result = tensor.from_elements %never : tensor<i64>
  return %result : tensor<i64>
}

// DESCRIBE:      signature sink
// DESCRIBE-NEXT: input x: float32[2, ?]
func.func @sink(%x: tensor<?x?xf32> {spool.name = "x"}) {
  return
}
