//===- ThreadTest.cpp - Parallel loops ------------------------------------===//

#include "Harness.h"

#include "spool/Runtime/LibraryImage.h"

#include <atomic>
#include <limits>
#include <mutex>
#include <set>
#include <thread>

using namespace spool;
using namespace spool::test;

static void parallelFor(Call call, int64_t count,
                        std::function<void(int64_t, int64_t)> body) {
  auto thunk = [](void *captures, int64_t begin, int64_t end) {
    (*static_cast<decltype(body) *>(captures))(begin, end);
  };
  spool::abi::spoolParallelFor(call.context, count, thunk, &body);
}

static bool flushesDenormals() {
  volatile float smallest = std::numeric_limits<float>::min();
  volatile float half = smallest / 2;
  return half == 0;
}

TEST(Threads, PiecesAreFixedAndEven) {
  using Shares = std::set<std::pair<int64_t, int64_t>>;
  auto getShares = [&](int64_t count) {
    Runner runner(3);
    Shares shares;
    std::mutex mutex;
    run(runner, [&](Call call) {
      parallelFor(call, count, [&](int64_t begin, int64_t end) {
        std::lock_guard lock(mutex);
        shares.emplace(begin, end);
      });
      return 0;
    });
    return shares;
  };
  EXPECT_EQ(getShares(0), Shares());
  EXPECT_EQ(getShares(2), Shares({{0, 1}, {1, 2}}));
  Shares many{{0, 3}};
  for (int64_t begin = 3; begin < 97; begin += 2)
    many.emplace(begin, begin + 2);
  EXPECT_EQ(getShares(97), many);
}

TEST(Threads, AThreadThatIsHeldUpLosesItsShare) {
  constexpr int64_t kCount = 16;
  for (int round = 0; round < 4; ++round) {
    Runner runner(2);
    std::atomic<int64_t> started = 0, done = 0;
    run(runner, [&](Call call) {
      parallelFor(call, kCount, [&](int64_t begin, int64_t end) {
        if (started++ == round / 2)
          while (done + end - begin < kCount)
            std::this_thread::yield();
        done += end - begin;
      });
      return 0;
    });
    EXPECT_EQ(done, kCount);
  }
}

TEST(Threads, NestedAndConcurrentLoopsVisitEachIndexOnce) {
  constexpr int64_t kRounds = 2000;
  Runner runner(4);
  auto countVisits = [&] {
    std::vector<int64_t> visits(35);
    run(runner, [&](Call call) {
      for (int64_t round = 0; round < kRounds; ++round)
        parallelFor(call, 7, [&](int64_t firstRow, int64_t lastRow) {
          for (int64_t row = firstRow; row < lastRow; ++row)
            parallelFor(call, 5, [&](int64_t begin, int64_t end) {
              for (int64_t column = begin; column < end; ++column)
                ++visits[row * 5 + column];
            });
        });
      return 0;
    });
    EXPECT_EQ(visits, std::vector<int64_t>(35, kRounds));
  };
  std::thread other(countVisits);
  countVisits();
  other.join();
}

TEST(Threads, WorkersWakeAndFlushDenormalsLikeTheCaller) {
  Runner runner(2);
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> arrived = 0;
    run(runner, [&](Call call) {
      // Neither share ends until both have started, so a worker must run one.
      parallelFor(call, 2, [&](int64_t begin, int64_t) {
        EXPECT_TRUE(flushesDenormals());
        for (++arrived; arrived < 2;)
          std::this_thread::yield();
        // Each thread in turn is left waiting long enough to fall asleep.
        if (begin == round % 2)
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
      });
      return 0;
    });
    EXPECT_FALSE(flushesDenormals());
  }
}

TEST(Threads, EightShareAnInstanceOfALibrary) {
  using namespace spool::abi;
  constexpr int64_t kThreads = 8, kCalls = 200, kZero = 0;
  SpoolTensorSpec output{"count", SPOOL_INT64, 0, nullptr};
  SpoolTensor initial{SPOOL_INT64, 0, nullptr, &kZero, nullptr};
  LibraryImage image{};
  image.library.target = "cpu";
  image.library.numOutputs = image.library.numVariables = 1;
  image.library.outputs = &output;
  image.initialValues = &initial;
  image.entryPoint = [](Context *context, Tensor *const *inputs,
                        Tensor **outputs) {
    int64_t count = *static_cast<int64_t *>(inputs[0]->data) + 1;
    for (int index : {0, 1})
      outputs[index] = Call{context, inputs, outputs}.make<int64_t>(
          Element::I64, {}, {count});
    return 0;
  };
  SpoolModel *model = nullptr;
  ASSERT_EQ(spoolLibraryCreate(&image.library, nullptr, &model, nullptr), 0);
  auto count = [&] {
    SpoolLimits limits{1 << 20, 3600};
    EXPECT_EQ(spoolLibrarySetLimits(model, &limits, nullptr), 0);
    SpoolTensor result{};
    EXPECT_EQ(spoolLibraryCall(model, nullptr, 0, &result, 1, nullptr), 0);
    int64_t value = *static_cast<const int64_t *>(result.data);
    spoolLibraryRelease(&result);
    return value;
  };
  std::vector<std::thread> threads(kThreads);
  for (std::thread &thread : threads)
    thread = std::thread([&] {
      for (int64_t call = 0; call < kCalls; ++call)
        count();
    });
  for (std::thread &thread : threads)
    thread.join();
  EXPECT_EQ(count(), kThreads * kCalls + 1);
  spoolLibraryDestroy(model);
}
