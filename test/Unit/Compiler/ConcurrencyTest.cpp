//===- ConcurrencyTest.cpp - Eight threads on one model -------------------===//
//
// These also run under ThreadSanitizer.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include "spool/Runtime/Host/Symbols.h"

#include <atomic>
#include <thread>

using namespace spool;
using namespace spool::test;
using llvm::cantFail;

constexpr int kThreads = 8;

static void onEachThread(llvm::function_ref<void(int thread)> work) {
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread)
    threads.emplace_back(work, thread);
  for (std::thread &thread : threads)
    thread.join();
}

TEST(Concurrency, GeneratedCodeIsInstrumentedIfTheRuntimeIs) {
  std::string code;
  llvm::raw_string_ostream os(code);
  CompileOptions options = getOptions("slab_list");
  options.cpu.printAfter = "llvm-ir";
  options.cpu.printStream = &os;
  compile(kSized, options);
  EXPECT_EQ(llvm::StringRef(code).contains("call void @__tsan_write"),
            isRuntimeThreadSanitized());
}

TEST(Concurrency, CallsShareThePoolOfThreads) {
  for (const char *function : {"rows", "kernels"}) {
    auto model = compile(kSteps, getOptions(function));
    onEachThread([&](int thread) {
      for (int steps = 0; steps < 24; steps += 3) {
        EXPECT_EQ(call(*model, steps), std::to_string(steps)) << function;
        // Now and then the workers fall asleep.
        std::this_thread::sleep_for(std::chrono::milliseconds(thread));
      }
    });
  }
}

TEST(Concurrency, CallsKeepTheirContainersApart) {
  for (const char *function : {"pushes", "promoted_list", "ragged_array"}) {
    auto model = compile(kSized, getOptions(function, {4 << 20, 0}));
    onEachThread([&](int thread) {
      for (int round = 0; round < 10; ++round) {
        EXPECT_EQ(call(*model, 1 + 5000 * thread), "1");
        if (round == thread)
          EXPECT_EQ(call(*model, INT32_MAX), "ResourceExhausted");
      }
    });
  }
}

TEST(Concurrency, OutputsAreDroppedOnOtherThreads) {
  auto model = compile(SPOOL_INPUTS "/running-sum.mlir", getOptions("main"));
  std::vector<float> ones(size_t{100} * 64, 1);
  TensorData rows{
      DType::Float32, {100, 64}, {std::shared_ptr<void>(), ones.data()}};
  std::mutex mutex;
  TensorData passedOn = cantFail(model->call(rows)).front();
  onEachThread([&](int) {
    for (int round = 0; round < 100; ++round) {
      TensorData sums = cantFail(model->call(rows)).front();
      {
        std::lock_guard lock(mutex);
        std::swap(sums, passedOn);
      }
      EXPECT_EQ(static_cast<float *>(sums.data.get())[ones.size() - 1], 100);
    }
  });
}

TEST(Concurrency, CancellingAndTimeoutsMeetCallsAtAnyPoint) {
  for (const char *function : {"scalar", "rows", "kernels"}) {
    auto model = compile(kSteps, getOptions(function, {0, 0.01}));
    onEachThread([&](int thread) {
      for (int round = 0; round < 12; ++round) {
        bool ends = (round + thread) % 3 != 0;
        std::string outcome = call(*model, ends ? 20 : kEndless);
        EXPECT_TRUE(outcome == "Cancelled" || outcome == "DeadlineExceeded" ||
                    (ends && outcome == "20"))
            << function << " gave " << outcome;
        if (thread == 0)
          model->cancel();
        if (thread == 1)
          cantFail(model->setLimits({0, 0.002 * (round + 1)}));
      }
    });
    cantFail(model->setLimits({}));
    EXPECT_EQ(call(*model, 20), "20");
  }
}

TEST(Concurrency, VariablesCountOnlyTheCallsThatSucceed) {
  auto model = compile(kSteps, getOptions("variable", {0, 0.005}));
  std::atomic<int> successes = 0;
  onEachThread([&](int thread) {
    for (int round = 0; round < 100; ++round) {
      std::string outcome = call(*model, round == thread ? kEndless : 1);
      successes += outcome != "Cancelled" && outcome != "DeadlineExceeded";
      if (round % 10 == thread)
        model->cancel();
    }
  });
  cantFail(model->setLimits({}));
  EXPECT_GT(successes, 0);
  EXPECT_EQ(call(*model, 0), std::to_string(successes));

  onEachThread([&](int thread) {
    for (int round = 0; round < 100; ++round)
      if (call(*model, 0); thread == 0)
        model->resetVariables();
  });
  EXPECT_EQ(call(*model, 1), "1");
}

/// LLVM's SPIR-V back end remembers the blocks of earlier compilations.
TEST(Concurrency, EarlierCompilationsLeaveOpenCLKernelsAlone) {
  auto printCode = [](const char *function) {
    std::string code;
    llvm::raw_string_ostream os(code);
    CompileOptions options = getOptions(function);
    options.target = {"opencl", "generic"};
    options.cpu.printAfter = "llvm";
    options.cpu.printStream = &os;
    compile(kSteps, options);
    return code;
  };
  std::string rows = printCode("rows"), kernels = printCode("kernels");
  for (int round = 0; round < 20; ++round) {
    EXPECT_TRUE(printCode("rows") == rows) << round;
    EXPECT_TRUE(printCode("kernels") == kernels) << round;
  }
}
