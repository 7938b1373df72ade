//===- SourceModel.cpp - A model that is compiled as it is used -----------===//
//
// A variable is a constant of the code until a signature that assigns it is
// compiled, or a caller sets it. It then gets a slot in the instance, and code
// that was compiled before is out of date.
//
//===----------------------------------------------------------------------===//

#include "LoadedModels.h"

#include "spool/Compiler/Executable.h"
#include "spool/Library/CTensors.h"
#include "spool/Runtime/Host/CallerTensors.h"
#include "spool/Runtime/Host/Instance.h"

#include <list>

using namespace mlir;
using namespace spool;

/// The version at which a signature gives up all its constants, so that setting
/// them one by one does not compile it each time.
constexpr size_t kMaxVersions = 3;
/// After so many wrong guesses about sizes, a signature makes none.
constexpr size_t kMaxWrongGuesses = 4;

namespace {

/// The code of a signature, for the variables that had slots at the time.
struct Version {
  std::unique_ptr<Executable> executable;
  size_t numKnownVariables = 0;
  std::vector<SpoolTensorSpec> inputs, outputs;
  std::vector<StateUse> uses;
};

class SourceModel : public LoadedModel,
                    public std::enable_shared_from_this<SourceModel> {
public:
  SourceModel(std::shared_ptr<const ModelSource> source, CompileOptions options)
      : source(std::move(source)), options(std::move(options)) {}

  void readVariables() {
    for (auto &[name, value] : source->getVariables()) {
      specs.push_back({name, value.dtype, value.shape});
      saved[name] = std::move(value);
    }
  }

  StringRef getTarget() const override { return options.target.name; }
  std::vector<std::string> getSignatureKeys() const override {
    return source->getSignatureKeys();
  }
  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &entry) const override {
    return source->describeInputs(entry);
  }
  llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &entry) const override {
    return source->describeOrder(entry);
  }
  ArrayRef<TensorSpec> listVariables() const override { return specs; }
  void resetVariables() override { instance.reset(); }

  llvm::Expected<std::unique_ptr<CompiledModel>>
  compile(const ImportOptions &entry) override;
  llvm::Expected<std::vector<TensorData>>
  getVariables(ArrayRef<std::string> names) override;
  llvm::Error setVariables(ArrayRef<std::string> names,
                           ArrayRef<TensorData> values) override;
  llvm::Error printIR(const ImportOptions &entry, StringRef stage,
                      raw_ostream &os) override;

  llvm::Expected<Version> compileVersion(const ImportOptions &entry,
                                         bool keepsAll);

  /// Null if nothing more will be compiled.
  std::shared_ptr<const ModelSource> source;
  const CompileOptions options;
  Instance instance;

private:
  CompileOptions getOptions(const ImportOptions &entry);
  /// Makes the slot if there is none. Expects `mutex` to be held.
  size_t getSlot(const std::string &name, const TensorData &initial,
                 bool isVariable = true);
  llvm::Error checkNames(ArrayRef<std::string> names) const;

  std::vector<TensorSpec> specs;
  /// These point into the source.
  llvm::StringMap<TensorData> saved;
  std::mutex mutex;
  llvm::StringMap<size_t> variableSlots, streamSlots;
};

class Signature : public CompiledModel {
public:
  Signature(std::shared_ptr<SourceModel> model, ImportOptions entry)
      : model(std::move(model)), entry(std::move(entry)),
        runner(this->model->options.threads) {
    const TargetOptions &target = this->model->options.target;
    runner.setDeviceOptions(DeviceOptions::get(target.name, target.device));
    runner.setSpanSink(this->model->options.profile);
  }

  /// Compiles the version after `stale`, unless another thread has. `complaint`
  /// is the message of a guess that was wrong, if that is the reason.
  llvm::Error update(const Version *stale, StringRef complaint = "") {
    std::lock_guard lock(mutex);
    if (current != stale)
      return llvm::Error::success();
    if (!complaint.empty() && entry.wrongGuesses &&
        (complaint.rsplit('#').second.getAsInteger(
             10, entry.wrongGuesses->emplace_back()) ||
         entry.wrongGuesses->size() >= kMaxWrongGuesses))
      entry.wrongGuesses.reset();
    auto version =
        model->compileVersion(entry, versions.size() + 1 >= kMaxVersions);
    if (!version)
      return version.takeError();
    current = &versions.emplace_back(std::move(*version));
    return llvm::Error::success();
  }

