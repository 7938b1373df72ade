//===- LibraryModel.cpp - Open and call a precompiled model ---------------===//
//
// A library brings its own runtime, so this relies on nothing but the C
// interface, and must go on accepting every version of it.
//
//===----------------------------------------------------------------------===//

#include "LoadedModels.h"

#include "spool/Import/Source/Binding.h"
#include "spool/Library/CTensors.h"
#include "spool/Library/LibraryFile.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;

static std::vector<TensorSpec> readSpecs(const SpoolTensorSpec *first,
                                         size_t count) {
  std::vector<TensorSpec> specs;
  for (const SpoolTensorSpec &spec : ArrayRef(first, count)) {
    specs.push_back({spec.name, fromSpoolDType(spec.dtype), std::nullopt});
    if (spec.rank >= 0)
      specs.back().shape.emplace(spec.shape, spec.shape + spec.rank);
  }
  return specs;
}

/// Before version 3 a library has one signature, and does not say where its
/// order is from. Names that are sorted may have been sorted by Spool.
static std::vector<SpoolSignature> getSignatures(const SpoolLibrary &library) {
  if (library.formatVersion >= 3)
    return {library.signatures, library.signatures + library.numSignatures};
  auto isSorted = [](ArrayRef<SpoolTensorSpec> specs) {
    return specs.size() > 1 && StringRef(specs[0].name) != "arg0" &&
           llvm::is_sorted(specs, [](const auto &lhs, const auto &rhs) {
             return StringRef(lhs.name) < rhs.name;
           });
  };
  int32_t order = 0;
  if (isSorted({library.inputs, library.numInputs}))
    order |= SPOOL_INPUT_ORDER_UNKNOWN;
  if (isSorted({library.outputs, library.numOutputs}))
    order |= SPOOL_OUTPUTS_SORTED;
  return {{library.signature, library.numInputs, library.inputs,
           library.numOutputs, library.outputs, order}};
}

static SignatureDescription describe(const SpoolSignature &signature) {
  SignatureDescription description;
  description.key = signature.key;
  description.inputs = readSpecs(signature.inputs, signature.numInputs);
  description.outputs = readSpecs(signature.outputs, signature.numOutputs);
  return description;
}

llvm::Expected<std::vector<SignatureDescription>>
spool::describeLibrary(StringRef path) {
  auto library = loadLibraryFile(path);
  if (!library)
    return library.takeError();
  std::vector<SignatureDescription> descriptions;
  llvm::transform(getSignatures(**library), std::back_inserter(descriptions),
                  describe);
  return descriptions;
}

/// Runs a function of the C interface, given all but its last argument.
template <typename Function, typename... Arguments>
static llvm::Error check(Function function, Arguments... arguments) {
  SpoolError error;
  int32_t code = function(arguments..., &error);
  return toError(code, code == SPOOL_OK ? "" : error.message);
}

namespace {

/// Tensors that a library gives. All is allocated first, since a call that has
/// changed the variables must not fail.
class Results {
public:
  Results(const std::shared_ptr<const SpoolLibrary> &library, size_t count)
      : tensors(count), owners(count) {
    for (std::shared_ptr<Owner> &owner : owners)
      owner = std::make_shared<Owner>(library);
  }
  Results(const Results &) = delete;
  ~Results() {
    for (auto [owner, tensor] : llvm::zip_equal(owners, tensors))
      owner->tensor = tensor;
  }

  SpoolTensor *data() { return tensors.data(); }
  TensorData get(size_t position) const {
    const SpoolTensor &tensor = tensors[position];
    return {fromSpoolDType(tensor.dtype),
            {tensor.shape, tensor.shape + tensor.rank},
            {owners[position], const_cast<void *>(tensor.data)}};
  }

private:
  /// Keeps the library loaded for as long as its tensor lives.
  struct Owner {
    explicit Owner(std::shared_ptr<const SpoolLibrary> library)
        : library(std::move(library)) {}
    Owner(const Owner &) = delete;
    ~Owner() {
      if (tensor.dtype != 0)
        library->release(&tensor);
    }

    std::shared_ptr<const SpoolLibrary> library;
    SpoolTensor tensor{};
  };

