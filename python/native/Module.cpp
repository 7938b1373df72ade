//===- Module.cpp - The module spool._native ------------------------------===//
//
// A thin shell over spool/Compiler. `_native.pyi` describes it, and the Python
// files beside that hold the policy.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "Interrupt.h"
#include "Unlocked.h"

#include "spool/Compiler/Compiler.h"
#include "spool/Support/Error.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/DynamicLibrary.h"

#include <gnu/lib-names.h>
#include <shared_mutex>
#include <unistd.h>

using namespace spool;
using namespace spool::python;
namespace nb = nanobind;

// python/CMakeLists.txt renames each command's `main`.
int runSpoolCompile(int argc, char **argv) asm("spool_compile_main");
int runSpoolOpt(int argc, char **argv) asm("spool_opt_main");
int runSpoolRun(int argc, char **argv) asm("spool_run_main");

/// A name, a dtype's name and a shape, as in `spool.TensorSpec`.
using Spec = std::tuple<std::string, std::optional<std::string>,
                        std::optional<std::vector<std::optional<int64_t>>>>;

static Spec toPython(const std::string &name,
                     const std::optional<TensorSpec> &type) {
  Spec spec{name, std::nullopt, std::nullopt};
  if (type)
    std::get<1>(spec) = getName(type->dtype).str();
  if (type && type->shape) {
    auto &sizes = std::get<2>(spec).emplace();
    for (int64_t size : *type->shape)
      sizes.push_back(size < 0 ? std::nullopt : std::optional(size));
  }
  return spec;
}

static std::vector<Spec> toPython(llvm::ArrayRef<TensorSpec> types) {
  std::vector<Spec> specs;
  for (const TensorSpec &type : types)
    specs.push_back(toPython(type.name, type));
  return specs;
}

static std::vector<std::string> getDTypeNames() {
  std::vector<std::string> names;
  for (DType dtype :
       llvm::enum_seq_inclusive(DType::Bool, DType::Complex128,
                                llvm::force_iteration_on_noniterable_enum))
    names.push_back(getName(dtype).str());
  return names;
}

/// Without a value unless the dtype is one of Spool's.
static std::optional<TensorSpec> fromPython(const Spec &spec) {
  static const std::vector<std::string> names = getDTypeNames();
  const auto &[name, dtype, shape] = spec;
  auto found = llvm::find(names, dtype);
  if (found == names.end())
    return std::nullopt;
  TensorSpec type{name, static_cast<DType>(found - names.begin()), {}};
  if (shape)
    type.shape = llvm::map_to_vector(
        *shape, [](std::optional<int64_t> size) { return size.value_or(-1); });
  return type;
}

static nb::bytes toBytes(llvm::StringRef text) {
  return nb::bytes(text.data(), text.size());
}

