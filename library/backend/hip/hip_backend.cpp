#include <map>

#include "library/backend/backend.hpp"
#include "library/backend/gpu_launch.hpp"
#include "library/backend/hip/runtime.hpp"

namespace gemmlt::hip {
namespace {

// Makes a device current for a scope; the calling thread may have another.
class CurrentDevice {
 public:
  CurrentDevice(const Runtime& runtime, DeviceId device)
      : runtime_(runtime), previous_(runtime.currentDevice()), changed_(previous_ != device) {
    if (changed_) runtime.check(runtime.setDevice(device), "select the handle's device");
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (changed_) runtime_.setDevice(previous_);
  }

 private:
  const Runtime& runtime_;
  DeviceId previous_;
  bool changed_;
};

class HipBackend final : public Backend {
 public:
  HipBackend(const Runtime& runtime, DeviceId id, const Catalog& catalog)
      : runtime_(runtime),
        id_(id),
        catalog_(catalog),
        images_(catalog.kernels.size()),
        kernels_(catalog),
        counters_(allocateCounters(runtime)) {
    const int32_t units = runtime.computeUnitsOf(id);
    device_ = Device::of(runtime.nameOf(id), units, catalog.logicFor(units));
  }

  const Device& device() const override { return device_; }

  void preloadKernels() override {
    const CurrentDevice current(runtime_, id_);
    for (uint32_t kernel = 0; kernel < catalog_.kernels.size(); ++kernel) functionOf(kernel);
  }

  void launch(const Problem& problem, const Plan& plan, const Operands& operands) override {
    const Kernel& kernel = catalog_.kernelOf(*plan.solution);
    const CurrentDevice current(runtime_, id_);
    const Function function = functionOf(plan.solution->kernel);
    const auto [arguments, zeroFirst] = prepareLaunch(problem, plan, kernel, device_, operands, counters_);
    if (!zeroFirst.empty()) {
      runtime_.check(runtime_.memsetAsync(zeroFirst.data(), 0, zeroFirst.size(), operands.stream),
                     "clear the workspace's counters");
    }
    const size_t size = sizeof(arguments);
    ArgumentBlock block{.arguments = &arguments, .size = &size};
    runtime_.check(runtime_.launchKernel(function, arguments.schedule.workers.value, 1, 1, kernel.threads, 1,
                                         1, 0, operands.stream, nullptr, &block),
                   "launch the matmul");
  }

 private:
  Function functionOf(uint32_t index) {
    return kernels_.get(index, [&] {
      const Kernel& kernel = catalog_.kernels[index];
      if (images_[index].empty()) images_[index] = readCodeObject(catalog_, kernel);
      const RelaxedCapture relaxed(runtime_);
      Module module = nullptr;
      Function function = nullptr;
      runtime_.check(runtime_.moduleLoad(&module, images_[index].data()), "load a kernel");
      runtime_.check(runtime_.moduleGetFunction(&function, module, kernel.name.c_str()),
                     "find a kernel's entry");
      return function;
    });
  }

  const Runtime& runtime_;
  DeviceId id_;
  const Catalog& catalog_;
  std::vector<std::vector<std::byte>> images_;  // Kept, as HIP does not promise to copy them.
  LazyKernels<Function> kernels_;
  CounterPool counters_;
  Device device_;
};

}  // namespace

std::optional<FoundDevice> find() {
  const Runtime* runtime = loadRuntime();
  if (runtime == nullptr) return std::nullopt;
  const DeviceId device = runtime->currentDevice();
  return FoundDevice{runtime->nameOf(device), runtime->targetOf(device)};
}

std::shared_ptr<Backend> open(const Catalog& catalog) {
  const Runtime& runtime = *loadRuntime();
  const DeviceId device = runtime.currentDevice();

  // Graphs keep using kernels and counters after their handle is gone, so these last as long as the process.
  static std::mutex mutex;
  static auto* const kBackends = new std::map<std::pair<DeviceId, const Catalog*>, std::shared_ptr<Backend>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Backend>& backend = (*kBackends)[{device, &catalog}];
  if (!backend) backend = std::make_shared<HipBackend>(runtime, device, catalog);
  return backend;
}

}  // namespace gemmlt::hip