  std::vector<SpoolTensor> tensors;
  std::vector<std::shared_ptr<Owner>> owners;
};

class LibraryModel : public LoadedModel,
                     public std::enable_shared_from_this<LibraryModel> {
public:
  explicit LibraryModel(std::shared_ptr<const SpoolLibrary> loaded)
      : library(std::move(loaded)), signatures(getSignatures(*library)) {
    if (library->formatVersion >= 3)
      variables =
          readSpecs(library->namedVariables, library->numNamedVariables);
  }
  ~LibraryModel() override {
    if (model)
      library->destroy(model);
  }

  StringRef getTarget() const override { return library->target; }
  std::vector<std::string> getSignatureKeys() const override {
    std::vector<std::string> keys;
    for (const SpoolSignature &signature : signatures)
      if (*signature.key)
        keys.emplace_back(signature.key);
    return keys;
  }
  ArrayRef<TensorSpec> listVariables() const override { return variables; }
  void resetVariables() override { library->reset(model); }
  llvm::Error printIR(const ImportOptions &, StringRef,
                      raw_ostream &) override {
    return makeError(ErrorCode::FailedPrecondition,
                     "a library holds native code, and no IR");
  }

  llvm::Expected<std::unique_ptr<CompiledModel>>
  compile(const ImportOptions &entry) override;
  llvm::Expected<std::vector<TensorData>>
  getVariables(ArrayRef<std::string> names) override;
  llvm::Error setVariables(ArrayRef<std::string> names,
                           ArrayRef<TensorData> values) override;
  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &entry) const override;
  llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &entry) const override;
  llvm::Error setLimits(const CallLimits &limits);

  const std::shared_ptr<const SpoolLibrary> library;
  const std::vector<SpoolSignature> signatures;
  SpoolModel *model = nullptr;

private:
  llvm::Expected<size_t> findSignature(StringRef key) const;
  llvm::Expected<SmallVector<const char *>>
  getNames(ArrayRef<std::string> names) const;

  std::vector<TensorSpec> variables;
};

struct LibrarySignature : CompiledModel {
  ArrayRef<TensorSpec> getInputs() const override { return inputs; }
  ArrayRef<TensorSpec> getOutputs() const override { return outputs; }
  bool hasVariables() const override {
    return owner->library->numVariables > 0;
  }
  void resetVariables() override { owner->resetVariables(); }
  llvm::Error setLimits(const CallLimits &limits) override {
    return owner->setLimits(limits);
  }
  void cancel() override { owner->library->cancel(owner->model); }
  DeviceStats getDeviceStats() const override {
    SpoolStats last{};
    if (StringRef(owner->library->target) != "cpu")
      owner->library->getStats(owner->model, &last);
    return {last.launches,  last.uploads,         last.uploadedBytes,
            last.downloads, last.downloadedBytes, last.synchronizations};
  }
  llvm::Expected<std::vector<TensorData>>
  run(ArrayRef<TensorData> arguments, const Placement *placement) override;

  std::shared_ptr<LibraryModel> owner;
  size_t position = 0;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  /// The library's position for each of those.
  SmallVector<unsigned> inputPositions;
  SmallVector<unsigned> outputPositions;
};

} // namespace

llvm::Expected<std::vector<TensorData>>
LibrarySignature::run(ArrayRef<TensorData> arguments,
                      const Placement *placement) {
  const SpoolLibrary &library = *owner->library;
  size_t numOutputs = owner->signatures[position].numOutputs;
  std::vector<SpoolTensor> tensors(arguments.size());
  for (auto [place, tensor] : llvm::zip_equal(inputPositions, arguments))
    tensors[place] = toSpoolTensor(tensor);
  Results results(owner->library, numOutputs);
  std::vector<TensorData> fetched;
  fetched.reserve(outputPositions.size());
  auto call = [&]() -> llvm::Error {
    if (!placement && position == 0)
      return check(library.call, owner->model, tensors.data(), tensors.size(),
                   results.data(), numOutputs);
    if (!placement)
      return check(library.callSignature, owner->model, position,
                   tensors.data(), tensors.size(), results.data(), numOutputs);
    if (library.formatVersion < 4)
      return makeError(ErrorCode::FailedPrecondition,
                       "the library " + Twine(library.name) +
                           " has format version " +
                           Twine(library.formatVersion) +
                           ", which takes no tensor on a device; compile the "
                           "model again for the target cuda");
    std::vector<uint8_t> hostInputs(arguments.size());
    for (auto [place, isOnHost] :
         llvm::zip(inputPositions, placement->hostInputs))
      hostInputs[place] = isOnHost;
    SpoolPlacement where{placement->stream, hostInputs.data(),
                         placement->hostOutputs};
    return check(library.callOnDevice, owner->model, position, tensors.data(),
                 tensors.size(), results.data(), numOutputs, &where);
  };
  if (llvm::Error error = call())
    return error;
  for (unsigned place : outputPositions)
    fetched.push_back(results.get(place));
  return fetched;
}

llvm::Expected<size_t> LibraryModel::findSignature(StringRef key) const {
  StringRef wanted = key.empty() ? "serving_default" : key;
  for (auto [position, signature] : llvm::enumerate(signatures)) {
    StringRef own = *signature.key ? signature.key : "serving_default";
    if (own == wanted ||
        (key.empty() && (own == "main" || signatures.size() == 1)))
      return position;
  }
  std::vector<std::string> keys = getSignatureKeys();
  return makeError(
      ErrorCode::NotFound,
      "the library has no signature '" + wanted + "'; it has only " +
          (keys.empty() ? "the default one" : llvm::join(keys, ", ")));
}

