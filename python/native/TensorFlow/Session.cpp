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

static Status appendValue(Context &context, const Tensor *tensor,
                          bool holdsStrings, nb::list &values) {
  ShapeRef shape = getShape(tensor);
  std::vector<int64_t> sizes(shape.begin(), shape.end());
  if (!holdsStrings) {
    llvm::StringRef bytes(getData(tensor), countBytes(tensor));
    values.append(nb::make_tuple(sizes, toBytes(bytes)));
    return kOk;
  }
  nb::list strings;
  for (int64_t index : llvm::seq(countElements(tensor))) {
    std::string_view bytes;
    SPOOL_TRY(context.getString(getData<int64_t>(tensor)[index], bytes));
    strings.append(toBytes(bytes));
  }
  values.append(nb::make_tuple(sizes, strings));
  return kOk;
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
  auto [name, sizes, data] =
      nb::cast<std::tuple<std::string, std::vector<int64_t>, nb::object>>(
          value);
  DType dtype = *parseDType(name);
  SPOOL_TRY(makeResult(context, dtype, sizes, result));
  auto getBytes = [](nb::handle object) {
    auto bytes = nb::cast<nb::bytes>(object);
    return llvm::StringRef(bytes.c_str(), bytes.size());
  };
  if (dtype != DType::String) {
    llvm::copy(getBytes(data).take_front(countBytes(result)), getData(result));
    return kOk;
  }
  for (int64_t index : llvm::seq(countElements(result)))
    SPOOL_TRY(
        context.intern(getBytes(data[index]), getData<int64_t>(result)[index]));
  return kOk;
}

Status Session::run(Context &context, int64_t numInputs, Tensor *const *inputs,
                    int64_t numOutputs, Tensor **outputs) {
  Status status = kOk;
  if (llvm::Error error = usePython([&] {
        nb::handle session = getHandle(object);
        int64_t number = *getData<int64_t>(inputs[0]);
        nb::object areStrings = session.attr("find_strings")(number);
        nb::list values;
        for (int64_t index = 1; index < numInputs && status == kOk; ++index)
          status = appendValue(context, inputs[index],
                               nb::cast<bool>(areStrings[index - 1]), values);
        if (status != kOk)
          return;
        auto [code, results] = nb::cast<std::tuple<Status, nb::object>>(
            session.attr("run")(number, values));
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
