// HIP's calls on captures and graphs.
#include <utility>

#include "python-free-tools/sim/hip/runtime.hpp"

namespace gemmlt::sim {

GEMMLT_HIP_API Status hipThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return Runtime::call([&](Runtime&) {
    require(out(mode) >= CaptureMode::global && *mode <= CaptureMode::relaxed);
    std::swap(*mode, Runtime::threadCaptureMode);
  });
}

GEMMLT_HIP_API Status hipStreamBeginCapture(StreamHandle handle, CaptureMode mode) {
  return Runtime::call([&](Runtime& runtime) {
    Stream* stream = runtime.find(handle);
    require(stream != nullptr, Status::captureUnsupported);
    require(mode >= CaptureMode::global && mode <= CaptureMode::relaxed);
    require(!stream->capture, Status::illegalState);
    stream->capture = std::make_shared<Capture>(Capture{mode, std::this_thread::get_id(), stream});
  });
}

GEMMLT_HIP_API Status hipStreamIsCapturing(StreamHandle handle, int* status) {
  return Runtime::call([&](Runtime& runtime) {
    out(status) = 0;
    if (const Stream* stream = runtime.find(handle)) {
      if (stream->capture) *status = stream->capture->invalidated ? 2 : 1;
      return;
    }
    for (const Stream& other : runtime.streams)
      require(!other.capture || !other.waitsForNullStream, Status::captureImplicit);
  });
}

GEMMLT_HIP_API Status hipStreamEndCapture(StreamHandle handle, Graph** graph) {
  return Runtime::call([&](Runtime& runtime) {
    out(graph) = nullptr;
    require(runtime.isCapturing(handle), Status::illegalState);
    const Stream* origin = runtime.find(handle);
    const std::shared_ptr<Capture> capture = origin->capture;
    require(capture->origin == origin, Status::captureUnmatched);
    require(capture->mode == CaptureMode::relaxed || capture->thread == std::this_thread::get_id(),
            Status::captureWrongThread);
    TaskCounts awaited = origin->progress;
    bool joined = true;
    for (Stream& stream : runtime.streams) {
      if (stream.capture != capture) continue;
      joined &= awaited[&stream] == stream.progress[&stream];
      stream.capture.reset();
      stream.progress.clear();
    }
    require(!capture->invalidated, Status::captureInvalidated);
    require(joined, Status::captureUnjoined);
    *graph = runtime.graphs.make(capture->graph);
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

GEMMLT_HIP_API Status hipGraphInstantiate(Graph** executable, Graph* graph, void** /*failedNode*/,
                                          char* /*log*/, size_t /*logBytes*/) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

GEMMLT_HIP_API Status hipGraphLaunch(Graph* executable, StreamHandle stream) {
  return Runtime::call([&](Runtime& runtime) {
    for (const Task& task : runtime.graphs[executable].tasks) runtime.enqueue(stream, task);
  });
}

GEMMLT_HIP_API Status hipGraphDestroy(Graph* graph) {
  return Runtime::call([&](Runtime& runtime) { runtime.graphs.destroy(graph); });
}

GEMMLT_HIP_API Status hipGraphExecDestroy(Graph* executable) { return hipGraphDestroy(executable); }

}  // namespace gemmlt::sim
