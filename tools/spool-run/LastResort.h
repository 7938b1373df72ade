//===- LastResort.h - End a run that outlives its timeout -------*- C++ -*-===//

#ifndef SPOOL_TOOLS_SPOOL_RUN_LASTRESORT_H
#define SPOOL_TOOLS_SPOOL_RUN_LASTRESORT_H

namespace spool {

/// A call notices its timeout only between kernels, and one kernel can take any
/// time. If this outlives the timeout by a second or two, the process fails.
class LastResort {
public:
  /// Zero is no timeout.
  explicit LastResort(double timeoutSeconds);
  LastResort(const LastResort &) = delete;
  ~LastResort();

private:
  bool isSet;
};

} // namespace spool

#endif // SPOOL_TOOLS_SPOOL_RUN_LASTRESORT_H
