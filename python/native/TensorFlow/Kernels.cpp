//===- Kernels.cpp - Register the kernels, for spool.jit ------------------===//

#include "../Common.h"
#include "../Interrupt.h"
#include "Call.h"
#include "spool/Import/TensorFlow/Model.h"

#include <nanobind/stl/map.h>

using namespace spool;
using namespace spool::python;
namespace nb = nanobind;

namespace {
/// What a node's attribute names. TensorFlow keeps kernels for long, so only
/// Python keeps their calls alive.
class NumberedCall {
public:
  NumberedCall(const std::shared_ptr<Trace> &trace,
               std::vector<Access> accesses, bool records,
               std::optional<CalledOps> called, bool exchanges)
      : call(std::make_shared<Call>(trace, std::move(accesses), records,
                                    std::move(called), exchanges)) {
    std::lock_guard lock(mutex);
    static int64_t numMade = 0;
    calls[number = ++numMade] = call;
  }
  NumberedCall(const NumberedCall &) = delete;
  ~NumberedCall() {
    std::lock_guard lock(mutex);
    calls.erase(number);
  }

  static std::weak_ptr<Call> find(int64_t number) {
    std::lock_guard lock(mutex);
    return calls.lookup(number);
  }

  /// Calls `function`, in which Ctrl-C cancels this call.
  nb::object execute(nb::handle function, const nb::args &arguments) const {
    auto cancel = [&] { call->cancel(); };
    InterruptScope scope(cancel);
    if (PyErr_CheckSignals() < 0)
      throw nb::python_error();
    return function(*arguments);
  }

  int64_t number;

private:
  static inline std::mutex mutex;
  /// Never freed, since TensorFlow's threads outlast the module's globals.
  static inline auto &calls = *new llvm::DenseMap<int64_t, std::weak_ptr<Call>>;

  std::shared_ptr<Call> call;
};

struct Kernel {
  std::weak_ptr<Call> call;
  Streams streams;
};
} // namespace

static void *createKernel(capi::OpKernelConstruction *node) {
  capi::Owned<capi::Status> status(capi::NewStatus());
  // An attribute that an op does not define must start with an underscore.
  const char *name =
      capi::OpKernelConstruction_HasAttr(node, "call", status.get())
          ? "call"
          : "_spool_call";
  int64_t number = 0;
  capi::OpKernelConstruction_GetAttrInt64(node, name, &number, status.get());
  return new Kernel{NumberedCall::find(number), {}};
}

static void compute(void *kernel, capi::OpKernelContext *context) {
  auto &[weak, streams] = *static_cast<Kernel *>(kernel);
  std::shared_ptr<Call> call = weak.lock();
  llvm::handleAllErrors(
      call ? call->compute(context, streams)
           : makeError(ErrorCode::FailedPrecondition,
                       "the graph has outlived its spool.jit function"),
      [&](const CodedError &error) {
        capi::Owned<capi::Status> status(capi::NewStatus());
        capi::SetStatus(status.get(), static_cast<int>(error.getCode()),
                        error.getText().str().c_str());
        // TensorFlow adds to the message.
        capi::SetPayload(status.get(), "spool", error.message().c_str());
        capi::OpKernelContext_Failure(context, status.get());
      });
}

static void check(const capi::Owned<capi::Status> &status) {
  if (capi::GetCode(status.get()) != 0)
    throw nb::import_error(capi::Message(status.get()));
}

static void registerOp() {
  if (const char *missing = capi::load())
    throw nb::import_error(
        ("spool.jit needs a TensorFlow that has " + std::string(missing))
            .c_str());
  capi::OpDefinitionBuilder *op = capi::NewOpDefinitionBuilder("SpoolCall");
  capi::OpDefinitionBuilderAddInput(op, "args: Tin");
  capi::OpDefinitionBuilderAddOutput(op, "output: Tout");
  for (const char *attribute :
       {"Tin: list(type) >= 0", "Tout: list(type) >= 0", "call: int"})
    capi::OpDefinitionBuilderAddAttr(op, attribute);
  capi::OpDefinitionBuilderSetIsStateful(op, true);
  capi::Owned<capi::Status> status(capi::NewStatus());
  capi::RegisterOpDefinition(op, status.get());
  check(status);
}

/// `definition` is a KernelDef without a zero byte.
static void registerKernel(const nb::bytes &definition, bool isIdle) {
  auto destroy = [](void *kernel) { delete static_cast<Kernel *>(kernel); };
  auto idle = [](void *, capi::OpKernelContext *) {};
  capi::Owned<capi::Status> status(capi::NewStatus());
  capi::RegisterKernelBuilderWithKernelDef(
      definition.c_str(), "Spool",
      isIdle ? capi::NewKernelBuilder("", "", nullptr, idle, nullptr)
             : capi::NewKernelBuilder("", "", createKernel, compute, destroy),
      status.get());
  check(status);
}

