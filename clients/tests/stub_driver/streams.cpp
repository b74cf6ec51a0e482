// The driver's calls on streams and on their capture.
#include <utility>

#include "clients/tests/stub_driver/driver.hpp"

using namespace gemmlt::stub;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(flags <= CU_STREAM_NON_BLOCKING, "{} is no flag of a stream", flags);
    *stream = &driver.streams.emplace_back();
    (*stream)->id = ++driver.streamsCreated;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Driver::call(Needs::init, [&](Driver& driver) {
    require(driver.streams.remove_if([&](const CUstream_st& known) { return &known == stream; }) == 1,
            "there is no such stream");
  });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(!driver.streamOf(stream).capturing, "a stream that is being captured gives no id");
    *id = driver.streamOf(stream).id;
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    *status =
        driver.streamOf(stream).capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(!driver.streamOf(stream).capturing, "a stream that is being captured cannot be waited for");
    driver.requireUnsafeCallAllowed();
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Driver::call(Needs::init, [&](Driver&) { std::swap(*mode, Driver::captureMode); });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(stream != nullptr && mode == CU_STREAM_CAPTURE_MODE_GLOBAL,
            "the stub captures a created stream, in global mode");
    require(!std::exchange(driver.streamOf(stream).capturing, true), "the stream is already being captured");
    stream->lastNode = nullptr;
  });
}

// The stream keeps the nodes, and stands for their graph.
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(std::exchange(driver.streamOf(stream).capturing, false), "the stream is not being captured");
    if (std::exchange(stream->spoiled, false))
      throw Refusal{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "a call spoiled the capture"};
    *graph = reinterpret_cast<CUgraph>(stream);
  });
}

// NOLINTNEXTLINE(readability-identifier-naming): the toolkit declares only its latest version.
GEMMLT_STUB_API CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status,
                                                   cuuint64_t* /*id*/, CUgraph* /*graph*/,
                                                   const CUgraphNode** lastNodes, size_t* count) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    const bool capturing = driver.streamOf(stream).capturing;
    *status = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (!capturing) return;
    *lastNodes = &stream->lastNode;
    *count = stream->lastNode == nullptr ? 0 : 1;
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                       CUkernelNodeAttrValue* value) {
  return Driver::call(Needs::init, [&](Driver&) {
    require(attribute == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            "the stub lacks node attribute {}", static_cast<int>(attribute));
    if (!node->isKernel)
      throw Refusal{CUDA_ERROR_INVALID_VALUE, {}};  // Asking is how a caller finds that out.
    value->programmaticStreamSerializationAllowed = node->startsEarly ? 1 : 0;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  return Driver::call(Needs::context, [&](Driver&) { *executable = reinterpret_cast<CUgraphExec>(graph); });
}

CUresult cuGraphDestroy(CUgraph /*graph*/) { return CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec /*executable*/) { return CUDA_SUCCESS; }

// The tests' runtime looks these up, but with no kernel run there is nothing to replay or to time.
CUresult cuGraphLaunch(CUgraphExec /*executable*/, CUstream /*stream*/) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuEventCreate(CUevent* /*event*/, unsigned /*flags*/) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuEventDestroy(CUevent /*event*/) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuEventRecord(CUevent /*event*/, CUstream /*stream*/) { return CUDA_ERROR_NOT_SUPPORTED; }
#undef cuEventElapsedTime
GEMMLT_STUB_API CUresult cuEventElapsedTime(float* /*time*/, CUevent /*start*/, CUevent /*end*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
