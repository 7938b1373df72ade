//===- Spans.h - What profiled code reports to its caller -------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_SPANS_H
#define SPOOL_RUNTIME_CORE_SPANS_H

#include <cstdint>
#include <memory>

namespace spool::runtime {

/// Hears of the nested pieces of work in one call, on the call's own thread. It
/// is destroyed when the call ends, and a failure leaves spans open.
class Spans {
public:
  virtual ~Spans() = default;
  /// The strings last as long as the code. May throw `std::bad_alloc`.
  virtual void begin(const char *node, const char *what, int64_t flops,
                     int64_t bytes) = 0;
  virtual void end() = 0;
};

class SpanSink {
public:
  virtual ~SpanSink() = default;
  virtual std::unique_ptr<Spans> beginCall() = 0;
};

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_SPANS_H
