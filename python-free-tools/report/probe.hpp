// A probe checks one rule of AMD's hardware that the kernels rely on, and that only gemmlt-sim vouches for.
// The rules are stated here anew, and share no code with the kernels or the simulator.
#pragma once

#include <functional>

#include "kernels/amd/probes/state.hpp"
#include "kernels/targets.hpp"
#include "library/catalog/catalog.hpp"

namespace gemmlt::report {

using amd::probes::State;

// An expected word of LDS that the rule leaves open.
inline constexpr uint32_t kAnyWord = 0xFFFFFFFF;

// How the lanes' results are compared and shown.
enum class Results : uint8_t { bits, integers, floats };

// One launch of a kernel of kernels/amd/probes.
struct Trial {
  std::string kernel;
  std::string label;
  Results results = Results::bits;
  State before{};
  State expected{};
};

struct Probe {
  std::string_view name;
  std::string_view rule;
  std::string_view dependants;  // The solutions for which `supports` holds, in words.
  std::function<bool(const Solution&, const Kernel&)> supports;
  std::function<std::vector<Trial>()> trials;
};

std::vector<Probe> matrixProbes(const Architecture& architecture);
std::vector<Probe> movementProbes(const Architecture& architecture);

// Those that some solution of the catalog rests on.
std::vector<Probe> probesFor(const Catalog& catalog);

// Runs the trial's kernel, and gives the state after it.
using Launch = std::function<State(const Trial&)>;

// On the current HIP device.
Launch launcherFor(const Catalog& catalog);

// Whether the rule holds. It says the rule first, since a kernel that breaks it may end the process.
bool check(const Probe& probe, const Catalog& catalog, const Launch& launch,
           const std::function<void(std::string_view line)>& say);

}  // namespace gemmlt::report
