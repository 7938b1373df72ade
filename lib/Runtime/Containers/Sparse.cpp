//===- Sparse.cpp - SparseSlice and its gradient --------------------------===//

#include "spool/Runtime/Core/Tensor.h"

#include <cstring>

namespace spool::runtime {

/// Index arithmetic wraps, as it does in TensorFlow's kernels.
static int64_t wrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
}
static int64_t wrappingSubtract(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - b);
}

static Status checkLength(Context &context, const char *name,
                          const Tensor *vector, int64_t expected) {
  if (countElements(vector) == expected)
    return kOk;
  return context.refuse("expected ", expected, " entries in ", name,
                        ", but got ", countElements(vector));
}

static Status checkDenseShape(Context &context, const char *name,
                              const Tensor *shape) {
  int64_t product = 1;
  for (int64_t dim = 0; dim < countElements(shape); ++dim) {
    int64_t size = getData<int64_t>(shape)[dim];
    if (size < 0 || __builtin_mul_overflow(product, size, &product))
      return context.refuse("dimension ", dim, " of ", name, " cannot be ",
                            size);
  }
  return kOk;
}

static Status clipWindow(Context &context, const Tensor *shape,
                         const int64_t *start, const int64_t *size,
                         Tensor *&result) {
  SPOOL_TRY(checkDenseShape(context, "the dense shape", shape));
  SPOOL_TRY(makeVector(context, Element::I64, countElements(shape), result));
  for (int64_t dim = 0; dim < countElements(shape); ++dim) {
    int64_t extent = getData<int64_t>(shape)[dim];
    int64_t &clipped = getData<int64_t>(result)[dim];
    if (start[dim] < wrappingSubtract(extent, size[dim]))
      clipped = size[dim];
    else
      clipped = start[dim] < extent ? wrappingSubtract(extent, start[dim]) : 0;
  }
  return checkDenseShape(context, "the slice", result);
}

namespace {

/// The forward pass in which each output row claims an input row.
struct GradientScan {
  int64_t rank;
  int64_t numInputs;
  int64_t numOutputs;
  const int64_t *inputs;
  const int64_t *outputs;
  const int64_t *start;
  const char *backprop;
  char *result;

  /// Fills the result for input rows `[input, end)`, given that `output` is the
  /// first row still to claim one. Gives the first such row afterwards.
  /// `FixedRank` is the rank, or 0 for any.
  template <size_t Width, int64_t FixedRank>
  int64_t scan(int64_t input, int64_t end, int64_t output) const {
    // A copy that the stores below cannot alias stays in registers.
    const GradientScan self = *this;
    const int64_t columns = FixedRank ? FixedRank : self.rank;
    std::array<int64_t, FixedRank> fixedStart;
    std::copy_n(self.start, FixedRank, fixedStart.begin());
    const int64_t *shift = FixedRank ? fixedStart.data() : self.start;
    auto matches = [&] {
      int64_t difference = 0;
      for (int64_t dim = 0; dim < columns; ++dim)
        difference |=
            self.inputs[input * columns + dim] ^
            wrappingAdd(self.outputs[output * columns + dim], shift[dim]);
      return difference == 0;
    };
    // A window keeps and drops rows in runs, so each gets a loop of its own.
    while (input < end && output < self.numOutputs) {
      for (; input < end && !matches(); ++input)
        std::memset(self.result + input * Width, 0, Width);
      int64_t stop = std::min(end, input + (self.numOutputs - output));
      for (; input < stop && matches(); ++input, ++output)
        std::memcpy(self.result + input * Width, self.backprop + output * Width,
                    Width);
    }
    std::memset(self.result + input * Width, 0, (end - input) * Width);
    return output;
  }

  using Scanner = int64_t (GradientScan::*)(int64_t, int64_t, int64_t) const;

  template <size_t Width>
  Scanner selectScanner() const {
    switch (rank) {
    case 1:
      return &GradientScan::scan<Width, 1>;
    case 2:
      return &GradientScan::scan<Width, 2>;
    case 3:
      return &GradientScan::scan<Width, 3>;
    default:
      return &GradientScan::scan<Width, 0>;
    }
  }

  Scanner selectScanner(int64_t width) const {
    switch (width) {
    case 1:
      return selectScanner<1>();
    case 2:
      return selectScanner<2>();
    case 4:
      return selectScanner<4>();
    case 8:
      return selectScanner<8>();
    default:
      return selectScanner<16>();
    }
  }

