#include <algorithm>
#include <map>

#include "kernels/nvidia/wgmma/launch.hpp"
#include "kernels/targets.hpp"
#include "library/backend/cuda/early_start.hpp"
#include "library/backend/gpu_backend.hpp"
#include "library/select/placement.hpp"
#include "library/support/error.hpp"

namespace gemmlt::cuda {
namespace {

// Makes a context current for a scope; the calling thread may have another, or none.
class CurrentContext {
 public:
  CurrentContext(const Driver& driver, Context context)
      : driver_(driver), pushed_(driver.currentContext() != context) {
    if (pushed_) driver.check(driver.contextPush(context), "enter the handle's context");
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    Context popped = nullptr;
    if (pushed_) driver_.contextPop(&popped);
  }

 private:
  const Driver& driver_;
  bool pushed_;
};

DeviceId currentDevice(const Driver& driver) {
  DeviceId device{};
  const Result result =
      driver.currentContext() != nullptr ? driver.contextGetDevice(&device) : driver.deviceGet(&device, 0);
  driver.check(result, "find the current device", GEMMLT_STATUS_NOT_INITIALIZED);
  return device;
}

int attributeOf(const Driver& driver, DeviceId device, DeviceAttribute attribute) {
  int value = 0;
  driver.check(driver.deviceGetAttribute(&value, attribute, device), "describe the device");
  return value;
}

std::string nameOf(const Driver& driver, DeviceId device) {
  std::array<char, 256> name{};
  driver.check(driver.deviceGetName(name.data(), name.size(), device), "name the device");
  return name.data();
}

int capabilityOf(const Driver& driver, DeviceId device) {
  return 10 * attributeOf(driver, device, DeviceAttribute::capabilityMajor) +
         attributeOf(driver, device, DeviceAttribute::capabilityMinor);
}

void checkRuns(const Driver& driver, DeviceId device, const Target& wanted) {
  const auto refuse = [&](const std::string& cause) {
    fail(GEMMLT_STATUS_ARCH_MISMATCH, "GEMMLT_CUDA_TARGET is {}, which {} cannot run: {}", wanted.name,
         nameOf(driver, device), cause);
  };
  if (const int capability = capabilityOf(driver, device); !runsOn(wanted, capability))
    refuse(fmt::format("its compute capability is {}.{}", capability / 10, capability % 10));
  const int bytes = attributeOf(driver, device, DeviceAttribute::unitSharedBytes);
  if (bytes < wanted.architecture.sharedBytes)
    refuse(
        fmt::format("an SM has {} bytes of shared memory, not {}", bytes, wanted.architecture.sharedBytes));
}

Rates ratesOf(const Driver& driver, DeviceId device) {
  const auto of = [&](DeviceAttribute attribute) { return attributeOf(driver, device, attribute); };
  return Rates::reported(of(DeviceAttribute::clockKhz), of(DeviceAttribute::memoryClockKhz),
                         of(DeviceAttribute::memoryBusBits), of(DeviceAttribute::l2Bytes));
}

class CudaBackend : public GpuBackend {
 public:
  // With the context current and the capture mode relaxed.
  CudaBackend(const Driver& driver, Context context, const Catalog& catalog)
      : GpuBackend(catalog, allocateCounters(driver), mapWords(driver)),
        driver_(driver),
        context_(context),
        hopper_(findTarget(catalog.target)->architecture.wgmma),
        kernels_(catalog),
        entries_(catalog.kernels.size()),
        device_(describeDevice()) {
    if (device_.computeUnits != device_.logic.computeUnits) return;
    for (const int32_t size : {2, 4}) clustersByGroup_[size] = clustersByGroup(device_.logic, size);
  }

  const Device& device() const override { return device_; }

 protected:
  CurrentContext makeCurrent() const { return {driver_, context_}; }

 private:
  using Attributes = std::array<LaunchAttribute, 2>;

  void load(uint32_t kernel) override { entriesOf(kernel); }