static std::shared_ptr<Trace>
makeTrace(const nb::bytes &graphDef,
          const std::vector<std::tuple<Spec, int, bool>> &specs,
          const std::vector<std::string> &fetches, const std::string &target,
          CompileOptions options, const std::string &advice) {
  std::vector<TraceInput> inputs;
  inputs.reserve(specs.size());
  for (const auto &[spec, dtype, isVariable] : specs)
    inputs.push_back({std::get<0>(spec), fromPython(spec), dtype, isVariable});
  options.entry.feedDeclaredInputs = true;
  options.entry.fetches = fetches;
  options.entry.targets = {target};
  llvm::StringRef contents(graphDef.c_str(), graphDef.size());
  return std::make_shared<Trace>(
      std::make_unique<tf::Model>(
          useCompiler("", [&] { return tf::Model::parse(contents); })),
      std::move(inputs), std::move(options), advice);
}

static void makeCalledOps(
    CalledOps *self, std::vector<VariableOp> ops,
    const std::vector<std::tuple<int, int, std::string>> &foreignInputs) {
  CalledOps &called = *new (self) CalledOps{std::move(ops), {}};
  for (const auto &[position, theirDType, name] : foreignInputs) {
    auto &variable = called.variables.emplace_back();
    if (std::optional<DType> dtype = parseDType(name))
      variable = {position, theirDType, *dtype};
  }
}

namespace {
/// Python's share of a trace, which TensorFlow's threads may outlive.
struct TraceHandle {
  std::shared_ptr<Trace> trace;
};
} // namespace

void python::bindTensorFlow(nb::module_ &module) {
  module.def("register_op", registerOp);
  module.def("register_kernel", registerKernel);
  module.def("has_op",
             [](const std::string &name) { return tf::Model::hasOp(name); });
  module.def("hash_name",
             [](const std::string &name) { return hashName(name); });

  nb::enum_<Access>(module, "Access")
      .value("VALUE", Access::Value)
      .value("READ", Access::Read)
      .value("UPDATE", Access::Update)
      .value("READ_VALUE", Access::ReadValue)
      .value("UPDATE_VALUE", Access::UpdateValue)
      .value("REPLAY", Access::Replay);

  nb::enum_<VariableOp>(module, "VariableOp")
      .value("NONE", VariableOp::None)
      .value("READ", VariableOp::Read)
      .value("ASSIGN", VariableOp::Assign)
      .value("ADD", VariableOp::Add)
      .value("SUBTRACT", VariableOp::Subtract);
  nb::class_<CalledOps>(module, "CalledOps").def("__init__", makeCalledOps);

  nb::class_<TraceHandle>(module, "Trace")
      .def("__init__",
           [](TraceHandle *self, const nb::bytes &graphDef,
              const std::vector<std::tuple<Spec, int, bool>> &inputs,
              const std::vector<std::string> &fetches,
              const std::string &target, const CompileOptions &options,
              const std::string &advice) {
             new (self) TraceHandle{
                 makeTrace(graphDef, inputs, fetches, target, options, advice)};
           })
      .def_prop_ro(
          "num_compiled",
          [](const TraceHandle &self) { return self.trace->countVersions(); })
      .def("print_ir", [](const TraceHandle &self, const std::string &stage) {
        std::string text;
        llvm::raw_string_ostream stream(text);
        runOrRaise("", [&] { return self.trace->printIR(stage, stream); });
        return toBytes(text);
      });

  nb::class_<Exchange>(module, "Exchange")
      .def("__init__",
           [](Exchange *self, uintptr_t stream, bool keepsOutputs,
              std::map<int, DeviceArray> inputs,
              std::map<int, std::string> identities) {
             new (self)
                 Exchange{{reinterpret_cast<void *>(stream), {}, !keepsOutputs},
                          std::move(inputs),
                          {},
                          std::move(identities)};
           })
      .def_prop_ro(
          "address",
          [](Exchange &self) { return reinterpret_cast<intptr_t>(&self); })
      .def("take_outputs",
           [](Exchange &self) { return std::exchange(self.outputs, {}); });

  nb::class_<NumberedCall>(module, "Call")
      .def("__init__",
           [](NumberedCall *self, const TraceHandle &handle,
              std::vector<Access> accesses, bool records,
              std::optional<CalledOps> called, bool exchanges) {
             new (self) NumberedCall(handle.trace, std::move(accesses), records,
                                     std::move(called), exchanges);
           })
      .def_ro("number", &NumberedCall::number)
      .def("execute", &NumberedCall::execute);
}
