// The state behind the stand-in libamdhip64: one device, whose work runs to its end inside the call that
// enqueues it, unless the stream is being captured.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "python-free-tools/sim/machine/code_object.hpp"
#include "python-free-tools/sim/machine/launch.hpp"

#define GEMMLT_HIP_API extern "C" __attribute__((visibility("default")))

namespace gemmlt::sim {

// hipError_t. A call fails by throwing one.
enum class Status : int {
  success = 0,
  invalidValue = 1,
  outOfMemory = 2,
  notInitialized = 3,
  invalidDevice = 101,
  invalidImage = 200,
  noBinaryForGpu = 209,
  invalidHandle = 400,
  illegalState = 401,
  notFound = 500,
  notReady = 600,
  illegalAddress = 700,
  launchFailure = 719,
  captureUnsupported = 900,
  captureInvalidated = 901,
  captureMerge = 902,
  captureUnmatched = 903,
  captureUnjoined = 904,
  captureImplicit = 906,
  captureWrongThread = 908
};

inline void require(bool holds, Status status = Status::invalidValue) {
  if (!holds) throw status;
}

// Where a call's result goes.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

inline uint64_t addressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// Objects that callers know by their address, which is checked on each use.
template <class T>
class Handles {
 public:
  template <class... Args>
  T* make(Args&&... arguments) {
    return &objects_.emplace_back(std::forward<Args>(arguments)...);
  }
  T& operator[](const T* handle) { return *find(handle); }
  void destroy(const T* handle) { objects_.erase(find(handle)); }
  auto begin() { return objects_.begin(); }
  auto end() { return objects_.end(); }

 private:
  auto find(const T* handle) {
    auto found = objects_.begin();
    while (found != objects_.end() && &*found != handle) ++found;
    require(found != objects_.end(), Status::invalidHandle);
    return found;
  }

  std::list<T> objects_;
};

using Task = std::function<void()>;

struct Graph {
  std::vector<Task> tasks;
};

enum class CaptureMode : int { global, threadLocal, relaxed };

// A hipStream_t: one of these, or a Stream's address.
enum class StreamHandle : uintptr_t { null, legacy, perThread };

struct Stream;
// For each stream of a capture, how many of its tasks are known to come before.
using TaskCounts = std::map<const Stream*, size_t>;

// Streams that wait for a captured event share its capture. The order of the calls suits all of them.
struct Capture {
  CaptureMode mode;
  std::thread::id thread;
  const Stream* origin;
  Graph graph{};
  bool invalidated = false;
};

struct Stream {
  bool waitsForNullStream = true;
  std::shared_ptr<Capture> capture;
  TaskCounts progress;
};

struct Event {
  std::optional<std::chrono::steady_clock::time_point> recorded;
  bool mayBePending = false;
  std::weak_ptr<Capture> capture;
  TaskCounts progress;
};

// As hipRuntimeGetVersion gives it.
enum class Version : int { rocm61 = 60'100'000, rocm70 = 70'000'000 };

class Runtime {
 public:
  // Runs a HIP call under the lock, and turns what it throws into its status. A fault is also printed, and
  // makes the process's exit status non-zero.
  static Status call(const std::function<void(Runtime&)>& body);

  // Null for the null stream.
  Stream* find(StreamHandle handle);
  // The same, but the null stream cannot be used while it would wait for a capture.
  Stream* resolve(StreamHandle handle);
  bool isCapturing(StreamHandle handle);
  void enqueue(StreamHandle handle, Task task);
  // Fails and spoils the capture, if the stream has one.
  static void requireNotCapturing(Stream* stream);
  // For allocating, loading and synchronising, which the modes of a capture and of this thread may forbid.
  void requireUnsafeCallAllowed();
  // For a call that the runtime refuses during a global capture even on a relaxed thread.
  void requireNoGlobalCapture();

  // What kernels know a pointer by: itself, unless it is in registered host memory.
  uint64_t deviceAddressOf(const void* pointer);

  Kernel& kernelOf(const Kernel* handle);
  void unload(CodeObject* module);

  Gpu gpu;
  RunOptions options;
  Memory memory;
  std::map<uint64_t, uint64_t> bufferIds;  // Of what the program allocated, by address.
  uint64_t nextBufferId = 0;
  Handles<CodeObject> modules;
  Handles<Stream> streams;
  std::map<std::byte*, uint64_t> registered;  // Host memory, and its address on the device.
  Handles<Event> events;
  Handles<Graph> graphs;
  static inline thread_local CaptureMode threadCaptureMode = CaptureMode::global;
  // As in ROCm 7, a success leaves it as it is.
  static inline thread_local Status lastError = Status::success;
  Version version = Version::rocm70;
  // See gemmltSimFailCall.
  static inline uint64_t callsToFailure = 0;
  static inline Status failure = Status::success;

 private:
  Runtime();
  static Status attempt(const std::function<void(Runtime&)>& body);
  void reportStatistics(CodeObject& module) const;
  void finish();

  std::string statisticsPath_;
  int faults_ = 0;
};

}  // namespace gemmlt::sim
