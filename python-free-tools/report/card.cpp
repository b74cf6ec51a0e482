#include "python-free-tools/report/card.hpp"

#include <sys/utsname.h>

#include "clients/workloads/selection.hpp"
#include "library/backend/hip/runtime.hpp"
#include "library/support/error.hpp"
#include "library/support/text.hpp"

namespace gemmlt::report {
namespace {

std::string runtimeOf(gemmltBackend_t backend) {
  int version = 0;
  if (backend == GEMMLT_BACKEND_HIP) {
    const hip::Runtime& calls = *hip::loadRuntime();
    calls.check(calls.getVersion(&version), "tell its version");
    return fmt::format("HIP {}.{}.{}", version / 10'000'000, version / 100'000 % 100, version % 100'000);
  }
  const SharedLibrary driver = SharedLibrary::open({"libcuda.so.1"}).value();
  constexpr const char* kSymbol = "cuDriverGetVersion";
  if (!driver.has(kSymbol) || static_cast<int (*)(int*)>(driver[kSymbol])(&version) != 0)
    return "CUDA driver of unknown version";
  return fmt::format("CUDA driver {}.{}", version / 1000, version % 1000 / 10);
}

// A runtime may print lines of its own among them.
std::string valueOf(std::string_view key, std::string_view lines) {
  while (!lines.empty()) {
    std::string_view line = takeLine(lines);
    if (takeUntil(line, ":") == key) return std::string(trimmed(line));
  }
  fail(GEMMLT_STATUS_INTERNAL_ERROR, "the description of the card has no line for '{}'", key);
}

}  // namespace

std::string describeCard() {
  const clients::Rig rig;
  if (rig.runtime.backend() == GEMMLT_BACKEND_HOST) {
    fail(kUnsupported,
         "there is no GPU to report on: gemmlt took the host back end. An AMD card needs libamdhip64 where "
         "the "
         "loader finds it, and access to /dev/kfd; an NVIDIA card needs libcuda.so.1");
  }
  std::array<char, 128> revision{};
  clients::check(gemmltGetGitRevision(rig.handle.get(), revision.data()));
  utsname system{};
  uname(&system);
  const Device& device = clients::selectorOf(rig).device();
  return fmt::format(
      "Card: {}\nSimulated: {}\nTarget: {}\nCompute units: {}\nLogic: {}, {}\nRuntime: {}\nSystem: {} {} {}\n"
      "gemmlt: {}.{}.{} {}",
      printable(rig.runtime.deviceName()), rig.runtime.simulated() ? "yes" : "no", clients::currentTarget(),
      device.computeUnits, device.logic.name, device.logic.modelSource, runtimeOf(rig.runtime.backend()),
      system.sysname, system.release, system.machine, GEMMLT_VERSION_MAJOR, GEMMLT_VERSION_MINOR,
      GEMMLT_VERSION_PATCH, revision.data());
}

Card::Card(std::string output)
    : description(std::move(output)),
      name(valueOf("Card", description)),
      target(valueOf("Target", description)),
      computeUnits(parseNumber<int32_t>(valueOf("Compute units", description)).value()),
      simulated(valueOf("Simulated", description) != "no") {}

}  // namespace gemmlt::report
