//===- Joiner.h - Make one tensor from the values of slots ------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_CONTAINERS_JOINER_H
#define SPOOL_LIB_RUNTIME_CONTAINERS_JOINER_H

#include "spool/Runtime/Core/Tensor.h"

namespace spool::runtime {

/// Collects runs of bytes for a stack, gather or concat. The result is a view
/// if they turn out to lie end to end, and otherwise one threaded copy.
class Joiner {
public:
  explicit Joiner(Context &context) : context(context) {}

  /// Makes room for `count` calls of `append`.
  Status reserve(int64_t count) { return context.allocate(count, runs); }

  /// Null `data` stands for zeros. `buffer` is what keeps `data` alive, which
  /// the caller must hold until `finish`.
  void append(Object *buffer, char *data, int64_t bytes) {
    if (bytes == 0)
      return;
    if (!data || data != lastEnd || buffer != lastBuffer)
      runs[numRuns++] = {data, totalBytes};
    lastBuffer = buffer;
    lastEnd = data ? data + bytes : nullptr;
    // Wraps only if the result is too large to allocate.
    totalBytes += static_cast<uint64_t>(bytes);
  }

  /// `shape` must account for all the bytes appended.
  Status finish(Element element, ShapeRef shape, Tensor *&result);

private:
  struct Run {
    char *data;
    uint64_t offset;
  };

  bool isWorthAView() const;
  void copyOnDevice(char *target) const;
  void copyRange(char *target, uint64_t begin, uint64_t end) const;

  Context &context;
  Run *runs = nullptr;
  int64_t numRuns = 0;
  uint64_t totalBytes = 0;
  Object *lastBuffer = nullptr;
  char *lastEnd = nullptr;
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_CONTAINERS_JOINER_H
