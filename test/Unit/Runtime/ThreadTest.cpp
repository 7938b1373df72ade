//===- ThreadTest.cpp - Parallel loops ------------------------------------===//

#include "../../../lib/Runtime/Core/CPUCount.h"
#include "Harness.h"

#include "spool/Runtime/Host/LibraryImage.h"

#include <atomic>
#include <filesystem>
#include <fstream>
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

/// Runs a loop of `count` shares, none of which ends until all have started.
static std::set<std::thread::id> gather(Runner &runner, int count) {
  std::set<std::thread::id> threads;
  std::mutex mutex;
  std::atomic<int> arrived = 0;
  run(runner, [&](Call call) {
    parallelFor(call, count, [&](int64_t, int64_t) {
      for (++arrived; arrived < count;)
        std::this_thread::yield();
      std::lock_guard lock(mutex);
      threads.insert(std::this_thread::get_id());
    });
    return 0;
  });
  return threads;
}

TEST(Threads, RunnersShareTheirWorkers) {
  Runner first(3), second(3), capped(2);
  std::set<std::thread::id> threads = gather(first, 3);
  EXPECT_EQ(threads.size(), 3U);
  EXPECT_EQ(gather(second, 3), threads);

  std::set<std::thread::id> seen;
  std::mutex mutex;
  run(capped, [&](Call call) {
    parallelFor(call, 64, [&](int64_t, int64_t) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      std::lock_guard lock(mutex);
      seen.insert(std::this_thread::get_id());
    });
    return 0;
  });
  EXPECT_LE(seen.size(), 2U);
}

TEST(Threads, ACallDoesNotWaitForBusyWorkers) {
  constexpr int kThreads = 64;
  Runner busy(kThreads), other(kThreads);
  std::atomic<int> arrived = 0, visits = 0;
  std::atomic<bool> mayEnd = false;
  std::thread holder([&] {
    run(busy, [&](Call call) {
      parallelFor(call, kThreads, [&](int64_t, int64_t) {
        for (++arrived; !mayEnd;)
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
      });
      return 0;
    });
  });
  while (arrived < kThreads)
    std::this_thread::yield();
  run(other, [&](Call call) {
    parallelFor(call, 100, [&](int64_t begin, int64_t end) {
      visits += static_cast<int>(end - begin);
    });
    return 0;
  });
  mayEnd = true;
  holder.join();
  EXPECT_EQ(visits, 100);
}

TEST(Threads, TheQuotaIsTheLeastOfTheControlGroups) {
  namespace fs = std::filesystem;
  using Files = std::vector<std::pair<std::string, std::string>>;
  auto read = [](const std::string &groups, Files files) {
    std::string root = testing::TempDir() + "quota" + std::to_string(getpid());
    files.emplace_back("../../../proc/self/cgroup", groups);
    for (const auto &[name, text] : files) {
      fs::path path =
          (fs::path(root) / "sys/fs/cgroup" / name).lexically_normal();
      fs::create_directories(path.parent_path());
      std::ofstream(path) << text;
    }
    fs::create_directories(root + "/sys/fs/cgroup");
    unsigned quota = runtime::readCPUQuota(root.c_str());
    fs::remove_all(root);
    return quota;
  };
  EXPECT_EQ(read("", {}), 0U);
  EXPECT_EQ(read("0::/\n", {{"cpu.max", "max 100000\n"}}), 0U);
  EXPECT_EQ(read("0::/\n", {{"cpu.max", "150000 100000\n"}}), 2U);
  EXPECT_EQ(read("0::/pod/box\n", {{"pod/cpu.max", "300000 100000\n"},
                                   {"pod/box/cpu.max", "800000 100000\n"}}),
            3U);
  std::string older = "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n";
  EXPECT_EQ(read(older, {{"cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
                         {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            1U);
  EXPECT_EQ(read(older, {{"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                         {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            0U);
}

TEST(Threads, EightShareAnInstanceOfALibrary) {
  using namespace spool::abi;
  constexpr int64_t kThreads = 8, kCalls = 200, kZero = 0;
  SpoolTensorSpec output{"count", SPOOL_INT64, 0, nullptr};
  SpoolTensor initial{SPOOL_INT64, 0, nullptr, &kZero, nullptr};
  LibraryImage image{};
  image.library.target = "cpu";
  SpoolSignature signature{"", 0, nullptr, 1, &output, 0};
  StateUse use{0, true};
  SignatureCode code{nullptr, 1, &use};
  image.library.numSignatures = image.library.numVariables = 1;
  image.library.signatures = &signature;
  image.code = &code;
  image.initialValues = &initial;
  code.entryPoint = [](Context *context, Tensor *const *inputs,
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
