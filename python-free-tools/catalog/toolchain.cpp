#include "python-free-tools/catalog/toolchain.hpp"

#include <algorithm>
#include <charconv>

namespace gemmlt::catalog {
namespace {

std::vector<std::string> clangFlags(const Target& target) {
  const bool generic = !target.members.empty();
  std::vector<std::string> flags{
      "-xhip", "--offload-device-only", "--no-gpu-bundle-output",
      fmt::format("--offload-arch={}{}", target.name, generic ? "-generic" : ""), "-nogpulib", "-nogpuinc",
      "-fuse-cuid=none",  // Or the object would depend on the path of the sources.
      // Version 6 needs ROCm 6.2, but it alone can be generic.
      generic ? "-mcode-object-version=6" : "-mcode-object-version=5", "-std=c++20", "-O3",
      "-fno-strict-aliasing",
      // Or loads of 16-bit elements merge into wider ones, which rely on the driver's alignment mode.
      "-Xclang", "-target-feature", "-Xclang", "-unaligned-access-mode",
      // Or constants are hoisted out of the loop over tiles, in vectors that then spill.
      "-mllvm", "-disable-machine-licm", "-Wall", "-Wextra",
      "-Wno-pass-failed",  // LDS may hold a small workgroup to one wave per SIMD.
      "-Rpass-analysis=kernel-resource-usage"};
  // Only some releases of clang give out halves of gfx11's registers, which gemmlt-sim does not follow.
  if (target.architecture.name == kRdna3.name)
    flags.insert(flags.end(), {"-Xclang", "-target-feature", "-Xclang", "-real-true16"});
  return flags;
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

std::optional<std::string> inspectHsaco(Kernel& kernel, const Architecture& architecture,
                                        std::string_view messages) {
  for (const std::string_view label : {"ScratchSize [bytes/lane]: ", "SGPRs Spill: ", "VGPRs Spill: "}) {
    if (reported(kernel, messages, label) != 0) return "it spills registers or uses scratch";
  }
  const int waves = reported(kernel, messages, "Occupancy [waves/SIMD]: ") * architecture.simds;
  kernel.sharedBytes = reported(kernel, messages, "LDS Size [bytes/block]: ");
  if (kernel.arguments != ArgumentLayout::gemm && kernel.arguments != ArgumentLayout::tiny)
    return std::nullopt;
  if (kernel.sharedBytes == 0) return "its tile is so small that it uses no LDS";
  // On RDNA a workgroup may span a pair of compute units, and then counts as one to each.
  kernel.occupancy = std::clamp(waves / kernel.teams, 1, architecture.sharedBytes / kernel.sharedBytes);
  return std::nullopt;
}

std::vector<std::string> nvccFlags(const Target& target) {
  const std::string_view capability = target.name.substr(target.name.find('_'));
  return {"-x=cu",  // A source that serves both vendors ends in .hip.
          "-std=c++20",
          "-O3",
          "-cubin",
          "-gencode",
          fmt::format("arch=compute{0},code=sm{0}", capability),
          "--expt-relaxed-constexpr",
          "-Xptxas=-v"};
}

// The driver takes the machine code where that runs, and otherwise compiles the PTX. That is of the first
// capability with all the instructions used, so that a Hopper card can run any of these targets.
std::vector<std::string> fatbinFlags(const Target& target) {
  const int ptx = target.architecture.leastCapability();
  return {"-x=cu",
          "-std=c++20",
          "-O3",
          "-fatbin",
          "-Xfatbin=-compress=false",  // The catalog's own compression does better.
          "-gencode",
          fmt::format("arch=compute_{0},code=[{1},compute_{0}]", ptx, target.name),
          "--expt-relaxed-constexpr",
          "-Xptxas=-v"};
}

std::optional<std::string> inspectCubin(Kernel& /*kernel*/, const Architecture& /*architecture*/,
                                        std::string_view messages) {
  if (messages.find("instructions are serialized") != std::string_view::npos) {
    return "ptxas serialised its wgmma instructions";
  }
  // ptxas reports on each function that it did not inline.
  constexpr std::string_view kReport = "Function properties for ";
  constexpr std::string_view kClean = " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
  size_t report = messages.find(kReport);
  if (report == std::string_view::npos) return "ptxas did not report on its stack and spills";
  while (report != std::string_view::npos) {
    const size_t next = messages.find(kReport, report + 1);
    if (messages.find(kClean, report) >= next) return "it spills registers or uses the stack";
    report = next;
  }
  return std::nullopt;
}

}  // namespace

const Toolchain* toolchainOf(const Target& target) {
  static constexpr Toolchain kClang{"clang-22", ".hsaco", clangFlags, inspectHsaco};
  static constexpr Toolchain kNvcc{"nvcc", ".cubin", nvccFlags, inspectCubin};
  static constexpr Toolchain kNvccWithPtx{"nvcc", ".fatbin", fatbinFlags, inspectCubin};
  if (target.architecture.vendor == Vendor::host) return nullptr;
  if (target.architecture.vendor == Vendor::amd) return &kClang;
  return target.architecture.wgmma ? &kNvcc : &kNvccWithPtx;
}

}  // namespace gemmlt::catalog
