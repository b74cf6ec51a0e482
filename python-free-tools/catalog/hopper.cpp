// Hopper: one kernel per tile line. Types, layouts, clusters and stream-K are chosen at launch.
#include <bit>

#include "kernels/hopper/shape.hpp"
#include "library/select/plan.hpp"
#include "python-free-tools/catalog/hopper_wide.hpp"
#include "python-free-tools/catalog/transform3d.hpp"

namespace gemmlt::catalog {
namespace {

constexpr int kInstructionK = 16;
constexpr int kInstructionColumnStep = 8;
constexpr int kMaxBoxSide = 256;
constexpr int kMaxSharedBytes = 227 * 1024;

constexpr KernelLimits kTmaLimits{.alignment = 16,
                                  .minK = 1,
                                  .maxSize = hopper::kMaxTmaSize,
                                  .maxLdBytes = hopper::kMaxTmaStrideBytes,
                                  .maxStrideBytes = hopper::kMaxTmaStrideBytes};

hopper::Shape shapeOf(const LogicValue& line) {
  const Extent3 tile = line.at("tile").extent();
  const hopper::Shape shape{.tma = line.at("family").oneOf({"tma", "general"}) == 0,
                            .tileM = tile.m,
                            .tileN = tile.n,
                            .consumers = line.at("consumers").integer(1, 2),
                            .pingPong = line.flag("ping_pong"),
                            .stages = line.at("stages").integer(2, 24)};
  if (shape.pingPong && shape.consumers != 2) line.refuse("ping_pong needs 2 consumers");
  const int rowStep = shape.teams() * hopper::kInstructionRows;
  const int columnStep = !shape.tma ? hopper::kRowElements : tile.n <= 8 ? 8 : 16;
  if (tile.m % rowStep != 0 || tile.n % columnStep != 0 || std::max(tile.m, tile.n) > kMaxBoxSide ||
      tile.k != hopper::kTileK) {
    line.refuse("tile is {}; M must be a multiple of {} and N of {}, both up to {}, and K {}", nameOf(tile),
                rowStep, columnStep, kMaxBoxSide, hopper::kTileK);
  }
  if (shape.sharedBytes() > kMaxSharedBytes) {
    line.refuse("{} stages of {} need {} bytes of shared memory; a workgroup may have {}", shape.stages,
                nameOf(tile), shape.sharedBytes(), kMaxSharedBytes);
  }
  return shape;
}

std::vector<Extent3> clustersOf(const LogicValue& line, const hopper::Shape& shape) {
  const LogicValue* listed = line.find("clusters");
  if (listed == nullptr) return {Extent3{}};
  std::vector<Extent3> clusters;
  for (const LogicValue& item : listed->list()) {
    const Extent3 cluster = clusters.emplace_back(item.extent());
    if (cluster.volume() > kMaxClusterSize) {
      item.refuse("the cluster {} has more than {} workgroups", item.text(), kMaxClusterSize);
    }
    if (!std::has_single_bit(static_cast<uint32_t>(cluster.volume()))) {
      item.refuse("each side of the cluster {} must be a power of two", item.text());
    }
    if (shape.tileN % (cluster.m * kInstructionColumnStep) != 0) {
      item.refuse("the cluster {} must share the tile's {} columns out in eights", item.text(), shape.tileN);
    }
    if (cluster.k > 1 && !shape.canSplitKInCluster()) {
      item.refuse("the cluster {} splits K, which takes {} bytes of staging; this tile has {}", item.text(),
                  shape.sumBytes(), shape.stagingBytes());
    }
    if (!shape.tma && cluster.m * cluster.n > 1) {
      item.refuse("the cluster {} shares loads, which only the tma family can", item.text());
    }
  }
  return clusters;
}

std::string parametersOf(const Kernel& kernel, const hopper::Shape& shape) {
  std::string text = fmt::format("MT{}_MI{}", nameOf(kernel.tile), nameOf(kernel.instruction));
  if (!shape.tma) text += "_GEN";
  if (shape.consumers != 2) text += fmt::format("_WG{}", shape.consumers);
  if (shape.pingPong) text += "_PP";
  return text + fmt::format("_S{}", shape.stages);
}

Recipe wgmmaRecipeOf(const LogicValue& line, std::string_view target) {
  line.allowKeys(
      {"family", "types", "layouts", "stream_k", "tile", "consumers", "ping_pong", "stages", "clusters"});
  const hopper::Shape shape = shapeOf(line);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.family = shape.tma ? "tma" : "general";
  kernel.tile = {shape.tileM, shape.tileN, hopper::kTileK};
  kernel.instruction = {hopper::kInstructionRows, shape.tileN, kInstructionK};
  kernel.fragment = kernel.instruction;
  kernel.threads = shape.threads();
  kernel.sharedBytes = shape.sharedBytes();
  kernel.occupancy = shape.occupancy();
  kernel.stages = shape.stages;
  kernel.teams = shape.teams();
  kernel.persistent = true;
  kernel.pingPong = shape.pingPong;
  if (shape.tma) kernel.limits = kTmaLimits;
  const std::string parameters = parametersOf(kernel, shape);
  kernel.name = fmt::format("{}_{}", target, parameters);

  recipe.source = "gemm.cu";
  recipe.flags = {"-DGEMMLT_KERNEL_NAME=" + kernel.name,
                  fmt::format("-DGEMMLT_TMA={}", shape.tma),
                  fmt::format("-DGEMMLT_TILE_M={}", shape.tileM),
                  fmt::format("-DGEMMLT_TILE_N={}", shape.tileN),
                  fmt::format("-DGEMMLT_CONSUMERS={}", shape.consumers),
                  fmt::format("-DGEMMLT_PING_PONG={}", shape.pingPong),
                  fmt::format("-DGEMMLT_STAGES={}", shape.stages)};

  for (const TypeSet& types : typeSetsOf(line)) {
    if (bytesOf(types.a) != hopper::kElementBytes) {
      line.at("types").refuse("types has {}; these kernels take f16 and bf16", nameOf(types));
    }
    for (const Layout layout : layoutsOf(line)) {
      if (layout.b == Transpose::yes && shape.tileN % hopper::kRowElements != 0) {
        line.refuse("the layout {} needs the tile's N to be a multiple of {}", nameOf(layout),
                    hopper::kRowElements);
      }
      for (const Extent3 cluster : clustersOf(line, shape)) {
        recipe.solutions.push_back(makeSolution(target, types, layout, parameters, cluster));
        if (line.flag("stream_k")) {
          recipe.solutions.push_back(makeSolution(target, types, layout, parameters, cluster, true));
        }
      }
    }
  }
  return recipe;
}

std::vector<Recipe> expand(const LogicValue& line, std::string_view target) {
  constexpr std::array kRecipes{wgmmaRecipeOf, wgmmaRecipeOf, wideRecipeOf, wideRecipeOf, transformRecipeOf};
  const size_t family = line.at("family").oneOf({"tma", "general", "fma", "mma", "transform3d"});
  Recipe recipe = kRecipes.at(family)(line, target);
  recipe.flags.insert(recipe.flags.begin(),
                      {"-std=c++20", "-O3", "-cubin", "-gencode", "arch=compute_90a,code=sm_90a",
                       "--expt-relaxed-constexpr", "-Xptxas=-v"});
  return {recipe};
}

std::optional<std::string> inspect(Kernel& /*kernel*/, std::string_view messages,
                                   std::string_view /*object*/) {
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

std::vector<std::string> compilerFlags(std::string_view /*target*/) {
  return {
      "-std=c++20", "-O3", "-cubin", "-gencode", "arch=compute_90a,code=sm_90a", "--expt-relaxed-constexpr",
      "-Xptxas=-v"};
}

}  // namespace

const Vendor kHopper{.targetPrefix = "sm_90a",
                     .folder = "hopper",
                     .compiler = "nvcc",
                     .extension = ".cubin",
                     .expand = expand,
                     .inspect = inspect,
                     .flags = compilerFlags};

}  // namespace gemmlt::catalog