  void enqueueKernel(uint32_t kernel, uint32_t workgroups, std::span<const std::byte> arguments,
                     Stream stream) override {
    enqueueClusters(kernel, 0, {}, workgroups, arguments.data(), EarlyStart(driver_, stream, hopper_));
  }

  void enqueueGemm(const Problem& problem, const Plan& plan, const GemmArguments& gemm,
                   Stream stream) override {
    const Solution& solution = *plan.solution;
    const uint32_t launched = catalog().launchedFor(problem, solution);
    const Kernel& kernel = catalog().kernels[launched];
    const uint32_t workers = gemm.schedule.workers.value;
    if (kernel.arguments != ArgumentLayout::tensorMaps)
      return GpuBackend::enqueueGemm(problem, plan, gemm, stream);
    // Beside a repacking, workgroups would land at random, which costs more than an early start gains.
    const EarlyStart start(driver_, stream, !plan.repacking && !plan.startsLate);
    const nvidia::wgmma::Arguments arguments = nvidia::wgmma::argumentsOf(
        driver_, problem, plan, kernel, gemm,
        {start.overlapsOwnKernel(), clustersByGroup_[solution.cluster.volume()], device_.logic.l2Bytes});
    const std::optional<size_t> compact = nvidia::wgmma::compactEntryFor(kernel, arguments);
    enqueueClusters(launched, compact ? 1 + *compact : 0, solution.cluster, workers, &arguments, start);
  }

  void enqueueSetUp(const Problem& problem, const Plan& plan, const support::GroupArguments& groups,
                    Stream stream) override {
    const Kernel& kernel = catalog().kernels[catalog().launchedFor(problem, *plan.solution)];
    if (kernel.arguments != ArgumentLayout::tensorMaps)
      return GpuBackend::enqueueSetUp(problem, plan, groups, stream);
    const nvidia::wgmma::SetUpArguments arguments{
        groups, nvidia::wgmma::patternsOf(driver_, problem, *plan.solution, kernel, groups.launch)};
    enqueue(supportKernel(groups.rules.checkedStack ? ArgumentLayout::stackMaps : ArgumentLayout::groupMaps),
            groups.workgroupsToFill(), arguments, stream);
  }

  void enqueueClusters(uint32_t kernel, size_t entry, const Extent3& cluster, uint32_t clusters,
                       const void* arguments, const EarlyStart& start) {
    const auto attributes = attributesFor(cluster, start.pays());
    LaunchConfig config = configFor(catalog().kernels[kernel], cluster, clusters, attributes, start.stream());
    if (!hopper_) config.attributeCount = 0;
    std::array parameters{const_cast<void*>(arguments)};
    driver_.check(driver_.launchKernel(&config, entriesOf(kernel)[entry], parameters.data(), nullptr),
                  "launch a kernel");
    start.noteLaunch();
  }

  static Attributes attributesFor(const Extent3& cluster, bool startsEarly = false) {
    return {{{LaunchAttribute::Id::dependentLaunch, {startsEarly ? 1U : 0U}},
             {LaunchAttribute::Id::clusterSize,
              {static_cast<uint32_t>(cluster.m), static_cast<uint32_t>(cluster.n),
               static_cast<uint32_t>(cluster.k)}}}};
  }

  static LaunchConfig configFor(const Kernel& kernel, const Extent3& cluster, uint32_t workers,
                                const Attributes& attributes, Stream stream) {
    return {.grid = {workers * cluster.m, static_cast<uint32_t>(cluster.n), static_cast<uint32_t>(cluster.k)},
            .block = {static_cast<uint32_t>(kernel.threads), 1, 1},
            .sharedBytes = static_cast<uint32_t>(kernel.sharedBytes),
            .stream = stream,
            .attributes = attributes.data(),
            .attributeCount = cluster.volume() > 1 ? 2U : 1U};
  }

