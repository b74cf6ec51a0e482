// One kernel per tile line. Layouts and stream-K are chosen at launch.

#include "kernels/nvidia/mma_sync/shape.hpp"
#include "kernels/nvidia/ptx/hardware.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {
namespace {

using namespace nvidia::mma_sync;

Shape shapeOf(const LogicValue& line, const Target& target, bool fma) {
  const Extent3 tile = line.at("tile").extent();
  const Shape shape{.elementBytes = fma ? 4 : 8,
                    .tileM = tile.m,
                    .tileN = tile.n,
                    .tileK = tile.k,
                    .warpsM = line.at("warps_m").integer(1, 8),
                    .warpsN = line.at("warps_n").integer(1, 8),
                    .stages = line.at("stages").integer(2, 16),
                    .occupancy = line.find("occupancy") != nullptr ? line.at("occupancy").integer(1, 4) : 1};
  // Registers move between whole warpgroups.
  if (shape.warps() != 4 && shape.warps() != 8)
    line.refuse("warps_m times warps_n is {}; it must be 4 or 8", shape.warps());
  const int rowStep = shape.warpsM * kBlockRows;
  const int columnStep = shape.warpsN * kBlockColumns;
  if (tile.m % rowStep != 0 || tile.n % columnStep != 0 || (tile.k != 16 && tile.k != 32)) {
    line.refuse("tile is {}; M must be a multiple of {} and N of {}, and K 16 or 32", nameOf(tile), rowStep,
                columnStep);
  }
  const int room = target.architecture.sharedBytes / shape.occupancy - nvidia::kReservedSharedBytes;
  if (shape.sharedBytes() > room) {
    line.refuse("{} stages of {} need {} bytes of shared memory; a workgroup may have {}", shape.stages,
                nameOf(tile), shape.sharedBytes(), room);
  }
  return shape;
}

}  // namespace

std::vector<Recipe> declareMmaSync(const LogicValue& line, const Target& target) {
  line.allowKeys(
      {"family", "types", "layouts", "stream_k", "tile", "warps_m", "warps_n", "stages", "occupancy"});
  if (!target.architecture.wgmma)
    line.refuse("this family needs Hopper's barriers, which {} lacks; multistage has its types", target.name);
  const bool fma = line.at("family").oneOf({"fma", "mma"}) == 0;
  const Shape shape = shapeOf(line, target, fma);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.tile = {shape.tileM, shape.tileN, shape.tileK};
  kernel.instruction = fma ? Extent3{} : Extent3{16, 8, 8};
  kernel.waveTile = {shape.tileM / shape.warpsM, shape.tileN / shape.warpsN, kernel.instruction.k};
  kernel.threads = shape.threads();
  kernel.sharedBytes = shape.sharedBytes();
  kernel.occupancy = shape.occupancy;
  kernel.stages = shape.stages;
  kernel.teams = shape.warps();
  kernel.persistent = true;
  kernel.loadPath = LoadPath::asyncCopy;
  kernel.walk = Walk::ascending;
  kernel.fastEpilogues = {kFastFeatures};
  kernel.rowSumParts = shape.warpsN;
  const std::string parameters =
      fmt::format("MT{}_{}_W{}x{}_S{}", nameOf(kernel.tile), fma ? "FMA" : "MI" + nameOf(kernel.instruction),
                  shape.warpsM, shape.warpsN, shape.stages);
  kernel.name = fmt::format("{}_{}", target.name, parameters);

  recipe.source = "nvidia/mma_sync/gemm.cu";
  recipe.flags = {fmt::format("-DGEMMLT_ELEMENT_BYTES={}", shape.elementBytes),
                  fmt::format("-DGEMMLT_TILE_M={}", shape.tileM),
                  fmt::format("-DGEMMLT_TILE_N={}", shape.tileN),
                  fmt::format("-DGEMMLT_TILE_K={}", shape.tileK),
                  fmt::format("-DGEMMLT_WARPS_M={}", shape.warpsM),
                  fmt::format("-DGEMMLT_WARPS_N={}", shape.warpsN),
                  fmt::format("-DGEMMLT_STAGES={}", shape.stages),
                  fmt::format("-DGEMMLT_OCCUPANCY={}", shape.occupancy)};

  for (const TypeSet& types : typeSetsOf(line)) {
    if (bytesOf(types.a) != shape.elementBytes) {
      line.at("types").refuse("types has {}; these kernels take {}", nameOf(types), fma ? "f32" : "f64");
    }
    for (const Layout layout : layoutsOf(line)) {
      recipe.solutions.push_back(makeSolution(target, types, layout, parameters));
      if (line.flag("stream_k"))
        recipe.solutions.push_back(makeSolution(target, types, layout, parameters, {}, true));
    }
  }
  return {recipe};
}

}  // namespace gemmlt::catalog
