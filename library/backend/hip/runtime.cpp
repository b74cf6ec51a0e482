#include "library/backend/hip/runtime.hpp"

#include <array>
#include <thread>

#include "kernels/targets.hpp"
#include "library/support/error.hpp"

namespace gemmlt::hip {

void Runtime::check(Result result, const char* action, gemmltStatus_t status) const {
  if (result == Result::success) return;
  fail(result == Result::outOfMemory ? GEMMLT_STATUS_ALLOC_FAILED : status, "HIP could not {}: {} (error {})",
       action, getErrorString(result), static_cast<int>(result));
}

// Before 6.1, waiting for a stream spoils a capture whatever the thread's mode. Asking after an event does
// not there, but does in some later releases.
Result Runtime::streamSynchronize(Stream stream) const {
  constexpr int kRocm61 = 60'100'000;
  int version = 0;
  if (const Result result = getVersion(&version); result != Result::success) return result;
  if (version >= kRocm61) return streamWait(stream);

  Event event = nullptr;
  Result result = eventCreate(&event);
  if (result != Result::success) return result;
  result = eventRecord(event, stream);
  if (result == Result::success) {
    while ((result = eventQuery(event)) == Result::notReady) std::this_thread::yield();
  }
  eventDestroy(event);
  return result;
}

DeviceId Runtime::currentDevice() const {
  DeviceId device{};
  check(getDevice(&device), "read the current device");
  return device;
}

std::string Runtime::nameOf(DeviceId device) const {
  std::array<char, 256> name{};
  check(deviceGetName(name.data(), name.size() - 1, device), "name the device");
  return name.data();
}

std::string Runtime::targetOf(DeviceId device) const {
  alignas(std::max_align_t) std::array<char, kPropertiesBytes> bytes{};
  check(getDeviceProperties(bytes.data(), device), "describe the device");
  const std::string_view architecture = &bytes[properties.architectureOffset];  // "gfx942:sramecc+:xnack-"
  return std::string(targetOfProcessor(architecture.substr(0, architecture.find(':'))));
}

int32_t Runtime::computeUnitsOf(DeviceId device) const {
  int count = 0;
  check(deviceGetAttribute(&count, DeviceAttribute::multiprocessors, device), "count the compute units");
  const Target* target = findTarget(targetOf(device));
  return target != nullptr ? count * target->architecture.unitsPerMultiprocessor : count;
}

int32_t Runtime::reportOf(DeviceId device, DeviceAttribute attribute) const {
  int value = 0;
  const Result result = deviceGetAttribute(&value, attribute, device);
  if (result == Result::invalidValue) return 0;
  check(result, "describe the device");
  return value;
}

const Runtime* loadRuntime() {
  static const auto runtime = []() -> std::optional<Runtime> {
    const auto library = SharedLibrary::open({"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"});
    if (!library) return std::nullopt;
    Runtime loaded{*library};
    const LastErrorGuard guard(loaded);
    int devices = 0;
    const Result result = loaded.getDeviceCount(&devices);
    if (result != Result::noDevice) loaded.check(result, "start", GEMMLT_STATUS_NOT_INITIALIZED);
    if (devices == 0) return std::nullopt;
    return loaded;
  }();
  return runtime ? &*runtime : nullptr;
}

}  // namespace gemmlt::hip
