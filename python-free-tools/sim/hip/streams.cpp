// HIP's calls on streams and events.
#include <utility>

#include "python-free-tools/sim/hip/runtime.hpp"

namespace gemmlt::sim {
namespace {

void completeEvents(Runtime& runtime) {
  for (Event& event : runtime.events) event.mayBePending = false;
}

}  // namespace

GEMMLT_HIP_API Status hipStreamCreateWithFlags(Stream** stream, unsigned flags) {
  constexpr unsigned kNonBlocking = 1;
  return Runtime::call([&](Runtime& runtime) {
    require(stream != nullptr && flags <= kNonBlocking);
    *stream = runtime.streams.make();
    (*stream)->waitsForNullStream = flags != kNonBlocking;
  });
}

GEMMLT_HIP_API Status hipStreamCreate(Stream** stream) { return hipStreamCreateWithFlags(stream, 0); }

// Work runs in the order of the calls, so a priority changes nothing.
GEMMLT_HIP_API Status hipStreamCreateWithPriority(Stream** stream, unsigned flags, int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}

GEMMLT_HIP_API Status hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return Runtime::call([&](Runtime&) { out(least) = out(greatest) = 0; });
}

GEMMLT_HIP_API Status hipStreamDestroy(Stream* stream) {
  return Runtime::call([&](Runtime& runtime) { runtime.streams.destroy(stream); });
}

GEMMLT_HIP_API Status hipStreamSynchronize(StreamHandle stream) {
  return Runtime::call([&](Runtime& runtime) {
    Runtime::requireNotCapturing(runtime.resolve(stream));
    runtime.requireUnsafeCallAllowed();
    if (runtime.version < Version::rocm61) runtime.requireNoGlobalCapture();
    completeEvents(runtime);
  });
}

GEMMLT_HIP_API Status hipStreamQuery(StreamHandle stream) {
  return Runtime::call([&](Runtime& runtime) {
    Runtime::requireNotCapturing(runtime.resolve(stream));
    completeEvents(runtime);
  });
}

GEMMLT_HIP_API Status hipLaunchHostFunc(StreamHandle stream, void (*function)(void*), void* data) {
  return Runtime::call([&](Runtime& runtime) {
    require(function != nullptr);
    runtime.enqueue(stream, [=] { function(data); });
  });
}

GEMMLT_HIP_API Status hipDeviceSynchronize() {
  return Runtime::call([&](Runtime& runtime) {
    for (Stream& stream : runtime.streams) Runtime::requireNotCapturing(&stream);
    completeEvents(runtime);
  });
}

GEMMLT_HIP_API Status hipEventCreateWithFlags(Event** event, unsigned /*flags*/) {
  return Runtime::call([&](Runtime& runtime) {
    require(event != nullptr);
    *event = runtime.events.make();
  });
}

GEMMLT_HIP_API Status hipEventCreate(Event** event) { return hipEventCreateWithFlags(event, 0); }

GEMMLT_HIP_API Status hipEventDestroy(Event* event) {
  return Runtime::call([&](Runtime& runtime) { runtime.events.destroy(event); });
}

GEMMLT_HIP_API Status hipEventRecord(Event* event, StreamHandle handle) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.events[event] = {};
    event->mayBePending = true;
    // A graph may outlive the events that ordered its streams.
    runtime.enqueue(handle, [&runtime, event] {
      for (Event& alive : runtime.events) {
        if (&alive == event) alive.recorded = std::chrono::steady_clock::now();
      }
    });
    if (!runtime.isCapturing(handle)) return;
    event->capture = runtime.find(handle)->capture;
    event->progress = runtime.find(handle)->progress;
  });
}

// Only a captured event leaves anything to wait for.
GEMMLT_HIP_API Status hipStreamWaitEvent(StreamHandle handle, Event* event, unsigned /*flags*/) {
  return Runtime::call([&](Runtime& runtime) {
    const std::shared_ptr<Capture> capture = runtime.events[event].capture.lock();
    Stream* stream = runtime.resolve(handle);
    if (!capture) return;
    require(stream != nullptr, Status::captureImplicit);
    require(!stream->capture || stream->capture == capture, Status::captureMerge);
    stream->capture = capture;
    for (const auto& [other, tasks] : event->progress)
      stream->progress[other] = std::max(stream->progress[other], tasks);
  });
}

GEMMLT_HIP_API Status hipEventSynchronize(Event* event) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.events[event];
    runtime.requireUnsafeCallAllowed();
    if (runtime.version < Version::rocm61) runtime.requireNoGlobalCapture();
    completeEvents(runtime);
  });
}

// Unless the program has waited, the first answer is that it is not ready, so that callers are seen to ask
// again.
GEMMLT_HIP_API Status hipEventQuery(Event* event) {
  return Runtime::call([&](Runtime& runtime) {
    if (runtime.version >= Version::rocm70) runtime.requireNoGlobalCapture();
    require(!std::exchange(runtime.events[event].mayBePending, false), Status::notReady);
  });
}

// The time that simulating took.
GEMMLT_HIP_API Status hipEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return Runtime::call([&](Runtime& runtime) {
    require(runtime.events[start].recorded && runtime.events[end].recorded, Status::invalidHandle);
    out(milliseconds) = std::chrono::duration<float, std::milli>(*end->recorded - *start->recorded).count();
  });
}

}  // namespace gemmlt::sim
