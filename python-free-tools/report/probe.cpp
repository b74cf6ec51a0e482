#include "python-free-tools/report/probe.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "clients/common/runtime.hpp"
#include "library/backend/hip/runtime.hpp"
#include "library/support/error.hpp"
#include "library/support/file.hpp"
#include "library/support/limits.hpp"

namespace gemmlt::report {
namespace {

// The number of solutions, by their kernel's name.
std::map<std::string_view, int> dependantsOf(const Probe& probe, const Catalog& catalog) {
  std::map<std::string_view, int> kernels;
  for (const Solution& solution : catalog.solutions) {
    const Kernel& kernel = catalog.kernelOf(solution);
    if (probe.supports(solution, kernel)) ++kernels[kernel.name];
  }
  return kernels;
}

std::string shown(uint32_t word, Results results) {
  if (results == Results::bits) return fmt::format("{:#010x}", word);
  if (results == Results::integers) return fmt::to_string(static_cast<int32_t>(word));
  // Neither the sign of a zero nor the bits of a NaN are part of any rule.
  const auto value = std::bit_cast<float>(word);
  return std::isnan(value) ? "NaN" : value == 0 ? "0" : fmt::to_string(value);
}

std::vector<std::string> differences(const Trial& trial, const State& seen) {
  std::vector<std::string> lines;
  for (size_t lane = 0; lane < std::size(seen.lanes); ++lane) {
    for (size_t word = 0; word < std::size(seen.lanes[lane].d); ++word) {
      const std::string expected = shown(trial.expected.lanes[lane].d[word], trial.results);
      const std::string saw = shown(seen.lanes[lane].d[word], trial.results);
      if (expected != saw)
        lines.push_back(fmt::format("lane {}, register {}: expected {}, saw {}", lane, word, expected, saw));
    }
  }
  for (size_t word = 0; word < std::size(seen.lds); ++word) {
    const uint32_t expected = trial.expected.lds[word];
    if (expected != kAnyWord && expected != seen.lds[word]) {
      lines.push_back(
          fmt::format("LDS byte {}: expected {:#010x}, saw {:#010x}", 4 * word, expected, seen.lds[word]));
    }
  }
  return lines;
}

}  // namespace

std::vector<Probe> probesFor(const Catalog& catalog) {
  const Target* target = findTarget(catalog.target);
  if (target == nullptr || target->architecture.vendor != Vendor::amd) return {};
  std::vector<Probe> probes = matrixProbes(target->architecture);
  std::ranges::move(movementProbes(target->architecture), std::back_inserter(probes));
  std::erase_if(probes, [&](const Probe& probe) { return dependantsOf(probe, catalog).empty(); });
  return probes;
}

Launch launcherFor(const Catalog& catalog) {
  const auto path = catalogRootOfProgram().parent_path() / "gemmlt-report" / (catalog.target + ".hsaco");
  // HIP does not promise to copy it.
  const auto image = std::make_shared<std::string>(readFile(path, limits::kCodeObjectBytes, kInvalid));
  const clients::Runtime runtime(GEMMLT_BACKEND_HIP);
  const hip::Runtime* calls = hip::loadRuntime();
  hip::Module module = nullptr;
  calls->check(calls->moduleLoad(&module, reinterpret_cast<const std::byte*>(image->data())),
               "load the probes");
  return [image, calls, module, queue = clients::Queue(runtime), buffer = runtime.allocate(sizeof(State)),
          lanes = findTarget(catalog.target)->architecture.waveSize](const Trial& trial) {
    hip::Function function = nullptr;
    calls->check(calls->moduleGetFunction(&function, module, trial.kernel.c_str()), "find a probe's entry");
    State state = trial.before;
    const auto bytes = std::as_writable_bytes(std::span(&state, 1));
    std::byte* const address = buffer.get();
    const size_t size = sizeof address;
    hip::ArgumentBlock block{.arguments = static_cast<const void*>(&address), .size = &size};
    queue.upload(address, bytes);
    calls->check(calls->launchKernel(function, 1, 1, 1, lanes, 1, 1, 0, queue.stream(), nullptr, &block),
                 "launch a probe");
    queue.download(bytes, address);
    return state;
  };
}

bool check(const Probe& probe, const Catalog& catalog, const Launch& launch,
           const std::function<void(std::string_view)>& say) {
  constexpr size_t kShown = 8;
  const auto kernels = dependantsOf(probe, catalog);
  int solutions = 0;
  for (const auto& [kernel, count] : kernels) solutions += count;
  say(fmt::format("Rule: {}", probe.rule));
  say(fmt::format("Resting on it: {} of {} solutions, those {}.", solutions, catalog.solutions.size(),
                  probe.dependants));

  const std::vector<Trial> trials = probe.trials();
  size_t failures = 0;
  for (const Trial& trial : trials) {
    const std::vector<std::string> lines = differences(trial, launch(trial));
    if (lines.empty()) continue;
    ++failures;
    say(fmt::format("{}: {} wrong\n  {}", trial.label, lines.size(),
                    fmt::join(std::span(lines).first(std::min(lines.size(), kShown)), "\n  ")));
  }
  if (failures == 0) {
    say(fmt::format("{} holds in {} of {} trials.", probe.name, trials.size(), trials.size()));
    return true;
  }
  say(fmt::format("{} FAILS in {} of {} trials. These kernels have solutions that rest on it:", probe.name,
                  failures, trials.size()));
  for (const auto& [kernel, count] : kernels) say(fmt::format("  {} ({})", kernel, count));
  return false;
}

}  // namespace gemmlt::report
