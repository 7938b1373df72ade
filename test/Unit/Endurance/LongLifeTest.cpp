//===- LongLifeTest.cpp - Memory stays flat -------------------------------===//

#include "../Compiler/Harness.h"
#include "Allocations.h"

#include "spool/Runtime/Host/Symbols.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"

#include <fstream>

using namespace spool;
using namespace spool::test;
using llvm::cantFail;

namespace {
struct Usage {
  int64_t objects = countLiveObjects();
  int64_t heapBytes = countHeapBytes();
  int64_t residentBytes = 0;
  /// The code of a model has some of its own.
  int64_t mappings = 0;

  Usage() {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    residentBytes = pages * llvm::sys::Process::getPageSizeEstimate();
    std::ifstream maps("/proc/self/maps");
    mappings = std::count(std::istreambuf_iterator(maps), {}, '\n');
  }
};
} // namespace

/// The first tenth of the rounds may fill pools and caches.
static void expectFlatMemory(int64_t rounds,
                             llvm::function_ref<void(int64_t)> play) {
  int64_t round = 0;
  for (; round < rounds / 10; ++round)
    play(round);
  Usage before;
  for (; round < rounds && !testing::Test::HasFailure(); ++round)
    play(round);
  Usage after;
  llvm::outs() << "after " << rounds / 10 << " and " << rounds
               << " rounds: objects " << before.objects << ", " << after.objects
               << "; heap bytes " << before.heapBytes << ", " << after.heapBytes
               << "; resident bytes " << before.residentBytes << ", "
               << after.residentBytes << "; mappings " << before.mappings
               << ", " << after.mappings << '\n';
  llvm::outs().flush();
  EXPECT_LE(after.objects, before.objects);
  EXPECT_LE(after.heapBytes, before.heapBytes + (256 << 10));
  // The sanitizer holds on to what is freed.
  if (isRuntimeSanitized())
    return;
  EXPECT_LE(after.residentBytes, before.residentBytes + (4 << 20));
  EXPECT_LE(after.mappings, before.mappings + 4);
}

TEST(LongLife, CallsOfWhichOneInTenFails) {
  constexpr CallLimits kUsual{1 << 20, 3600};
  auto lists = compile(kSized, getOptions("promoted_list", kUsual));
  auto arrays = compile(kSized, getOptions("ragged_array", kUsual));
  auto counter = compile(kSteps, getOptions("variable", kUsual));
  int64_t count = 0;
  expectFlatMemory(100'000, [&](int64_t round) {
    if (round % 10 != 0) {
      for (CompiledModel *model : {lists.get(), arrays.get()})
        EXPECT_EQ(call(*model, 1 + round % 500), "1");
      EXPECT_EQ(call(*counter, 1), std::to_string(++count));
      return;
    }
    EXPECT_EQ(call(*lists, 0), "InvalidArgument");
    EXPECT_EQ(call(*arrays, 100'000), "ResourceExhausted");
    cantFail(counter->setLimits({0, 1e-9}));
    EXPECT_EQ(call(*counter, 100), "DeadlineExceeded");
    cantFail(counter->setLimits(kUsual));
  });
}

static int64_t getRounds() {
  const char *text = std::getenv("SPOOL_ROUNDS");
  int64_t rounds = 0;
  return text && llvm::to_integer(text, rounds) ? rounds : 50;
}

TEST(LongLife, CompilingAndDroppingAModel) {
  CompileOptions decay = getOptions("", {0, 3600}), refused = decay;
  decay.entry.fetches = {"path", "slope"};
  refused.entry.fetches = {"absent"};
  constexpr const char *kGraph =
      SPOOL_INPUTS "/../../../../examples/decay/graph.pb";
  auto start = std::make_shared<std::array<float, 2>>(std::array{8.F, 4.F});
  expectFlatMemory(getRounds(), [&](int64_t round) {
    auto outputs =
        cantFail(compile(kGraph, decay)->call({{DType::Float32, {2}, start}}));
    EXPECT_EQ(outputs.size(), 2U);
    EXPECT_TRUE(
        llvm::errorToBool(CompiledModel::compile(kGraph, refused).takeError()));
    // Both measurements follow this, since MLIR remembers the last compilation.
    if (round % 5 == 4)
      EXPECT_EQ(call(*compile(kSteps, getOptions("rows")), 10), "10");
  });
}

TEST(LongLife, OpeningAndDroppingALibrary) {
  CompileOptions options = getOptions("rows", {0, 3600});
  TemporaryLibrary library(kSteps, options);
  expectFlatMemory(getRounds(), [&](int64_t) {
    EXPECT_EQ(call(*compile(library.getPath(), options), 10), "10");
  });
}
