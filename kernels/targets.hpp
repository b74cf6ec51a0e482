// The targets that catalogs are built for. Nothing else in the library or its tools knows a target by name.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "kernels/common/formats.hpp"

namespace gemmlt {

enum class Vendor : uint8_t { host, amd, nvidia };

// What families and back ends ask of a target. Each family refuses a tile line that needs something it lacks.
struct Architecture {
  std::string_view name;  // Kernels are compiled with GEMMLT_<name> defined, to choose their instructions.
  Vendor vendor;
  int waveSize = 1;
  int simds = 1;        // In a compute unit.
  int sharedBytes = 0;  // Likewise.
  int ldsBanks = 32;
  int unitsPerMultiprocessor = 1;    // HIP counts RDNA's compute units in pairs.
  std::optional<Encoding> fp8{};     // The encoding of its 8-bit floats.
  std::array<int, 4> matrixDepth{};  // The K of AMD's matrix instruction for FP8, i8, 16-bit and f32 inputs.
  int directToLdsBytes = 0;          // What a lane loads straight into LDS at once.
  bool f64Matrix = false;
  bool wgmma = false;  // With it come clusters and dependent launch.
  int capability = 0;  // NVIDIA's: 89 for 8.9.
  bool xf32 = false;
  bool mx = false;
  bool splitsF32 = false;          // Three bf16 products are faster than one of f32.
  bool emulatesF32 = false;        // So are six.
  bool transposingReads = false;   // An LDS read can transpose 16-bit elements.
  bool flushesSubnormals = false;  // Its matrix instructions do so for 16-bit inputs.
  bool repeatsLanes = false;       // Both halves of a wave give its matrix instructions the same inputs.
  bool packedFmaFault = false;     // A packed FMA under op_sel sometimes gives a wrong result.

  // The first capability with all that the mma.sync kernels use, which is that of their PTX.
  constexpr int leastCapability() const { return fp8 ? 89 : 80; }
};

// clang-format off
inline constexpr Architecture kCpu{.name = "CPU", .vendor = Vendor::host};
inline constexpr Architecture kCdna2{
    .name = "CDNA2", .vendor = Vendor::amd, .waveSize = 64, .simds = 4, .sharedBytes = 64 << 10,
    .matrixDepth = {0, 16, 16, 4}, .directToLdsBytes = 4, .f64Matrix = true, .flushesSubnormals = true};
inline constexpr Architecture kCdna3{
    .name = "CDNA3", .vendor = Vendor::amd, .waveSize = 64, .simds = 4, .sharedBytes = 64 << 10,
    .fp8 = Encoding::fnuz, .matrixDepth = {32, 32, 16, 4}, .directToLdsBytes = 4, .f64Matrix = true, .xf32 = true};
inline constexpr Architecture kCdna4{
    .name = "CDNA4", .vendor = Vendor::amd, .waveSize = 64, .simds = 4, .sharedBytes = 160 << 10, .ldsBanks = 64,
    .fp8 = Encoding::narrowFloat, .matrixDepth = {128, 64, 32, 4}, .directToLdsBytes = 16, .f64Matrix = true,
    .mx = true, .splitsF32 = true, .emulatesF32 = true, .transposingReads = true, .packedFmaFault = true};
inline constexpr Architecture kRdna3{
    .name = "RDNA3", .vendor = Vendor::amd, .waveSize = 32, .simds = 2, .sharedBytes = 64 << 10,
    .unitsPerMultiprocessor = 2, .matrixDepth = {0, 16, 16, 1}, .repeatsLanes = true};
inline constexpr Architecture kRdna4{
    .name = "RDNA4", .vendor = Vendor::amd, .waveSize = 32, .simds = 2, .sharedBytes = 64 << 10,
    .unitsPerMultiprocessor = 2, .fp8 = Encoding::narrowFloat, .matrixDepth = {16, 16, 16, 1}, .emulatesF32 = true};
inline constexpr Architecture kHopper{
    .name = "HOPPER", .vendor = Vendor::nvidia, .waveSize = 32, .simds = 4, .sharedBytes = 228 << 10,
    .fp8 = Encoding::narrowFloat, .f64Matrix = true, .wgmma = true, .capability = 90};

// NVIDIA's others differ only in these, as far as mma.sync goes.
constexpr Architecture withMmaSync(int capability, int sharedKiB) {
  return {.name = "MMA_SYNC", .vendor = Vendor::nvidia, .waveSize = 32, .simds = 4, .sharedBytes = sharedKiB << 10,
          .fp8 = capability >= 89 ? std::optional(Encoding::narrowFloat) : std::nullopt, .capability = capability};
}

struct Target {
  std::string_view name;  // As the kernel compiler spells it, less the "-generic" of one with members.
  Architecture architecture;
  std::span<const std::string_view> members{};  // The processors that share its code, if there are several.
  std::string_view base{};                      // An older target, whose code objects it runs too.

  // The target that its kernels are compiled for and named after, unless they need more than that one has.
  constexpr std::string_view codeTarget() const { return base.empty() ? name : base; }
};

// cmake/Targets.cmake reads this line.
inline constexpr std::string_view kMembersOfGfx11[]{"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"};

inline constexpr Target kTargets[]{
    {"host", kCpu},
    {"gfx90a", kCdna2},
    {"gfx942", kCdna3},
    {"gfx950", kCdna4},
    {"gfx11", kRdna3, kMembersOfGfx11},
    {"gfx1200", kRdna4},
    {"gfx1201", kRdna4},
    {"sm_80", withMmaSync(80, 164)},
    {"sm_86", withMmaSync(86, 100), {}, "sm_80"},
    {"sm_89", withMmaSync(89, 100), {}, "sm_80"},
    {"sm_90a", kHopper},
    {"sm_100", withMmaSync(100, 228)},
    {"sm_120", withMmaSync(120, 100)},
};
// clang-format on

// It is null for a name that no row has.
constexpr const Target* findTarget(std::string_view name) {
  for (const Target& target : kTargets) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

// The target whose code a processor runs. Most have one of their own name.
constexpr std::string_view targetOfProcessor(std::string_view processor) {
  for (const Target& target : kTargets) {
    for (const std::string_view member : target.members) {
      if (member == processor) return target.name;
    }
  }
  return processor;
}

// Whether an NVIDIA GPU has the instructions of a target's kernels. Those with wgmma run on no later one.
constexpr bool runsOn(const Target& target, int capability) {
  const Architecture& architecture = target.architecture;
  return architecture.vendor == Vendor::nvidia &&
         (architecture.wgmma ? architecture.capability == capability
                             : architecture.leastCapability() <= capability);
}

// The latest target that is no newer than an NVIDIA GPU. It is null for one that is older than them all.
constexpr const Target* targetOfCapability(int capability) {
  const Target* latest = nullptr;
  for (const Target& target : kTargets) {
    if (runsOn(target, capability) && target.architecture.capability <= capability) latest = &target;
  }
  return latest;
}

}  // namespace gemmlt
