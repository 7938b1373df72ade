//===- DeviceTest.cpp - Data that stays on a CUDA device ------------------===//
//
// These run on the emulator, whose device memory the host cannot read, and
// which ends the process if work on two streams is not in order.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include <dlfcn.h>
#include <thread>

using namespace spool;
using namespace spool::test;
using llvm::cantFail;

constexpr const char *kDevice = SPOOL_INPUTS "/device.mlir";
constexpr int64_t kSize = 32, kBytes = kSize * sizeof(float);

static TensorData fill(float value, int64_t size = kSize) {
  TensorData tensor = cantFail(TensorData::allocate(DType::Float32, {size}));
  std::fill_n(static_cast<float *>(tensor.data.get()), size, value);
  return tensor;
}

static TensorData upload(float value) {
  return cantFail(copyToDevice(fill(value)));
}

static float getLast(const TensorData &tensor) {
  return static_cast<float *>(tensor.data.get())[tensor.getNumElements() - 1];
}

static float callOnDevice(CompiledModel &model, float value) {
  return getLast(
      cantFail(copyToHost(cantFail(model.callOnDevice(upload(value)))[0])));
}

static int64_t countTransferredBytes(const CompiledModel &model) {
  DeviceStats stats = model.getDeviceStats();
  return stats.uploadedBytes + stats.downloadedBytes;
}

template <typename T>
static std::string getError(llvm::Expected<T> result) {
  return llvm::toString(result.takeError());
}

namespace {
enum class Form : uint8_t { InMemory, Library };

class OnDevice : public testing::TestWithParam<Form> {
protected:
  void SetUp() override {
    // The runtime then finds it by its name.
    ASSERT_TRUE(dlopen(SPOOL_EMULATED_CUDA, RTLD_NOW)) << dlerror();
    CompileOptions options = getOptions("weigh");
    options.target = {"cuda", "sm_90"};
    if (GetParam() == Form::Library) {
      LibraryOptions more;
      for (const char *key :
           {"add", "double", "store", "peek", "subtract", "head"})
        more.moreEntries.push_back(getOptions(key).entry);
      library.emplace(kDevice, options, more);
    }
    model = cantFail(
        LoadedModel::open(library ? library->getPath() : kDevice, options));
  }

  std::unique_ptr<CompiledModel> get(const char *key) {
    return cantFail(model->compile(getOptions(key).entry));
  }
  float readSum() { return getLast(cantFail(model->getVariables({"sum"}))[0]); }

  std::optional<TemporaryLibrary> library;
  std::shared_ptr<LoadedModel> model;
};
} // namespace

INSTANTIATE_TEST_SUITE_P(, OnDevice,
                         testing::Values(Form::InMemory, Form::Library));

TEST_P(OnDevice, AWarmCallTransfersNothing) {
  auto weigh = get("weigh");
  EXPECT_EQ(callOnDevice(*weigh, 2), 62);
  EXPECT_EQ(countTransferredBytes(*weigh), kBytes);
  for (int step = 0; step < 40; ++step) {
    EXPECT_EQ(callOnDevice(*weigh, 3), 93);
    EXPECT_EQ(countTransferredBytes(*weigh), 0);
  }
}

TEST_P(OnDevice, OutputsOutliveTheModel) {
  TensorData output = cantFail(get("weigh")->callOnDevice(upload(2)))[0];
  EXPECT_EQ(callOnDevice(*get("weigh"), 3), 93);
  model.reset();
  EXPECT_EQ(getLast(cantFail(copyToHost(output))), 62);
}

TEST_P(OnDevice, TensorsMayBeOnEitherSide) {
  auto subtract = get("subtract");
  TensorData inputs[] = {upload(5), fill(3)};
  Placement placement{nullptr, {false, true}, /*hostOutputs=*/true};
  EXPECT_EQ(getLast(cantFail(subtract->callOnDevice(inputs, placement))[0]), 2);
  EXPECT_EQ(getError(subtract->callOnDevice(inputs)),
            "InvalidArgument: device: input 'y' is not in the memory of a CUDA "
            "device");
  EXPECT_EQ(
      getError(subtract->callOnDevice(inputs, {nullptr, {true}})),
      "InvalidArgument: the model takes 2 inputs, but the placement has 1");
  inputs[1] = cantFail(copyToDevice(fill(3), /*device=*/1));
  EXPECT_EQ(getError(subtract->callOnDevice(inputs)),
            "InvalidArgument: device: input 'y' is on CUDA device 1, but the "
            "model is on device 0");
  inputs[0].shape = {kSize + 1};
  EXPECT_EQ(getError(subtract->callOnDevice(inputs)),
            "InvalidArgument: device: input 'x' reaches past the end of its "
            "memory on the device");
}

