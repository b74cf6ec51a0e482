// HIP's calls that allocate and free.
#include "python-free-tools/sim/hip/runtime.hpp"

namespace gemmlt::sim {
namespace {

uint64_t capacityOf(const Gpu& gpu) { return static_cast<uint64_t>(gpu.memoryGib) << 30; }

void* allocate(Runtime& runtime, size_t bytes) {
  const uint64_t capacity = capacityOf(runtime.gpu);
  require(bytes <= capacity && runtime.memory.allocatedBytes() <= capacity - bytes, Status::outOfMemory);
  if (bytes == 0) return nullptr;
  const uint64_t address = runtime.memory.allocate(bytes);
  runtime.bufferIds[address] = runtime.nextBufferId++;
  return reinterpret_cast<void*>(address);
}

void release(Runtime& runtime, void* pointer) {
  if (pointer == nullptr) return;
  require(runtime.bufferIds.erase(addressOf(pointer)) != 0);
  runtime.memory.release(addressOf(pointer));
}

}  // namespace

GEMMLT_HIP_API Status hipMalloc(void** pointer, size_t bytes) {
  return Runtime::call([&](Runtime& runtime) {
    out(pointer) = nullptr;
    runtime.requireUnsafeCallAllowed();
    *pointer = allocate(runtime, bytes);
  });
}

// Like ROCm's, it takes pinned memory too.
GEMMLT_HIP_API Status hipFree(void* pointer) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.requireUnsafeCallAllowed();
    release(runtime, pointer);
  });
}

GEMMLT_HIP_API Status hipMallocAsync(void** pointer, size_t bytes, StreamHandle stream) {
  return Runtime::call([&](Runtime& runtime) {
    out(pointer) = nullptr;
    runtime.resolve(stream);
    *pointer = allocate(runtime, bytes);
  });
}

// Each replay of a graph uses the same address again, so what a capture frees stays allocated.
GEMMLT_HIP_API Status hipFreeAsync(void* pointer, StreamHandle stream) {
  return Runtime::call([&](Runtime& runtime) {
    runtime.resolve(stream);
    require(pointer == nullptr || runtime.bufferIds.contains(addressOf(pointer)));
    if (!runtime.isCapturing(stream)) release(runtime, pointer);
  });
}

// Pinned and managed memory have one address for the program and for kernels.
GEMMLT_HIP_API Status hipHostMalloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return Runtime::call([&](Runtime& runtime) {
    out(pointer) = nullptr;
    runtime.requireUnsafeCallAllowed();
    void* memory = allocate(runtime, bytes);
    if (memory != nullptr) runtime.memory.find(addressOf(memory), bytes).share();
    *pointer = memory;
  });
}

GEMMLT_HIP_API Status hipHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return hipHostMalloc(pointer, bytes, flags);
}

GEMMLT_HIP_API Status hipMallocHost(void** pointer, size_t bytes) { return hipHostMalloc(pointer, bytes, 0); }

GEMMLT_HIP_API Status hipMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return hipHostMalloc(pointer, bytes, flags);
}

GEMMLT_HIP_API Status hipHostFree(void* pointer) { return hipFree(pointer); }

GEMMLT_HIP_API Status hipFreeHost(void* pointer) { return hipFree(pointer); }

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
    const uint64_t address = runtime.deviceAddressOf(host);
    require(flags == 0 && Memory::isDeviceAddress(address));
    require(address != addressOf(host) || runtime.memory.find(address, 1).isShared());
    out(pointer) = reinterpret_cast<void*>(address);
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

// It frees the program's memory, and leaves the rest.
GEMMLT_HIP_API Status hipDeviceReset() {
  return Runtime::call([&](Runtime& runtime) {
    for (const auto& [address, id] : runtime.bufferIds) runtime.memory.release(address);
    runtime.bufferIds.clear();
    for (const auto& [host, address] : runtime.registered) runtime.memory.release(address);
    runtime.registered.clear();
  });
}

}  // namespace gemmlt::sim
