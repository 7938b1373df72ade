//===- Fourier.cpp - Fourier transforms -----------------------------------===//

#include "OpContext.h"

#include "spool/Import/Build/Routines.h"

using namespace spool;
using namespace spool::tf;

/// Transforms, one by one, the axes from `first` on that `lengths` has room
/// for.
static Tensor transformAxes(Tensor x, StringRef routine, int64_t first,
                            Indices lengths) {
  Emitter &emitter = *x.emitter;
  for (auto [offset, length] : llvm::enumerate(lengths)) {
    int64_t axis = first + static_cast<int64_t>(offset);
    x = callRoutine(emitter, routine,
                    {x, getNumberOperand(emitter, length),
                     getNumberOperand(emitter, axis)},
                    getOutline(x.dtype, replaceDim(x.shape, axis, length)))
            .front();
  }
  return x;
}

static Tensor transformLastAxis(const Tensor &x, StringRef routine,
                                Index length, DType dtype, Index size) {
  return callRoutine(
             *x.emitter, routine, {x, getNumberOperand(*x.emitter, length)},
             getOutline(dtype, replaceDim(x.shape, x.getRank() - 1, size)))
      .front();
}

static void importRealTransform(OpContext &op, int64_t numAxes,
                                bool isInverse) {
  const Tensor &x = op[0];
  DType real = op.getDType("Treal", DType::Float32);
  DType complex = op.getDType("Tcomplex", DType::Complex64);
  if (!op.require(x.dtype == (isInverse ? complex : real) &&
                      real == getRealDType(x.dtype) &&
                      complex == getComplexDType(x.dtype),
                  "cannot transform ", x.dtype, " to ",
                  isInverse ? real : complex) ||
      !op.requireShape(op[1].shape, {numAxes}, "fft_length"))
    return;
  int64_t first = x.getRank() - numAxes;
  Shape lengths;
  for (int64_t axis : llvm::seq(numAxes)) {
    Index length = op.getSize(op[1].at({axis}).toIndex(), "fft_length");
    Index least = isInverse && axis == numAxes - 1 ? length / 2 + 1 : length;
    Index size = x.shape[first + axis];
    op.require(size == 0 || size >= least, "expects at least ", least,
               " entries in dimension ", first + axis, ", but got shape ",
               x.shape);
    lengths.push_back(length);
  }
  op.requireAddressable(join(Indices(x.shape).take_front(first), lengths));
  Index last = lengths.pop_back_val();
  if (isInverse)
    return op.yield(transformLastAxis(transformAxes(x, "ifft", first, lengths),
                                      "irfft", last, real, last));
  Index half = min(last / 2 + 1, last);
  op.yield(transformAxes(transformLastAxis(x, "rfft", last, complex, half),
                         "fft", first, lengths));
}

void tf::addFourierOps(OpTable &table) {
  for (int64_t numAxes : {1, 2, 3}) {
    for (bool isInverse : {false, true}) {
      std::string count = std::to_string(numAxes), input = "T:" + count + "+";
      std::string prefix = isInverse ? "I" : "";
      std::string suffix = numAxes == 1 ? "FFT" : "FFT" + count + "D";
      table.add(prefix + suffix, input, kComplex, [=](OpContext &op) {
        op.yield(transformAxes(op[0], isInverse ? "ifft" : "fft",
                               op[0].getRank() - numAxes,
                               Indices(op[0].shape).take_back(numAxes)));
      });
      table.add(prefix + "R" + suffix, input + " i32:1",
                isInverse ? kComplex : kFloats, [=](OpContext &op) {
                  importRealTransform(op, numAxes, isInverse);
                });
    }
  }
}