  ArrayRef<TensorSpec> getInputs() const override {
    return current.load()->executable->inputs;
  }
  ArrayRef<TensorSpec> getOutputs() const override {
    return current.load()->executable->outputs;
  }
  bool hasVariables() const override {
    return llvm::any_of(current.load()->uses,
                        [](StateUse use) { return use.isAssigned; });
  }
  bool makesGuesses() const { return current.load()->executable->makesGuesses; }
  void resetVariables() override { model->resetVariables(); }
  llvm::Error setLimits(const CallLimits &limits) override {
    if (const char *fault = runner.trySetLimits(limits))
      return makeError(ErrorCode::InvalidArgument, fault);
    return llvm::Error::success();
  }
  void cancel() override { runner.cancel(); }
  DeviceStats getDeviceStats() const override {
    return runner.getDeviceStats();
  }

private:
  llvm::Expected<std::vector<TensorData>>
  run(ArrayRef<TensorData> arguments, const Placement *placement) override;

  std::shared_ptr<SourceModel> model;
  ImportOptions entry;
  std::mutex mutex;
  /// Old ones stay, for the calls in progress and for the runner's device.
  std::list<Version> versions;
  std::atomic<const Version *> current{nullptr};
  Runner runner;
};

} // namespace

static TensorData toTensorData(DType dtype, HostTensor &tensor) {
  return {dtype, llvm::to_vector(tensor.shape), std::move(tensor.data)};
}

llvm::Expected<std::vector<TensorData>>
Signature::run(ArrayRef<TensorData> arguments, const Placement *placement) {
  // A call that has changed the variables must not fail for want of this.
  std::vector<TensorData> outputs;
  outputs.reserve(getOutputs().size());
  std::vector<SpoolTensor> inputs(arguments.size());
  llvm::transform(arguments, inputs.begin(), toSpoolTensor);
  for (;;) {
    const Version &version = *current;
    const Executable &executable = *version.executable;
    CallResult result = model->instance.call(
        runner,
        {"", inputs.size(), version.inputs.data(), executable.outputs.size(),
         version.outputs.data(), 0},
        {executable.code.entryPoint, version.uses.size(), version.uses.data()},
        inputs.data(), placement, version.numKnownVariables);
    bool guessedWrong = executable.makesGuesses &&
                        result.code == llvm::to_underlying(ErrorCode::Aborted);
    if (result.code == Instance::kStale || guessedWrong) {
      if (llvm::Error error =
              update(&version, guessedWrong ? result.message : ""))
        return error;
      continue;
    }
    if (llvm::Error error = toError(result.code, result.message))
      return error;
    for (auto [spec, value] :
         llvm::zip_equal(executable.outputs, result.outputs))
      outputs.push_back(toTensorData(spec.dtype, value));
    return outputs;
  }
}

size_t SourceModel::getSlot(const std::string &name, const TensorData &initial,
                            bool isVariable) {
  auto [slot, isNew] =
      (isVariable ? variableSlots : streamSlots).try_emplace(name);
  if (isNew) {
    auto known = isVariable ? saved.find(name) : saved.end();
    const TensorData &value = known == saved.end() ? initial : known->second;
    HostTensor tensor = borrow(toSpoolTensor(value));
    tensor.data = value.data;
    slot->second = instance.addSlot(
        isVariable ? name : "", toSpoolDType(value.dtype), std::move(tensor));
  }
  return slot->second;
}

CompileOptions SourceModel::getOptions(const ImportOptions &entry) {
  CompileOptions chosen = options;
  chosen.entry = entry;
  std::lock_guard lock(mutex);
  for (StringRef name : variableSlots.keys())
    chosen.entry.keptVariables.push_back(name.str());
  return chosen;
}