  /// The first output row still to claim one at `input`, if rows are sorted.
  int64_t guessOutput(int64_t input) const {
    int64_t low = 0;
    for (int64_t high = numOutputs; low < high;) {
      int64_t middle = low + (high - low) / 2;
      int64_t dim = 0;
      auto shifted = [&] {
        return wrappingAdd(outputs[middle * rank + dim], start[dim]);
      };
      while (dim < rank && shifted() == inputs[input * rank + dim])
        ++dim;
      if (dim < rank && shifted() < inputs[input * rank + dim])
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }

  /// Gives the number of output rows that claimed an input row.
  ///
  /// Threads scan chunks of the input, each from a guess at where the pass has
  /// got to. A chunk whose guess proves wrong is scanned again, so the result
  /// is that of a single pass whatever the order of the rows.
  int64_t run(Team &threads, int64_t width) const {
    constexpr int64_t kMinThreadedRows = 1 << 15;
    constexpr int64_t kNumChunks = 64;
    Scanner scanner = selectScanner(width);
    if (numInputs < kMinThreadedRows)
      return (this->*scanner)(0, numInputs, 0);

    auto getFirstRow = [&](int64_t chunk) {
      return numInputs * chunk / kNumChunks;
    };
    auto scanChunk = [&](int64_t chunk, int64_t output) {
      return (this->*scanner)(getFirstRow(chunk), getFirstRow(chunk + 1),
                              output);
    };
    std::array<int64_t, kNumChunks> guessed;
    std::array<int64_t, kNumChunks> reached;
    threads.parallelFor(kNumChunks, [&](int64_t begin, int64_t end) {
      int64_t output = begin == 0 ? 0 : guessOutput(getFirstRow(begin));
      for (int64_t chunk = begin; chunk < end; ++chunk) {
        guessed[chunk] = output;
        output = reached[chunk] = scanChunk(chunk, output);
      }
    });
    int64_t output = 0;
    for (int64_t chunk = 0; chunk < kNumChunks; ++chunk)
      output =
          guessed[chunk] == output ? reached[chunk] : scanChunk(chunk, output);
    return output;
  }
};

} // namespace

extern "C" {

int32_t spoolSparseSlice(abi::Context *call, const char *node, Tensor *indices,
                         Tensor *values, Tensor *shape, Tensor *start,
                         Tensor *size, Tensor **outputIndices,
                         Tensor **outputValues, Tensor **outputShape) {
  Context &context = Context::enter(call, node);
  int64_t numRows = getShape(indices)[0];
  int64_t rank = getShape(indices)[1];
  SPOOL_TRY(checkLength(context, "values", values, numRows));
  SPOOL_TRY(checkLength(context, "shape", shape, rank));
  SPOOL_TRY(checkLength(context, "start", start, rank));
  SPOOL_TRY(checkLength(context, "size", size, rank));
  for (const Tensor *vector : {shape, start, size})
    SPOOL_TRY(bringToHost(context, vector));
  const auto *first = getData<int64_t>(start);
  const auto *extent = getData<int64_t>(size);
  SPOOL_TRY(clipWindow(context, shape, first, extent, *outputShape));
  if (context.device)
    return context.device->sliceSparse(indices, values, start, size,
                                       *outputIndices, *outputValues);

  auto getRow = [&](int64_t row) {
    return getData<int64_t>(indices) + row * rank;
  };
  int64_t *kept = nullptr;
  SPOOL_TRY(context.allocate(numRows, kept));
  int64_t numKept = 0;
  for (int64_t row = 0; row < numRows; ++row) {
    bool isInside = true;
    for (int64_t dim = 0; dim < rank; ++dim) {
      isInside &= getRow(row)[dim] >= first[dim];
      isInside &= getRow(row)[dim] < wrappingAdd(first[dim], extent[dim]);
    }
    kept[numKept] = row;
    numKept += isInside;
  }

  SPOOL_TRY(makeUninitialized(context, Element::I64,
                              Shape::withRows(numKept, Shape(&rank, 1)),
                              *outputIndices));
  SPOOL_TRY(makeVector(context, values->element, numKept, *outputValues));
  auto *shifted = getData<int64_t>(*outputIndices);
  int64_t width = getByteWidth(values->element);
  for (int64_t row = 0; row < numKept; ++row) {
    for (int64_t dim = 0; dim < rank; ++dim)
      *shifted++ = wrappingSubtract(getRow(kept[row])[dim], first[dim]);
    std::memcpy(getData(*outputValues) + row * width,
                getData(values) + kept[row] * width, width);
  }
  context.heap.deallocate(kept);
  return kOk;
}

int32_t spoolSparseSliceGrad(abi::Context *call, const char *node,
                             Tensor *backprop, Tensor *inputIndices,
                             Tensor *inputStart, Tensor *outputIndices,
                             Tensor **result) {
  Context &context = Context::enter(call, node);
  ShapeRef inputs = getShape(inputIndices);
  ShapeRef outputs = getShape(outputIndices);
  if (outputs[0] > inputs[0] || outputs[1] != inputs[1])
    return context.refuse("output_indices of shape ", outputs,
                          " cannot be a slice of input_indices of shape ",
                          inputs);
  SPOOL_TRY(checkLength(context, "backprop_val_grad", backprop, outputs[0]));
  SPOOL_TRY(checkLength(context, "input_start", inputStart, inputs[1]));
  SPOOL_TRY(makeUninitialized(context, backprop->element,
                              Shape(inputs.begin(), 1), *result));
  if (Device *device = context.device.get()) {
    if (device->trySparseSliceGrad(backprop, inputIndices, inputStart,
                                   outputIndices, *result))
      return kOk;
    // What is left is one sequential pass, at which the host is far faster.
    for (Tensor *tensor : {backprop, inputIndices, inputStart, outputIndices})
      SPOOL_TRY(bringToHost(context, tensor));
    device->noteHostWrite((*result)->data, countBytes(*result));
  }

  GradientScan scan{inputs[1],
                    inputs[0],
                    outputs[0],
                    getData<int64_t>(inputIndices),
                    getData<int64_t>(outputIndices),
                    getData<int64_t>(inputStart),
                    getData(backprop),
                    getData(*result)};
  int64_t claimed = scan.run(context.threads, getByteWidth(backprop->element));
  if (claimed == outputs[0])
    return kOk;
  return context.fail(kInternal, "row ", claimed,
                      " of output_indices matches none of the rows left in "
                      "input_indices; they must be in the same order");
}

} // extern "C"
} // namespace spool::runtime
