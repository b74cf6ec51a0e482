// HIP's calls on streams, events and graphs.
#include <utility>

#include "python-free-tools/sim/hip/runtime.hpp"

namespace gemmlt::sim {

GEMMLT_HIP_API Status hipStreamCreateWithFlags(Stream** stream, unsigned flags) {
  constexpr unsigned kNonBlocking = 1;
  return Runtime::call([&](Runtime& runtime) {
    require(stream != nullptr && flags <= kNonBlocking);
    *stream = runtime.streams.make();
    (*stream)->waitsForNullStream = flags != kNonBlocking;
  });
}

GEMMLT_HIP_API Status hipStreamCreate(Stream** stream) { return hipStreamCreateWithFlags(stream, 0); }

GEMMLT_HIP_API Status hipStreamDestroy(Stream* stream) {
  return Runtime::call([&](Runtime& runtime) { runtime.streams.destroy(stream); });
}

GEMMLT_HIP_API Status hipStreamSynchronize(Stream* stream) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.requireNotCapturing(stream);
    runtime.requireUnsafeCallAllowed();
    if (runtime.version < Version::rocm61) runtime.requireNoGlobalCapture();
  });
}

GEMMLT_HIP_API Status hipDeviceSynchronize() {
  return Runtime::call([&](Runtime& runtime) {
    for (Stream& stream : runtime.streams) runtime.requireNotCapturing(&stream);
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

GEMMLT_HIP_API Status hipEventRecord(Event* event, Stream* stream) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.events[event] = {};
    runtime.enqueue(stream,
                    [&runtime, event] { runtime.events[event].recorded = std::chrono::steady_clock::now(); });
  });
}

GEMMLT_HIP_API Status hipEventSynchronize(Event* event) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.events[event];
    runtime.requireUnsafeCallAllowed();
    if (runtime.version < Version::rocm61) runtime.requireNoGlobalCapture();
  });
}

// The first answer is that it is not ready, so that callers are seen to ask again.
GEMMLT_HIP_API Status hipEventQuery(Event* event) {
  return Runtime::call([&](Runtime& runtime) {
    if (runtime.version >= Version::rocm70) runtime.requireNoGlobalCapture();
    require(std::exchange(runtime.events[event].queried, true), Status::notReady);
  });
}

// The time that simulating took.
GEMMLT_HIP_API Status hipEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return Runtime::call([&](Runtime& runtime) {
    require(runtime.events[start].recorded && runtime.events[end].recorded, Status::invalidHandle);
    out(milliseconds) = std::chrono::duration<float, std::milli>(*end->recorded - *start->recorded).count();
  });
}

GEMMLT_HIP_API Status hipThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return Runtime::call([&](Runtime&) {
    require(out(mode) >= CaptureMode::global && *mode <= CaptureMode::relaxed);
    std::swap(*mode, Runtime::threadCaptureMode);
  });
}

GEMMLT_HIP_API Status hipStreamBeginCapture(Stream* stream, CaptureMode mode) {
  return Runtime::call([&](Runtime& runtime) {
    require(stream != nullptr, Status::captureUnsupported);
    require(mode >= CaptureMode::global && mode <= CaptureMode::relaxed);
    require(!runtime.streams[stream].capture, Status::illegalState);
    stream->capture = Capture{mode, std::this_thread::get_id()};
  });
}

GEMMLT_HIP_API Status hipStreamIsCapturing(Stream* stream, int* status) {
  return Runtime::call([&](Runtime& runtime) {
    out(status) = 0;
    if (stream != nullptr) {
      if (runtime.streams[stream].capture) *status = stream->capture->invalidated ? 2 : 1;
      return;
    }
    for (const Stream& other : runtime.streams)
      require(!other.capture || !other.waitsForNullStream, Status::captureImplicit);
  });
}

GEMMLT_HIP_API Status hipStreamEndCapture(Stream* stream, Graph** graph) {
  return Runtime::call([&](Runtime& runtime) {
    out(graph) = nullptr;
    require(stream != nullptr && runtime.streams[stream].capture, Status::illegalState);
    require(stream->capture->mode == CaptureMode::relaxed ||
                stream->capture->thread == std::this_thread::get_id(),
            Status::captureWrongThread);
    const Capture capture = *std::exchange(stream->capture, std::nullopt);
    require(!capture.invalidated, Status::captureInvalidated);
    *graph = runtime.graphs.make(capture.graph);
  });
}

// An executable graph is a copy.
GEMMLT_HIP_API Status hipGraphInstantiateWithFlags(Graph** executable, Graph* graph,
                                                   unsigned long long /*flags*/) {
  return Runtime::call([&](Runtime& runtime) {
    require(executable != nullptr);
    *executable = runtime.graphs.make(runtime.graphs[graph]);
  });
}

GEMMLT_HIP_API Status hipGraphLaunch(Graph* executable, Stream* stream) {
  return Runtime::call([&](Runtime& runtime) {
    for (const Task& task : runtime.graphs[executable].tasks) runtime.enqueue(stream, task);
  });
}

GEMMLT_HIP_API Status hipGraphDestroy(Graph* graph) {
  return Runtime::call([&](Runtime& runtime) { runtime.graphs.destroy(graph); });
}

GEMMLT_HIP_API Status hipGraphExecDestroy(Graph* executable) { return hipGraphDestroy(executable); }

}  // namespace gemmlt::sim
