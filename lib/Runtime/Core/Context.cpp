//===- Context.cpp - Errors, references and threads for compiled code -----===//

#include "spool/Runtime/Core/Context.h"

#include <new>

using namespace spool;

template <typename Edit>
void runtime::Context::editError(Edit edit) {
  // An exception could not pass through compiled code.
  try {
    if (!hasLostMessage)
      edit();
  } catch (const std::bad_alloc &) {
    hasLostMessage = true;
    message = kNoMemoryMessage;
    failure = kResourceExhausted;
  }
}

void runtime::Context::beginError(Status code) {
  failure = code;
  hasLostMessage = false;
  message.clear();
  if (node && *node)
    editError([&] { message.append(node).append(": "); });
}

void runtime::Context::addToError(std::string_view text) {
  editError([&] { message += text; });
}

void runtime::Context::addToError(int64_t number) {
  editError([&] { message += std::to_string(number); });
}

void runtime::Context::addToError(ShapeRef shape) {
  editError([&] { message += shape.describe(); });
}

void runtime::Context::addToError(const Heap &limited) {
  if (size_t limit = limited.getLimit())
    editError([&] {
      message += ", with a memory limit of " + std::to_string(limit) + " bytes";
    });
}

int32_t abi::spoolFail(Context *call, const char *node, int64_t code,
                       const char *message, int64_t count,
                       const int64_t *values) {
  runtime::Context &context = runtime::Context::enter(call, node);
  context.fail(static_cast<runtime::Status>(code));
  std::string_view rest = message;
  for (int64_t index = 0; index < count; ++index) {
    size_t position = rest.find("{}");
    if (position == std::string_view::npos)
      break;
    context.addToError(rest.substr(0, position));
    context.addToError(values[index]);
    rest.remove_prefix(position + 2);
  }
  context.addToError(rest);
  return context.failure;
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

int32_t abi::spoolPreserve(abi::Context *call, const char *node,
                           int64_t address, int64_t elementBytes,
                           abi::Shape sizes, abi::Shape strides) {
  runtime::Context &context = runtime::Context::enter(call, node);
  if (!context.journal.preserve(reinterpret_cast<char *>(address), elementBytes,
                                sizes, strides))
    return context.runOutOfMemory("the old contents of a variable");
  return runtime::kOk;
}
