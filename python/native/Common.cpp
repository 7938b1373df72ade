//===- Common.cpp - What the module's parts share -------------------------===//

#include "Common.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace spool;
using namespace spool::python;
namespace nb = nanobind;

std::shared_mutex *python::compilerMutex = new std::shared_mutex;

Spec python::toPython(const std::string &name,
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

std::vector<Spec> python::toPython(llvm::ArrayRef<TensorSpec> types) {
  std::vector<Spec> specs;
  for (const TensorSpec &type : types)
    specs.push_back(toPython(type.name, type));
  return specs;
}

std::vector<std::string> python::getDTypeNames() {
  return {
#define SPOOL_ONLY_C_DTYPES
#define SPOOL_DTYPE(dtype, NAME, name, ...) name,
#include "spool/Runtime/DTypes.def"
  };
}

std::optional<TensorSpec> python::fromPython(const Spec &spec) {
  const auto &[name, dtype, shape] = spec;
  std::optional<DType> found = parseDType(dtype.value_or(""));
  if (!found)
    return std::nullopt;
  TensorSpec type{name, *found, {}};
  if (shape)
    type.shape = llvm::map_to_vector(
        *shape, [](std::optional<int64_t> size) { return size.value_or(-1); });
  return type;
}

nb::bytes python::toBytes(llvm::StringRef text) {
  return nb::bytes(text.data(), text.size());
}

void python::raise(llvm::Error error, llvm::StringRef path) {
  nb::object exception =
      nb::module_::import_("spool._errors")
          .attr("parse_error")(toBytes(llvm::toString(std::move(error))),
                               toBytes(path));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}