llvm::Expected<Version> SourceModel::compileVersion(const ImportOptions &entry,
                                                    bool keepsAll) {
  if (keepsAll) {
    std::lock_guard lock(mutex);
    for (const auto &[name, value] : saved)
      getSlot(name.str(), value);
  }
  CompileOptions chosen = getOptions(entry);
  Version version;
  if (llvm::Error error =
          Executable::compile(*source, chosen).moveInto(version.executable))
    return error;
  llvm::transform(version.executable->inputs,
                  std::back_inserter(version.inputs), toSpoolSpec);
  llvm::transform(version.executable->outputs,
                  std::back_inserter(version.outputs), toSpoolSpec);

  // If others have got slots meanwhile, the count falls short of the
  // instance's.
  std::lock_guard lock(mutex);
  size_t numBefore = variableSlots.size();
  for (StateArgument &state : version.executable->state) {
    int64_t slot = StateUse::kSeed;
    if (state.kind != StateArgument::Seed)
      slot = static_cast<int64_t>(
          getSlot(state.spec.name, std::exchange(state.initial, {}),
                  state.kind == StateArgument::Variable));
    version.uses.push_back({slot, state.isAssigned});
  }
  version.numKnownVariables = chosen.entry.keptVariables.size() -
                              entry.keptVariables.size() +
                              variableSlots.size() - numBefore;
  return version;
}

llvm::Expected<std::unique_ptr<CompiledModel>>
SourceModel::compile(const ImportOptions &entry) {
  ImportOptions chosen = entry;
  // A wrong guess needs the source again, so it must not be borrowed.
  if (source.use_count() != 0)
    chosen.wrongGuesses.emplace();
  auto signature = std::make_unique<Signature>(shared_from_this(), chosen);
  if (llvm::Error error = signature->setLimits(options.limits))
    return error;
  if (llvm::Error error = signature->update(nullptr))
    return error;
  return signature;
}

llvm::Error SourceModel::checkNames(ArrayRef<std::string> names) const {
  for (const std::string &name : names)
    if (!saved.contains(name))
      return makeError(ErrorCode::NotFound,
                       "the model has no variable '" + name + "'");
  return llvm::Error::success();
}

llvm::Expected<std::vector<TensorData>>
SourceModel::getVariables(ArrayRef<std::string> names) {
  if (llvm::Error error = checkNames(names))
    return error;
  std::lock_guard lock(mutex);
  SmallVector<size_t> slots;
  for (const std::string &name : names)
    if (auto slot = variableSlots.find(name); slot != variableSlots.end())
      slots.push_back(slot->second);
  CallResult result = instance.read(slots.data(), slots.size());
  if (llvm::Error error = toError(result.code, result.message))
    return error;
  std::vector<TensorData> values;
  auto changed = result.outputs.begin();
  for (const std::string &name : names) {
    const TensorData &initial = saved.at(name);
    if (variableSlots.contains(name)) {
      values.push_back(toTensorData(initial.dtype, *changed++));
      continue;
    }
    if (llvm::Error error = TensorData::allocate(initial.dtype, initial.shape)
                                .moveInto(values.emplace_back()))
      return error;
    llvm::copy(initial.getBytes(), values.back().getBytes().begin());
  }
  return values;
}

llvm::Error SourceModel::setVariables(ArrayRef<std::string> names,
                                      ArrayRef<TensorData> values) {
  if (llvm::Error error = checkValues(names, values))
    return error;
  if (llvm::Error error = checkNames(names))
    return error;
  std::lock_guard lock(mutex);
  auto slots = llvm::map_to_vector(names, [&](const std::string &name) {
    return getSlot(name, saved.at(name));
  });
  CallResult result = instance.write(
      slots.data(), llvm::map_to_vector(values, toSpoolTensor).data(),
      slots.size());
  return toError(result.code, result.message);
}

llvm::Error SourceModel::printIR(const ImportOptions &entry, StringRef stage,
                                 raw_ostream &os) {
  CompileOptions chosen = getOptions(entry);
  chosen.entry.wrongGuesses.emplace();
  return Executable::printIR(*source, chosen,
                             /*holdsVariables=*/false, stage, os);
}

std::shared_ptr<LoadedModel>
spool::makeSourceModel(std::unique_ptr<ModelSource> source,
                       const CompileOptions &options) {
  auto model = std::make_shared<SourceModel>(std::move(source), options);
  model->readVariables();
  return model;
}

llvm::Expected<std::unique_ptr<CompiledModel>>
spool::compileSignature(std::shared_ptr<const ModelSource> source,
                        const CompileOptions &options) {
  auto model = std::make_shared<SourceModel>(std::move(source), options);
  auto signature = model->compile(options.entry);
  if (signature && !static_cast<Signature &>(**signature).makesGuesses())
    model->source.reset();
  return signature;
}

llvm::Expected<std::unique_ptr<CompiledModel>>
CompiledModel::compile(const ModelSource &source,
                       const CompileOptions &options) {
  return compileSignature({std::shared_ptr<void>(), &source}, options);
}
