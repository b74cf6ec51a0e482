#include "python-free-tools/catalog/transform3d.hpp"

#include "kernels/common/transform3d/shape.hpp"

namespace gemmlt::catalog {
namespace {

constexpr std::string_view kFamily = "transform3d";
constexpr int kMaxThreads = 1024;
constexpr int kMaxOccupancy = 32;

// Lanes read the corner turn from several slabs at once, which must then start in different banks.
int slabPaddingOf(int side, std::string_view target) {
  if (!target.starts_with("gfx")) return 4;
  return target == "gfx950" && side == 16 ? 16 : 0;  // On the others, one slab's lanes fill all the banks.
}

void checkSlabs(const LogicValue& line, std::string_view target, int side, int waves) {
  constexpr int kMaxHopperSide = 28;
  if (target.starts_with("gfx12"))
    line.refuse("{} has no f64 matrix instruction, so it needs general", target);
  if (target.starts_with("gfx") && side != 16 && side != 20)
    line.refuse("side is {}; without general it must be 16 or 20", side);
  if (side % 4 != 0 || side > kMaxHopperSide)
    line.refuse("side is {}; without general it must be a multiple of 4, up to {}", side, kMaxHopperSide);
  if (waves > side) line.refuse("waves is {}, but there are only {} slabs", waves, side);
}

}  // namespace

bool isTransformLine(const LogicValue& line) { return line.at("family").text() == kFamily; }

Recipe transformRecipeOf(const LogicValue& line, std::string_view target) {
  const bool hopper = !target.starts_with("gfx");
  std::vector<std::string_view> keys{"family", "types", "side", "general", "waves"};
  if (hopper) keys.emplace_back("occupancy");
  line.allowKeys(keys);
  line.at("types").list().front().oneOf({"D"});
  const int waveSize = hopper || target.starts_with("gfx12") ? 32 : 64;
  const int waves = line.at("waves").integer(1, kMaxThreads / waveSize);
  const int side = line.at("side").integer(1, transform3d::kMaxSide);
  const transform3d::Shape shape{side, line.flag("general"), waves * waveSize, slabPaddingOf(side, target)};
  if (!shape.general) checkSlabs(line, target, side, waves);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.family = kFamily;
  kernel.tile = {side, side, side};
  if (!shape.general) kernel.instruction = {16, hopper ? 8 : 16, 4};
  kernel.fragment = kernel.tile;
  kernel.threads = shape.threads;
  kernel.sharedBytes = shape.sharedElements() * static_cast<int>(sizeof(double));
  if (hopper) kernel.occupancy = line.at("occupancy").integer(1, kMaxOccupancy);
  kernel.teams = waves;
  kernel.persistent = true;
  kernel.limits = {.minK = shape.general ? 1 : side, .maxSize = side};
  const std::string parameters =
      fmt::format("K{}_{}_W{}", side, shape.general ? "GEN" : "MI" + nameOf(kernel.instruction), waves);
  kernel.name = fmt::format("{}_transform3d_{}", target, parameters);

  recipe.source = hopper ? "transform3d/transform3d.cu" : "transform3d/transform3d.hip";
  recipe.flags = {"-DGEMMLT_KERNEL_NAME=" + kernel.name,
                  fmt::format("-DGEMMLT_SIDE={}", side),
                  fmt::format("-DGEMMLT_GENERAL={}", shape.general),
                  fmt::format("-DGEMMLT_THREADS={}", shape.threads),
                  fmt::format("-DGEMMLT_OCCUPANCY={}", kernel.occupancy),
                  fmt::format("-DGEMMLT_SLAB_PADDING={}", shape.slabPadding)};
  recipe.solutions.push_back(
      specialised(makeSolution(target, typeSetsOf(line).front(), {}, parameters), Operation::transform3d));
  return recipe;
}

}  // namespace gemmlt::catalog
