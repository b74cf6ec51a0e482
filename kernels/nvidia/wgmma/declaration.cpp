// A tile line makes one kernel. Types, layouts, clusters and stream-K are chosen at launch.
#include <bit>

#include "kernels/nvidia/wgmma/arguments.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {
namespace {

namespace wgmma = nvidia::wgmma;

constexpr int kInstructionColumnStep = 8;
constexpr int kMaxBoxSide = 256;
constexpr int kMaxSharedBytes = 227 * 1024;

// Of an im2col tensor map.
constexpr int kMaxPixelStride = 8;
constexpr int kMaxPixelReach = 127;

constexpr std::array<std::string_view, 4> kInputs{"half", "fp8", "i8", "tf32"};
constexpr std::array<std::string_view, 4> kInputTags{"", "_F8", "_I8", "_X"};

struct CompactType {
  wgmma::Input input;
  DataType type;
  std::string_view enumerator;
};
constexpr std::array<CompactType, 3> kCompactTypes{{{wgmma::Input::half, DataType::bf16, "bf16"},
                                                    {wgmma::Input::half, DataType::f16, "f16"},
                                                    {wgmma::Input::fp8, DataType::e4m3, "e4m3"}}};

std::optional<wgmma::Input> inputOf(const TypeSet& types) {
  if (isFnuz(types.a) || isFnuz(types.b) || bitsOf(types.a) < 8 || bitsOf(types.b) < 8) return std::nullopt;
  if (bytesOf(types.a) == 2 || bytesOf(types.b) == 2) return wgmma::Input::half;
  if (isNarrowFloat(types.a)) return wgmma::Input::fp8;
  if (types.a == DataType::i8) return wgmma::Input::i8;
  return types.math == Math::tf32 ? std::optional(wgmma::Input::tf32) : std::nullopt;
}

wgmma::Input inputOf(const LogicValue& line) {
  const std::vector<TypeSet> sets = typeSetsOf(line);
  for (const TypeSet& types : sets) {
    if (!inputOf(types))
      line.at("types").refuse("types has {}; wgmma takes f16, bf16, OCP FP8, i8 and TF32", nameOf(types));
    if (inputOf(types) != inputOf(sets.front())) {
      line.at("types").refuse("types has {} and {}, which one kernel cannot share", nameOf(sets.front()),
                              nameOf(types));
    }
  }
  return sets.empty() ? wgmma::Input::half : inputOf(sets.front()).value_or(wgmma::Input::half);
}

KernelLimits limitsOf(const wgmma::Shape& shape) {
  if (!shape.tma) return {.unswizzled = true};
  return {.alignment = 16,
          .minK = 1,
          .maxSize = wgmma::kMaxTmaSize,
          .maxLdBytes = wgmma::kMaxTmaStrideBytes,
          .maxStrideBytes = wgmma::kMaxTmaStrideBytes,
          .alongK = shape.input != wgmma::Input::half,
          .transposesA = shape.input == wgmma::Input::tf32 && !shape.exchanged,
          .oneType = true,
          .unswizzled = true,
          .stridedBatch = true,
          .channelMultiple = shape.convolves ? shape.tileK() : 1,
          .maxStride = kMaxPixelStride,
          .maxReach = kMaxPixelReach};
}

wgmma::Shape shapeOf(const LogicValue& line) {
  const Extent3 tile = line.at("tile").extent();
  const bool exchanged = line.flag("exchanged");
  const int width = exchanged ? tile.m : tile.n;
  const LogicValue* narrowest = line.find("narrowest");
  const wgmma::Shape shape{
      .input = inputOf(line),
      .tma = line.at("family").oneOf({"tma", "general"}) == 0,
      .tileM = tile.m,
      .tileN = tile.n,
      .consumers = line.at("consumers").integer(1, wgmma::kMaxConsumers),
      .pingPong = line.flag("ping_pong"),
      .stages = line.at("stages").integer(2, 24),
      .blockScaled = line.flag("block_scales"),
      .grouped = line.flag("grouped"),
      .convolves = line.flag("convolution"),
      .exchanged = exchanged,
      .narrowest = narrowest != nullptr ? narrowest->integer(kInstructionColumnStep, width) : width};
  if ((exchanged || narrowest != nullptr) &&
      (!shape.tma || shape.blockScaled || shape.grouped || shape.convolves))
    line.refuse(
        "exchanged and narrowest need the tma family, and go with none of block_scales, grouped and "
        "convolution");
  if (shape.blockScaled && shape.input != wgmma::Input::fp8) line.refuse("block_scales needs FP8 inputs");
  if (shape.convolves && shape.input != wgmma::Input::half)
    line.refuse("convolution needs f16 or bf16 inputs");
  if (shape.grouped && (shape.convolves || shape.blockScaled || line.flag("stream_k")))
    line.refuse("grouped goes with none of convolution, block_scales and stream_k");
  if (shape.pingPong && shape.consumers != 2) line.refuse("ping_pong needs 2 consumers");
  const int rowStep = shape.teams() * wgmma::kInstructionRows;
  const int columnStep = !shape.tma ? wgmma::kInstructionRows : width <= 8 ? 8 : 16;
  if (shape.height() % rowStep != 0 || width % columnStep != 0 || std::max(tile.m, tile.n) > kMaxBoxSide ||
      tile.k != shape.tileK()) {
    line.refuse("tile is {}; M must be a multiple of {} and N of {}, both up to {}, and K {}", nameOf(tile),
                exchanged ? columnStep : rowStep, exchanged ? rowStep : columnStep, kMaxBoxSide,
                shape.tileK());
  }
  if ((width - shape.narrowest) % shape.widthStep() != 0)
    line.refuse("narrowest is {}, but this tile narrows from {} in steps of {}", shape.narrowest, width,
                shape.widthStep());
  if (shape.sharedBytes() > kMaxSharedBytes) {
    line.refuse("{} stages of {} need {} bytes of shared memory; a workgroup may have {}", shape.stages,
                nameOf(tile), shape.sharedBytes(), kMaxSharedBytes);
  }
  return shape;
}

std::vector<Extent3> clustersOf(const LogicValue& line, const wgmma::Shape& shape) {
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
    if (shape.tileM % (cluster.n * kInstructionColumnStep) != 0) {
      item.refuse("the cluster {} must share the tile's {} rows out in eights", item.text(), shape.tileM);
    }
    if (cluster.k > 1 && shape.grouped)
      item.refuse("the cluster {} splits K, which a grouped kernel cannot", item.text());
    if (cluster.k > 1 && !shape.canSplitKInCluster()) {
      item.refuse(
          "the cluster {} splits K, which takes {} bytes of staging, or of the stages of a tma kernel "
          "without ping_pong; this tile has {} and {}",
          item.text(), shape.accumulatorBytes(), shape.stagingBytes(), shape.gatherBytes());
    }
    if (!shape.tma && cluster.m * cluster.n > 1) {
      item.refuse("the cluster {} shares loads, which only the tma family can", item.text());
    }
  }
  return clusters;
}

