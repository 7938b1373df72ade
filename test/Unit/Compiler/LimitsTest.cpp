//===- LimitsTest.cpp - Memory limits and timeouts ------------------------===//

#include "Harness.h"

#include <cmath>
#include <future>
#include <sys/wait.h>
#include <unistd.h>

using namespace spool;
using namespace spool::test;
using llvm::cantFail;

constexpr CallLimits kOneMegabyte{1 << 20, 0};
/// Only calls that never end get this, so that a busy machine fails no test.
constexpr CallLimits kShortTime{0, 0.02};
constexpr CallLimits kLongTime{0, 3600};

TEST(MemoryLimit, FailsAHugeContainerInEveryForm) {
  for (const char *function :
       {"promoted_list", "slab_list", "ragged_list", "slab_array",
        "ragged_array", "array_written_at", "list_set_at"}) {
    for (bool optimize : {true, false}) {
      SCOPED_TRACE(std::string(function) + (optimize ? "" : " -O0"));
      CompileOptions options = getOptions(function, kOneMegabyte);
      options.cpu.optimize = optimize;
      auto model = compile(kSized, options);
      for (int64_t size : {int64_t{500'000}, int64_t{INT32_MAX} - 1,
                           int64_t{INT32_MAX}, int64_t{1} << 60, INT64_MAX}) {
        EXPECT_EQ(call(*model, size), "ResourceExhausted") << size;
        EXPECT_EQ(call(*model, 1000), "1");
      }
      cantFail(model->setLimits({}));
      EXPECT_EQ(call(*model, INT64_MAX), "ResourceExhausted");
      EXPECT_EQ(call(*model, 500'000), "1");
    }
  }
}

TEST(MemoryLimit, IsNotSpentOnAListsOwnLimit) {
  auto model = compile(kSized, getOptions("pushes", kOneMegabyte));
  EXPECT_EQ(call(*model, 1000), "1");
  EXPECT_EQ(call(*model, kEndless), "ResourceExhausted");
}

TEST(MemoryLimit, DoesNotDependOnWhatEarlierCallsLeftInThePool) {
  auto model = compile(kSized, getOptions("promoted_list"));
  EXPECT_EQ(call(*model, 500'000), "1");
  cantFail(model->setLimits(kOneMegabyte));
  EXPECT_EQ(call(*model, 500'000), "ResourceExhausted");
  for (int64_t size = 5000; size < 25'000; size += 1000)
    EXPECT_EQ(call(*model, size), "1") << size;
}

TEST(MemoryLimit, CountsAnOutputOnlyUntilItsCallEnds) {
  auto model = compile(kSteps, getOptions("scalar", {4096, 0}));
  std::vector<std::vector<TensorData>> kept;
  for (int round = 0; round < 100; ++round) {
    auto outputs = model->call(makeScalar(1));
    ASSERT_TRUE(!!outputs) << llvm::toString(outputs.takeError());
    kept.push_back(*outputs);
  }
  kept.clear();
  EXPECT_EQ(call(*model, 1), "1");
}

TEST(Timeout, EndsEveryKindOfLoop) {
  for (const char *function : {"scalar", "rows", "kernels"}) {
    auto model = compile(kSteps, getOptions(function, kShortTime));
    EXPECT_EQ(call(*model, kEndless), "DeadlineExceeded") << function;
    // The checks of `rows` get through this many, and leave it to the threads.
    cantFail(model->setLimits({0, 0.3}));
    if (function != std::string("scalar"))
      EXPECT_EQ(call(*model, 100'000'000), "DeadlineExceeded") << function;
    cantFail(model->setLimits(kLongTime));
    EXPECT_EQ(call(*model, 5), "5") << function;
  }
}

TEST(Timeout, FailsALateCallThatHasNoLoopToLeave) {
  auto model = compile(kSized, getOptions("slab_list", {0, 1e-9}));
  EXPECT_EQ(call(*model, 1), "DeadlineExceeded");
}

TEST(Timeout, LeavesTheVariablesAlsoInALibrary) {
  TemporaryLibrary library(kSteps, getOptions("variable"));
  for (const char *path : {kSteps, library.getPath().c_str()}) {
    auto model = compile(path, getOptions("variable", kShortTime));
    EXPECT_EQ(call(*model, kEndless), "DeadlineExceeded");
    cantFail(model->setLimits({0, INFINITY}));
    EXPECT_EQ(call(*model, 2), "2");
    cantFail(model->setLimits({1, 0}));
    EXPECT_EQ(call(*model, 1), "ResourceExhausted");
    cantFail(model->setLimits({0, 1e-9}));
    EXPECT_EQ(call(*model, 0), "DeadlineExceeded");
    cantFail(model->setLimits({}));
    EXPECT_EQ(call(*model, 3), "5");
    for (CallLimits invalid : {CallLimits{-1, 0}, {0, -1}, {0, NAN}})
      EXPECT_EQ(llvm::toString(model->setLimits(invalid)).find("InvalidArg"),
                0U);
  }
}

TEST(Timeout, ReachesOnlyItsOwnCall) {
  auto model = compile(kSteps, getOptions("scalar", kLongTime));
  // A busy machine may start the patient call late, under the short timeout.
  std::string outcome;
  for (int attempt = 0; attempt < 20 && outcome != "Cancelled"; ++attempt) {
    cantFail(model->setLimits(kLongTime));
    auto patient =
        std::async(std::launch::async, call, std::ref(*model), kEndless);
    auto hasEnded = [&] {
      return patient.wait_for(std::chrono::milliseconds(50)) ==
             std::future_status::ready;
    };
    ASSERT_FALSE(hasEnded());
    cantFail(model->setLimits(kShortTime));
    EXPECT_EQ(call(*model, kEndless), "DeadlineExceeded");
    while (!hasEnded())
      model->cancel();
    outcome = patient.get();
  }
  EXPECT_EQ(outcome, "Cancelled");
}

TEST(Timeout, HoldsInTheChildOfAFork) {
  auto model = compile(kSteps, getOptions("kernels", kShortTime));
  EXPECT_EQ(call(*model, kEndless), "DeadlineExceeded");
  pid_t child = fork();
  if (child == 0)
    _exit(call(*model, kEndless) == "DeadlineExceeded" ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
