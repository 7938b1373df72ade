//===- Streams.cpp - Streams and events -----------------------------------===//

#include "Streams.h"
#include "Memory.h"

#include <algorithm>
#include <set>

using namespace emulator;

struct emulator::Event {
  Device *device;
  Progress progress;
};

static auto &streams = *new std::set<Stream *>;
static auto &events = *new std::set<Event *>;
/// What the host has waited for, and what it has only asked about.
static auto &known = *new Progress;
static auto &queried = *new Progress;
/// The work of each device's destroyed streams.
static auto &orphaned = *new std::map<const Device *, Progress>;

static void advance(Progress &progress, const Progress &other) {
  for (auto [stream, number] : other)
    progress[stream] = std::max(progress[stream], number);
}

static bool includes(const Progress &progress, unsigned stream,
                     uint64_t number) {
  auto found = progress.find(stream);
  return found != progress.end() && found->second >= number;
}

static bool includes(const Progress &progress, const Progress &other) {
  return std::all_of(other.begin(), other.end(), [&](auto entry) {
    return includes(progress, entry.first, entry.second);
  });
}

static void learn(const Progress &progress) {
  advance(known, progress);
  settleFinishedCopies();
}

/// Work is never ready when first asked about, so that both answers are tried.
static CUresult query(const Progress &progress) {
  if (!includes(known, progress) && !includes(queried, progress)) {
    advance(queried, progress);
    return CUDA_ERROR_NOT_READY;
  }
  learn(progress);
  return CUDA_SUCCESS;
}

static Stream *createStream(Device *device, bool isBlocking) {
  static unsigned numStreams;
  return *streams.insert(new Stream{device, ++numStreams, isBlocking, {}})
              .first;
}

static Stream &getLegacyStream(Device *device) {
  static auto &legacy = *new std::map<Device *, Stream *>;
  Stream *&stream = legacy[device];
  return *(stream ? stream : stream = createStream(device, true));
}

/// The legacy stream waits for every blocking stream, and those wait for it.
static void takeTurn(Stream &stream) {
  if (!stream.isBlocking)
    return;
  Stream &legacy = getLegacyStream(stream.device);
  if (&stream != &legacy)
    return advance(stream.progress, legacy.progress);
  for (Stream *other : streams)
    if (other->isBlocking && other->device == stream.device)
      advance(stream.progress, other->progress);
}

Stream &emulator::getStream(CUstream handle) {
  constexpr uintptr_t kLegacy = 1, kPerThread = 2;
  static thread_local Stream *perThread[2];
  Device *device = getCurrentDevice();
  auto number = reinterpret_cast<uintptr_t>(handle);
  if (number <= kLegacy) {
    handle = &getLegacyStream(device);
  } else if (number == kPerThread) {
    Stream *&own = perThread[device->ordinal];
    handle = own ? own : own = createStream(device, true);
  }
  require(streams.count(handle), "a stream that exists");
  require(handle->device == device, "a stream of the current context");
  takeTurn(*handle);
  return *handle;
}

Work Stream::addWork() { return {id, ++progress[id], Call::getFunction()}; }

bool Stream::comesAfter(const Work &work) const {
  return includes(progress, work.stream, work.number) || isKnownDone(work);
}

void Stream::finish() { learn(progress); }

bool emulator::isKnownDone(const Work &work) {
  return includes(known, work.stream, work.number);
}

void emulator::finishAllStreams(const Device &device) {
  for (Stream *stream : streams)
    if (stream->device == &device)
      advance(known, stream->progress);
  learn(orphaned[&device]);
  orphaned.erase(&device);
}

CUresult cuCtxSynchronize() {
  SPOOL_ENTER(Context);
  finishAllStreams(*getCurrentDevice());
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  SPOOL_ENTER(Context);
  require(flags <= CU_STREAM_NON_BLOCKING, "known flags");
  *stream = createStream(getCurrentDevice(), flags == 0);
  ++holdings.streams;
  note("created stream %u, %s", (*stream)->id,
       flags ? "non-blocking" : "blocking");
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  SPOOL_ENTER(Driver);
  require(streams.erase(stream), "a stream that exists");
  advance(orphaned[stream->device], stream->progress);
  if (stream->isBlocking)
    advance(getLegacyStream(stream->device).progress, stream->progress);
  delete stream;
  --holdings.streams;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  SPOOL_ENTER(Context);
  getStream(stream);
  *status = getNumber("CAPTURING", 0) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                      : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
  SPOOL_ENTER(Context);
  return query(getStream(stream).progress);
}

CUresult cuStreamSynchronize(CUstream stream) {
  SPOOL_ENTER(Context);
  getStream(stream).finish();
  return CUDA_SUCCESS;
}

static Event &getEvent(CUevent event) {
  require(events.count(event), "an event that exists");
  return *event;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  SPOOL_ENTER(Context);
  require(flags == 0, "no flags");
  advance(getStream(stream).progress, getEvent(event).progress);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  SPOOL_ENTER(Context);
  require(flags < 2 * CU_EVENT_DISABLE_TIMING, "known flags");
  events.insert(*event = new Event{getCurrentDevice(), {}});
  ++holdings.events;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
  SPOOL_ENTER(Driver);
  require(events.erase(event), "an event that exists");
  delete event;
  --holdings.events;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  SPOOL_ENTER(Context);
  require(getEvent(event).device == getCurrentDevice(),
          "an event of the current context");
  event->progress = getStream(stream).progress;
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  SPOOL_ENTER(Context);
  return query(getEvent(event).progress);
}

CUresult cuEventSynchronize(CUevent event) {
  SPOOL_ENTER(Context);
  learn(getEvent(event).progress);
  return CUDA_SUCCESS;
}
