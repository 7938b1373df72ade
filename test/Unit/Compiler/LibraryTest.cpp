//===- LibraryTest.cpp - Libraries through the embedding API --------------===//

#include "spool/Compiler/WriteLibrary.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>

using namespace spool;
using llvm::cantFail;

namespace {
class Library : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("spool-test", folder));
  }
  void TearDown() override {
    EXPECT_FALSE(llvm::sys::fs::remove_directories(folder));
  }

  /// Always writes to the same path.
  std::unique_ptr<CompiledModel> writeAndOpen(llvm::StringRef model) {
    CompileOptions options;
    options.entry.feedDeclaredInputs = true;
    LibraryOptions library;
    library.path = (folder + "/libmodel.so").str();
    cantFail(writeLibrary(model, options, library));
    EXPECT_TRUE(isLibraryFile(library.path));
    return cantFail(CompiledModel::compile(library.path, options));
  }

  llvm::SmallString<128> folder;
};
} // namespace

static TensorData count(CompiledModel &model, int32_t step) {
  TensorData steps{DType::Int32, {1}, std::make_shared<int32_t>(step)};
  return cantFail(model.call(steps)).at(0);
}

static int32_t read(const TensorData &total) {
  return *static_cast<int32_t *>(total.data.get());
}

TEST_F(Library, KeepsVariablesUntilReset) {
  auto model = writeAndOpen(SPOOL_INPUTS "/counter.mlir");
  EXPECT_TRUE(model->hasVariables());
  EXPECT_EQ(read(count(*model, 1)), 102);
  EXPECT_EQ(read(count(*model, 4)), 110);
  model->resetVariables();
  EXPECT_EQ(read(count(*model, 1)), 102);
}

TEST_F(Library, StaysLoadedForItsOutputs) {
  TensorData total = count(*writeAndOpen(SPOOL_INPUTS "/counter.mlir"), 1);
  EXPECT_EQ(read(total), 102);
}

TEST_F(Library, OpensTheNewFileAtAPathThatIsInUse) {
  auto old = writeAndOpen(SPOOL_INPUTS "/counter.mlir");
  auto replacement = writeAndOpen(SPOOL_INPUTS "/running-sum.mlir");
  EXPECT_EQ(replacement->getInputs()[0].describeType(), "float32[?, 64]");
  EXPECT_FALSE(replacement->hasVariables());
  EXPECT_EQ(read(count(*old, 1)), 102);
}
