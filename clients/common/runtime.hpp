// Memory, streams and graphs on a back end's device, with no GPU SDK at build time.
#pragma once

#include <gemmlt/gemmlt.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "library/problem/problem.hpp"

namespace gemmlt::clients {

struct GpuCalls;

// Device memory, aligned to 256 bytes. It may hold anything at first.
using Buffer = std::shared_ptr<std::byte>;

// Each call enqueues the captured work again, on the queue that captured it.
using Graph = std::function<void()>;

class Runtime {
 public:
  // Makes a device current on this thread: `ordinal`, or else the one that gemmltCreate binds to.
  explicit Runtime(gemmltBackend_t backend, std::optional<int> ordinal = std::nullopt);

  gemmltBackend_t backend() const { return backend_; }
  const std::string& deviceName() const { return deviceName_; }
  bool simulated() const;
  // A real GPU, whose times mean something and on which large problems are cheap.
  bool isHardware() const { return gpu_ != nullptr && !simulated(); }

  // Needed once on every other thread that uses this runtime.
  void makeCurrent() const;
  Buffer allocate(size_t bytes) const;

 private:
  friend class Queue;

  gemmltBackend_t backend_;
  const GpuCalls* gpu_ = nullptr;  // Null on the host.
  int device_ = 0;
  void* context_ = nullptr;  // CUDA only.
  std::string deviceName_ = "host";
};

// A stream. On the host, everything runs at once.
class Queue {
 public:
  explicit Queue(const Runtime& runtime);

  Stream stream() const { return stream_.get(); }

  // These two wait for the copy.
  void upload(std::byte* device, std::span<const std::byte> host) const;
  void download(std::span<std::byte> host, const std::byte* device) const;

  void copy(std::byte* to, const std::byte* from, size_t bytes) const;
  void fill(std::byte* device, std::byte value, size_t bytes) const;
  void synchronize() const;
  // Keeps one thread of an NVIDIA GPU busy, so that the card rests without dropping its clock.
  void spin(std::chrono::nanoseconds time) const;

  // Captures in global mode. The host keeps `enqueue` and calls it at each replay.
  Graph capture(const std::function<void()>& enqueue) const;

  // The microseconds of each of `count` steps, enqueued back to back so that the device never idles.
  std::vector<double> time(size_t count, const std::function<void(size_t)>& enqueueStep) const;

 private:
  const GpuCalls* gpu_;
  std::shared_ptr<OpaqueStream> stream_;
  mutable struct OpaqueFunction* spinner_ = nullptr;  // Compiled on first use.
};

}  // namespace gemmlt::clients
