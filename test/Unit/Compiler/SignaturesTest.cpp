//===- SignaturesTest.cpp - Signatures over one state ---------------------===//

#include "Harness.h"

#include <set>
#include <sys/wait.h>
#include <thread>

using namespace spool;
using namespace spool::test;
using llvm::cantFail;

constexpr const char *kLedger = SPOOL_INPUTS "/ledger.mlir";

namespace {
enum class Form : uint8_t { InMemory, Library };

class Signatures : public testing::TestWithParam<Form> {
protected:
  void SetUp() override {
    CompileOptions options = getOptions("add");
    if (GetParam() == Form::Library) {
      LibraryOptions more;
      more.keepsVariables = true;
      for (const char *key : {"scaled", "mark", "draw"})
        more.moreEntries.push_back(getOptions(key).entry);
      library.emplace(kLedger, options, more);
    }
    model = cantFail(
        LoadedModel::open(library ? library->getPath() : kLedger, options));
  }

  std::unique_ptr<CompiledModel> get(const char *key) {
    return cantFail(model->compile(getOptions(key).entry));
  }
  std::vector<int64_t> read(const std::string &name) {
    TensorData value = cantFail(model->getVariables(name)).at(0);
    auto *first = static_cast<int64_t *>(value.data.get());
    return {first, first + value.getNumElements()};
  }

  std::optional<TemporaryLibrary> library;
  std::shared_ptr<LoadedModel> model;
};
} // namespace

INSTANTIATE_TEST_SUITE_P(, Signatures,
                         testing::Values(Form::InMemory, Form::Library));

TEST_P(Signatures, ShareTheirVariables) {
  EXPECT_EQ(model->getSignatureKeys(),
            std::vector<std::string>({"add", "scaled", "mark", "draw"}));
  auto scaled = get("scaled");
  EXPECT_EQ(call(*scaled, 1), "201");
  EXPECT_EQ(call(*get("add"), 5), "105");
  EXPECT_EQ(call(*scaled, 1), "211");
  EXPECT_EQ(read("total").at(0), 105);
  model->resetVariables();
  model.reset();
  EXPECT_EQ(call(*scaled, 1), "201");
}

TEST_P(Signatures, SeeVariablesThatAreSet) {
  ASSERT_EQ(model->listVariables().size(), 3U);
  auto scaled = get("scaled");
  EXPECT_EQ(read("gain").at(0), 2);
  for (int64_t gain : {3, 4}) {
    cantFail(model->setVariables({"gain"}, makeScalar(gain)));
    EXPECT_EQ(call(*scaled, 0), std::to_string(100 * gain));
  }
  cantFail(model->setVariables({"total"}, makeScalar(1)));
  EXPECT_EQ(call(*scaled, 0), "4");

  EXPECT_EQ(toString(model->setVariables({"gain", "table"},
                                         {makeScalar(9), makeScalar(9)})),
            "InvalidArgument: variable 'table' must be int64[4096, 8], but got "
            "int64[]");
  EXPECT_EQ(toString(model->setVariables({"loss"}, makeScalar(9))).substr(0, 8),
            "NotFound");
  EXPECT_EQ(call(*scaled, 0), "4");
}

TEST_P(Signatures, NeverSeeHalfOfWhatIsSet) {
  auto scaled = get("scaled");
  std::thread setter([&] {
    for (int round = 0; round < 2000; ++round)
      cantFail(model->setVariables(
          {"gain", "total"},
          {makeScalar(round % 2 ? 4 : 8), makeScalar(round % 2 ? 50 : 25)}));
  });
  for (int round = 0; round < 2000; ++round)
    EXPECT_EQ(call(*scaled, 0), "200");
  setter.join();
}

TEST_P(Signatures, UpdateInPlaceAndUndoThatOnFailure) {
  auto mark = get("mark");
  // The variable takes five times as much.
  cantFail(mark->setLimits({50'000, 0}));
  EXPECT_EQ(call(*mark, 2), "1");
  std::vector<int64_t> before = read("table");
  EXPECT_EQ(call(*mark, -3), "OutOfRange");
  EXPECT_EQ(call(*mark, 4096), "ResourceExhausted");
  cantFail(mark->setLimits({1'000'000, 0}));
  EXPECT_EQ(call(*mark, -100'000), "OutOfRange");
  cantFail(mark->setLimits({0, 0.01}));
  EXPECT_EQ(call(*mark, kEndless), "DeadlineExceeded");
  EXPECT_EQ(read("table"), before);
  cantFail(mark->setLimits({}));
  EXPECT_EQ(call(*mark, 4097), "3");
  model->resetVariables();
  EXPECT_EQ(call(*mark, 1), "1");
}

TEST_P(Signatures, DrawAfreshInEachCallAndProcess) {
  auto draw = get("draw");
  std::set<std::string> seen{call(*draw, 0), call(*draw, 0),
                             call(*get("draw"), 0)};
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  if (fork() == 0) {
    std::string text = call(*draw, 0);
    _exit(write(ends[1], text.data(), text.size()) < 0);
  }
  char text[128] = {};
  EXPECT_GT(::read(ends[0], text, sizeof(text) - 1), 0);
  wait(nullptr);
  close(ends[0]);
  close(ends[1]);
  seen.insert({text, call(*draw, 0)});
  EXPECT_EQ(seen.size(), 5U);
}

TEST(Libraries, KeepOnlyTheVariablesThatASignatureAssigns) {
  LibraryOptions more;
  more.moreEntries = {getOptions("add").entry};
  TemporaryLibrary library(kLedger, getOptions("scaled"), more);
  auto model = cantFail(LoadedModel::open(library.getPath()));
  ASSERT_EQ(model->listVariables().size(), 1U);
  EXPECT_EQ(call(*cantFail(model->compile(getOptions("add").entry)), 1), "101");
  EXPECT_EQ(call(*cantFail(model->compile(getOptions("scaled").entry)), 0),
            "202");
  EXPECT_NE(toString(model->setVariables({"gain"}, makeScalar(3)))
                .find("--keep-variables"),
            std::string::npos);
}
