// HIP's calls that load and launch kernels.
#include <cstring>

#include "python-free-tools/sim/hip/runtime.hpp"

namespace gemmlt::sim {
namespace {

std::vector<std::byte> packArguments(const Kernel& kernel, void** each, void** extra) {
  require(each == nullptr || extra == nullptr);
  if (extra != nullptr) {
    // HIP reads the list by position.
    const auto markAt = [&](int position) { return reinterpret_cast<uintptr_t>(extra[position]); };
    require(markAt(0) == 1 && markAt(2) == 2 && markAt(4) == 3);
    const auto* bytes = static_cast<const std::byte*>(extra[1]);
    return {bytes, bytes + *static_cast<const size_t*>(extra[3])};
  }
  if (each == nullptr) return {};
  std::vector<std::byte> packed(kernel.argumentBytes());
  for (const Kernel::Argument& argument : kernel.arguments)
    std::memcpy(&packed[argument.offset], *each++, argument.bytes);
  return packed;
}

}  // namespace

GEMMLT_HIP_API Status hipModuleLoadData(CodeObject** module, const std::byte* image) {
  return Runtime::call([&](Runtime& runtime) {
    require(module != nullptr && image != nullptr);
    runtime.requireUnsafeCallAllowed();
    require(CodeObject::isCodeObject(image), Status::invalidImage);
    require(CodeObject::runsOn(image, runtime.gpu), Status::noBinaryForGpu);
    *module = runtime.modules.make(image, runtime.gpu, runtime.memory);
  });
}

GEMMLT_HIP_API Status hipModuleUnload(CodeObject* module) {
  return Runtime::call([&](Runtime& runtime) { runtime.unload(module); });
}

GEMMLT_HIP_API Status hipModuleGetFunction(Kernel** function, CodeObject* module, const char* name) {
  return Runtime::call([&](Runtime& runtime) {
    require(name != nullptr);
    auto& kernels = runtime.modules[module].kernels();
    require(kernels.contains(name), Status::notFound);
    out(function) = &kernels.at(name);
  });
}

GEMMLT_HIP_API Status hipModuleLaunchKernel(Kernel* function, unsigned gridX, unsigned gridY, unsigned gridZ,
                                            unsigned blockX, unsigned blockY, unsigned blockZ,
                                            unsigned ldsBytes, StreamHandle stream, void** arguments,
                                            void** extra) {
  return Runtime::call([&](Runtime& runtime) {
    const Kernel& kernel = runtime.kernelOf(function);
    const Launch launch{
        {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, ldsBytes, packArguments(kernel, arguments, extra)};
    validate(kernel, launch);
    runtime.enqueue(stream, [&runtime, function, launch] {
      run(runtime.kernelOf(function), launch, runtime.memory, runtime.options);
    });
  });
}

}  // namespace gemmlt::sim
