// HIP's calls that allocate, copy and fill.
#include <atomic>
#include <cstring>

#include "python-free-tools/sim/hip/runtime.hpp"
#include "python-free-tools/sim/machine/visibility.hpp"

namespace gemmlt::sim {
namespace {

enum class Direction : int { hostToHost, hostToDevice, deviceToHost, deviceToDevice, inferred };

std::atomic<bool> spoilsCapturedFills = false;

uint64_t addressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
bool isOnDevice(const void* pointer) { return Memory::isDeviceAddress(addressOf(pointer)); }
uint64_t capacityOf(const Gpu& gpu) { return static_cast<uint64_t>(gpu.memoryGib) << 30; }

void* onHost(Memory& memory, const void* pointer, size_t bytes) {
  return isOnDevice(pointer) ? memory.bytesAt(addressOf(pointer), bytes) : const_cast<void*>(pointer);
}

Status copy(void* to, const void* from, size_t bytes, Direction direction, Stream* stream,
            bool synchronous = false) {
  return Runtime::call([&](Runtime& runtime) {
    if (synchronous) runtime.requireUnsafeCallAllowed();
    if (bytes == 0) return;
    const auto actual = static_cast<Direction>((isOnDevice(to) ? 1 : 0) + (isOnDevice(from) ? 2 : 0));
    require(to != nullptr && from != nullptr && (direction == actual || direction == Direction::inferred));
    runtime.enqueue(stream, [=, &memory = runtime.memory] {
      std::memmove(onHost(memory, to, bytes), onHost(memory, from, bytes), bytes);
    });
  });
}

Status fill(void* to, uint8_t value, size_t bytes, Stream* stream, bool synchronous = false) {
  return Runtime::call([&](Runtime& runtime) {
    if (synchronous) runtime.requireUnsafeCallAllowed();
    if (bytes == 0) return;
    require(isOnDevice(to));
    if (spoilsCapturedFills && stream != nullptr && runtime.streams[stream].capture) value ^= 0x7F;
    runtime.enqueue(stream, [=, address = addressOf(to), &memory = runtime.memory] {
      memory.find(address, bytes).fill(address, bytes, value);
    });
  });
}

}  // namespace

GEMMLT_HIP_API Status hipMalloc(void** pointer, size_t bytes) {
  return Runtime::call([&](Runtime& runtime) {
    out(pointer) = nullptr;
    runtime.requireUnsafeCallAllowed();
    const uint64_t capacity = capacityOf(runtime.gpu);
    require(bytes <= capacity && runtime.memory.allocatedBytes() <= capacity - bytes, Status::outOfMemory);
    if (bytes == 0) return;
    *pointer = reinterpret_cast<void*>(runtime.memory.allocate(bytes));
    runtime.bufferIds[addressOf(*pointer)] = runtime.nextBufferId++;
  });
}

GEMMLT_HIP_API Status hipFree(void* pointer) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.requireUnsafeCallAllowed();
    require(pointer == nullptr || runtime.memory.release(addressOf(pointer)));
    runtime.bufferIds.erase(addressOf(pointer));
  });
}

GEMMLT_HIP_API Status hipHostRegister(std::byte* host, size_t bytes, unsigned /*flags*/) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.requireUnsafeCallAllowed();
    require(host != nullptr && bytes != 0 && !runtime.registered.contains(host));
    runtime.registered.emplace(host, runtime.memory.map(host, bytes));
  });
}

GEMMLT_HIP_API Status hipHostUnregister(std::byte* host) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.requireUnsafeCallAllowed();
    require(runtime.registered.contains(host));
    runtime.memory.release(runtime.registered.extract(host).mapped());
  });
}

GEMMLT_HIP_API Status hipHostGetDevicePointer(void** pointer, std::byte* host, unsigned flags) {
  return Runtime::call([&](Runtime& runtime) {
    require(flags == 0 && runtime.registered.contains(host));
    out(pointer) = reinterpret_cast<void*>(runtime.registered.at(host));
  });
}

GEMMLT_HIP_API Status hipMemGetInfo(size_t* free, size_t* total) {
  return Runtime::call([&](Runtime& runtime) {
    out(total) = capacityOf(runtime.gpu);
    out(free) = *total - runtime.memory.allocatedBytes();
  });
}

// Only the buffer's id, and only at the start of an allocation.
GEMMLT_HIP_API Status hipPointerGetAttribute(uint64_t* value, int attribute, const void* pointer) {
  constexpr int kBufferId = 7;
  return Runtime::call([&](Runtime& runtime) {
    require(attribute == kBufferId && runtime.bufferIds.contains(addressOf(pointer)));
    out(value) = runtime.bufferIds.at(addressOf(pointer));
  });
}

// It frees what hipMalloc gave, and leaves the rest.
GEMMLT_HIP_API Status hipDeviceReset() {
  return Runtime::call([&](Runtime& runtime) {
    for (const auto& [address, id] : runtime.bufferIds) runtime.memory.release(address);
    runtime.bufferIds.clear();
    for (const auto& [host, address] : runtime.registered) runtime.memory.release(address);
    runtime.registered.clear();
  });
}

GEMMLT_HIP_API Status hipMemcpy(void* to, const void* from, size_t bytes, Direction direction) {
  return copy(to, from, bytes, direction, nullptr, true);
}

GEMMLT_HIP_API Status hipMemcpyAsync(void* to, const void* from, size_t bytes, Direction direction,
                                     Stream* stream) {
  return copy(to, from, bytes, direction, stream);
}

GEMMLT_HIP_API Status hipMemcpyHtoDAsync(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, Direction::hostToDevice, stream);
}

GEMMLT_HIP_API Status hipMemcpyDtoHAsync(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, Direction::deviceToHost, stream);
}

GEMMLT_HIP_API Status hipMemcpyDtoDAsync(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, Direction::deviceToDevice, stream);
}

// As on ROCm 7.0, a memset that is captured from now on replays another pattern than its own.
GEMMLT_HIP_API void gemmltSimSpoilCapturedMemsets(bool spoils) { spoilsCapturedFills = spoils; }

GEMMLT_HIP_API void gemmltSimAllowRaces(bool allows) { gemmlt::sim::Visibility::allowsRaces = allows; }

GEMMLT_HIP_API Status hipMemset(void* to, int value, size_t bytes) {
  return fill(to, value, bytes, nullptr, true);
}

GEMMLT_HIP_API Status hipMemsetAsync(void* to, int value, size_t bytes, Stream* stream) {
  return fill(to, value, bytes, stream);
}

GEMMLT_HIP_API Status hipMemsetD8Async(void* to, unsigned char value, size_t bytes, Stream* stream) {
  return fill(to, value, bytes, stream);
}

}  // namespace gemmlt::sim
