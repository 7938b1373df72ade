//===- Profile.cpp - Where the time of calls went -------------------------===//

#include "spool/Compiler/Profile.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Threading.h"

using namespace spool;

using Seconds = std::chrono::duration<double>;

/// Takes no lock until the call has ended.
class Profile::Recording : public runtime::Spans {
public:
  explicit Recording(Profile &profile) : profile(profile) {
    Recording::begin("", "call", 0, 0);
  }

  ~Recording() override {
    while (!open.empty())
      Recording::end();
    std::lock_guard lock(profile.mutex);
    std::vector<size_t> merged;
    for (Row &row : rows) {
      auto [place, isNew] = profile.positions.try_emplace({row.node, row.what},
                                                          profile.rows.size());
      if (isNew)
        profile.rows.push_back({row.node, row.what});
      Row &total = profile.rows[merged.emplace_back(place->second)];
      total.runs += row.runs;
      total.seconds += row.seconds;
      total.ownSeconds += row.ownSeconds;
      total.flops += row.flops;
      total.bytes += row.bytes;
    }
    events.resize(std::min(events.size(), kMaxEvents - profile.events.size()));
    for (const Event &event : events)
      profile.events.push_back(
          {merged[event.row], llvm::get_threadid(), event.begin, event.end});
  }

  void begin(const char *node, const char *what, int64_t flops,
             int64_t bytes) override {
    auto [place, isNew] = positions.try_emplace({node, what}, rows.size());
    if (isNew)
      rows.push_back({node, what});
    Row &row = rows[place->second];
    ++row.runs;
    row.flops += static_cast<double>(flops);
    row.bytes += static_cast<double>(bytes);
    open.push_back({place->second, events.size(), Clock::now()});
    if (events.size() < kMaxEvents)
      events.push_back({place->second, 0, open.back().begin, {}});
  }

  void end() override {
    Clock::time_point now = Clock::now();
    Span span = open.pop_back_val();
    double seconds = Seconds(now - span.begin).count();
    rows[span.row].seconds += seconds;
    rows[span.row].ownSeconds += seconds;
    if (!open.empty())
      rows[open.back().row].ownSeconds -= seconds;
    if (span.event < kMaxEvents)
      events[span.event].end = now;
  }

private:
  struct Span {
    size_t row, event;
    Clock::time_point begin;
  };

  Profile &profile;
  std::vector<Row> rows;
  llvm::DenseMap<std::pair<const void *, const void *>, size_t> positions;
  std::vector<Event> events;
  llvm::SmallVector<Span> open;
};

std::unique_ptr<runtime::Spans> Profile::beginCall() {
  return std::make_unique<Recording>(*this);
}

std::vector<Profile::Row> Profile::getRows() const {
  std::unique_lock lock(mutex);
  std::vector<Row> sorted = rows;
  lock.unlock();
  llvm::sort(sorted, [](const Row &lhs, const Row &rhs) {
    return lhs.ownSeconds > rhs.ownSeconds;
  });
  return sorted;
}

void Profile::clear() {
  std::lock_guard lock(mutex);
  rows.clear();
  positions.clear();
  events.clear();
}

void Profile::print(llvm::raw_ostream &os, size_t limit) const {
  std::vector<Row> sorted = getRows();
  double total = 0, rest = 0;
  for (const Row &row : sorted)
    total += row.ownSeconds;
  os << "    own ms  share   total ms      runs  GFLOP/s     GB/s  what\n";
  for (auto [number, row] : llvm::enumerate(sorted)) {
    if (number >= limit) {
      rest += row.ownSeconds;
      continue;
    }
    auto getRate = [seconds = row.seconds](double amount) -> std::string {
      return amount > 0 ? llvm::formatv("{0:f1}", amount / seconds / 1e9).str()
                        : "";
    };
    os << llvm::formatv("{0,10:f3} {1,6:p1} {2,10:f3} {3,9} {4,8} {5,8}  ",
                        1e3 * row.ownSeconds, row.ownSeconds / total,
                        1e3 * row.seconds, row.runs, getRate(row.flops),
                        getRate(row.bytes))
       << row.what << (row.node.empty() ? "" : " of ") << row.node << '\n';
  }
  if (sorted.size() > limit)
    os << llvm::formatv("{0,10:f3} {1,6:p1} {2,38}  {3} more rows\n",
                        1e3 * rest, rest / total, "", sorted.size() - limit);
}

void Profile::writeTrace(llvm::raw_ostream &os) const {
  std::lock_guard lock(mutex);
  Clock::time_point first = Clock::time_point::max();
  for (const Event &event : events)
    first = std::min(first, event.begin);
  auto toMicroseconds = [](Clock::duration time) {
    return llvm::formatv("{0:f3}", 1e6 * Seconds(time).count()).str();
  };
  llvm::json::OStream json(os);
  auto writeTime = [&](llvm::StringRef key, Clock::duration time) {
    json.attributeBegin(key);
    json.rawValue(toMicroseconds(time));
    json.attributeEnd();
  };
  auto writeEvent = [&](const Event &event) {
    const Row &row = rows[event.row];
    json.attribute("name",
                   llvm::json::fixUTF8(row.node.empty() ? row.what : row.node));
    json.attribute("cat", row.what);
    json.attribute("ph", "X");
    json.attribute("pid", 0);
    json.attribute("tid", event.thread);
    writeTime("ts", event.begin - first);
    writeTime("dur", event.end - event.begin);
  };
  json.object([&] {
    json.attributeArray("traceEvents", [&] {
      for (const Event &event : events)
        json.object([&] { writeEvent(event); });
    });
  });
  os << '\n';
}
