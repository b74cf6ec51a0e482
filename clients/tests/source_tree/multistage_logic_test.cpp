// The tile lines of NVIDIA's targets without wgmma, and the code that those share.
#include <set>

#include "clients/tests/source_tree/logic_support.hpp"
#include "kernels/nvidia/ptx/hardware.hpp"

namespace gemmlt::test {
namespace {

constexpr std::string_view kLine =
    "family: multistage, types: [BBS], layouts: [TN], tile: 128x128x32, warps_m: 2, warps_n: 2, stages: 3";

std::string lineWith(std::string_view from, std::string_view to) {
  std::string line(kLine);
  return line.replace(line.find(from), from.size(), to);
}

TEST(MultistageLogic, ABadLineIsRefusedWithItsCause) {
  EXPECT_EQ(recipesOfEntry("sm_86", kLine).at(0).solutions.at(0).name,
            "sm_86_BBS_TN_MT128x128x32_MI16x8x16_W2x2_S3");
  for (const auto& [from, to, cause] : std::initializer_list<std::array<std::string_view, 3>>{
           {"BBS", "F8BS", "no sm_86 kernels"},
           {"BBS", "BBS, I8II", "another class"},
           {"BBS", "S", "multistage_general"},
           {"BBS", "I4BBS", "needs the key weights"},
           {"[BBS]", "[BBS], weights: true", "only 4 or 8 bits"},
           {"[TN]", "[NN], convolution: true", "the layout TN"},
           {"[TN]", "[TN], block_scales: true", "needs FP8"},
           {"128x128x32", "96x128x32", "powers of two"},
           {"128x128x32", "128x128x16", "K from 32"},
           {"128x128x32, warps_m: 2, warps_n: 2", "128x16x32, warps_m: 4, warps_n: 1", "evenly"},
           {"stages: 3", "stages: 7", "a workgroup of sm_86 may have 101376"}}) {
    EXPECT_TRUE(
        mentions(refusalOf([&] { recipesOfEntry("sm_86", lineWith(from, to)); }), {"card.yaml:9", cause}));
  }
  EXPECT_EQ(recipesOfEntry("sm_80", lineWith("stages: 3", "stages: 7")).size(), 1U);
  EXPECT_TRUE(mentions(refusalOf([&] { recipesOfEntry("sm_90a", kLine); }), {"dependent launch"}));
}

TEST(MultistageLogic, TheWorkgroupsOfAComputeUnitFitItsSharedMemory) {
  for (const Target& target : kTargets) {
    if (target.architecture.vendor != Vendor::nvidia) continue;
    for (const Kernel& kernel : catalogFrom(kShippedLogic, target.name).kernels) {
      EXPECT_LE(kernel.occupancy * (kernel.sharedBytes + kernel.stagingBytes + nvidia::kReservedSharedBytes),
                target.architecture.sharedBytes)
          << target.name << ": " << kernel.name;
    }
  }
}

// The cache compiles a name once, so a name with two sets of flags would be compiled again in every build.
TEST(MultistageLogic, Sm86AndSm89RunTheCodeOfSm80ButForFp8) {
  const auto recipesOf = [](std::string_view target) {
    return catalog::recipesOf(catalog::readLogic(kShippedLogic, target));
  };
  std::set<std::pair<std::string, std::vector<std::string>>> shared;
  for (const catalog::Recipe& recipe : recipesOf("sm_80")) shared.emplace(recipe.kernel.name, recipe.flags);
  for (const std::string_view target : {"sm_86", "sm_89"}) {
    for (const catalog::Recipe& recipe : recipesOf(target)) {
      EXPECT_EQ(recipe.ownCode, recipe.kernel.name.starts_with("sm_89_F8_")) << recipe.kernel.name;
      EXPECT_NE(recipe.ownCode, shared.contains({recipe.kernel.name, recipe.flags})) << recipe.kernel.name;
    }
  }
}

TEST(MultistageLogic, AListMayIncludeAnotherDevicesOnce) {
  const auto linesOf = [](std::string_view first, std::string_view second) {
    const auto card = [](std::string_view name, std::string_view target, std::string_view kernels) {
      return catalog::LogicValue::parse(
          fmt::format(
              "{{format: 2, name: {}, target: {}, model: {{source: a test}}, kernels: [{}], hardware: "
              "{{compute_units: 8, chiplets: 1, clock_ghz: 1, memory_gbps: 1, l2_mib: 1, flops_per_cycle: "
              "{{BBS: 1}}}}}}",
              name, target, kernels),
          "card.yaml");
    };
    return catalog::logicOf(std::array{card("one", "sm_80", first), card("two", "sm_86", second)}, "sm_80")
        .tileLines.size();
  };
  const std::string line = fmt::format("{{{}}}", kLine);
  EXPECT_EQ(linesOf("two, " + line, line), 2U);
  EXPECT_TRUE(mentions(refusalOf([&] { linesOf("two", "one"); }), {"'one'", "already part"}));
  EXPECT_TRUE(mentions(refusalOf([&] { linesOf("three", line); }), {"'three'", "a device with a list"}));
}

}  // namespace
}  // namespace gemmlt::test
