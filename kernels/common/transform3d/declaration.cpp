#include "kernels/common/transform3d/shape.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxOccupancy = 32;

// Lanes read the corner turn from several slabs at once, which must then start in different banks.
int slabPaddingOf(int side, const Target& target) {
  if (target.architecture.vendor == Vendor::nvidia) return 4;
  // With only 32 banks, one slab's lanes fill them all.
  return target.architecture.ldsBanks == 64 && side == 16 ? 16 : 0;
}

void checkSlabs(const LogicValue& line, const Target& target, int side, int waves) {
  constexpr int kMaxSlabSide = 28;
  if (!target.architecture.f64Matrix)
    line.refuse("{} has no f64 matrix instruction of 16 rows, so it needs general", target.name);
  if (target.architecture.vendor == Vendor::amd && side != 16 && side != 20)
    line.refuse("side is {}; without general it must be 16 or 20", side);
  if (side % 4 != 0 || side > kMaxSlabSide)
    line.refuse("side is {}; without general it must be a multiple of 4, up to {}", side, kMaxSlabSide);
  if (waves > side) line.refuse("waves is {}, but there are only {} slabs", waves, side);
}

}  // namespace

std::vector<Recipe> declareTransform3d(const LogicValue& line, const Target& target) {
  const bool cuda = target.architecture.vendor == Vendor::nvidia;
  std::vector<std::string_view> keys{"family", "types", "side", "general", "waves"};
  if (cuda) keys.emplace_back("occupancy");
  line.allowKeys(keys);
  line.at("types").list().front().oneOf({"D"});
  const int waveSize = target.architecture.waveSize;
  const int waves = line.at("waves").integer(1, kMaxThreads / waveSize);
  const int side = line.at("side").integer(1, transform3d::kMaxSide);
  const transform3d::Shape shape{side, line.flag("general"), waves * waveSize, slabPaddingOf(side, target)};
  if (!shape.general) checkSlabs(line, target, side, waves);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.tile = {side, side, side};
  if (!shape.general) kernel.instruction = {16, cuda ? 8 : 16, 4};
  kernel.waveTile = kernel.tile;
  kernel.threads = shape.threads;
  kernel.sharedBytes = shape.sharedElements() * static_cast<int>(sizeof(double));
  if (cuda) kernel.occupancy = line.at("occupancy").integer(1, kMaxOccupancy);
  kernel.teams = waves;
  kernel.persistent = true;
  kernel.limits = {.minK = shape.general ? 1 : side, .maxSize = side};
  const std::string parameters =
      fmt::format("K{}_{}_W{}", side, shape.general ? "GEN" : "MI" + nameOf(kernel.instruction), waves);
  kernel.name = fmt::format("{}_transform3d_{}", target.codeTarget(), parameters);

  recipe.source = "common/transform3d/entry.hip";
  recipe.flags = {fmt::format("-DGEMMLT_SIDE={}", side),
                  fmt::format("-DGEMMLT_GENERAL={}", shape.general),
                  fmt::format("-DGEMMLT_THREADS={}", shape.threads),
                  fmt::format("-DGEMMLT_WAVE_SIZE={}", waveSize),
                  fmt::format("-DGEMMLT_OCCUPANCY={}", kernel.occupancy),
                  fmt::format("-DGEMMLT_SLAB_PADDING={}", shape.slabPadding)};
  recipe.solutions.push_back(
      specialised(makeSolution(target, typeSetsOf(line).front(), {}, parameters), Operation::transform3d));
  return {recipe};
}

}  // namespace gemmlt::catalog
