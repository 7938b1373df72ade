//===- Harness.h - Call functions from a number to a number -----*- C++ -*-===//

#ifndef SPOOL_TEST_UNIT_COMPILER_HARNESS_H
#define SPOOL_TEST_UNIT_COMPILER_HARNESS_H

#include "spool/Compiler/WriteLibrary.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>

namespace spool::test {

constexpr const char *kSized = SPOOL_INPUTS "/sized.mlir";
constexpr const char *kSteps = SPOOL_INPUTS "/steps.mlir";
/// More steps than any test outlives.
constexpr int64_t kEndless = int64_t{1} << 62;

inline CompileOptions getOptions(const char *function, CallLimits limits = {}) {
  CompileOptions options;
  options.entry.feedDeclaredInputs = true;
  options.entry.signature = function;
  options.threads = 3;
  options.limits = limits;
  return options;
}

inline std::unique_ptr<CompiledModel> compile(llvm::StringRef path,
                                              const CompileOptions &options) {
  return llvm::cantFail(CompiledModel::compile(path, options));
}

/// A shared library in a folder that lasts as long as this does.
class TemporaryLibrary {
public:
  TemporaryLibrary(llvm::StringRef model, const CompileOptions &options,
                   LibraryOptions more = {})
      : library(std::move(more)) {
    EXPECT_FALSE(llvm::sys::fs::createUniqueDirectory("spool-test", folder));
    library.path = (folder + "/libmodel.so").str();
    llvm::cantFail(writeLibrary(model, options, library));
  }
  TemporaryLibrary(const TemporaryLibrary &) = delete;
  ~TemporaryLibrary() {
    EXPECT_FALSE(llvm::sys::fs::remove_directories(folder));
  }

  const std::string &getPath() const { return library.path; }

private:
  llvm::SmallString<128> folder;
  LibraryOptions library;
};

inline TensorData makeScalar(int64_t number) {
  return {DType::Int64, {}, std::make_shared<int64_t>(number)};
}

/// The first output as it prints, or the error's code.
inline std::string call(CompiledModel &model, int64_t number) {
  auto outputs = model.call(makeScalar(number));
  if (!outputs) {
    std::string message = llvm::toString(outputs.takeError());
    return message.substr(0, message.find(':'));
  }
  std::string text;
  llvm::raw_string_ostream os(text);
  outputs->front().print(os);
  return text;
}

} // namespace spool::test

#endif // SPOOL_TEST_UNIT_COMPILER_HARNESS_H
