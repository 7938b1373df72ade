//===- Session.cpp - Have TensorFlow run ops for a call -------------------===//

#include "Session.h"

#include "../Common.h"

#include "spool/Runtime/Core/Tensor.h"
#include "spool/Support/Error.h"

#include "llvm/ADT/Sequence.h"

using namespace spool;
using namespace spool::python;
using namespace spool::runtime;
namespace nb = nanobind;

/// Runs `work` with the GIL. An op's own failure is no exception.
template <typename Work>
static llvm::Error usePython(Work work) {
  std::optional<std::string> failure;
  runLocked([&] {
    try {
      work();
    } catch (const std::exception &error) {
      failure = error.what();
    }
  });
  return failure ? makeError(ErrorCode::Internal, *failure)
                 : llvm::Error::success();
}

static nb::handle getHandle(void *object) {
  return static_cast<PyObject *>(object);
}

llvm::Expected<std::unique_ptr<Session>>
Session::open(int64_t ticket, llvm::StringRef replayed, bool records) {
  auto session = std::make_unique<Session>();
  if (llvm::Error error = usePython([&] {
        session->object =
            nb::module_::import_("spool._tensorflow.called")
                .attr("open_session")(ticket, toBytes(replayed), records)
                .release()
                .ptr();
      }))
    return error;
  return session;
}

Session::~Session() {
  runLocked([&] { getHandle(object).dec_ref(); });
}

static nb::object toValue(const Tensor *tensor) {
  ShapeRef shape = getShape(tensor);
  return nb::make_tuple(
      std::vector<int64_t>(shape.begin(), shape.end()),
      toBytes({getData(tensor), static_cast<size_t>(countBytes(tensor))}));
}

Element python::getElement(DType dtype) {
  constexpr Element kElements[] = {
#define SPOOL_DTYPE(dtype, NAME, name, element, ...) Element::element,
#include "spool/Runtime/DTypes.def"
  };
  return kElements[llvm::to_underlying(dtype)];
}

Status python::makeResult(Context &context, DType dtype,
                          llvm::ArrayRef<int64_t> sizes, Tensor *&result) {
  auto rank = static_cast<int64_t>(sizes.size());
  SPOOL_TRY(checkRank(context, rank));
  return makeOnHost(context, getElement(dtype), Shape(sizes.data(), rank),
                    result);
}

static Status fromValue(Context &context, nb::handle value, Tensor *&result) {
  auto [dtype, sizes, data] =
      nb::cast<std::tuple<std::string, std::vector<int64_t>, nb::bytes>>(value);
  SPOOL_TRY(makeResult(context, *parseDType(dtype), sizes, result));
  if (static_cast<int64_t>(data.size()) != countBytes(result))
    return context.fail(kInternal, "TensorFlow's result has the wrong size");
  llvm::copy(llvm::StringRef(data.c_str(), data.size()), getData(result));
  return kOk;
}

Status Session::run(Context &context, int64_t numInputs, Tensor *const *inputs,
                    int64_t numOutputs, Tensor **outputs) {
  Status status = kOk;
  if (llvm::Error error = usePython([&] {
        nb::list values;
        for (int64_t index : llvm::seq<int64_t>(1, numInputs))
          values.append(toValue(inputs[index]));
        auto [code, results] =
            nb::cast<std::tuple<Status, nb::object>>(getHandle(object).attr(
                "run")(*getData<int64_t>(inputs[0]), values));
        if (code != kOk)
          status = context.fail(code, nb::cast<std::string>(results));
        for (int64_t index = 0; index < numOutputs && status == kOk; ++index)
          status = fromValue(context, results[index], outputs[index]);
      }))
    return context.fail(kInternal, toString(std::move(error)));
  return status;
}

llvm::Expected<std::string> Session::getLog() {
  std::string log;
  if (llvm::Error error = usePython([&] {
        auto bytes = nb::cast<nb::bytes>(getHandle(object).attr("get_log")());
        log.assign(bytes.c_str(), bytes.size());
      }))
    return error;
  return log;
}
