// HIP's calls that copy and fill.
#include <atomic>
#include <cstring>

#include "python-free-tools/sim/hip/runtime.hpp"
#include "python-free-tools/sim/machine/visibility.hpp"

namespace gemmlt::sim {
namespace {

enum class Direction : int { hostToHost, hostToDevice, deviceToHost, deviceToDevice, inferred };

std::atomic<bool> spoilsCapturedFills = false;

bool isOnDevice(const void* pointer) { return Memory::isDeviceAddress(addressOf(pointer)); }

void* onHost(Memory& memory, const void* pointer, size_t bytes) {
  return isOnDevice(pointer) ? memory.bytesAt(addressOf(pointer), bytes) : const_cast<void*>(pointer);
}

// Rows of `bytes`, each a pitch after the one before.
struct Rows {
  size_t count = 1;
  size_t pitchTo = 0;
  size_t pitchFrom = 0;
};

Status copy(void* to, const void* from, size_t bytes, Direction direction, StreamHandle stream,
            bool synchronous = false, Rows rows = {}) {
  return Runtime::call([&](Runtime& runtime) {
    if (synchronous) runtime.requireUnsafeCallAllowed();
    if (bytes == 0) return;
    const auto liesOn = [&](const void* pointer, bool device) {
      if (pointer == nullptr) return false;
      if (direction == Direction::inferred || isOnDevice(pointer) == device) return true;
      return isOnDevice(pointer) && runtime.memory.find(addressOf(pointer), 1).isShared();
    };
    require(liesOn(to, direction == Direction::hostToDevice || direction == Direction::deviceToDevice) &&
            liesOn(from, direction == Direction::deviceToHost || direction == Direction::deviceToDevice));
    require(rows.count <= 1 || bytes <= std::min(rows.pitchTo, rows.pitchFrom));
    runtime.enqueue(stream, [=, &memory = runtime.memory] {
      for (size_t row = 0; row < rows.count; ++row) {
        std::memmove(onHost(memory, static_cast<std::byte*>(to) + row * rows.pitchTo, bytes),
                     onHost(memory, static_cast<const std::byte*>(from) + row * rows.pitchFrom, bytes),
                     bytes);
      }
    });
  });
}

Status fill(void* to, uint8_t value, size_t bytes, StreamHandle stream, bool synchronous = false) {
  return Runtime::call([&](Runtime& runtime) {
    if (synchronous) runtime.requireUnsafeCallAllowed();
    if (bytes == 0) return;
    const uint64_t address = runtime.deviceAddressOf(to);
    require(Memory::isDeviceAddress(address));
    if (spoilsCapturedFills && runtime.isCapturing(stream)) value ^= 0x7F;
    runtime.enqueue(
        stream, [=, &memory = runtime.memory] { memory.find(address, bytes).fill(address, bytes, value); });
  });
}

}  // namespace

GEMMLT_HIP_API Status hipMemcpy(void* to, const void* from, size_t bytes, Direction direction) {
  return copy(to, from, bytes, direction, StreamHandle::null, true);
}

GEMMLT_HIP_API Status hipMemcpyAsync(void* to, const void* from, size_t bytes, Direction direction,
                                     StreamHandle stream) {
  return copy(to, from, bytes, direction, stream);
}

GEMMLT_HIP_API Status hipMemcpyWithStream(void* to, const void* from, size_t bytes, Direction direction,
                                          StreamHandle stream) {
  return copy(to, from, bytes, direction, stream, true);
}

GEMMLT_HIP_API Status hipMemcpy2D(void* to, size_t pitchTo, const void* from, size_t pitchFrom, size_t bytes,
                                  size_t rows, Direction direction) {
  return copy(to, from, bytes, direction, StreamHandle::null, true, {rows, pitchTo, pitchFrom});
}

GEMMLT_HIP_API Status hipMemcpy2DAsync(void* to, size_t pitchTo, const void* from, size_t pitchFrom,
                                       size_t bytes, size_t rows, Direction direction, StreamHandle stream) {
  return copy(to, from, bytes, direction, stream, false, {rows, pitchTo, pitchFrom});
}

GEMMLT_HIP_API Status hipMemcpyHtoD(void* to, const void* from, size_t bytes) {
  return hipMemcpy(to, from, bytes, Direction::hostToDevice);
}

GEMMLT_HIP_API Status hipMemcpyDtoH(void* to, const void* from, size_t bytes) {
  return hipMemcpy(to, from, bytes, Direction::deviceToHost);
}

GEMMLT_HIP_API Status hipMemcpyDtoD(void* to, const void* from, size_t bytes) {
  return hipMemcpy(to, from, bytes, Direction::deviceToDevice);
}

GEMMLT_HIP_API Status hipMemcpyHtoDAsync(void* to, const void* from, size_t bytes, StreamHandle stream) {
  return copy(to, from, bytes, Direction::hostToDevice, stream);
}

GEMMLT_HIP_API Status hipMemcpyDtoHAsync(void* to, const void* from, size_t bytes, StreamHandle stream) {
  return copy(to, from, bytes, Direction::deviceToHost, stream);
}

GEMMLT_HIP_API Status hipMemcpyDtoDAsync(void* to, const void* from, size_t bytes, StreamHandle stream) {
  return copy(to, from, bytes, Direction::deviceToDevice, stream);
}

// As on ROCm 7.0, a memset that is captured from now on replays another pattern than its own.
GEMMLT_HIP_API void gemmltSimSpoilCapturedMemsets(bool spoils) { spoilsCapturedFills = spoils; }

GEMMLT_HIP_API void gemmltSimAllowRaces(bool allows) { gemmlt::sim::Visibility::allowsRaces = allows; }

GEMMLT_HIP_API Status hipMemset(void* to, int value, size_t bytes) {
  return fill(to, value, bytes, StreamHandle::null, true);
}

GEMMLT_HIP_API Status hipMemsetAsync(void* to, int value, size_t bytes, StreamHandle stream) {
  return fill(to, value, bytes, stream);
}

GEMMLT_HIP_API Status hipMemsetD8Async(void* to, unsigned char value, size_t bytes, StreamHandle stream) {
  return fill(to, value, bytes, stream);
}

}  // namespace gemmlt::sim
