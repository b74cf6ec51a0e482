// HIP's calls about the runtime and its device.
#include <algorithm>
#include <cstring>

#include "python-free-tools/sim/hip/runtime.hpp"

namespace gemmlt::sim {
namespace {

constexpr int kMaxThreads = 1024;

// On RDNA, HIP counts pairs of compute units.
int multiprocessorsOf(const Gpu& gpu) {
  return isRdna(gpu.architecture) ? (gpu.computeUnits + 1) / 2 : gpu.computeUnits;
}

// With fewer compute units than the card has, it is a partition with the chiplets that they take.
int chipletsOf(const Gpu& gpu) {
  const int each = findGpu(gpu.name)->computeUnits / gpu.chiplets;
  return std::min((gpu.computeUnits + each - 1) / each, gpu.chiplets);
}

// The major and the minor number: gfx942 is 9.4, and gfx1201 is 12.0.
std::array<int, 2> capabilityOf(const Gpu& gpu) {
  const std::string digits = std::string(gpu.target).substr(3);
  return {std::stoi(digits.substr(0, digits.size() - 2)), digits[digits.size() - 2] - '0'};
}

std::string nameOf(const Gpu& gpu) { return std::string(gpu.product) + " (simulated)"; }

// Offsets in hipDeviceProp_t, which changed in ROCm 6.0. The name comes first in both.
struct PropertyOffsets {
  size_t size, memory, lds, waveSize, threads, clock, multiprocessors, architecture, major, l2, managed;
};
constexpr PropertyOffsets kBefore6{792, 256, 264, 276, 280, 308, 336, 396, 328, 340, 772};
constexpr PropertyOffsets kSince6{1472, 288, 296, 308, 320, 348, 388, 1160, 360, 616, 652};

Status describeDevice(char* properties, int device, const PropertyOffsets& at) {
  return Runtime::call([&](Runtime& runtime) {
    require(device == 0, Status::invalidDevice);
    const Gpu& gpu = runtime.gpu;
    const auto put = [&](size_t offset, auto value) {
      std::memcpy(properties + offset, &value, sizeof(value));
    };
    std::memset(&out(properties), 0, at.size);
    nameOf(gpu).copy(properties, 255);
    put(at.memory, static_cast<size_t>(gpu.memoryGib) << 30);
    put(at.lds, size_t{ldsBytesOf(gpu.architecture)});
    put(at.waveSize, lanesOf(gpu.architecture));
    put(at.threads, kMaxThreads);
    put(at.clock, gpu.clockMhz * 1000);
    put(at.multiprocessors, multiprocessorsOf(gpu));
    put(at.major, capabilityOf(gpu));
    put(at.l2, gpu.l2Mib << 20);
    put(at.managed, 1);
    const char* features = isRdna(gpu.architecture) ? "" : ":sramecc+:xnack-";
    (gpu.target + std::string(features)).copy(properties + at.architecture, 255);
  });
}

int attributeOf(const Gpu& gpu, int attribute) {
  switch (attribute) {
    case 3:             // It can map host memory,
    case 9:             // shares managed memory with a running host,
    case 24:            // has managed memory,
    case 88: return 1;  // and has memory pools.
    case 23: return capabilityOf(gpu)[0];
    case 61: return capabilityOf(gpu)[1];
    case 5: return gpu.clockMhz * 1000;
    case 19: return gpu.l2Mib << 20;
    case 56: return kMaxThreads;
    case 63: return multiprocessorsOf(gpu);
    case 74: return static_cast<int>(ldsBytesOf(gpu.architecture));
    case 87: return lanesOf(gpu.architecture);
    case 10018: return chipletsOf(gpu);
    default: throw Status::invalidValue;
  }
}

}  // namespace

GEMMLT_HIP_API Status hipInit(unsigned flags) {
  return Runtime::call([&](Runtime&) { require(flags == 0); });
}

GEMMLT_HIP_API Status hipRuntimeGetVersion(Version* version) {
  return Runtime::call([&](Runtime& runtime) { out(version) = runtime.version; });
}

GEMMLT_HIP_API Status hipDriverGetVersion(Version* version) { return hipRuntimeGetVersion(version); }

GEMMLT_HIP_API Status hipGetDeviceCount(int* count) {
  return Runtime::call([&](Runtime&) { out(count) = 1; });
}

GEMMLT_HIP_API Status hipGetDevice(int* device) {
  return Runtime::call([&](Runtime&) { out(device) = 0; });
}

GEMMLT_HIP_API Status hipSetDevice(int device) {
  return Runtime::call([&](Runtime&) { require(device == 0, Status::invalidDevice); });
}

GEMMLT_HIP_API Status hipDeviceGet(int* device, int ordinal) {
  return Runtime::call([&](Runtime&) {
    require(ordinal == 0, Status::invalidDevice);
    out(device) = 0;
  });
}

GEMMLT_HIP_API Status hipDeviceGetName(char* name, int length, int device) {
  return Runtime::call([&](Runtime& runtime) {
    require(device == 0, Status::invalidDevice);
    require(name != nullptr && length > 0);
    name[nameOf(runtime.gpu).copy(name, length - 1)] = '\0';
  });
}

GEMMLT_HIP_API Status hipDeviceGetAttribute(int* value, int attribute, int device) {
  return Runtime::call([&](Runtime& runtime) {
    require(device == 0, Status::invalidDevice);
    out(value) = attributeOf(runtime.gpu, attribute);
  });
}

GEMMLT_HIP_API Status hipGetDeviceProperties(char* properties, int device) {
  return describeDevice(properties, device, kBefore6);
}

GEMMLT_HIP_API Status hipGetDevicePropertiesR0600(char* properties, int device) {
  return describeDevice(properties, device, kSince6);
}

}  // namespace gemmlt::sim
