#include "clients/tests/stub_driver/driver.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace gemmlt::stub {
namespace {

std::mutex lock;
uint64_t callsToFailure = 0;
CUresult failure = CUDA_SUCCESS;

}  // namespace

CUresult Driver::call(Needs needs, const std::function<void(Driver&)>& body) {
  // Never destroyed: a program may free its buffers while it exits.
  static auto* const kInstance = new Driver;
  const std::scoped_lock guard(lock);
  if (callsToFailure != 0) {
    if (--callsToFailure == 0) return failure;
  }
  if (needs != Needs::nothing && !kInstance->initialised) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::context && contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  try {
    body(*kInstance);
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    if (!refusal.rule.empty()) fmt::print(stderr, "stub libcuda: {}\n", refusal.rule);
    return refusal.result;
  }
}

// As gemmltSimFailCall.
GEMMLT_STUB_API uint64_t gemmltStubFailCall(uint64_t nth, CUresult result) {
  const std::scoped_lock guard(lock);
  failure = result;
  return std::exchange(callsToFailure, nth);
}

CUstream_st& Driver::streamOf(CUstream stream) {
  if (stream == nullptr) return nullStream;
  if (std::ranges::none_of(streams, [&](const CUstream_st& known) { return &known == stream; }))
    throw Refusal{CUDA_ERROR_INVALID_HANDLE, "there is no such stream"};
  return *stream;
}

void Driver::enqueue(CUstream stream, CUgraphNode_st node) {
  if (streamOf(stream).capturing) stream->lastNode = &stream->nodes.emplace_back(node);
}

void Driver::requireUnsafeCallAllowed() {
  if (captureMode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (CUstream_st& stream : streams) {
    if (!stream.capturing) continue;
    stream.spoiled = true;
    throw Refusal{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                  "during a capture, this call needs the relaxed mode"};
  }
}

void Driver::requireAllocated(const char* what, CUdeviceptr address, uint64_t bytes) const {
  const auto next = allocations.upper_bound(address);
  const bool inside =
      next != allocations.begin() && address + bytes <= std::prev(next)->first + std::prev(next)->second;
  require(inside, "{} is {} bytes at {:#x}, which no allocation holds", what, bytes, address);
}

}  // namespace gemmlt::stub
