//===- CompilerTest.cpp - The embedding API -------------------------------===//

#include "spool/Compiler/Compiler.h"
#include "spool/Compiler/Npy.h"
#include "spool/Import/TensorFlow/Model.h"

#include <gtest/gtest.h>
#include <thread>

using namespace spool;
using llvm::cantFail;

static std::unique_ptr<CompiledModel> compile(llvm::StringRef path) {
  CompileOptions options;
  options.entry.feedDeclaredInputs = true;
  return cantFail(CompiledModel::compile(path, options));
}

template <typename T>
static llvm::MutableArrayRef<T> getValues(const TensorData &tensor) {
  return {static_cast<T *>(tensor.data.get()),
          static_cast<size_t>(tensor.getNumElements())};
}

template <typename T>
static TensorData fill(DType dtype, llvm::ArrayRef<int64_t> shape, T value) {
  TensorData tensor = cantFail(TensorData::allocate(dtype, shape));
  llvm::fill(getValues<T>(tensor), value);
  return tensor;
}

/// The new total, or the error.
static std::string count(CompiledModel &model, int32_t step) {
  auto outputs = model.call(fill(DType::Int32, {1}, step));
  if (!outputs)
    return llvm::toString(outputs.takeError());
  return std::to_string(getValues<int32_t>(outputs->at(0))[0]);
}

TEST(Variables, LastFromCallToCallUntilReset) {
  auto model = compile(SPOOL_INPUTS "/counter.mlir");
  EXPECT_EQ(count(*model, 1), "102");
  EXPECT_EQ(count(*model, 4), "110");
  model->resetVariables();
  EXPECT_EQ(count(*model, 1), "102");
}

TEST(Variables, SurviveAFailedCall) {
  auto model = compile(SPOOL_INPUTS "/counter.mlir");
  EXPECT_EQ(count(*model, 1), "102");
  EXPECT_EQ(count(*model, -60), "OutOfRange: guard: the total is -18");
  EXPECT_EQ(count(*model, 0), "102");
}

TEST(Variables, LoseNoConcurrentUpdate) {
  auto model = compile(SPOOL_INPUTS "/counter.mlir");
  auto countOften = [&] {
    for (int call = 0; call < 1000; ++call)
      count(*model, 1);
  };
  std::thread other(countOften);
  countOften();
  other.join();
  EXPECT_EQ(count(*model, 0), "4100");
}

TEST(Variables, CarryAStatefulRNNIntoItsSecondCall) {
  std::string folder = SPOOL_CASES "/saved_model/stateful_rnn/";
  auto model = compile(folder + "model");
  TensorData frames = cantFail(readNpy(folder + "in0.npy"));
  auto expectAnswer = [&](const char *file) {
    TensorData got = cantFail(model->call(frames)).at(0);
    TensorData wanted = cantFail(readNpy(folder + file));
    ASSERT_EQ(got.shape, wanted.shape);
    for (auto [value, expected] :
         llvm::zip_equal(getValues<float>(got), getValues<float>(wanted)))
      EXPECT_NEAR(value, expected, 1e-5) << file;
  };
  expectAnswer("out0.npy");
  expectAnswer("again0.npy");
  model->resetVariables();
  expectAnswer("out0.npy");
}

TEST(Calls, CheckTheirInputs) {
  auto model = compile(SPOOL_INPUTS "/counter.mlir");
  auto getError = [&](llvm::ArrayRef<TensorData> inputs) {
    return llvm::toString(model->call(inputs).takeError());
  };
  EXPECT_EQ(getError({}),
            "InvalidArgument: the model takes 1 inputs, but got 0");
  EXPECT_EQ(
      getError(fill(DType::Int32, {2, 2}, 0)),
      "InvalidArgument: input 'steps' must be int32[?], but got int32[2, 2]");
  EXPECT_EQ(
      getError(fill(DType::UInt32, {1}, 0)),
      "InvalidArgument: input 'steps' must be int32[?], but got uint32[1]");
  EXPECT_EQ(getError(TensorData{DType::Int32, {1}, nullptr}),
            "InvalidArgument: input 'steps' has no data for its shape");
}

TEST(Calls, ServeEveryLengthFromSeveralThreads) {
  auto model = compile(SPOOL_INPUTS "/running-sum.mlir");
  auto callOften = [&] {
    for (int64_t length = 0; length < 200; ++length) {
      TensorData sums =
          cantFail(model->call(fill(DType::Float32, {length, 64}, 1.0F))).at(0);
      ASSERT_EQ(sums.shape, llvm::SmallVector<int64_t>({length, 64}));
      for (auto [index, value] : llvm::enumerate(getValues<float>(sums)))
        ASSERT_EQ(value, index / 64 + 1);
    }
  };
  std::thread other(callOften);
  callOften();
  other.join();
}

TEST(Calls, GiveOutputsThatOutliveTheModel) {
  auto model = compile(SPOOL_INPUTS "/running-sum.mlir");
  TensorData sums =
      cantFail(model->call(fill(DType::Float32, {3, 64}, 2.0F))).at(0);
  model.reset();
  EXPECT_EQ(getValues<float>(sums).back(), 6);
}

/// `total += step * scale`, on two variables.
constexpr llvm::StringLiteral kScaledSum = R"(
  node { name: "step" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
  node { name: "scale" op: "VarHandleOp" attr { key: "dtype" value { type: DT_INT32 } } }
  node { name: "total" op: "VarHandleOp" attr { key: "dtype" value { type: DT_INT32 } } }
  node { name: "read" op: "ReadVariableOp" input: "scale" attr { key: "dtype" value { type: DT_INT32 } } }
  node { name: "product" op: "Mul" input: "step" input: "read" }
  node { name: "add" op: "AssignAddVariableOp" input: "total" input: "product" }
  node { name: "done" op: "Identity" input: "product" input: "^add" })";

static llvm::Expected<std::unique_ptr<CompiledModel>>
compileHolding(llvm::ArrayRef<const char *> variables) {
  llvm::SmallVector<int64_t> shape = {2};
  CompileOptions options;
  options.entry.feeds = {{"step", TensorSpec{"", DType::Int32, shape}}};
  for (const char *name : variables)
    options.entry.heldVariables.push_back({name, DType::Int32, shape});
  return CompiledModel::compile(cantFail(tf::Model::parse(kScaledSum)),
                                options);
}

TEST(HeldVariables, AreArgumentsAndIfAssignedResults) {
  auto model = cantFail(compileHolding({"scale", "total"}));
  EXPECT_FALSE(model->hasVariables());
  ASSERT_EQ(model->getOutputs().size(), 2U);
  EXPECT_EQ(model->getOutputs()[1].name, "total");
  TensorData total = fill(DType::Int32, {2}, 100);
  auto outputs = cantFail(model->call(
      {fill(DType::Int32, {2}, 3), fill(DType::Int32, {2}, 5), total}));
  EXPECT_EQ(getValues<int32_t>(outputs[1])[1], 115);
  EXPECT_EQ(getValues<int32_t>(total)[1], 100);
}

TEST(HeldVariables, MustBeVariablesAndHeldOnce) {
  EXPECT_EQ(
      llvm::toString(compileHolding({"read"}).takeError()),
      "InvalidArgument: read: there is no such variable of int32 left to hold");
  EXPECT_EQ(llvm::toString(compileHolding({"total", "total"}).takeError()),
            "InvalidArgument: total: there is no such variable of int32 left "
            "to hold");
}
