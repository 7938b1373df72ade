//===- SparseTest.cpp - The threaded SparseSliceGrad ----------------------===//

#include "Harness.h"

#include <algorithm>
#include <random>

using namespace spool;
using namespace spool::abi;
using namespace spool::test;

using Rows = std::vector<Dims>;

static Tensor *makeIndices(Call call, const Rows &rows, int64_t rank,
                           int64_t shift) {
  Dims flat;
  for (const Dims &row : rows)
    for (int64_t index : row)
      flat.push_back(index - shift);
  return call.make(Element::I64, {static_cast<int64_t>(rows.size()), rank},
                   flat);
}

static void expectSinglePassResult(const Rows &inputs, const Rows &outputs) {
  std::vector<float> backprop(outputs.size());
  std::vector<float> expected(inputs.size());
  size_t claimed = 0;
  for (size_t row = 0; row < inputs.size() && claimed < outputs.size(); ++row) {
    if (inputs[row] == outputs[claimed]) {
      expected[row] = backprop[claimed] = static_cast<float>(claimed + 1);
      ++claimed;
    }
  }

  Runner runner(4);
  auto rank = static_cast<int64_t>(inputs[0].size());
  auto body = [&](Call call) {
    Tensor *gradient = call.make(
        Element::F32, {static_cast<int64_t>(backprop.size())}, backprop);
    Tensor *all = makeIndices(call, inputs, rank, 0);
    Tensor *start = call.make(Element::I64, {rank}, Dims(rank, 3));
    Tensor *kept = makeIndices(call, outputs, rank, 3);
    TRY(spoolSparseSliceGrad(call.context, "grad", gradient, all, start, kept,
                             call.outputs));
    call.release(gradient, all, start, kept);
    return 0;
  };
  CallResult result = run(runner, body, 1);
  ASSERT_EQ(result.code, claimed == outputs.size() ? 0 : kInternal);
  if (result.code == 0)
    EXPECT_EQ(getValues<float>(result.outputs[0]), expected);
}

TEST(SparseSliceGrad, MatchesASinglePassInAnyOrder) {
  std::mt19937 engine(1);
  for (int64_t rank : {1, 2, 3, 4}) {
    // The small range repeats each index many times.
    for (int64_t range : {5, 100000}) {
      Rows inputs(40000, Dims(rank));
      for (Dims &row : inputs)
        for (int64_t &index : row)
          index = static_cast<int64_t>(engine() % range);
      for (bool sorted : {false, true}) {
        if (sorted)
          std::sort(inputs.begin(), inputs.end());
        Rows outputs;
        std::sample(inputs.begin(), inputs.end(), std::back_inserter(outputs),
                    inputs.size() / 3, engine);
        expectSinglePassResult(inputs, outputs);
        std::swap(outputs.front(), outputs.back());
        expectSinglePassResult(inputs, outputs);
      }
    }
  }
}
