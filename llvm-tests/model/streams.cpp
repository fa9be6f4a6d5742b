// Streams and events. Work on a stream that the program has created waits until something has to have it done, so a
// missing synchronisation gives a wrong result. Work on the default stream is done at once.
#include "cuda.h"
#include <chrono>
#include <deque>

namespace model {
namespace {

using Clock = std::chrono::steady_clock;

/// Handles are small numbers from here on, so that logs do not vary. Lower ones stand for the default stream.
constexpr uintptr_t first_handle = 100;

struct Stream {
  bool is_blocking, is_destroyed = false;
  std::deque<std::function<void()>> waiting = {};
  size_t started = 0;

  size_t end() const { return started + waiting.size(); }

  void run_until(size_t position) {
    while (started < position) {
      auto work = std::move(waiting.front());
      waiting.pop_front();
      started++;
      work();
    }
  }
};
auto &streams = *new std::deque<Stream>;

struct Event {
  Stream *stream = nullptr;
  size_t position = 0;
  Clock::time_point time = {};

  bool is_done() const { return !stream || stream->started >= position; }
};

Stream *stream_of(void *handle) {
  uintptr_t index = uintptr_t(handle) - first_handle;
  if (index >= streams.size())
    return nullptr;
  REQUIRE(!streams[index].is_destroyed, "stream %p is used after it was destroyed", handle);
  return &streams[index];
}

} // namespace

void finish_stream(void *handle) {
  Stream *own = stream_of(handle);
  for (Stream &stream : streams)
    if (own ? &stream == own : stream.is_blocking)
      stream.run_until(stream.end());
}

void finish_all_streams() {
  for (Stream &stream : streams)
    stream.run_until(stream.end());
}

void enqueue(void *handle, std::function<void()> work) {
  if (Stream *stream = stream_of(handle))
    return stream->waiting.push_back(std::move(work));
  finish_stream(handle);
  work();
}

} // namespace model

using namespace model;

extern "C" {

int cudaStreamCreateWithFlags(uintptr_t *handle, unsigned flags) {
  return on_device([&] {
    *handle = first_handle + streams.size();
    streams.push_back({.is_blocking = flags == 0});
  });
}

int cudaStreamCreate(uintptr_t *handle) { return cudaStreamCreateWithFlags(handle, 0); }

int cudaStreamDestroy(void *handle) {
  auto held = lock();
  return stream_of(handle) ? on_device([&] { stream_of(handle)->is_destroyed = true; }) : report(invalid_handle);
}

int cudaStreamSynchronize(void *handle) {
  return on_device([&] { finish_stream(handle); });
}

/// Time passes while the program asks.
int cudaStreamQuery(void *handle) {
  auto held = lock();
  bool is_idle = !stream_of(handle) || stream_of(handle)->waiting.empty();
  int error = cudaStreamSynchronize(handle);
  return error || is_idle ? error : not_ready;
}

int cudaEventCreateWithFlags(Event **event, unsigned) {
  return on_device([&] { *event = new Event; });
}

int cudaEventCreate(Event **event) { return cudaEventCreateWithFlags(event, 0); }

/// The event stays, as a stream may still have to record it.
int cudaEventDestroy(Event *) {
  return on_device([] {});
}

int cudaEventRecord(Event *event, void *handle) {
  return on_device([&] {
    enqueue(handle, [=] { event->time = Clock::now(); });
    event->stream = stream_of(handle);
    event->position = event->stream ? event->stream->end() : 0;
  });
}

int cudaEventSynchronize(Event *event) {
  return on_device([&] {
    if (event->stream)
      event->stream->run_until(event->position);
  });
}

int cudaEventQuery(Event *event) {
  auto held = lock();
  bool is_done = event->is_done();
  int error = cudaEventSynchronize(event);
  return error || is_done ? error : not_ready;
}

int cudaStreamWaitEvent(void *handle, Event *event, unsigned) {
  return on_device([&] { enqueue(handle, [recorded = *event]() mutable { cudaEventSynchronize(&recorded); }); });
}

int cudaEventElapsedTime(float *milliseconds, Event *start, Event *end) {
  auto held = lock();
  if (!start->is_done() || !end->is_done())
    return not_ready;
  return on_device([&] { *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(); });
}
}
