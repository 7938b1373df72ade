//===- FailedAllocationTest.cpp - Fail each allocation of a call in turn --===//
//
// A call may find another way, such as slots in place of a slab, or one thread
// in place of several. It must then give the usual answer.
//
//===----------------------------------------------------------------------===//

#include "../Compiler/Harness.h"
#include "Allocations.h"

#include "spool-c/Library.h"
#include "spool/Compiler/Npy.h"
#include "spool/Runtime/Device/DeviceLimits.h"
#include "spool/Runtime/Host/Symbols.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>

using namespace spool;
using namespace spool::test;
using llvm::cantFail;
using llvm::StringRef;

namespace {
struct Program {
  std::string path;
  CompileOptions options;
  std::vector<TensorData> inputs;
};
} // namespace

static Program readCase(const std::string &folder) {
  auto file = llvm::MemoryBuffer::getFile(folder + "/case.json");
  llvm::json::Object about =
      *cantFail(llvm::json::parse((*file)->getBuffer())).getAsObject();
  Program program;
  for (const char *name : {"/graph.pb", "/graph.pbtxt", "/model"})
    if (llvm::sys::fs::exists(folder + name))
      program.path = folder + name;
  ImportOptions &entry = program.options.entry;
  entry.signature = about.getString("signature").value_or("");
  for (const auto &[index, name] : llvm::enumerate(*about.getArray("inputs"))) {
    program.inputs.push_back(
        cantFail(readNpy(folder + "/in" + std::to_string(index) + ".npy")));
    entry.feeds.push_back(
        {name.getAsString()->str(), program.inputs.back().getSpec()});
  }
  for (const llvm::json::Value &name : *about.getArray("outputs"))
    entry.fetches.push_back(name.getAsString()->str());
  return program;
}

/// Between them these have gradients, tapes, threads and variables.
static std::vector<Program> getWholePrograms() {
  std::vector<Program> programs;
  for (const char *name :
       {"programs/ragged_concat_gradient",
        "programs/sparse_slice_matmul_gradient",
        "programs/tf1_newton_kepler_gradient", "saved_model/stateful_rnn"})
    programs.push_back(readCase(std::string(SPOOL_CASES "/") + name));
  for (const char *function : {"rows", "kernels", "variable"})
    programs.push_back({kSteps, getOptions(function), {makeScalar(10)}});
  return programs;
}

/// All the bytes of the outputs, or the error.
static std::string describe(llvm::Expected<std::vector<TensorData>> outputs) {
  if (!outputs)
    return llvm::toString(outputs.takeError());
  std::string text;
  for (const TensorData &output : *outputs)
    text += output.getSpec().describeType() +
            std::string(output.getBytes().begin(), output.getBytes().end());
  return text;
}

/// Gives how many of the calls ran out of memory.
static int64_t failEachAllocation(CompiledModel &model,
                                  llvm::ArrayRef<TensorData> inputs,
                                  bool countsObjects = true) {
  std::string wanted = describe(model.call(inputs));
  // A block that comes from the pool cannot fail.
  auto startAfresh = [&] {
    cantFail(model.setLimits({1, 0}));
    llvm::consumeError(model.call(inputs).takeError());
    cantFail(model.setLimits({}));
    model.resetVariables();
  };
  startAfresh();
  int64_t objects = countLiveObjects(), bytes = countHeapBytes(), exhausted = 0;
  for (int64_t position = 0; !testing::Test::HasFailure(); ++position) {
    bool hasFailed = false;
    auto callAndFail = [&] {
      FailedAllocation failure(position, FailedAllocation::OnlyThatOne);
      auto outputs = model.call(inputs);
      hasFailed = failure.hasHappened();
      return outputs;
    };
    if (std::string got = describe(callAndFail()); got != wanted) {
      EXPECT_TRUE(StringRef(got).starts_with("ResourceExhausted")) << got;
      EXPECT_TRUE(describe(model.call(inputs)) == wanted) << position;
      ++exhausted;
    }
    startAfresh();
    if (countsObjects)
      EXPECT_EQ(countLiveObjects(), objects) << position;
    if (isRuntimeSanitized())
      EXPECT_EQ(countHeapBytes(), bytes) << position;
    if (!hasFailed)
      break;
  }
  return exhausted;
}