llvm::Expected<std::vector<Feed>>
LibraryModel::describeInputs(const ImportOptions &entry) const {
  auto position = findSignature(entry.signature);
  if (!position)
    return position.takeError();
  return describeFeeds(describe(signatures[*position]).inputs, entry);
}

llvm::Expected<OrderDescription>
LibraryModel::describeOrder(const ImportOptions &entry) const {
  auto position = findSignature(entry.signature);
  if (!position)
    return position.takeError();
  const SpoolSignature &signature = signatures[*position];
  return OrderDescription{
      signature.key,
      entry.feeds.empty() && (signature.order & SPOOL_INPUT_ORDER_UNKNOWN),
      {},
      entry.fetches.empty() && (signature.order & SPOOL_OUTPUTS_SORTED)};
}

llvm::Expected<std::unique_ptr<CompiledModel>>
LibraryModel::compile(const ImportOptions &entry) {
  auto self = std::make_unique<LibrarySignature>();
  self->owner = shared_from_this();
  if (llvm::Error error =
          findSignature(entry.signature).moveInto(self->position))
    return error;
  SignatureDescription all = describe(signatures[self->position]);
  if (llvm::Error error =
          bindFeeds(all.inputs, entry).moveInto(self->inputPositions))
    return error;
  if (llvm::Error error = bindFetches(all.outputs, entry.fetches)
                              .moveInto(self->outputPositions))
    return error;
  for (unsigned position : self->inputPositions)
    self->inputs.push_back(all.inputs[position]);
  for (unsigned position : self->outputPositions)
    self->outputs.push_back(all.outputs[position]);
  return self;
}

llvm::Expected<SmallVector<const char *>>
LibraryModel::getNames(ArrayRef<std::string> names) const {
  if (library->formatVersion < 3)
    return makeError(
        ErrorCode::FailedPrecondition,
        "the library " + Twine(library->name) + " has format version " +
            Twine(library->formatVersion) +
            ", which does not give out its variables; compile the model again");
  return llvm::to_vector(llvm::map_range(
      names, [](const std::string &name) { return name.c_str(); }));
}

llvm::Expected<std::vector<TensorData>>
LibraryModel::getVariables(ArrayRef<std::string> names) {
  auto pointers = getNames(names);
  if (!pointers)
    return pointers.takeError();
  Results results(library, names.size());
  if (llvm::Error error = check(library->getVariables, model, pointers->data(),
                                results.data(), names.size()))
    return error;
  std::vector<TensorData> values;
  for (size_t position : llvm::seq(names.size()))
    values.push_back(results.get(position));
  return values;
}

llvm::Error LibraryModel::setVariables(ArrayRef<std::string> names,
                                       ArrayRef<TensorData> values) {
  if (llvm::Error error = checkValues(names, values))
    return error;
  auto pointers = getNames(names);
  if (!pointers)
    return pointers.takeError();
  return check(library->setVariables, model, pointers->data(),
               llvm::map_to_vector(values, toSpoolTensor).data(), names.size());
}

llvm::Error LibraryModel::setLimits(const CallLimits &limits) {
  if (library->formatVersion < 2) {
    if (limits.memoryBytes == 0 && limits.timeoutSeconds == 0)
      return llvm::Error::success();
    return makeError(ErrorCode::FailedPrecondition,
                     "the library " + Twine(library->name) +
                         " has format version 1, which cannot keep a memory "
                         "limit or a timeout; compile the model again");
  }
  SpoolLimits chosen{limits.memoryBytes, limits.timeoutSeconds};
  return check(library->setLimits, model, &chosen);
}

llvm::Expected<std::shared_ptr<LoadedModel>>
spool::openLibrary(StringRef path, const CompileOptions &options) {
  if (options.profile)
    return makeError(ErrorCode::InvalidArgument,
                     path + " is compiled already; profile its model instead");
  auto library = loadLibraryFile(path);
  if (!library)
    return library.takeError();
  auto self = std::make_shared<LibraryModel>(std::move(*library));
  // The CPU is the default, and so does not count as a request.
  if (StringRef wanted = options.target.name;
      wanted != "cpu" && wanted != self->library->target)
    return makeError(ErrorCode::InvalidArgument,
                     path + " was compiled for the target " +
                         self->library->target + ", not " + wanted);
  SpoolOptions chosen{};
  chosen.device = static_cast<int32_t>(options.target.device);
  chosen.threads = static_cast<int32_t>(options.threads);
  if (llvm::Error error = check(self->library->create, self->library.get(),
                                &chosen, &self->model))
    return error;
  if (llvm::Error error = self->setLimits(options.limits))
    return error;
  return self;
}