std::string parametersOf(const Kernel& kernel, const wgmma::Shape& shape) {
  std::string text = fmt::format("MT{}_MI{}", nameOf(kernel.tile), nameOf(kernel.instruction));
  if (!shape.tma) text += "_GEN";
  if (shape.consumers != 2) text += fmt::format("_WG{}", shape.consumers);
  if (shape.pingPong) text += "_PP";
  if (shape.exchanged) text += "_EX";
  return text + fmt::format("_S{}", shape.stages);
}

Recipe recipeOf(const LogicValue& line, const Target& target) {
  line.allowKeys({"family", "types", "layouts", "stream_k", "tile", "consumers", "ping_pong", "stages",
                  "clusters", "block_scales", "grouped", "convolution", "exchanged", "narrowest"});
  const wgmma::Shape shape = shapeOf(line);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.tile = {shape.tileM, shape.tileN, shape.tileK()};
  kernel.instruction = {wgmma::kInstructionRows, shape.width(),
                        wgmma::kSliceBytes / wgmma::elementBytesOf(shape.input)};
  kernel.waveTile = kernel.instruction;
  if (shape.exchanged) std::swap(kernel.waveTile.m, kernel.waveTile.n);
  kernel.threads = shape.threads();
  kernel.sharedBytes = shape.sharedBytes();
  kernel.occupancy = shape.occupancy();
  kernel.stages = shape.stages;
  kernel.teams = shape.teams();
  kernel.persistent = true;
  kernel.pingPong = shape.pingPong;
  kernel.arguments = ArgumentLayout::tensorMaps;
  kernel.loadPath = shape.tma ? LoadPath::tma : LoadPath::elements;
  if (shape.input == wgmma::Input::fp8)
    kernel.promotion = shape.blockScaled ? Promotion::always : Promotion::unlessFastAccumulate;
  kernel.fastEpilogues = shape.unrolledEpilogues();
  kernel.unalignedEpilogues = shape.rolledEpilogues();
  kernel.storesWholeChunks = true;
  kernel.rowSumParts = shape.exchanged ? 0 : wgmma::kRowParts;
  kernel.groupBytes = shape.grouped ? sizeof(wgmma::Transfers) : 0;
  kernel.limits = limitsOf(shape);
  kernel.exchanged = shape.exchanged;
  kernel.widthStep = shape.widthStep();
  kernel.narrowings = (shape.width() - shape.narrowest) / shape.widthStep();
  kernel.storeBufferBytes = shape.bufferBytes();
  const std::string parameters = parametersOf(kernel, shape);
  const auto input = static_cast<size_t>(shape.input);
  const auto specialise = [&](Solution solution) {
    const Operation other = shape.convolves ? Operation::convolution : Operation::matmul;
    return specialised(std::move(solution), shape.grouped ? Operation::grouped : other,
                       shape.blockScaled ? Scaling::f32Per128 : Scaling::none);
  };
  kernel.name = specialise({.name = fmt::format("{}{}_{}", target.name, kInputTags.at(input), parameters),
                            .cluster = {}})
                    .name;

  std::string widths;
  for (int width = shape.narrowest; width <= shape.width(); width += shape.widthStep())
    widths += fmt::format("GEMMLT_WIDTH({})", width);

  std::string entries;
  for (const auto& [kind, type, tag] : kCompactTypes) {
    if (kind != shape.input || !shape.hasCompactEntries()) continue;
    kernel.compactEntries.push_back({fmt::format("{}_{}", kernel.name, tag), type,
                                     wgmma::compactOutputOf(type), shape.compactEpilogue()});
    entries += fmt::format("GEMMLT_COMPACT_ENTRY({})", tag);
  }

  recipe.source = "nvidia/wgmma/gemm.cu";
  recipe.flags = {fmt::format("-DGEMMLT_INPUT={}", kInputs.at(input)),
                  fmt::format("-DGEMMLT_TMA={}", shape.tma),
                  fmt::format("-DGEMMLT_TILE_M={}", shape.tileM),
                  fmt::format("-DGEMMLT_TILE_N={}", shape.tileN),
                  fmt::format("-DGEMMLT_CONSUMERS={}", shape.consumers),
                  fmt::format("-DGEMMLT_PING_PONG={}", shape.pingPong),
                  fmt::format("-DGEMMLT_STAGES={}", shape.stages),
                  fmt::format("-DGEMMLT_BLOCK_SCALED={}", shape.blockScaled),
                  fmt::format("-DGEMMLT_GROUPED={}", shape.grouped),
                  fmt::format("-DGEMMLT_CONVOLVES={}", shape.convolves),
                  fmt::format("-DGEMMLT_EXCHANGED={}", shape.exchanged),
                  fmt::format("-DGEMMLT_NARROWEST={}", shape.narrowest),
                  "-DGEMMLT_WIDTHS=" + widths,
                  "-DGEMMLT_COMPACT_ENTRIES=" + entries};

  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line)) {
      if (shape.convolves && nameOf(layout) != "TN")
        line.refuse("the layout is {}; a convolution's is TN", nameOf(layout));
      const bool widthAcrossK = shape.exchanged ? layout.a == Transpose::no : layout.b == Transpose::yes;
      if (shape.input == wgmma::Input::half && widthAcrossK && !shape.takesWidthAcrossK()) {
        line.refuse("the layout {} needs the tile's {} to be a multiple of 16, or of 64 for groups",
                    nameOf(layout), shape.exchanged ? 'M' : 'N');
      }
      for (const Extent3 cluster : clustersOf(line, shape)) {
        recipe.solutions.push_back(specialise(makeSolution(target, types, layout, parameters, cluster)));
        if (line.flag("stream_k")) {
          recipe.solutions.push_back(
              specialise(makeSolution(target, types, layout, parameters, cluster, true)));
        }
      }
    }
  }
  return recipe;
}

// Runs before every grouped kernel.
Recipe groupMapsRecipe(const Target& target) {
  Recipe recipe;
  recipe.kernel.family = "support";
  recipe.kernel.name = fmt::format("{}_group_maps", target.name);
  recipe.kernel.arguments = ArgumentLayout::groupMaps;
  recipe.kernel.threads = 32;
  recipe.source = "nvidia/wgmma/group_maps.cu";
  return recipe;
}

}  // namespace

std::vector<Recipe> declareWgmma(const LogicValue& line, const Target& target) {
  if (!target.architecture.wgmma) line.refuse("this family needs wgmma, which {} lacks", target.name);
  std::vector recipes{recipeOf(line, target)};
  if (recipes.front().kernel.groupBytes != 0) recipes.push_back(groupMapsRecipe(target));
  return recipes;
}

}  // namespace gemmlt::catalog
