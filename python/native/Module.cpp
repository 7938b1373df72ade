//===- Module.cpp - The module spool._native ------------------------------===//
//
// A thin shell over spool/Compiler. `_native.pyi` describes it, and the Python
// files beside that hold the policy.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "Common.h"
#include "DeviceArrays.h"
#include "Interrupt.h"

#include "spool/Compiler/Compiler.h"

#include "llvm/Support/DynamicLibrary.h"

#include <gnu/lib-names.h>

using namespace spool;
using namespace spool::python;
namespace nb = nanobind;

// python/CMakeLists.txt renames each command's `main`.
int runSpoolCompile(int argc, char **argv) asm("spool_compile_main");
int runSpoolOpt(int argc, char **argv) asm("spool_opt_main");
int runSpoolRun(int argc, char **argv) asm("spool_run_main");
int runSpoolTranslate(int argc, char **argv) asm("spool_translate_main");

static void makeOptions(CompileOptions *self, bool optimize, unsigned threads,
                        const std::string &target, unsigned device,
                        const std::string &gpuArch, bool allowsTF32,
                        int64_t memoryLimit, double timeout) {
  CompileOptions options;
  options.cpu.optimize = optimize;
  options.threads = threads;
  options.target.name = target;
  options.target.device = device;
  options.target.gpuArch = gpuArch;
  options.target.allowsTF32 = allowsTF32;
  options.limits = {memoryLimit, timeout};
  new (self) CompileOptions(std::move(options));
}

namespace {
/// Options share the C++ object, since a thread of TensorFlow's may drop them
/// without the GIL.
struct SharedProfile {
  std::shared_ptr<Profile> profile = std::make_shared<Profile>();
};
} // namespace

static void bindProfile(nb::module_ &module) {
  auto getText = [](auto write) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    write(stream);
    return toBytes(text);
  };
  nb::class_<SharedProfile>(module, "Profile")
      .def(nb::init<>())
      .def("clear", [](SharedProfile &self) { self.profile->clear(); })
      .def("get_table",
           [=](SharedProfile &self) {
             return getText([&](auto &os) { self.profile->print(os); });
           })
      .def("get_trace",
           [=](SharedProfile &self) {
             return getText([&](auto &os) { self.profile->writeTrace(os); });
           })
      .def("get_rows", [](SharedProfile &self) {
        nb::list rows;
        for (const Profile::Row &row : self.profile->getRows())
          rows.append(nb::make_tuple(toBytes(row.node), row.what, row.runs,
                                     row.seconds, row.ownSeconds, row.flops,
                                     row.bytes));
        return rows;
      });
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
  module.attr("STAGES") = std::vector<std::string>(getPrintableStages().begin(),
                                                   getPrintableStages().end());
  module.def("import_numpy", importNumPy);
  module.def("view_bfloat16", viewBFloat16);
  module.def("spool_compile", runCommand<runSpoolCompile>);
  module.def("spool_opt", runCommand<runSpoolOpt>);
  module.def("spool_run", runCommand<runSpoolRun>);
  module.def("spool_translate", runCommand<runSpoolTranslate>);

  bindProfile(module);
  nb::class_<CompileOptions>(module, "Options")
      .def("__init__", makeOptions)
      .def("set_profile", [](CompileOptions &self, SharedProfile &shared) {
        self.profile = shared.profile;
      });
  bindDeviceArrays(module);
  bindModels(module);
  bindTensorFlow(module);
}
