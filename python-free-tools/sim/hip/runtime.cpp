#include "python-free-tools/sim/hip/runtime.hpp"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "python-free-tools/sim/machine/fault.hpp"
#include "python-free-tools/sim/machine/statistics.hpp"
#include "python-free-tools/sim/timing/main_loop.hpp"

namespace gemmlt::sim {
namespace {

constexpr int kFaultExitStatus = 70;
// The most that a compute unit holds of our smallest workgroups.
constexpr uint32_t kWorkgroupsPerUnit = 8;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

template <class T>
void readNumber(const char* name, T least, T& number) {
  const std::string_view text = variable(name);
  if (text.empty()) return;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < least) {
    throw std::invalid_argument(compose("{} is '{}', not a whole number from {} up", name, text, least));
  }
}

void print(std::string_view message) { std::fputs(compose("gemmlt-sim: {}\n", message).c_str(), stderr); }

Status statusOf(FaultKind kind) {
  if (kind == FaultKind::badLaunch) return Status::invalidValue;
  if (kind == FaultKind::badCodeObject) return Status::invalidImage;
  return kind == FaultKind::outOfBounds ? Status::illegalAddress : Status::launchFailure;
}

std::mutex lock;
Runtime* instance = nullptr;  // Never destroyed: a program may free its buffers while it exits.

}  // namespace

Runtime::Runtime() : statisticsPath_(variable(kStatisticsVariable)) {
  const Gpu* named = findGpu(variable(kGpuVariable));
  if (named == nullptr) {
    throw std::invalid_argument(compose("{} is '{}', which is no GPU; start the program with gemmlt-sim",
                                        kGpuVariable, variable(kGpuVariable)));
  }
  gpu = *named;
  readNumber(kComputeUnitsVariable, 1, gpu.computeUnits);
  readNumber(kSeedVariable, uint64_t{0}, options.seed);
  if (variable(kResidentVariable) == "all") {
    options.residentWorkgroups = gpu.computeUnits * kWorkgroupsPerUnit;
  } else {
    readNumber(kResidentVariable, 1U, options.residentWorkgroups);
  }
  options.countsBankConflicts = !statisticsPath_.empty();
  options.traces = !variable(kTimingVariable).empty();
}

Status Runtime::call(const std::function<void(Runtime&)>& body) {
  const Status status = attempt(body);
  if (status != Status::success && status != Status::notReady) lastError = status;
  return status;
}

Status Runtime::attempt(const std::function<void(Runtime&)>& body) {
  const std::lock_guard guard(lock);
  try {
    if (instance == nullptr) {
      instance = new Runtime;
      std::atexit([] { instance->finish(); });
    }
    if (callsToFailure != 0) {
      if (--callsToFailure == 0) return failure;
    }
    body(*instance);
    return Status::success;
  } catch (Status status) {
    return status;
  } catch (const std::bad_alloc&) {
    return Status::outOfMemory;
  } catch (const Fault& fault) {
    ++instance->faults_;
    print(fault.what());
    return statusOf(fault.kind());
  } catch (const std::exception& error) {
    print(error.what());
    if (instance == nullptr) return Status::notInitialized;
    ++instance->faults_;
    return Status::launchFailure;
  }
}

// Makes the nth call from now do nothing and give `status`; 0 calls that off. Returns what was left of the
// last count, which is 0 if that failure happened.
GEMMLT_HIP_API uint64_t gemmltSimFailCall(uint64_t nth, Status status) {
  const std::lock_guard guard(lock);
  Runtime::failure = status;
  return std::exchange(Runtime::callsToFailure, nth);
}

// Takes on that release's rules for waiting during a capture.
GEMMLT_HIP_API Status gemmltSimSetVersion(Version version) {
  return Runtime::call([&](Runtime& runtime) { runtime.version = version; });
}

Stream* Runtime::find(StreamHandle handle) {
  if (handle <= StreamHandle::legacy) return nullptr;
  if (handle != StreamHandle::perThread) return &streams[reinterpret_cast<Stream*>(handle)];
  static thread_local Stream* const kOwn = streams.make();
  return kOwn;
}

Stream* Runtime::resolve(StreamHandle handle) {
  if (Stream* stream = find(handle)) return stream;
  for (Stream& other : streams) {
    if (!other.capture || !other.waitsForNullStream) continue;
    other.capture->invalidated = true;
    throw Status::captureImplicit;
  }
  return nullptr;
}

bool Runtime::isCapturing(StreamHandle handle) { return find(handle) != nullptr && find(handle)->capture; }

void Runtime::enqueue(StreamHandle handle, Task task) {
  Stream* stream = resolve(handle);
  if (stream == nullptr || !stream->capture) return task();
  require(!stream->capture->invalidated, Status::captureInvalidated);
  stream->capture->graph.tasks.push_back(std::move(task));
  ++stream->progress[stream];
}

void Runtime::requireNotCapturing(Stream* stream) {
  if (stream == nullptr || !stream->capture) return;
  stream->capture->invalidated = true;
  throw Status::captureUnsupported;
}

void Runtime::requireUnsafeCallAllowed() {
  if (threadCaptureMode == CaptureMode::relaxed) return;
  for (Stream& stream : streams) {
    if (!stream.capture || stream.capture->mode == CaptureMode::relaxed) continue;
    const bool bothGlobal =
        stream.capture->mode == CaptureMode::global && threadCaptureMode == CaptureMode::global;
    if (bothGlobal || stream.capture->thread == std::this_thread::get_id()) requireNotCapturing(&stream);
  }
}

void Runtime::requireNoGlobalCapture() {
  for (Stream& stream : streams) {
    if (stream.capture && stream.capture->mode == CaptureMode::global) requireNotCapturing(&stream);
  }
}

uint64_t Runtime::deviceAddressOf(const void* pointer) {
  for (const auto& [host, address] : registered) {
    const uint64_t offset = addressOf(pointer) - addressOf(host);
    if (offset < memory.find(address, 0).size()) return address + offset;
  }
  return addressOf(pointer);
}

Kernel& Runtime::kernelOf(const Kernel* handle) {
  for (CodeObject& module : modules) {
    for (auto& [name, kernel] : module.kernels()) {
      if (&kernel == handle) return kernel;
    }
  }
  throw Status::invalidHandle;
}

void Runtime::unload(CodeObject* module) {
  reportStatistics(modules[module]);
  modules.destroy(module);
}

void Runtime::reportStatistics(CodeObject& module) const {
  if (options.traces) {
    for (const auto& [name, kernel] : module.kernels())
      std::fputs(timing::describeTiming(kernel).c_str(), stderr);
  }
  if (statisticsPath_.empty()) return;
  std::FILE* file = statisticsPath_ == "-" ? stderr : std::fopen(statisticsPath_.c_str(), "a");
  if (file == nullptr) return std::perror(("gemmlt-sim: " + statisticsPath_).c_str());
  for (const auto& [name, kernel] : module.kernels()) std::fputs(describeStatistics(kernel).c_str(), file);
  if (file != stderr) std::fclose(file);
}

void Runtime::finish() {
  const std::lock_guard guard(lock);
  for (CodeObject& module : modules) reportStatistics(module);
  statisticsPath_.clear();
  options.traces = false;
  if (faults_ == 0) return;
  print(compose("{} {} with seed {}", faults_, faults_ == 1 ? "fault" : "faults", options.seed));
  std::fflush(nullptr);
  std::_Exit(kFaultExitStatus);
}

}  // namespace gemmlt::sim
