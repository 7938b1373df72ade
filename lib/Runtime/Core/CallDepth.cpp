//===- CallDepth.cpp - End a recursion before the stack does --------------===//

#include "spool/Runtime/Core/Context.h"

#include <pthread.h>

namespace spool::runtime {
namespace {
/// The addresses of a stack, which grows down.
struct StackRange {
  uintptr_t lowest = 0, end = 0;
};
} // namespace

static StackRange findThreadStack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return {};
  void *lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  auto end = reinterpret_cast<uintptr_t>(lowest) + size;
  // Without a limit, the main thread's stack would take all the memory.
  constexpr size_t kMaxBytes = size_t{1} << 30;
  return {end - std::min(size, kMaxBytes), end};
}

extern "C" int32_t spoolCheckCallDepth(abi::Context *call, const char *node,
                                       int64_t reservedBytes) {
  // For the main thread, the C library reads a file to find this.
  static thread_local const StackRange stack = findThreadStack();
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // Nothing is known of a stack that the application has switched to.
  if (here < stack.lowest ||
      here - stack.lowest >= static_cast<uintptr_t>(reservedBytes))
    return kOk;
  return Context::enter(call, node)
      .fail(kResourceExhausted, "calls nest too deeply for a stack of ",
            static_cast<int64_t>(stack.end - stack.lowest), " bytes");
}

} // namespace spool::runtime
