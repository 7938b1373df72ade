//===- RunnerTest.cpp - Memory, outputs and errors of a call --------------===//

#include "Harness.h"

#include "spool/Runtime/Host/Symbols.h"

using namespace spool;
using namespace spool::abi;
using namespace spool::test;

static int32_t returnVector(Call call) {
  call.outputs[0] = call.make<float>(Element::F32, {3}, {1, 2, 3});
  return 0;
}

TEST(Runner, OutputsOutliveTheRunnerWithoutACopy) {
  void *made = nullptr;
  CallResult result;
  {
    Runner runner(1);
    auto body = [&](Call call) {
      returnVector(call);
      made = call.outputs[0]->data;
      return 0;
    };
    result = run(runner, body, 1);
    run(runner, returnVector, 1);
  }
  EXPECT_EQ(result.outputs[0].data.get(), made);
  EXPECT_EQ(getValues<float>(result.outputs[0]), std::vector<float>({1, 2, 3}));
}

TEST(Runner, OutputsShareNothingWithInputsOrEachOther) {
  Runner runner(1);
  HostTensor input{Element::I32, {}, std::make_shared<int32_t>(7)};
  auto body = [](Call call) {
    returnVector(call);
    call.outputs[1] = call.outputs[0];
    call.outputs[2] = call.inputs[0];
    ++call.outputs[1]->object.references;
    ++call.outputs[2]->object.references;
    return 0;
  };
  CallResult result = run(runner, body, 3, {input});
  ASSERT_EQ(result.message, "");
  EXPECT_NE(result.outputs[0].data, result.outputs[1].data);
  EXPECT_EQ(getValues<float>(result.outputs[0]),
            getValues<float>(result.outputs[1]));
  EXPECT_NE(result.outputs[2].data, input.data);
  EXPECT_EQ(getValues<int32_t>(result.outputs[2]), std::vector<int32_t>{7});
}

TEST(Runner, ADroppedOutputIsUsedAgain) {
  if (isRuntimeSanitized())
    GTEST_SKIP() << "nothing is pooled";
  Runner runner(1);
  void *first = run(runner, returnVector, 1).outputs[0].data.get();
  EXPECT_EQ(run(runner, returnVector, 1).outputs[0].data.get(), first);
}

TEST(Runner, BuffersOfEverySizeAreAlignedAndApart) {
  Runner runner(1);
  CallResult result = run(runner, [](Call call) {
    std::vector<std::pair<Tensor *, std::vector<char>>> tensors;
    for (int64_t size = 0; size < 100000; size += 1 + size / 16) {
      std::vector<char> bytes(size, static_cast<char>(size));
      tensors.emplace_back(call.make(Element::I8, {size}, bytes), bytes);
    }
    for (auto &[tensor, bytes] : tensors) {
      EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor->data) % kAlignment, 0U);
      EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(),
                             static_cast<char *>(tensor->data)));
      call.release(tensor);
    }
    return 0;
  });
  EXPECT_EQ(result.message, "");
}

TEST(Runner, ImpossibleSizesAreErrors) {
  Runner runner(1);
  auto allocate = [&](const Dims &dims) {
    return run(runner,
               [&](Call call) {
                 Object *buffer = nullptr;
                 return spoolAllocate(call.context, "fill", encode(dims).data(),
                                      4, &buffer);
               })
        .code;
  };
  EXPECT_EQ(allocate({INT64_MAX / 2, 4}), kResourceExhausted);
  EXPECT_EQ(allocate({int64_t{1} << 50}), kResourceExhausted);
  EXPECT_EQ(allocate({0, -2}), kInvalidArgument);
  EXPECT_EQ(run(runner, returnVector, 1).code, 0);
}

TEST(Runner, FailureFillsInTheMessage) {
  Runner runner(1);
  CallResult result = run(
      runner,
      [](Call call) {
        call.make<float>(Element::F32, {1}, {1});
        return spoolFail(call.context, "gather", 11, "{} is not below {}", 2,
                         Dims{-5, 3}.data());
      },
      1);
  EXPECT_EQ(result.code, 11);
  EXPECT_EQ(result.message, "gather: -5 is not below 3");
  EXPECT_TRUE(result.outputs.empty());
}

TEST(Runner, ALeakIsAnErrorOnlyWhenSanitized) {
  Runner runner(1);
  CallResult result = run(runner, [](Call call) {
    call.make<float>(Element::F32, {1}, {1});
    return 0;
  });
  EXPECT_EQ(result.code, isRuntimeSanitized() ? kInternal : 0);
}

TEST(Runner, CancellingReachesOnlyCallsInProgress) {
  Runner runner(1);
  auto cancelAndPoll = [&](Call call) {
    runner.cancel();
    return call.context->cancelled;
  };
  EXPECT_EQ(run(runner, cancelAndPoll).code, 1);
  EXPECT_EQ(run(runner, [](Call call) { return call.context->cancelled; }).code,
            0);
}
