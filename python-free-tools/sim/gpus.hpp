// The GPUs that can be simulated, and the variables through which gemmlt-sim sets up the stand-in runtime.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gemmlt::sim {

enum class Architecture : uint8_t { gfx90a, gfx942, gfx950, gfx11, gfx12 };

constexpr bool isRdna(Architecture architecture) {
  return architecture == Architecture::gfx11 || architecture == Architecture::gfx12;
}
constexpr int lanesOf(Architecture architecture) { return isRdna(architecture) ? 32 : 64; }
constexpr uint32_t ldsBytesOf(Architecture architecture) {
  return (architecture == Architecture::gfx950 ? 160 : 64) * 1024;
}
// Each chiplet has an L2 of its own, so a plain store stays there until it is written back.
constexpr bool hasSeveralL2s(Architecture architecture) {
  return architecture == Architecture::gfx942 || architecture == Architecture::gfx950;
}

struct Gpu {
  std::string_view name;
  std::string_view product;
  const char* target;
  Architecture architecture;
  int computeUnits;
  int chiplets;
  int clockMhz;
  int l2Mib;
  int memoryGib;
};

inline constexpr std::array<Gpu, 13> kGpus{{
    {"mi300x", "AMD Instinct MI300X", "gfx942", Architecture::gfx942, 304, 8, 2100, 4, 192},
    {"mi300a", "AMD Instinct MI300A", "gfx942", Architecture::gfx942, 228, 6, 2100, 4, 128},
    {"mi308x", "AMD Instinct MI308X", "gfx942", Architecture::gfx942, 80, 4, 2100, 4, 192},
    {"mi355x", "AMD Instinct MI355X", "gfx950", Architecture::gfx950, 256, 8, 2400, 4, 288},
    {"mi210", "AMD Instinct MI210", "gfx90a", Architecture::gfx90a, 104, 1, 1700, 8, 64},
    {"rx9070xt", "AMD Radeon RX 9070 XT", "gfx1201", Architecture::gfx12, 64, 1, 2970, 8, 16},
    {"rx9060xt", "AMD Radeon RX 9060 XT", "gfx1200", Architecture::gfx12, 32, 1, 3130, 4, 16},
    {"rx7900xtx", "AMD Radeon RX 7900 XTX", "gfx1100", Architecture::gfx11, 96, 1, 2500, 6, 24},
    {"rx7800xt", "AMD Radeon RX 7800 XT", "gfx1101", Architecture::gfx11, 60, 1, 2430, 4, 16},
    {"rx7600xt", "AMD Radeon RX 7600 XT", "gfx1102", Architecture::gfx11, 32, 1, 2755, 2, 16},
    {"780m", "AMD Radeon 780M", "gfx1103", Architecture::gfx11, 12, 1, 2700, 2, 16},
    {"strixpoint", "AMD Radeon 890M", "gfx1150", Architecture::gfx11, 16, 1, 2900, 2, 32},
    {"strixhalo", "AMD Radeon 8060S", "gfx1151", Architecture::gfx11, 40, 1, 2900, 2, 96},
}};

constexpr const Gpu* findGpu(std::string_view name) {
  for (const Gpu& gpu : kGpus) {
    if (gpu.name == name) return &gpu;
  }
  return nullptr;
}

inline constexpr const char* kGpuVariable = "GEMMLT_SIM_GPU";
inline constexpr const char* kStandInVariable = "GEMMLT_SIM_STAND_IN";
inline constexpr const char* kSeedVariable = "GEMMLT_SIM_SEED";
inline constexpr const char* kResidentVariable = "GEMMLT_SIM_RESIDENT";
inline constexpr const char* kComputeUnitsVariable = "GEMMLT_SIM_COMPUTE_UNITS";
inline constexpr const char* kStatisticsVariable = "GEMMLT_SIM_STATISTICS";
inline constexpr const char* kTimingVariable = "GEMMLT_SIM_TIMING";

}  // namespace gemmlt::sim
