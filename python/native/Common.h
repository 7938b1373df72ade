//===- Common.h - What the module's parts share -----------------*- C++ -*-===//

#ifndef SPOOL_PYTHON_COMMON_H
#define SPOOL_PYTHON_COMMON_H

#include "Unlocked.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "spool/Support/TensorSpec.h"

#include "llvm/Support/Error.h"

#include <shared_mutex>

namespace spool::python {

/// A name, a dtype's name and a shape, as in `spool.TensorSpec`.
using Spec = std::tuple<std::string, std::optional<std::string>,
                        std::optional<std::vector<std::optional<int64_t>>>>;

Spec toPython(const std::string &name, const std::optional<TensorSpec> &type);
std::vector<Spec> toPython(llvm::ArrayRef<TensorSpec> types);
/// Without a value unless the dtype is one of Spool's.
std::optional<TensorSpec> fromPython(const Spec &spec);
std::vector<std::string> getDTypeNames();

nanobind::bytes toBytes(llvm::StringRef text);

/// Raises a `spool.Error`. `path` is a file that the error may name in place of
/// a node.
[[noreturn]] void raise(llvm::Error error, llvm::StringRef path);

/// Runs `work` without the GIL, and raises its error.
template <typename Work>
auto runOrRaise(llvm::StringRef path, Work work) {
  auto result = [&] {
    Unlocked unlocked;
    return work();
  }();
  if constexpr (std::is_same_v<decltype(result), llvm::Error>) {
    if (result)
      raise(std::move(result), path);
  } else {
    if (!result)
      raise(result.takeError(), path);
    return std::move(*result);
  }
}

/// Shared by the threads that are in the compiler. Python takes it as it exits,
/// since LLVM's globals must not be destroyed under a daemon thread.
extern std::shared_mutex *compilerMutex;

template <typename Work>
auto useCompiler(llvm::StringRef path, Work work) {
  return runOrRaise(path, [&] {
    std::shared_lock lock(*compilerMutex);
    return work();
  });
}

void bindModels(nanobind::module_ &module);
void bindTensorFlow(nanobind::module_ &module);

} // namespace spool::python

#endif // SPOOL_PYTHON_COMMON_H
