//===- Context.cpp - Errors, references and threads for compiled code -----===//

#include "Context.h"

#include <string_view>

using namespace spool;

int32_t abi::spoolFail(Context *call, const char *node, int64_t code,
                       const char *message, int64_t count,
                       const int64_t *values) {
  auto format = [&] {
    std::string text;
    std::string_view rest = message;
    for (int64_t index = 0; index < count; ++index) {
      size_t position = rest.find("{}");
      if (position == std::string_view::npos)
        break;
      text += rest.substr(0, position);
      text += std::to_string(values[index]);
      rest.remove_prefix(position + 2);
    }
    return text += rest;
  };
  return runtime::Context::enter(call, node)
      .fail(static_cast<runtime::Status>(code), format);
}

void abi::spoolRelease(Context *context, Object *object) {
  static_cast<runtime::Context *>(context)->release(object);
}

int32_t abi::spoolCountThreads(abi::Context *context, const char *,
                               int64_t *result) {
  *result = static_cast<runtime::Context *>(context)->threads.getNumThreads();
  return runtime::kOk;
}

void abi::spoolParallelFor(Context *context, int64_t count, ParallelBody body,
                           void *captures) {
  static_cast<runtime::Context *>(context)->threads.parallelFor(count, body,
                                                                captures);
}
