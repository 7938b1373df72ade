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

runtime::Status runtime::Context::getString(int64_t id,
                                            std::string_view &bytes) {
  std::optional<std::string_view> found = strings.find(id);
  if (!found)
    return refuse("no string has the id ", id);
  bytes = *found;
  return kOk;
}

runtime::Status runtime::Context::intern(std::string_view bytes, int64_t &id) {
  try {
    id = strings.intern(bytes);
    return kOk;
  } catch (const std::bad_alloc &) {
    return runOutOfMemory("a string of ", static_cast<int64_t>(bytes.size()),
                          " bytes");
  }
}

void abi::spoolRelease(Context *context, Object *object) {
  static_cast<runtime::Context *>(context)->release(object);
}

int32_t abi::spoolCountThreads(abi::Context *context, const char *,
                               int64_t *result) {
  *result = static_cast<runtime::Context *>(context)->threads.getNumThreads();
  return runtime::kOk;
}

int32_t abi::spoolSpanBegin(abi::Context *call, const char *node,
                            const char *what, int64_t flops, int64_t bytes) {
  runtime::Context &context = runtime::Context::enter(call, node);
  try {
    if (context.spans)
      context.spans->begin(node, what, flops, bytes);
    return runtime::kOk;
  } catch (const std::bad_alloc &) {
    return context.runOutOfMemory("the profile");
  }
}

int32_t abi::spoolSpanEnd(abi::Context *call, const char *, int64_t) {
  if (auto &spans = static_cast<runtime::Context *>(call)->spans)
    spans->end();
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
