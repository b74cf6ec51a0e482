#include <list>
#include <map>

#include "kernels/targets.hpp"
#include "library/backend/gpu_backend.hpp"
#include "library/backend/hip/rates.hpp"
#include "library/backend/hip/runtime.hpp"
#include "library/support/error.hpp"

namespace gemmlt::hip {
namespace {

// Makes a device current for a scope; the calling thread may have another.
class CurrentDevice {
 public:
  CurrentDevice(const Runtime& runtime, DeviceId device)
      : runtime_(runtime),
        guard_(runtime),
        previous_(runtime.currentDevice()),
        changed_(previous_ != device) {
    if (changed_) runtime.check(runtime.setDevice(device), "select the handle's device");
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (changed_) runtime_.setDevice(previous_);
  }

 private:
  const Runtime& runtime_;
  LastErrorGuard guard_;
  DeviceId previous_;
  bool changed_;
};

// Tells whether hipDeviceReset has freed the device's memory since, for which HIP has no call. Unlike its
// address, an allocation's id is never reused.
class ResetWitness {
 public:
  explicit ResetWitness(const Runtime& runtime) : runtime_(runtime), memory_(nullptr, runtime.memoryFree) {
    std::byte* memory = nullptr;
    runtime.check(runtime.memoryAllocate(&memory, 1), "allocate memory");
    memory_.reset(memory);
    id_ = currentId();
  }

  bool sawReset() const { return currentId() != id_; }

 private:
  // 0 if the address is in no allocation.
  uint64_t currentId() const {
    uint64_t id = 0;
    return runtime_.pointerGetAttribute(&id, PointerAttribute::bufferId, memory_.get()) == Result::success
               ? id + 1
               : 0;
  }

  const Runtime& runtime_;
  std::unique_ptr<std::byte, decltype(Runtime::memoryFree)> memory_;
  uint64_t id_ = 0;
};

// An older runtime would only say, at the first matmul, that it has no binary for the GPU.
void requireGenericCode(const Runtime& runtime, std::string_view target) {
  constexpr int kRocm64 = 60'400'000;
  int version = 0;
  runtime.check(runtime.getVersion(&version), "give its version");
  if (version >= kRocm64) return;
  fail(GEMMLT_STATUS_ARCH_MISMATCH, "the {} kernels need HIP 6.4 or later, and this is HIP {}.{}", target,
       version / 10'000'000, version / 100'000 % 100);
}

class HipBackend : public GpuBackend {
 public:
  // With the capture mode relaxed.
  HipBackend(const Runtime& runtime, DeviceId id, const Catalog& catalog)
      : GpuBackend(catalog, allocateCounters(runtime), mapWords(runtime)),
        runtime_(runtime),
        id_(id),
        images_(catalog.kernels.size()),
        kernels_(catalog) {
    const int32_t units = runtime.computeUnitsOf(id);
    const DeviceLogic& logic = catalog.logicFor(units);
    const auto reportOf = [&](DeviceAttribute attribute) { return runtime.reportOf(id, attribute); };
    const Target* target = findTarget(catalog.target);
    // Only a card without a logic of its own is asked.
    const Rates rates = logic.computeUnits == units || target == nullptr
                            ? Rates{}
                            : believableRates(reportOf, target->architecture, logic);
    device_ = Device::of(runtime.nameOf(id), units, logic, rates);
  }

  const Device& device() const override { return device_; }

 protected:
  CurrentDevice makeCurrent() const { return {runtime_, id_}; }

 private:
  void load(uint32_t kernel) override { functionOf(kernel); }

  void enqueueKernel(uint32_t kernel, uint32_t workgroups, std::span<const std::byte> arguments,
                     Stream stream) override {
    const size_t size = arguments.size();
    ArgumentBlock block{.arguments = arguments.data(), .size = &size};
    runtime_.check(runtime_.launchKernel(functionOf(kernel), workgroups, 1, 1,
                                         catalog().kernels[kernel].threads, 1, 1, 0, stream, nullptr, &block),
                   "launch a kernel");
  }

  Function functionOf(uint32_t index) {
    return kernels_.get(index, [&] {
      const Kernel& kernel = catalog().kernels[index];
      if (images_[index].empty()) images_[index] = readCodeObject(catalog(), kernel);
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
  std::vector<std::vector<std::byte>> images_;  // Kept, as HIP does not promise to copy them.
  LazyKernels<Function> kernels_;
  Device device_;
};

}  // namespace

std::optional<FoundDevice> find() {
  const Runtime* runtime = loadRuntime();
  if (runtime == nullptr) return std::nullopt;
  const LastErrorGuard guard(*runtime);
  const DeviceId device = runtime->currentDevice();
  return FoundDevice{runtime->nameOf(device), runtime->targetOf(device)};
}

std::shared_ptr<Backend> open(const Catalog& catalog) {
  const Runtime& runtime = *loadRuntime();
  const LastErrorGuard guard(runtime);
  const DeviceId device = runtime.currentDevice();
  if (const Target* target = findTarget(catalog.target); target != nullptr && !target->members.empty())
    requireGenericCode(runtime, catalog.target);

  // Graphs keep using kernels and counters after their handle is gone, so these last as long as the process.
  // Those from before a reset stay too, as their addresses are no longer theirs to free.
  struct Opened {
    ResetWitness witness;
    std::shared_ptr<Backend> backend;
  };
  static std::mutex mutex;
  static auto* const kBackends = new std::map<std::pair<DeviceId, const Catalog*>, std::list<Opened>>;
  const std::scoped_lock lock(mutex);
  std::list<Opened>& opened = (*kBackends)[{device, &catalog}];
  const RelaxedCapture relaxed(runtime);
  if (opened.empty() || opened.back().witness.sawReset()) {
    ResetWitness witness(runtime);
    opened.push_back(
        {std::move(witness), std::make_shared<OnItsDevice<HipBackend>>(runtime, device, catalog)});
  }
  return opened.back().backend;
}

}  // namespace gemmlt::hip
