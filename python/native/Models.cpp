//===- Models.cpp - Loaded models, for spool.load -------------------------===//

#include "Arrays.h"
#include "Common.h"
#include "DeviceArrays.h"
#include "Interrupt.h"

#include "spool/Compiler/Compiler.h"
#include "spool/Compiler/WriteLibrary.h"
#include "spool/Support/OutputFiles.h"

#include <nanobind/stl/unique_ptr.h>

#include "llvm/Support/BuryPointer.h"

#include <unistd.h>

using namespace spool;
using namespace spool::python;
namespace nb = nanobind;

/// Without a value if one is not an array that can be used as it is.
static std::optional<llvm::SmallVector<TensorData, 4>>
borrowArrays(const nb::tuple &values) {
  llvm::SmallVector<TensorData, 4> tensors;
  for (nb::handle value : values) {
    std::optional<TensorData> tensor = borrowArray(value);
    if (!tensor)
      return std::nullopt;
    tensors.push_back(std::move(*tensor));
  }
  return tensors;
}

static nb::list makeArrays(std::vector<TensorData> tensors) {
  nb::list arrays;
  for (TensorData &tensor : tensors)
    arrays.append(makeArray(std::move(tensor)));
  return arrays;
}

namespace {

class Executable {
public:
  explicit Executable(std::unique_ptr<CompiledModel> model)
      : model(std::move(model)) {}
  ~Executable() {
    // The child of a fork would wait for a GPU's driver, which it does not
    // have.
    if (getpid() != process)
      llvm::BuryPointer(std::move(model));
  }

  /// None if an argument is not an array that can be used as it is.
  nb::object call(const nb::tuple &values) const {
    auto arguments = borrowArrays(values);
    if (!arguments)
      return nb::none();
    return makeArrays(run(*arguments, /*placement=*/nullptr));
  }

  /// Each value is a `DeviceArray`, or an array that can be used as it is.
  nb::list callOnDevice(const nb::tuple &values, unsigned device,
                        uintptr_t stream) const {
    Placement placement{reinterpret_cast<void *>(stream)};
    std::vector<TensorData> arguments;
    for (nb::handle value : values) {
      std::optional<TensorData> onHost = borrowArray(value);
      placement.hostInputs.push_back(onHost.has_value());
      arguments.push_back(onHost ? *onHost
                                 : nb::cast<DeviceArray &>(value).tensor);
    }
    nb::list arrays;
    for (TensorData &tensor : run(arguments, &placement))
      arrays.append(tensor.dtype == DType::String
                        ? makeArray(std::move(tensor))
                        : nb::cast(DeviceArray{std::move(tensor), device}));
    return arrays;
  }

  std::unique_ptr<CompiledModel> model;

private:
  std::vector<TensorData> run(llvm::ArrayRef<TensorData> arguments,
                              const Placement *placement) const {
    std::optional<std::vector<TensorData>> outputs;
    while (!outputs) {
      if (PyErr_CheckSignals() < 0)
        throw nb::python_error();
      outputs = runOrRaise(
          "", [&] { return callUnlessCancelled(arguments, placement); });
    }
    return std::move(*outputs);
  }

  /// A cancelled call has had no effect, so it can start again if the signal
  /// was meant for another thread's call or its handler raises nothing.
  llvm::Expected<std::optional<std::vector<TensorData>>>
  callUnlessCancelled(llvm::ArrayRef<TensorData> arguments,
                      const Placement *placement) const {
    auto cancel = [&] { model->cancel(); };
    InterruptScope scope(cancel);
    auto outputs = placement ? model->callOnDevice(arguments, *placement)
                             : model->call(arguments);
    if (outputs)
      return std::optional(std::move(*outputs));
    if (llvm::Error error = llvm::handleErrors(
            outputs.takeError(),
            [](std::unique_ptr<CodedError> error) -> llvm::Error {
              if (error->getCode() == ErrorCode::Cancelled &&
                  error->getText().ends_with("the call was cancelled"))
                return llvm::Error::success();
              return {std::move(error)};
            }))
      return error;
    return std::nullopt;
  }

  pid_t process = getpid();
};

class Model {
public:
  Model(const nb::bytes &name, const CompileOptions &options)
      : path(name.c_str(), name.size()), isLibrary(isLibraryFile(path)),
        device(options.target.device), model(useCompiler(path, [&] {
          return LoadedModel::open(path, options);
        })) {}
  Model(const Model &) = delete;
  ~Model() {
    if (getpid() != process)
      llvm::BuryPointer(new (std::nothrow) std::shared_ptr(std::move(model)));
  }

  std::vector<Spec> describeInputs(const ImportOptions &entry) const {
    std::vector<Spec> specs;
    for (const Feed &input :
         useCompiler(path, [&] { return model->describeInputs(entry); }))
      specs.push_back(toPython(input.name, input.type));
    return specs;
  }

  OrderDescription describeOrder(const ImportOptions &entry) const {
    return useCompiler(path, [&] { return model->describeOrder(entry); });
  }

