#include "clients/tests/stub_driver/driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace gemmlt::stub {
namespace {

std::mutex lock;
uint64_t callsToFailure = 0;
CUresult failure = CUDA_SUCCESS;

}  // namespace

const Card& card() {
  static constexpr Card kCards[]{
      {"h100", "NVIDIA H100 (stub)", 90, 132, 228, 2048, 1'980'000, 2'619'000, 5120, 50},
      {"t4", "Tesla T4 (stub)", 75, 40, 64, 1024, 1'590'000, 5'001'000, 256, 4},
      {"a100", "NVIDIA A100 (stub)", 80, 108, 164, 2048, 1'410'000, 1'593'000, 5120, 40},
      {"rtx3090", "NVIDIA GeForce RTX 3090 (stub)", 86, 82, 100, 1536, 1'695'000, 9'751'000, 384, 6},
      {"rtx4090", "NVIDIA GeForce RTX 4090 (stub)", 89, 128, 100, 1536, 2'520'000, 10'501'000, 384, 72},
      {"l4", "NVIDIA L4 (stub)", 89, 58, 100, 1536, 2'040'000, 6'251'000, 192, 48},
      {"b200", "NVIDIA B200 (stub)", 100, 148, 228, 2048, 1'965'000, 3'996'000, 7680, 126},
      {"rtx5090", "NVIDIA GeForce RTX 5090 (stub)", 120, 170, 100, 1536, 2'407'000, 14'001'000, 512, 96},
      {"future", "A later card (stub)", 140, 200, 100, 1536, 3'000'000, 16'000'000, 512, 128}};
  const char* key = std::getenv("GEMMLT_STUB_CARD");
  const Card* found = std::ranges::find(kCards, key != nullptr ? key : "h100", &Card::key);
  require(found != std::end(kCards), "GEMMLT_STUB_CARD names no card of the stub");
  return *found;
}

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
