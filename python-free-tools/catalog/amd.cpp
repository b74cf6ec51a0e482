// AMD: how its kernels are compiled and checked.
#include <algorithm>
#include <charconv>

#include "python-free-tools/catalog/amd_gemm.hpp"
#include "python-free-tools/catalog/amd_mx.hpp"
#include "python-free-tools/catalog/tiny.hpp"
#include "python-free-tools/catalog/transform3d.hpp"

namespace gemmlt::catalog {
namespace {

std::vector<std::string> compilerFlags(std::string_view target) {
  return {"-xhip", "--offload-device-only", "--no-gpu-bundle-output",
          fmt::format("--offload-arch={}", target), "-nogpulib", "-nogpuinc",
          "-fuse-cuid=none",          // Or the object would depend on the path of the sources.
          "-mcode-object-version=5",  // The default needs ROCm 6.2.
          "-std=c++20", "-O3", "-fno-strict-aliasing",
          // Or loads of 16-bit elements merge into wider ones, which rely on the driver's alignment mode.
          "-Xclang", "-target-feature", "-Xclang", "-unaligned-access-mode",
          // Or constants are hoisted out of the loop over tiles, in vectors that then spill.
          "-mllvm", "-disable-machine-licm", "-Wall", "-Wextra",
          "-Wno-pass-failed",  // LDS may hold a small workgroup to one wave per SIMD.
          "-Rpass-analysis=kernel-resource-usage"};
}

std::vector<Recipe> expand(const LogicValue& line, std::string_view target) {
  std::vector<Recipe> recipes = isTransformLine(line) ? std::vector{transformRecipeOf(line, target)}
                                : isTinyLine(line)    ? std::vector{tinyRecipeOf(line, target)}
                                : isMxLine(line)      ? mxRecipesOf(line, target)
                                                      : amdGemmRecipesOf(line, target);
  const std::vector<std::string> flags = compilerFlags(target);
  for (Recipe& recipe : recipes) recipe.flags.insert(recipe.flags.begin(), flags.begin(), flags.end());
  return recipes;
}

// One line of clang's report on the kernel's resources.
int reported(const Kernel& kernel, std::string_view messages, std::string_view label) {
  const size_t at = messages.find(label);
  int value = 0;
  if (at == std::string_view::npos ||
      std::from_chars(&messages[at] + label.size(), messages.end(), value).ec != std::errc{}) {
    fail(GEMMLT_STATUS_INTERNAL_ERROR, "{}: the compiler did not report '{}'", kernel.name, label);
  }
  return value;
}

std::optional<std::string> inspect(Kernel& kernel, std::string_view messages, std::string_view /*object*/) {
  for (const std::string_view label : {"ScratchSize [bytes/lane]: ", "SGPRs Spill: ", "VGPRs Spill: "}) {
    if (reported(kernel, messages, label) != 0) return "it spills registers or uses scratch";
  }
  const auto architecture = AmdArchitecture::of(kernel.name);
  const int waves = reported(kernel, messages, "Occupancy [waves/SIMD]: ") * architecture.simds;
  kernel.sharedBytes = reported(kernel, messages, "LDS Size [bytes/block]: ");
  // A gfx12 workgroup may span a pair of units, and then counts as one to each.
  kernel.occupancy = std::clamp(waves / kernel.teams, 1, architecture.ldsBytes / kernel.sharedBytes);
  return std::nullopt;
}

}  // namespace

const Vendor kAmd{.targetPrefix = "gfx",
                  .folder = "amd",
                  .compiler = "clang-22",
                  .extension = ".hsaco",
                  .expand = expand,
                  .inspect = inspect,
                  .flags = compilerFlags,
                  .traits = {.fastScalarScales = true}};

}  // namespace gemmlt::catalog
