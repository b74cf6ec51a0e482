// The driver's calls about the device and its context.
#include <cstdio>

#include "clients/tests/stub_driver/driver.hpp"

using namespace gemmlt::stub;

namespace {

CUresult onDevice(CUdevice device, const std::function<void(Driver&)>& body) {
  return Driver::call(Needs::init, [&](Driver& driver) {
    if (device != 0) throw Refusal{CUDA_ERROR_INVALID_DEVICE, "there is one device"};
    body(driver);
  });
}

}  // namespace

CUresult cuInit(unsigned flags) {
  return Driver::call(Needs::nothing, [&](Driver& driver) {
    require(flags == 0, "the flags of cuInit must be 0");
    driver.initialised = true;
  });
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "the stub driver failed the call";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return onDevice(ordinal, [&](Driver&) { *device = 0; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return onDevice(device, [&](Driver&) { std::snprintf(name, length, "%s", card().name); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return onDevice(device, [&](Driver&) {
    const std::map<CUdevice_attribute, int> known{
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, card().units},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card().capability / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card().capability % 10},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, card().unitSharedKiB << 10},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, card().clockKhz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, card().memoryClockKhz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, card().memoryBusBits},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, card().l2MiB << 20}};
    require(known.contains(attribute), "the stub lacks device attribute {}", static_cast<int>(attribute));
    *value = known.at(attribute);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return onDevice(device, [&](Driver& driver) { *context = &driver.primary; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Driver::call(
      Needs::init, [&](Driver&) { *context = Driver::contexts.empty() ? nullptr : Driver::contexts.back(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return Driver::call(Needs::context, [&](Driver&) { *device = 0; });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return Driver::call(context == nullptr ? Needs::context : Needs::init, [&](Driver&) { *id = 1; });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return Driver::call(Needs::init, [&](Driver&) {
    if (!Driver::contexts.empty()) Driver::contexts.pop_back();
    if (context != nullptr) Driver::contexts.push_back(context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return Driver::call(Needs::init, [&](Driver& driver) {
    if (context != &driver.primary) throw Refusal{CUDA_ERROR_INVALID_CONTEXT, "there is no such context"};
    Driver::contexts.push_back(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return Driver::call(Needs::context, [&](Driver&) {
    *context = Driver::contexts.back();
    Driver::contexts.pop_back();
  });
}
