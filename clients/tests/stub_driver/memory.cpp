// The driver's calls that allocate, copy and fill. Device memory is host memory that costs nothing until it
// is used.
#include <sys/mman.h>

#include <cstring>

#include "clients/tests/stub_driver/driver.hpp"

using namespace gemmlt::stub;

namespace {

void* onHost(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// `device` lists the ends of the transfer that are on the device.
CUresult transfer(std::initializer_list<CUdeviceptr> device, size_t bytes, CUstream stream,
                  const std::function<void()>& body) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    for (const CUdeviceptr address : device) driver.requireAllocated("a copy or a fill", address, bytes);
    driver.enqueue(stream, {});
    if (!driver.streamOf(stream).capturing) body();
  });
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(bytes != 0, "an allocation must not be empty");
    driver.requireUnsafeCallAllowed();
    void* memory =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
      throw Refusal{CUDA_ERROR_OUT_OF_MEMORY, fmt::format("{} bytes cannot be mapped", bytes)};
    driver.allocations[*address = reinterpret_cast<CUdeviceptr>(memory)] = bytes;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return Driver::call(Needs::init, [&](Driver& driver) {
    require(driver.allocations.contains(address), "{:#x} is no allocation", address);
    driver.requireUnsafeCallAllowed();
    munmap(onHost(address), driver.allocations.extract(address).mapped());
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  CUdeviceptr address = 0;
  const CUresult result = cuMemAlloc(&address, bytes);
  *pointer = onHost(address);
  return result;
}

CUresult cuMemFreeHost(void* pointer) { return cuMemFree(reinterpret_cast<CUdeviceptr>(pointer)); }

CUresult cuMemHostRegister(void* host, size_t bytes, unsigned flags) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(bytes != 0 && flags == CU_MEMHOSTREGISTER_DEVICEMAP,
            "the stub registers only memory to be mapped");
    driver.requireUnsafeCallAllowed();
    driver.allocations[reinterpret_cast<CUdeviceptr>(host)] = bytes;
  });
}

CUresult cuMemHostUnregister(void* host) {
  return Driver::call(Needs::init, [&](Driver& driver) {
    require(driver.allocations.erase(reinterpret_cast<CUdeviceptr>(host)) == 1, "{} is not registered", host);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned flags) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    require(flags == 0, "the flags are {}", flags);
    driver.requireAllocated("a mapping", *address = reinterpret_cast<CUdeviceptr>(host), 1);
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return Driver::call(Needs::context, [&](Driver& driver) {
    *free = *total = size_t{80} << 30;
    for (const auto& [address, bytes] : driver.allocations) *free -= bytes;
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return transfer({to}, bytes, stream, [&] { std::memcpy(onHost(to), from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return transfer({from}, bytes, stream, [&] { std::memcpy(to, onHost(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return transfer({to, from}, bytes, stream, [&] { std::memmove(onHost(to), onHost(from), bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return transfer({to}, bytes, stream, [&] { std::memset(onHost(to), value, bytes); });
}
