// Steps that are the same on CUDA and HIP, whose calls match one for one.
#pragma once

#include "library/backend/gpu_launch.hpp"

namespace gemmlt {

enum class CaptureMode : int { relaxed = 2 };
enum class RegisterFlags : unsigned { mapped = 2 };
enum class StreamFlags : unsigned { nonBlocking = 1 };

// Lets this thread allocate and load without ending a graph capture that is under way.
template <class Runtime>
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Runtime& runtime) : runtime_(runtime) {
    runtime.check(runtime.exchangeCaptureMode(&mode_), "relax the capture mode");
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { runtime_.exchangeCaptureMode(&mode_); }

 private:
  const Runtime& runtime_;
  CaptureMode mode_ = CaptureMode::relaxed;
};

// With the capture mode relaxed. It is freed only if its back end fails to start, which a program short of
// memory may try many times.
template <class Runtime>
CounterPool::Memory allocateCounters(const Runtime& runtime) {
  std::byte* memory = nullptr;
  runtime.check(runtime.memoryAllocate(&memory, CounterPool::kBytes), "allocate the stream-K counters");
  CounterPool::Memory counters(reinterpret_cast<uint32_t*>(memory), runtime.memoryFree);
  // A stream of its own, as the default one may not be touched during a capture.
  Stream stream = nullptr;
  runtime.check(runtime.streamCreate(&stream, StreamFlags::nonBlocking), "create a stream");
  auto result = runtime.memsetAsync(memory, 0, CounterPool::kBytes, stream);
  if (result == decltype(result)::success) result = runtime.streamSynchronize(stream);
  runtime.streamDestroy(stream);
  runtime.check(result, "clear the stream-K counters");
  return counters;
}

// The memory is ours and not the runtime's, so that a handle can still be destroyed after a device reset.
template <class Runtime>
MappedWords mapWords(const Runtime& runtime) {
  auto page = std::make_unique<MappedWords::Page>();
  runtime.check(runtime.hostRegister(page.get(), sizeof(*page), RegisterFlags::mapped),
                "map a page of host memory");
  const auto release = [unregister = runtime.hostUnregister](MappedWords::Page* registered) {
    unregister(registered);
    delete registered;
  };
  MappedWords words{{page.release(), release}, nullptr};
  runtime.check(runtime.hostGetDevicePointer(&words.onDevice, words.page.get(), 0), "find a mapped page");
  return words;
}

}  // namespace gemmlt
