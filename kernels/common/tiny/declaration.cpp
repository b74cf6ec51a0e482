// One kernel per tile line. Sizes, layouts and the output type are chosen at launch.

#include "kernels/common/tiny/arguments.hpp"
#include "kernels/nvidia/ptx/hardware.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxOccupancy = 16;
constexpr int kMaxStagingKiB = 48;  // The most that CUDA gives a kernel statically.

int elementBytesOf(const LogicValue& line) {
  const std::vector<TypeSet> typeSets = typeSetsOf(line);
  const int bytes = bytesOf(typeSets.front().a);
  for (const TypeSet& types : typeSets) {
    if (types.a != types.b || bytesOf(types.a) != bytes || bytes == 1 || bytesOf(types.output) == 1) {
      line.at("types").refuse(
          "types has {}; a tiny kernel takes f16 and bf16, or f32, or f64, and no 8-bit D", nameOf(types));
    }
  }
  return bytes;
}

int stagingBytesOf(const LogicValue& line, uint32_t elementBytes) {
  const int kiB = line.at("staging_kib").integer(1, kMaxStagingKiB);
  const tiny::Staging largest{tiny::kMaxSide, tiny::kMaxSide, elementBytes, true};
  if (tiny::Footprint{largest, largest}.productsIn(kiB * 1024) == 0)
    line.refuse("staging_kib is {}, which does not hold one product of side {}", kiB, tiny::kMaxSide);
  return kiB * 1024;
}

int occupancyOf(const LogicValue& line, const Target& target, int stagingBytes) {
  const int occupancy = line.at("occupancy").integer(1, kMaxOccupancy);
  const int room = target.architecture.sharedBytes / occupancy - nvidia::kReservedSharedBytes;
  if (stagingBytes > room)
    line.refuse("staging_kib needs {} bytes of shared memory; a workgroup may have {}", stagingBytes, room);
  return occupancy;
}

}  // namespace

std::vector<Recipe> declareTiny(const LogicValue& line, const Target& target) {
  const bool cuda = target.architecture.vendor == Vendor::nvidia;
  std::vector<std::string_view> keys{"family", "types", "layouts", "waves", "staging_kib"};
  if (cuda) keys.emplace_back("occupancy");
  line.allowKeys(keys);
  const int waveSize = target.architecture.waveSize;
  const int waves = line.at("waves").integer(1, kMaxThreads / waveSize);
  const int elementBytes = elementBytesOf(line);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.tile = {tiny::kMaxSide, tiny::kMaxSide, tiny::kMaxSide};
  kernel.waveTile = {tiny::kBlockSide, tiny::kBlockSide, tiny::kBlockSide};
  kernel.threads = waves * waveSize;
  kernel.stagingBytes = stagingBytesOf(line, elementBytes);
  if (cuda) kernel.occupancy = occupancyOf(line, target, kernel.stagingBytes);
  kernel.arguments = ArgumentLayout::tiny;
  kernel.walk = Walk::ascending;
  kernel.fastEpilogues = {tiny::kRunFeatures};
  kernel.teams = waves;
  kernel.persistent = true;
  kernel.limits = {.maxSize = tiny::kMaxSide, .unswizzled = true};
  const std::string parameters = fmt::format("TINY_W{}_L{}", waves, kernel.stagingBytes / 1024);
  kernel.name = fmt::format("{}_b{}_{}", target.codeTarget(), 8 * elementBytes, parameters);

  recipe.source = "common/tiny/entry.hip";
  recipe.flags = {fmt::format("-DGEMMLT_ELEMENT_BYTES={}", elementBytes),
                  fmt::format("-DGEMMLT_THREADS={}", kernel.threads),
                  fmt::format("-DGEMMLT_STAGING_BYTES={}", kernel.stagingBytes),
                  fmt::format("-DGEMMLT_OCCUPANCY={}", kernel.occupancy)};
  // The vectoriser would pair FMAs under op_sel.
  if (target.architecture.packedFmaFault) recipe.flags.emplace_back("-fno-slp-vectorize");
  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line))
      recipe.solutions.push_back(makeSolution(target, types, layout, parameters));
  }
  return {recipe};
}

}  // namespace gemmlt::catalog