TEST_P(OnDevice, VariablesStayThere) {
  auto twice = get("double"), peek = get("peek");
  EXPECT_EQ(callOnDevice(*twice, 1), 201);
  EXPECT_EQ(callOnDevice(*twice, 1), 401);
  EXPECT_EQ(countTransferredBytes(*twice), 0);
  EXPECT_EQ(callOnDevice(*peek, 2), 402);
  EXPECT_EQ(countTransferredBytes(*peek), 0);
  // So they do when the rest comes from the host.
  EXPECT_EQ(getLast(cantFail(twice->call(fill(1)))[0]), 801);
  EXPECT_EQ(countTransferredBytes(*twice), 2 * kBytes);
  EXPECT_EQ(readSum(), 800);

  cantFail(model->setVariables({"sum"}, fill(7)));
  EXPECT_EQ(callOnDevice(*peek, 2), 9);
  EXPECT_EQ(countTransferredBytes(*peek), kBytes);
  EXPECT_EQ(callOnDevice(*twice, 1), 15);
  EXPECT_EQ(countTransferredBytes(*twice), 0);
  model->resetVariables();
  EXPECT_EQ(readSum(), 100);
  EXPECT_EQ(callOnDevice(*peek, 2), 102);
}

TEST_P(OnDevice, AVariableSharesNoMemoryWithTheCaller) {
  auto store = get("store");
  EXPECT_EQ(callOnDevice(*store, 5), 100);
  TensorData old = cantFail(store->callOnDevice(upload(6)))[0];
  for (int step = 0; step < 3; ++step)
    EXPECT_EQ(callOnDevice(*store, 6), 6);
  EXPECT_EQ(getLast(cantFail(copyToHost(old))), 5);
}

TEST_P(OnDevice, AFailureChangesNoVariable) {
  auto add = get("add");
  EXPECT_EQ(callOnDevice(*add, 5), 105);
  EXPECT_EQ(getError(add->callOnDevice(upload(-200))),
            "OutOfRange: guard: the sum is negative");
  EXPECT_EQ(readSum(), 105);
  EXPECT_EQ(callOnDevice(*add, 5), 110);
}

TEST_P(OnDevice, ThreadsShareOneCopy) {
  auto add = get("add"), peek = get("peek"), weigh = get("weigh");
  constexpr int kThreads = 4, kCalls = 25;
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread)
    threads.emplace_back([&] {
      for (int step = 0; step < kCalls; ++step) {
        EXPECT_EQ(getLast(cantFail(weigh->call(fill(2)))[0]), 62);
        EXPECT_GE(getLast(cantFail(peek->call(fill(0)))[0]), 100 + step);
        callOnDevice(*add, 1);
      }
    });
  for (std::thread &thread : threads)
    thread.join();
  EXPECT_EQ(readSum(), 100 + kThreads * kCalls);
  if (!library)
    return;
  // Another instance has a queue of its own, as a concurrent call has.
  auto other = compile(library->getPath(), getOptions("weigh"));
  EXPECT_EQ(callOnDevice(*other, 2), 62);
  EXPECT_EQ(countTransferredBytes(*other), 0);
}

TEST_P(OnDevice, ALargeUploadWaitsForItsPinnedMemory) {
  auto head = get("head");
  TensorData input = fill(3, 6 << 20);
  std::fill_n(static_cast<float *>(input.data.get()), kSize, 5);
  EXPECT_EQ(getLast(cantFail(head->call(input))[0]), -5);
  // The ring has 16 MiB in four parts, and the download waits too.
  EXPECT_EQ(head->getDeviceStats().synchronizations, 3);
  TensorData copy = cantFail(copyToHost(cantFail(copyToDevice(input))));
  EXPECT_TRUE(llvm::equal(copy.getBytes(), input.getBytes()));
}

TEST(OnDeviceRefusal, NamesTheTarget) {
  EXPECT_EQ(
      getError(compile(kDevice, getOptions("weigh"))->callOnDevice(fill(1))),
      "InvalidArgument: only a model that was compiled for the target cuda "
      "takes and gives tensors on a device");
}
