// Hopper: one kernel per tile line. Types, layouts, clusters and stream-K are chosen at launch.
#include "kernels/hopper/shape.hpp"
#include "library/select/plan.hpp"
#include "python-free-tools/catalog/vendor.hpp"

namespace gemmlt::catalog {
namespace {

constexpr int kInstructionK = 16;
constexpr int kInstructionColumnStep = 8;
constexpr int kMaxInstructionColumns = 256;
constexpr int kMaxSharedBytes = 227 * 1024;

// Coordinates are 32-bit and run past the edge by up to a cluster of tiles; strides have 40 bits.
constexpr KernelLimits kTmaLimits{.alignment = 16,
                                  .minK = 1,
                                  .maxSize = (int64_t{1} << 31) - 1024,
                                  .maxLdBytes = (int64_t{1} << 40) - 1,
                                  .maxStrideBytes = (int64_t{1} << 40) - 1};

hopper::Shape shapeOf(const LogicValue& line) {
  const Extent3 tile = line.at("tile").extent();
  const hopper::Shape shape{.tma = line.at("family").oneOf({"tma", "general"}) == 0,
                            .tileM = tile.m,
                            .tileN = tile.n,
                            .consumers = line.at("consumers").integer(1, 4),
                            .pingPong = line.flag("ping_pong"),
                            .stages = line.at("stages").integer(2, 32)};
  const int rowStep = shape.teams() * hopper::kInstructionRows;
  if (tile.m % rowStep != 0 || tile.n % kInstructionColumnStep != 0 || tile.n > kMaxInstructionColumns ||
      tile.k != hopper::kTileK) {
    line.refuse("tile is {}; M must be a multiple of {}, N a multiple of {} up to {}, and K {}", nameOf(tile),
                rowStep, kInstructionColumnStep, kMaxInstructionColumns, hopper::kTileK);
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

std::vector<Recipe> expand(const LogicValue& line, std::string_view target) {
  line.allowKeys(
      {"family", "types", "layouts", "stream_k", "tile", "consumers", "ping_pong", "stages", "clusters"});
  const hopper::Shape shape = shapeOf(line);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.family = shape.tma ? "tma" : "general";
  kernel.tile = {shape.tileM, shape.tileN, hopper::kTileK};
  kernel.instruction = {hopper::kInstructionRows, shape.tileN, kInstructionK};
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
  recipe.flags = {"-std=c++20",
                  "-O3",
                  "-cubin",
                  "-gencode",
                  "arch=compute_90a,code=sm_90a",
                  "--expt-relaxed-constexpr",
                  "-Xptxas=-v",
                  "-DGEMMLT_KERNEL_NAME=" + kernel.name,
                  fmt::format("-DGEMMLT_TMA={}", shape.tma),
                  fmt::format("-DGEMMLT_TILE_M={}", shape.tileM),
                  fmt::format("-DGEMMLT_TILE_N={}", shape.tileN),
                  fmt::format("-DGEMMLT_CONSUMERS={}", shape.consumers),
                  fmt::format("-DGEMMLT_PING_PONG={}", shape.pingPong),
                  fmt::format("-DGEMMLT_STAGES={}", shape.stages)};

  for (const TypeSet& types : typeSetsOf(line)) {
    if (bytesOf(types.input) != hopper::kElementBytes) {
      line.at("types").refuse("types has {}; these kernels take f16 and bf16", nameOf(types));
    }
    for (const Layout layout : layoutsOf(line)) {
      for (const Extent3 cluster : clustersOf(line, shape)) {
        recipe.solutions.push_back(makeSolution(target, types, layout, parameters, cluster));
        if (line.flag("stream_k")) {
          recipe.solutions.push_back(makeSolution(target, types, layout, parameters, cluster, true));
        }
      }
    }
  }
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

}  // namespace

const Vendor kHopper{.targetPrefix = "sm_90a",
                     .folder = "hopper",
                     .compiler = "nvcc",
                     .extension = ".cubin",
                     .expand = expand,
                     .inspect = inspect};

}  // namespace gemmlt::catalog
