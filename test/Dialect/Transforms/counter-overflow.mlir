// RUN: %python -c "import numpy; numpy.save(r'%t.fits.npy', numpy.int32(2000000000)); numpy.save(r'%t.wraps.npy', numpy.int32(2100000000))"

// RUN: spool-run %s --input=limit=%t.fits.npy | FileCheck %s --check-prefix=FITS --match-full-lines
// FITS: 2

// The counter goes on from a negative number, which a counted loop cannot follow.
// RUN: not spool-run %s --input=limit=%t.wraps.npy 2>&1 | FileCheck %s --check-prefix=WRAPS
// WRAPS: error: Unimplemented: count: the loop's counter overflows
// RUN: spool-run %s --input=limit=%t.wraps.npy -O0 | FileCheck %s --check-prefix=REFERENCE --match-full-lines
// REFERENCE: 15
func.func @main(%fed: tensor<i32> {spool.name = "limit"}) -> tensor<i32> {
  %limit = tensor.extract %fed[] : tensor<i32>
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %step = arith.constant 1000000000 : i32
  %r:2 = scf.while (%i = %zero, %n = %zero) : (i32, i32) -> (i32, i32) {
    %go = arith.cmpi slt, %i, %limit : i32
    scf.condition(%go) %i, %n : i32, i32
  } do {
  ^bb0(%i: i32, %n: i32):
    %0 = arith.addi %i, %step : i32
    %1 = arith.addi %n, %one : i32
    scf.yield %0, %1 : i32, i32
  } loc("count")
  %steps = tensor.from_elements %r#1 : tensor<i32>
  return %steps : tensor<i32>
}
