#include "clients/common/runtime.hpp"

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>

#include "library/support/error.hpp"
#include "library/support/shared_library.hpp"

namespace gemmlt::clients {

using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using CapturedGraph = struct OpaqueGraph*;
using ExecutableGraph = struct OpaqueExecutableGraph*;

// The CUDA driver and HIP agree on these signatures; a CUdeviceptr is passed like a pointer.
struct GpuCalls {
  GpuCalls(SharedLibrary opened, bool cuda) : library(std::move(opened)), isCuda(cuda) {}

  SharedLibrary library;
  bool isCuda;

  template <class... Args>
  struct Call {
    Call(const GpuCalls* calls, const char* cudaName, const char* hipName)
        : owner(calls), name(calls->isCuda ? cudaName : hipName), unchecked(calls->library[name]) {}
    void operator()(Args... arguments) const { owner->check(unchecked(arguments...), name); }

    const GpuCalls* owner;
    const char* name;
    int (*unchecked)(Args...);
  };

  Call<char*, int, int> deviceName{this, "cuDeviceGetName", "hipDeviceGetName"};
  Call<int*> currentDevice{this, "cuCtxGetDevice", "hipGetDevice"};
  Call<std::byte**, size_t> allocate{this, "cuMemAlloc_v2", "hipMalloc"};
  Call<std::byte*> release{this, "cuMemFree_v2", "hipFree"};
  using Copy = Call<std::byte*, const std::byte*, size_t, Stream>;
  Copy upload{this, "cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync"};
  Copy download{this, "cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync"};
  Copy copy{this, "cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync"};
  Call<std::byte*, unsigned char, size_t, Stream> fill{this, "cuMemsetD8Async", "hipMemsetD8Async"};
  Call<Stream*, unsigned> createStream{this, "cuStreamCreate", "hipStreamCreateWithFlags"};
  Call<Stream> destroyStream{this, "cuStreamDestroy_v2", "hipStreamDestroy"};
  Call<Stream> synchronize{this, "cuStreamSynchronize", "hipStreamSynchronize"};
  Call<Event*, unsigned> createEvent{this, "cuEventCreate", "hipEventCreateWithFlags"};
  Call<Event> destroyEvent{this, "cuEventDestroy_v2", "hipEventDestroy"};
  Call<Event, Stream> record{this, "cuEventRecord", "hipEventRecord"};
  Call<float*, Event, Event> elapsed{this, "cuEventElapsedTime", "hipEventElapsedTime"};
  Call<Stream, int> beginCapture{this, "cuStreamBeginCapture_v2", "hipStreamBeginCapture"};
  Call<Stream, CapturedGraph*> endCapture{this, "cuStreamEndCapture", "hipStreamEndCapture"};
  Call<ExecutableGraph*, CapturedGraph, unsigned long long> instantiate{this, "cuGraphInstantiateWithFlags",
                                                                        "hipGraphInstantiateWithFlags"};
  Call<ExecutableGraph, Stream> launchGraph{this, "cuGraphLaunch", "hipGraphLaunch"};
  Call<CapturedGraph> destroyGraph{this, "cuGraphDestroy", "hipGraphDestroy"};
  Call<ExecutableGraph> destroyExecutable{this, "cuGraphExecDestroy", "hipGraphExecDestroy"};

  // For the few calls that only one of the two has.
  template <class... Args>
  void call(const char* name, Args... arguments) const {
    Call<Args...>(this, name, name)(arguments...);
  }

