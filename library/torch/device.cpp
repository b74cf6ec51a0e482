#include "library/torch/device.hpp"

#include <dlfcn.h>

#include <map>
#include <mutex>

namespace gemmlt::pytorch {
namespace {

struct GpuRuntime {
  gemmltBackend_t backend;
  AOTITorchError (*currentStream)(int32_t device, void** stream);
};

// Linking to either library would keep this one from loading into the other builds of PyTorch.
GpuRuntime findGpuRuntime() {
  for (const auto& [name, backend] :
       {std::pair{"libtorch_cuda.so", GEMMLT_BACKEND_CUDA}, {"libtorch_hip.so", GEMMLT_BACKEND_HIP}}) {
    void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (void* function = library != nullptr ? dlsym(library, "aoti_torch_get_current_cuda_stream") : nullptr)
      return {backend, reinterpret_cast<decltype(GpuRuntime::currentStream)>(function)};
  }
  refuse("the tensors are on a GPU, but the process has neither libtorch_cuda.so nor libtorch_hip.so");
}

// The handles are never destroyed, as the GPU's runtime may be gone before this library is.
gemmltHandle_t handleOf(gemmltBackend_t backend, int32_t device) {
  static std::mutex mutex;
  static auto& handles = *new std::map<std::pair<gemmltBackend_t, int32_t>, Handle>;
  const std::scoped_lock lock(mutex);
  return handles.try_emplace({backend, device}, backend).first->second;
}

}  // namespace

CurrentDevice::CurrentDevice(const Tensor& tensor) {
  if (tensor.is_cpu()) {
    handle_ = handleOf(GEMMLT_BACKEND_HOST, 0);
    return;
  }
  static const GpuRuntime runtime = findGpuRuntime();
  const int32_t index = tensor.get_device_index();
  guard_.emplace(index);
  TORCH_ERROR_CODE_CHECK(runtime.currentStream(index, &stream_));
  handle_ = handleOf(runtime.backend, index);
}

}  // namespace gemmlt::pytorch
