// HIP's calls about errors.
#include <algorithm>
#include <utility>

#include "python-free-tools/sim/hip/runtime.hpp"

namespace gemmlt::sim {
namespace {

struct Words {
  Status status;
  const char* name;
  const char* sentence;
};

constexpr Words kWords[]{
    {Status::success, "hipSuccess", "no error"},
    {Status::invalidValue, "hipErrorInvalidValue", "invalid argument"},
    {Status::outOfMemory, "hipErrorOutOfMemory", "out of memory"},
    {Status::notInitialized, "hipErrorNotInitialized", "the simulator could not start"},
    {Status::invalidDevice, "hipErrorInvalidDevice", "no such device"},
    {Status::invalidImage, "hipErrorInvalidImage", "not a valid code object"},
    {Status::noBinaryForGpu, "hipErrorNoBinaryForGpu", "the code object is for another GPU"},
    {Status::invalidHandle, "hipErrorInvalidHandle", "invalid handle"},
    {Status::illegalState, "hipErrorIllegalState", "not allowed in the stream's present state"},
    {Status::notFound, "hipErrorNotFound", "no such kernel"},
    {Status::notReady, "hipErrorNotReady", "not yet complete"},
    {Status::illegalAddress, "hipErrorIllegalAddress", "the simulator found an access out of bounds"},
    {Status::launchFailure, "hipErrorLaunchFailure", "the simulator found a fault in the kernel"},
    {Status::captureUnsupported, "hipErrorStreamCaptureUnsupported", "not allowed during stream capture"},
    {Status::captureInvalidated, "hipErrorStreamCaptureInvalidated",
     "an earlier error spoiled the stream capture"},
    {Status::captureMerge, "hipErrorStreamCaptureMerge", "the event belongs to another stream capture"},
    {Status::captureUnmatched, "hipErrorStreamCaptureUnmatched", "another stream began the capture"},
    {Status::captureUnjoined, "hipErrorStreamCaptureUnjoined",
     "the stream has not waited for all captured work"},
    {Status::captureImplicit, "hipErrorStreamCaptureImplicit",
     "the null stream would wait for a stream capture"},
    {Status::captureWrongThread, "hipErrorStreamCaptureWrongThread",
     "another thread began the stream capture"},
};

Words wordsOf(Status status) {
  const auto* found = std::ranges::find(kWords, status, &Words::status);
  return found != std::end(kWords) ? *found : Words{status, "hipErrorUnknown", "unknown error"};
}

}  // namespace

GEMMLT_HIP_API Status hipPeekAtLastError() { return Runtime::lastError; }

GEMMLT_HIP_API Status hipGetLastError() { return std::exchange(Runtime::lastError, Status::success); }

GEMMLT_HIP_API const char* hipGetErrorName(Status status) { return wordsOf(status).name; }

GEMMLT_HIP_API const char* hipGetErrorString(Status status) { return wordsOf(status).sentence; }

}  // namespace gemmlt::sim