/// Runs `work` without the GIL, and raises its error as a `spool.Error`. `path`
/// is a file that the error may name in place of a node.
template <typename Work>
static auto runOrRaise(llvm::StringRef path, Work work) {
  auto result = [&] {
    Unlocked unlocked;
    return work();
  }();
  if (result)
    return std::move(*result);
  nb::object error =
      nb::module_::import_("spool._errors")
          .attr("parse_error")(toBytes(llvm::toString(result.takeError())),
                               toBytes(path));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

/// Shared by the threads that are in the compiler. Python takes it as it exits,
/// since LLVM's globals must not be destroyed under a daemon thread.
static std::shared_mutex *compilerMutex = new std::shared_mutex;

template <typename Work>
static auto useCompiler(llvm::StringRef path, Work work) {
  return runOrRaise(path, [&] {
    std::shared_lock lock(*compilerMutex);
    return work();
  });
}

namespace {

class Executable {
public:
  explicit Executable(std::unique_ptr<CompiledModel> model)
      : model(std::move(model)) {}
  ~Executable() {
    // The child of a fork would wait for threads that it does not have.
    if (getpid() != process)
      llvm::BuryPointer(std::move(model));
  }

  /// None if an argument is not an array that can be used as it is.
  nb::object call(const nb::tuple &values) const {
    llvm::SmallVector<TensorData, 4> arguments;
    for (nb::handle value : values) {
      std::optional<TensorData> tensor = borrowArray(value);
      if (!tensor)
        return nb::none();
      arguments.push_back(std::move(*tensor));
    }
    std::optional<std::vector<TensorData>> outputs;
    while (!outputs) {
      if (PyErr_CheckSignals() < 0)
        throw nb::python_error();
      outputs = runOrRaise("", [&] { return callUnlessCancelled(arguments); });
    }
    nb::list arrays;
    for (TensorData &output : *outputs)
      arrays.append(makeArray(std::move(output)));
    return arrays;
  }

  std::unique_ptr<CompiledModel> model;

private:
  /// A cancelled call has had no effect, so it can start again if the signal
  /// was meant for another thread's call or its handler raises nothing.
  llvm::Expected<std::optional<std::vector<TensorData>>>
  callUnlessCancelled(llvm::ArrayRef<TensorData> arguments) const {
    InterruptScope scope(*model);
    auto outputs = model->call(arguments);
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

/// A TensorFlow model, which is read once, or the path of any other kind.
class Source {
public:
  static Source open(const nb::bytes &name) {
    Source source;
    source.path.assign(name.c_str(), name.size());
    llvm::StringRef path = source.path;
    source.isLibrary = isLibraryFile(path);
    if (!source.isLibrary && !path.ends_with(".mlir") &&
        !path.ends_with(".mlirbc"))
      source.graph = useCompiler(path, [&] { return tf::Model::load(path); });
    return source;
  }

  static Source parse(const nb::bytes &graphDef) {
    llvm::StringRef contents(graphDef.c_str(), graphDef.size());
    return {"", useCompiler("", [&] { return tf::Model::parse(contents); })};
  }

  std::optional<std::vector<Spec>>
  describeInputs(const CompileOptions &options) const {
    if (!graph)
      return std::nullopt;
    std::vector<Spec> specs;
    for (const tf::Feed &input : useCompiler(
             path, [&] { return graph->describeInputs(options.entry); }))
      specs.push_back(toPython(input.name, input.type));
    return specs;
  }

  std::unique_ptr<Executable> compile(const CompileOptions &options) const {
    return std::make_unique<Executable>(useCompiler(path, [&] {
      return graph ? CompiledModel::compile(*graph, options)
                   : CompiledModel::compile(path, options);
    }));
  }

  nb::bytes printIR(CompileOptions options, const std::string &stage) const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    if (stage == "import" && graph) {
      mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
      useCompiler(path, [&] {
        return graph->import(context, options.entry);
      })->print(stream);
    } else {
      options.cpu.printAfter = stage;
      options.cpu.printStream = &stream;
      compile(options);
    }
    return toBytes(text);
  }

  std::string path;
  std::optional<tf::Model> graph;
  bool isLibrary = false;
};

} // namespace

static void makeOptions(CompileOptions *self, const std::vector<Spec> &inputs,
                        const std::vector<Spec> &variables,
                        const std::vector<std::string> &outputs,
                        const std::string &signature, bool optimize,
                        unsigned threads, const std::string &target,
                        unsigned device, const std::string &gpuArch,
                        int64_t memoryLimit, double timeout) {
  CompileOptions options;
  options.entry.feedDeclaredInputs = true;
  for (const Spec &input : inputs)
    options.entry.feeds.push_back({std::get<0>(input), fromPython(input)});
  for (const Spec &variable : variables)
    options.entry.heldVariables.push_back(fromPython(variable).value());
  options.entry.fetches = outputs;
  options.entry.signature = signature;
  options.cpu.optimize = optimize;
  options.threads = threads;
  options.target.name = target;
  options.target.device = device;
  options.target.gpuArch = gpuArch;
  options.limits = {memoryLimit, timeout};
  new (self) CompileOptions(std::move(options));
}

template <int (*Main)(int, char **)>
static int runCommand(const std::vector<nb::bytes> &arguments) {
  std::vector<char *> argv;
  argv.reserve(arguments.size() + 1);
  for (const nb::bytes &argument : arguments)
    argv.push_back(const_cast<char *>(argument.c_str()));
  argv.push_back(nullptr);
  return Main(static_cast<int>(arguments.size()), argv.data());
}

NB_MODULE(_native, module) {
  // Other packages keep frames, and with them models, beyond the interpreter.
  nb::set_leak_warnings(false);
  InterruptScope::initialize(nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident")));

  Py_AtExit([] { compilerMutex->lock(); });
  pthread_atfork(nullptr, nullptr,
                 [] { compilerMutex = new std::shared_mutex; });
  // The JIT finds the helpers that compiled code calls among the process's
  // global symbols, where a module's own libraries are not.
  for (const char *library : {LIBGCC_S_SO, LIBM_SO})
    llvm::sys::DynamicLibrary::LoadLibraryPermanently(library);

  module.attr("VERSION") = SPOOL_VERSION;
  module.attr("DTYPES") = getDTypeNames();
  module.attr("STAGES") =
      std::vector<std::string>(getCPUStages().begin(), getCPUStages().end());
  module.def("import_numpy", importNumPy);
  module.def("view_bfloat16", viewBFloat16);
  module.def("spool_compile", runCommand<runSpoolCompile>);
  module.def("spool_opt", runCommand<runSpoolOpt>);
  module.def("spool_run", runCommand<runSpoolRun>);

  nb::class_<CompileOptions>(module, "Options").def("__init__", makeOptions);

  nb::class_<Executable>(module, "Executable")
      .def("call", &Executable::call)
      .def(
          "reset_variables",
          [](Executable &self) { self.model->resetVariables(); },
          nb::call_guard<Unlocked>())
      .def_prop_ro("has_variables",
                   [](Executable &self) { return self.model->hasVariables(); })
      .def_prop_ro(
          "inputs",
          [](Executable &self) { return toPython(self.model->getInputs()); })
      .def_prop_ro("outputs", [](Executable &self) {
        return toPython(self.model->getOutputs());
      });

  nb::class_<Source>(module, "Source")
      .def_static("open", &Source::open)
      .def_static("parse", &Source::parse)
      .def_ro("is_library", &Source::isLibrary)
      .def("describe_inputs", &Source::describeInputs)
      .def("compile", &Source::compile)
      .def("print_ir", &Source::printIR);
}