static int64_t failEachAllocation(Program program) {
  int64_t exhausted = 0;
  for (bool optimize : {true, false}) {
    SCOPED_TRACE(program.path + (optimize ? "" : " -O0"));
    program.options.cpu.optimize = optimize;
    // Some cases are refused before they run.
    if (auto model = llvm::expectedToOptional(
            CompiledModel::compile(program.path, program.options)))
      exhausted += failEachAllocation(**model, program.inputs);
  }
  return exhausted;
}

namespace {
class FailedAllocationInCases : public testing::TestWithParam<const char *> {};
} // namespace

TEST_P(FailedAllocationInCases, LeavesNoTrace) {
  int64_t exhausted = 0;
  std::error_code cause;
  using Folders = llvm::sys::fs::directory_iterator;
  for (Folders folder(std::string(SPOOL_CASES "/") + GetParam(), cause);
       folder != Folders(); folder.increment(cause))
    exhausted += failEachAllocation(readCase(folder->path()));
  EXPECT_GT(exhausted, 500);
  RecordProperty("exhausted", exhausted);
}

INSTANTIATE_TEST_SUITE_P(Groups, FailedAllocationInCases,
                         testing::Values("array", "array_grad", "list",
                                         "sparse"));

TEST(FailedAllocation, LeavesNoTraceInWholePrograms) {
  for (const Program &program : getWholePrograms())
    EXPECT_GT(failEachAllocation(program), 10) << program.path;
}

/// From `create` to `destroy`, with no memory at all from some point on.
static void failEachAllocation(const SpoolLibrary &library,
                               llvm::ArrayRef<TensorData> tensors) {
  std::vector<SpoolTensor> inputs, outputs(library.numOutputs);
  for (auto [index, tensor] : llvm::enumerate(tensors))
    inputs.push_back({library.inputs[index].dtype,
                      static_cast<int32_t>(tensor.shape.size()),
                      tensor.shape.data(), tensor.data.get(), nullptr});
  SpoolModel *model = nullptr;
  auto start = [&] {
    SpoolOptions options{/*threads=*/3, /*device=*/0};
    SpoolLimits limits{/*memoryBytes=*/0, /*timeoutSeconds=*/3600};
    int32_t code =
        model ? 0 : library.create(&library, &options, &model, nullptr);
    if (code == SPOOL_OK) {
      library.setLimits(model, &limits, nullptr);
      code = library.call(model, inputs.data(), inputs.size(), outputs.data(),
                          outputs.size(), nullptr);
    }
    return code;
  };
  auto finish = [&] {
    library.destroy(std::exchange(model, nullptr));
    llvm::hash_code hash(0);
    for (SpoolTensor &output : outputs) {
      auto dtype = static_cast<DType>(output.dtype - SPOOL_BOOL);
      size_t bytes = *countBytes(
          dtype, llvm::ArrayRef(output.shape, output.shape + output.rank));
      hash = llvm::hash_combine(
          hash, StringRef(static_cast<const char *>(output.data), bytes));
      library.release(&output);
    }
    return hash;
  };
  ASSERT_EQ(start(), SPOOL_OK);
  llvm::hash_code wanted = finish();

  int64_t objects = countLiveObjects(), position = 0;
  for (bool hasFailed = true; hasFailed; ++position) {
    int32_t code = SPOOL_OK;
    {
      FailedAllocation failure(position, FailedAllocation::AllFromThenOn);
      code = start();
      hasFailed = failure.hasHappened();
    }
    if (code != SPOOL_OK) {
      ASSERT_EQ(code, SPOOL_RESOURCE_EXHAUSTED) << position;
      ASSERT_EQ(start(), SPOOL_OK) << position;
    }
    ASSERT_TRUE(finish() == wanted) << position;
    ASSERT_EQ(countLiveObjects(), objects) << position;
  }
  EXPECT_GT(position, 10);
}

