//===- ExtendingTest.cpp - The examples of CONTRIBUTING.md ----------------===//

#include "../../../examples/extending/Examples.h"

#include "spool/Compiler/Compiler.h"
#include "spool/Target/Common/JIT.h"
#include "spool/Target/Common/Session.h"

#include <gtest/gtest.h>

using namespace spool;
using llvm::cantFail;

static const std::vector<float> kAnswers = {1, 0, 10};

static std::unique_ptr<ModelSource> openParabola() {
  return cantFail(openPolynomialSource(SPOOL_INPUTS "/parabola.poly", nullptr));
}

static std::shared_ptr<void> makeInput() {
  return std::shared_ptr<float[]>(new float[3]{0, 1, 3});
}

static std::vector<float> getValues(const std::shared_ptr<void> &data) {
  auto *first = static_cast<float *>(data.get());
  return {first, first + 3};
}

TEST(Extending, AFrontEndCompilesAndRuns) {
  CompileOptions options;
  options.entry.feedDeclaredInputs = true;
  auto model = cantFail(CompiledModel::compile(*openParabola(), options));
  EXPECT_EQ(model->getOutputs()[0].name, "y");
  auto outputs = cantFail(model->call({{DType::Float32, {3}, makeInput()}}));
  EXPECT_EQ(getValues(outputs[0].data), kAnswers);

  options.entry.fetches = {"z"};
  EXPECT_EQ(
      toString(CompiledModel::compile(*openParabola(), options).takeError()),
      "NotFound: there is no output 'z'; the outputs are: y");
}

TEST(Extending, ATargetCompilesAndRuns) {
  ImportOptions options;
  options.feedDeclaredInputs = true;
  Session session;
  auto program =
      cantFail(openParabola()->loadProgram(session.context, options));
  JITFunction function = cantFail(compileInProcess(
      *program.module, "main", *cantFail(createPlainTarget({}))));
  CallResult result = Runner(1).call(
      function.entryPoint, {{spool::abi::Element::F32, {3}, makeInput()}}, 1);
  ASSERT_EQ(result.code, 0) << result.message;
  EXPECT_EQ(getValues(result.outputs[0].data), kAnswers);
}