  std::unique_ptr<Executable> compile(const ImportOptions &entry) const {
    return std::make_unique<Executable>(
        useCompiler(path, [&] { return model->compile(entry); }));
  }

  nb::bytes printIR(const ImportOptions &entry,
                    const std::string &stage) const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    useCompiler(path, [&] { return model->printIR(entry, stage, stream); });
    return toBytes(text);
  }

  nb::list getVariables(const std::vector<std::string> &names) const {
    return makeArrays(
        runOrRaise(path, [&] { return model->getVariables(names); }));
  }

  void setVariables(const std::vector<std::string> &names,
                    const nb::tuple &values) const {
    auto tensors = borrowArrays(values);
    if (!tensors)
      throw nb::type_error("expects contiguous arrays");
    runOrRaise(path, [&] { return model->setVariables(names, *tensors); });
  }

  void checkIsSpared(const nb::bytes &output) const {
    llvm::StringRef name(output.c_str(), output.size());
    runOrRaise(name, [&] { return checkSparesModel(name, path); });
  }

  std::string path;
  bool isLibrary;
  unsigned device;
  std::shared_ptr<LoadedModel> model;

private:
  pid_t process = getpid();
};

} // namespace

static void makeEntry(ImportOptions *self, const std::vector<Spec> &inputs,
                      const std::vector<std::string> &outputs,
                      const std::string &signature, int64_t gradientBudget) {
  ImportOptions &entry = *new (self) ImportOptions;
  entry.feedDeclaredInputs = true;
  for (const Spec &input : inputs)
    entry.feeds.push_back({std::get<0>(input), fromPython(input)});
  entry.fetches = outputs;
  entry.signature = signature;
  entry.gradientBudget = gradientBudget;
  entry.flattensOutputs = true;
}

static void saveLibrary(const nb::bytes &model, const nb::bytes &path,
                        const ImportOptions &entry, CompileOptions options,
                        const std::string &name, const std::string &triple,
                        const std::string &cpu, bool keepsVariables) {
  LibraryOptions library;
  library.path = path.c_str();
  library.name = name;
  library.triple = triple;
  library.cpu = cpu;
  library.keepsVariables = keepsVariables;
  options.entry = entry;
  options.entry.flattensOutputs = false;
  llvm::StringRef modelPath = model.c_str();
  useCompiler(library.path,
              [&] { return writeLibrary(modelPath, options, library); });
}

void python::bindModels(nb::module_ &module) {
  module.def("save_library", saveLibrary);
  nb::class_<ImportOptions>(module, "Entry")
      .def("__init__", makeEntry, nb::arg(), nb::arg(), nb::arg(),
           nb::arg() = 0);

  using Order = OrderDescription;
  nb::class_<Order>(module, "Order")
      .def_ro("key", &Order::key)
      .def_ro("is_input_order_unknown", &Order::isInputOrderUnknown)
      .def_ro("saved_order", &Order::savedOrder)
      .def_ro("are_outputs_sorted", &Order::areOutputsSorted)
      .def_prop_ro("forms", [](const Order &order) {
        std::vector<std::tuple<Spec, bool, bool, bool>> forms;
        for (const InputForm &form : order.forms)
          forms.emplace_back(toPython(form.feed.name, form.feed.type),
                             form.isSequence, form.isOptional, form.hasDefault);
        return forms;
      });
  module.attr("SHAPES_SUFFIX") = kShapesSuffix.str();
  module.attr("PRESENT_SUFFIX") = kPresentSuffix.str();

  nb::class_<Executable>(module, "Executable")
      .def("call", &Executable::call)
      .def("call_on_device", &Executable::callOnDevice)
      .def_prop_ro("transferred_bytes",
                   [](Executable &self) {
                     DeviceStats stats = self.model->getDeviceStats();
                     return stats.uploadedBytes + stats.downloadedBytes;
                   })
      .def_prop_ro("assigns_variables",
                   [](Executable &self) { return self.model->hasVariables(); })
      .def_prop_ro("outputs", [](Executable &self) {
        return toPython(self.model->getOutputs());
      });

  nb::class_<Model>(module, "Model")
      .def(nb::init<const nb::bytes &, const CompileOptions &>())
      .def_ro("is_library", &Model::isLibrary)
      .def_prop_ro("cuda_device",
                   [](Model &self) {
                     return self.model->getTarget() == "cuda"
                                ? std::optional(self.device)
                                : std::nullopt;
                   })
      .def_prop_ro("keys",
                   [](Model &self) { return self.model->getSignatureKeys(); })
      .def_prop_ro(
          "variables",
          [](Model &self) { return toPython(self.model->listVariables()); })
      .def("describe_inputs", &Model::describeInputs)
      .def("describe_order", &Model::describeOrder)
      .def("compile", &Model::compile)
      .def("print_ir", &Model::printIR)
      .def("get_variables", &Model::getVariables)
      .def("set_variables", &Model::setVariables)
      .def(
          "reset_variables", [](Model &self) { self.model->resetVariables(); },
          nb::call_guard<Unlocked>())
      .def("check_is_spared", &Model::checkIsSpared);
}