static void failEachAllocationInLibrary(const std::string &path,
                                        llvm::ArrayRef<TensorData> inputs) {
  std::shared_ptr<void> code(dlopen(path.c_str(), RTLD_NOW), dlclose);
  auto *getLibrary = reinterpret_cast<const SpoolLibrary *(*)()>(
      dlsym(code.get(), "spoolGetLibrary"));
  failEachAllocation(*getLibrary(), inputs);
}

TEST(FailedAllocation, LeavesNoTraceInALibrary) {
  for (const Program &program : getWholePrograms()) {
    SCOPED_TRACE(program.path + " " + program.options.entry.signature);
    TemporaryLibrary file(program.path, program.options);
    EXPECT_GT(failEachAllocation(*compile(file.getPath(), program.options),
                                 program.inputs),
              5);
    failEachAllocationInLibrary(file.getPath(), program.inputs);
  }
}

/// Only once the kernels are built, since a driver that builds them may use
/// `new` itself.
TEST(FailedAllocation, LeavesTheModelUsableOnOpenCL) {
  if (isRuntimeSanitized() ||
      queryDevice(spool::abi::DeviceAPI::OpenCL, 0).code != 0)
    GTEST_SKIP() << "there is no OpenCL device";
  for (Program &program : getWholePrograms()) {
    SCOPED_TRACE(program.path + " " + program.options.entry.signature);
    program.options.target.name = "opencl";
    auto model = compile(program.path, program.options);
    // Kernels that do not build would be built again for each allocation.
    ASSERT_EQ(llvm::toString(model->call(program.inputs).takeError()), "");
    model->resetVariables();
    EXPECT_GT(
        failEachAllocation(*model, program.inputs, /*countsObjects=*/false), 5);
  }
}

/// test/Integration/GPU/cuda-driver.test runs this on the emulator, which tells
/// what is left on the device.
TEST(FailedAllocation, DISABLED_LeavesNoTraceOnCUDA) {
  for (const char *name :
       {"conv_bias_training_step", "ragged_concat_gradient"}) {
    Program program = readCase(std::string(SPOOL_CASES "/programs/") + name);
    program.options.target = {"cuda", "sm_90"};
    TemporaryLibrary file(program.path, program.options);
    failEachAllocationInLibrary(file.getPath(), program.inputs);
  }
}

TEST(FailedAllocation, ChangesNoVariableOnTheDevice) {
  ASSERT_TRUE(dlopen(SPOOL_EMULATED_CUDA, RTLD_NOW)) << dlerror();
  CompileOptions options = getOptions("add");
  options.target = {"cuda", "sm_90"};
  auto model = compile(SPOOL_INPUTS "/device.mlir", options);
  TensorData ones = cantFail(TensorData::allocate(DType::Float32, {32}));
  std::fill_n(static_cast<float *>(ones.data.get()), 32, 1);
  TensorData input = cantFail(copyToDevice(ones));
  int64_t position = 0;
  for (bool hasFailed = true; hasFailed; ++position) {
    model->resetVariables();
    auto callAndFail = [&] {
      FailedAllocation failure(position, FailedAllocation::OnlyThatOne);
      auto outputs = model->callOnDevice(input);
      hasFailed = failure.hasHappened();
      return outputs;
    };
    bool hasAdded = llvm::expectedToOptional(callAndFail()).has_value();
    TensorData sum =
        cantFail(copyToHost(cantFail(model->callOnDevice(input))[0]));
    ASSERT_EQ(static_cast<float *>(sum.data.get())[31], 101 + hasAdded)
        << position;
  }
  EXPECT_GT(position, 10);
}
