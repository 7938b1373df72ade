//===- Profile.h - Where the time of calls went -----------------*- C++ -*-===//

#ifndef SPOOL_COMPILER_PROFILE_H
#define SPOOL_COMPILER_PROFILE_H

#include "spool/Runtime/Core/Spans.h"

#include "llvm/Support/raw_ostream.h"

#include <chrono>
#include <map>
#include <mutex>
#include <vector>

namespace spool {

/// Adds up the calls of every model that has it in its `CompileOptions`. Any
/// thread may use it.
class Profile : public runtime::SpanSink {
public:
  /// The runs of one kernel, routine or loop of a node.
  struct Row {
    std::string node, what;
    int64_t runs = 0;
    /// With and without the rows that ran inside it.
    double seconds = 0, ownSeconds = 0;
    double flops = 0, bytes = 0;
  };

  /// Those with the most time of their own come first.
  std::vector<Row> getRows() const;
  /// Prints the first `limit` rows as a table.
  void print(llvm::raw_ostream &os, size_t limit = 40) const;
  /// Writes the first `kMaxEvents` runs in the Trace Event format, which
  /// Perfetto opens.
  void writeTrace(llvm::raw_ostream &os) const;
  void clear();

  std::unique_ptr<runtime::Spans> beginCall() override;

  static constexpr size_t kMaxEvents = 200'000;

private:
  class Recording;
  using Clock = std::chrono::steady_clock;

  struct Event {
    size_t row;
    uint64_t thread;
    Clock::time_point begin, end;
  };

  mutable std::mutex mutex;
  std::vector<Row> rows;
  std::map<std::pair<std::string, std::string>, size_t> positions;
  std::vector<Event> events;
};

} // namespace spool

#endif // SPOOL_COMPILER_PROFILE_H