  void check(int result, const char* name) const {
    if (result == 0) return;
    const char* text = nullptr;
    if (isCuda) {
      int (*describe)(int, const char**) = library["cuGetErrorString"];
      describe(result, &text);
    } else {
      const char* (*describe)(int) = library["hipGetErrorString"];
      text = describe(result);
    }
    constexpr int kOutOfMemory = 2;
    fail(result == kOutOfMemory ? GEMMLT_STATUS_ALLOC_FAILED : GEMMLT_STATUS_EXECUTION_FAILED,
         "{} failed with error {}: {}", name, result, text != nullptr ? text : "unknown error");
  }
};

namespace {

constexpr unsigned kNonBlockingStream = 1;
constexpr int kGlobalCapture = 0;
constexpr std::align_val_t kHostAlignment{256};

SharedLibrary require(std::initializer_list<const char*> names) {
  if (auto library = SharedLibrary::open(names)) return *library;
  fail(GEMMLT_STATUS_NOT_INITIALIZED, "{} is not installed", *names.begin());
}

const GpuCalls& callsOf(gemmltBackend_t backend) {
  if (backend == GEMMLT_BACKEND_CUDA) {
    static const GpuCalls cuda(require({"libcuda.so.1"}), true);
    return cuda;
  }
  static const GpuCalls hip(require({"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"}), false);
  return hip;
}

}  // namespace

Runtime::Runtime(gemmltBackend_t backend, std::optional<int> ordinal)
    : backend_(backend), device_(ordinal.value_or(0)) {
  if (backend == GEMMLT_BACKEND_HOST) {
    if (device_ != 0) fail(kInvalid, "there is no device {}: no GPU is in use", device_);
    return;
  }
  gpu_ = &callsOf(backend);
  if (gpu_->isCuda) {
    gpu_->call("cuInit", 0U);
    if (!ordinal) gpu_->call("cuCtxGetCurrent", &context_);
    if (context_ == nullptr) {
      gpu_->call("cuDeviceGet", &device_, device_);
      gpu_->call("cuDevicePrimaryCtxRetain", &context_, device_);
    }
  }
  if (gpu_->isCuda || ordinal) makeCurrent();
  gpu_->currentDevice(&device_);
  std::array<char, 256> name{};
  gpu_->deviceName(name.data(), name.size() - 1, device_);
  deviceName_ = name.data();
}

bool Runtime::simulated() const {
  return backend_ == GEMMLT_BACKEND_HIP && std::getenv("GEMMLT_SIM_GPU") != nullptr;
}

void Runtime::makeCurrent() const {
  if (backend_ == GEMMLT_BACKEND_CUDA) gpu_->call("cuCtxSetCurrent", context_);
  if (backend_ == GEMMLT_BACKEND_HIP) gpu_->call("hipSetDevice", device_);
}

Buffer Runtime::allocate(size_t bytes) const {
  if (bytes == 0) bytes = 1;
  if (gpu_ == nullptr) {
    auto* memory = static_cast<std::byte*>(operator new(bytes, kHostAlignment, std::nothrow));
    if (memory == nullptr) fail(GEMMLT_STATUS_ALLOC_FAILED, "{} bytes of memory are not available", bytes);
    return {memory, [](std::byte* owned) { operator delete(owned, kHostAlignment); }};
  }
  std::byte* memory = nullptr;
  gpu_->allocate(&memory, bytes);
  return {memory, gpu_->release.unchecked};
}

Queue::Queue(const Runtime& runtime) : gpu_(runtime.gpu_) {
  if (gpu_ == nullptr) return;
  Stream stream = nullptr;
  gpu_->createStream(&stream, kNonBlockingStream);
  stream_ = {stream, gpu_->destroyStream.unchecked};
}

void Queue::upload(std::byte* device, std::span<const std::byte> host) const {
  if (gpu_ == nullptr || host.empty()) return copy(device, host.data(), host.size());
  gpu_->upload(device, host.data(), host.size(), stream());
  synchronize();
}

void Queue::download(std::span<std::byte> host, const std::byte* device) const {
  if (gpu_ == nullptr || host.empty()) return copy(host.data(), device, host.size());
  gpu_->download(host.data(), device, host.size(), stream());
  synchronize();
}

void Queue::copy(std::byte* to, const std::byte* from, size_t bytes) const {
  if (bytes == 0) return;
  if (gpu_ != nullptr) return gpu_->copy(to, from, bytes, stream());
  std::memcpy(to, from, bytes);
}

void Queue::fill(std::byte* device, std::byte value, size_t bytes) const {
  if (bytes == 0) return;
  if (gpu_ != nullptr) return gpu_->fill(device, static_cast<unsigned char>(value), bytes, stream());
  std::memset(device, static_cast<int>(value), bytes);
}

void Queue::synchronize() const {
  if (gpu_ != nullptr) gpu_->synchronize(stream());
}

void Queue::spin(std::chrono::nanoseconds time) const {
  static constexpr const char* kSource = R"(
    .version 7.0
    .target sm_75
    .address_size 64
    .entry spin(.param .u64 time) {
      .reg .u64 end, now;
      .reg .pred early;
      ld.param.u64 end, [time];
      mov.u64 now, %globaltimer;
      add.u64 end, end, now;
    again:
      mov.u64 now, %globaltimer;
      setp.lt.u64 early, now, end;
      @early bra again;
    })";
  if (spinner_ == nullptr) {
    Module module = nullptr;
    gpu_->call("cuModuleLoadData", &module, kSource);
    gpu_->call("cuModuleGetFunction", &spinner_, module, "spin");
  }
  int64_t nanoseconds = time.count();
  std::array<void*, 1> parameters{&nanoseconds};
  gpu_->call("cuLaunchKernel", spinner_, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream(), parameters.data(), nullptr);
}

Graph Queue::capture(const std::function<void()>& enqueue) const {
  if (gpu_ == nullptr) return enqueue;
  CapturedGraph graph = nullptr;
  gpu_->beginCapture(stream(), kGlobalCapture);
  try {
    enqueue();
  } catch (...) {
    // A stream left capturing would refuse all later work.
    if (gpu_->endCapture.unchecked(stream(), &graph) == 0) gpu_->destroyGraph.unchecked(graph);
    throw;
  }
  gpu_->endCapture(stream(), &graph);
  const std::shared_ptr<OpaqueGraph> captured(graph, gpu_->destroyGraph.unchecked);
  ExecutableGraph instance = nullptr;
  gpu_->instantiate(&instance, graph, 0);
  const std::shared_ptr<OpaqueExecutableGraph> executable(instance, gpu_->destroyExecutable.unchecked);
  return [queue = *this, captured, executable] { queue.gpu_->launchGraph(executable.get(), queue.stream()); };
}

std::vector<double> Queue::time(size_t count, const std::function<void(size_t)>& enqueueStep) const {
  std::vector<double> microseconds(count);
  if (gpu_ == nullptr) {
    for (size_t step = 0; step < count; ++step) {
      const auto start = std::chrono::steady_clock::now();
      enqueueStep(step);
      microseconds[step] =
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    }
    return microseconds;
  }
  std::vector<std::shared_ptr<OpaqueEvent>> events(count + 1);
  for (auto& owned : events) {
    Event event = nullptr;
    gpu_->createEvent(&event, 0);
    owned = {event, gpu_->destroyEvent.unchecked};
  }
  gpu_->record(events[0].get(), stream());
  for (size_t step = 0; step < count; ++step) {
    enqueueStep(step);
    gpu_->record(events[step + 1].get(), stream());
  }
  synchronize();
  for (size_t step = 0; step < count; ++step) {
    float milliseconds = 0;
    gpu_->elapsed(&milliseconds, events[step].get(), events[step + 1].get());
    microseconds[step] = 1e3 * milliseconds;
  }
  return microseconds;
}

}  // namespace gemmlt::clients