  // The main entry point, and then the compact ones.
  const Function* entriesOf(uint32_t index) {
    return kernels_.get(index, [&] {
      const Kernel& kernel = catalog().kernels[index];
      const std::vector<std::byte> image = readCodeObject(catalog(), kernel);
      const RelaxedCapture relaxed(driver_);
      Module module = nullptr;
      driver_.check(driver_.moduleLoad(&module, image.data()), "load a kernel");
      const auto entryNamed = [&](const std::string& name) {
        Function function = nullptr;
        driver_.check(driver_.moduleGetFunction(&function, module, name.c_str()), "find a kernel's entry");
        driver_.check(driver_.functionSetAttribute(function, FunctionAttribute::maxDynamicSharedBytes,
                                                   kernel.sharedBytes),
                      "reserve a kernel's shared memory");
        return function;
      };
      std::vector<Function>& entries = entries_[index] = {entryNamed(kernel.name)};
      for (const CompactEntry& entry : kernel.compactEntries) entries.push_back(entryNamed(entry.name));
      return entries.data();
    });
  }

  // Which units are fused off differs from card to card, and with it how many clusters fit. The driver
  // answers only for a particular kernel; one that fills a unit makes its answer a count of units.
  Device describeDevice() {
    const DeviceId id = currentDevice(driver_);
    const int units = attributeOf(driver_, id, DeviceAttribute::computeUnits);
    Device device = Device::of(nameOf(driver_, id), units, catalog().logicFor(units), ratesOf(driver_, id));
    if (!hopper_) return device;
    const auto kernel = std::ranges::max_element(catalog().kernels, {}, [](const Kernel& candidate) {
      return std::pair(candidate.loadPath == LoadPath::tma, candidate.sharedBytes);
    });
    const Function function = *entriesOf(kernel - catalog().kernels.begin());
    for (int32_t size = 2; size <= kMaxClusterSize; size *= 2) {
      const Extent3 cluster{.m = size};
      const auto attributes = attributesFor(cluster);
      const LaunchConfig config = configFor(*kernel, cluster, 1, attributes, nullptr);
      int clusters = 0;
      driver_.check(driver_.maxActiveClusters(&clusters, function, &config), "count the clusters that fit");
      device.unitsInClusters[size] = clusters * size / kernel->occupancy;
    }
    return device;
  }

  const Driver& driver_;
  Context context_;
  bool hopper_;  // Only its kernels have clusters, and wait for the kernel before them.
  LazyKernels<const Function*> kernels_;
  std::vector<std::vector<Function>> entries_;  // Of each kernel that is loaded.
  Device device_;
  std::array<std::vector<uint32_t>, kMaxClusterSize + 1> clustersByGroup_;  // By their size.
};

}  // namespace

std::optional<FoundDevice> find() {
  const Driver* driver = loadDriver();
  if (driver == nullptr) return std::nullopt;
  const DeviceId device = currentDevice(*driver);
  const int capability = capabilityOf(*driver, device);
  const Target* wanted = findTarget(settings().cudaTarget);
  if (wanted != nullptr) checkRuns(*driver, device, *wanted);
  const Target* target = wanted != nullptr ? wanted : targetOfCapability(capability);
  const std::string ownName = fmt::format("sm_{}", capability);
  return FoundDevice{nameOf(*driver, device), target != nullptr ? std::string(target->name) : ownName};
}

std::shared_ptr<Backend> open(const Catalog& catalog) {
  const Driver& driver = *loadDriver();
  const RelaxedCapture relaxed(driver);
  Context context = driver.currentContext();
  if (context == nullptr)
    driver.check(driver.primaryContextRetain(&context, currentDevice(driver)), "create a context");
  const CurrentContext current(driver, context);

  // Graphs keep using kernels and counters after their handle is gone, so these last as long as the context.
  // Unlike its address, a context's id is never reused.
  static std::mutex mutex;
  static auto* const kBackends = new std::map<std::pair<uint64_t, const Catalog*>, std::shared_ptr<Backend>>;
  uint64_t id = 0;
  driver.check(driver.contextGetId(context, &id), "identify the context");
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Backend>& backend = (*kBackends)[{id, &catalog}];
  if (!backend) backend = std::make_shared<OnItsDevice<CudaBackend>>(driver, context, catalog);
  return backend;
}

}  // namespace gemmlt::cuda
