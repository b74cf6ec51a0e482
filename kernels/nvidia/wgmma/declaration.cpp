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

// The pairs of inputs that have compact entry points, in the kernels that take them.
constexpr auto kCompactInputs = [] {
  using enum DataType;
  return std::to_array<std::pair<DataType, DataType>>({{bf16, bf16},
                                                       {f16, f16},
                                                       {e4m3, e4m3},
                                                       {i4, bf16},
                                                       {i4, f16},
                                                       {e2m1, bf16},
                                                       {e2m1, f16},
                                                       {i8, bf16},
                                                       {i8, f16},
                                                       {e4m3, bf16},
                                                       {e4m3, f16}});
}();

// What a kernel is compiled for. It chooses among the type sets that agree on this at launch.
struct Inputs {
  wgmma::Input input;
  int weightBits = 0;
  bool floatEpilogue = false;

  bool operator==(const Inputs&) const = default;
};

std::optional<Inputs> inputsOf(const TypeSet& types, bool weights, bool tma) {
  if (isFnuz(types.a) || isFnuz(types.b) || (weights ? !widensWeights(types) : isWeightOnly(types)))
    return std::nullopt;
  if (weights) return Inputs{wgmma::Input::half, tma ? bitsOf(types.a) : 4};
  if (bitsOf(types.a) < 8 || bitsOf(types.b) < 8) return std::nullopt;
  if (bytesOf(types.a) == 2 || bytesOf(types.b) == 2) return Inputs{wgmma::Input::half};
  if (isNarrowFloat(types.a)) return Inputs{wgmma::Input::fp8};
  if (types.a == DataType::i8) return Inputs{wgmma::Input::i8, 0, scalesIntegerSums(types)};
  return types.math == Math::tf32 ? std::optional(Inputs{wgmma::Input::tf32}) : std::nullopt;
}

Inputs inputsOf(const LogicValue& line, bool tma) {
  const bool weights = line.flag("weights");
  const std::vector<TypeSet> sets = typeSetsOf(line);
  for (const TypeSet& types : sets) {
    if (!inputsOf(types, weights, tma)) {
      line.at("types").refuse("types has {}; {}", nameOf(types),
                              weights ? "weights are int4, FP4, i8 or OCP E4M3, by f16 or bf16"
                                      : "wgmma takes f16, bf16, OCP FP8, i8 and TF32, or else needs weights");
    }
    if (inputsOf(types, weights, tma) != inputsOf(sets.front(), weights, tma)) {
      line.at("types").refuse("types has {} and {}, which one kernel cannot share", nameOf(sets.front()),
                              nameOf(types));
    }
  }
  const Inputs half{wgmma::Input::half};
  return sets.empty() ? half : inputsOf(sets.front(), weights, tma).value_or(half);
}

KernelLimits limitsOf(const wgmma::Shape& shape) {
  if (!shape.tma) return {.unswizzled = true, .readsShuffled = shape.weightBits == 4};
  return {.alignment = 16,
          .depthMultiple = shape.weightBits == 4 ? 32 : 1,
          .minK = 1,
          .maxSize = wgmma::kMaxTmaSize,
          .maxLdBytes = wgmma::kMaxTmaStrideBytes,
          .maxStrideBytes = wgmma::kMaxTmaStrideBytes,
          .alongK = shape.input != wgmma::Input::half,
          .transposesA = shape.input == wgmma::Input::tf32 && !shape.exchanged,
          .oneType = shape.weightBits == 0,
          .unswizzled = true,
          .stridedBatch = true,
          .gathersNear = shape.gathersTokens(),
          .readsShuffled = shape.weightBits == 4,
          .channelMultiple = shape.convolves ? shape.tileK : 1,
          .maxStride = kMaxPixelStride,
          .maxReach = kMaxPixelReach};
}

void checkFeatures(const LogicValue& line, const wgmma::Shape& shape) {
  const bool narrows = shape.narrowest != shape.width();
  const bool wideBlocks = shape.blockScaling == wgmma::BlockScaling::wideBlocks;
  if ((shape.exchanged || narrows || wideBlocks) && (!shape.tma || shape.convolves || shape.weightBits != 0))
    line.refuse(
        "exchanged, narrowest and wide_blocks need the tma family, and go with neither convolution nor "
        "weights");
  if (narrows && (wideBlocks || (shape.exchanged && shape.grouped)))
    line.refuse("narrowest goes neither with wide_blocks nor with an exchanged tile of groups");
  if (shape.widensInRegisters() && shape.consumerRows() != wgmma::kInstructionRows)
    line.refuse("each consumer of weights takes {} of the tile's rows", wgmma::kInstructionRows);
  if (shape.slicedK && (!shape.widensInRegisters() || shape.pingPong || shape.gathersInStages()))
    line.refuse(
        "sliced_k needs weights in the tma family, no ping_pong, and accumulators that fit its store "
        "buffers");
  // A consumer waits for its next stage before it releases the one that it has.
  if (shape.slicedK && (shape.stages % shape.consumers != 0 || shape.stages < 2 * shape.consumers))
    line.refuse("sliced_k needs as many stages for each consumer, and at least two");
  // One consumer must have all the rows of its tokens, and stage them at once.
  if (shape.outScales && (!shape.tma || narrows ||
                          (shape.exchanged ? shape.consumerRows() : shape.tileN) > wgmma::kInstructionRows ||
                          (!shape.exchanged && shape.consumers != 1))) {
    line.refuse(
        "out_scales needs the tma family, no narrowest, up to {} of N for a consumer, and only one unless "
        "the tile is exchanged",
        wgmma::kInstructionRows);
  }
  if (wideBlocks && !line.flag("block_scales")) line.refuse("wide_blocks needs block_scales");
  if (shape.blockScaled() && shape.input != wgmma::Input::fp8) line.refuse("block_scales needs FP8 inputs");
  if (shape.convolves && (shape.input != wgmma::Input::half || shape.weightBits != 0))
    line.refuse("convolution needs f16 or bf16 inputs");
  if (shape.grouped && (shape.convolves || line.flag("stream_k")))
    line.refuse("grouped goes with neither convolution nor stream_k");
  // A group has no map for a part of a box. Only in the loop of block scales can one consumer sit a tile out,
  // as the others have consumers take turns.
  if (shape.grouped && shape.exchanged &&
      (shape.width() % wgmma::kInstructionRows != 0 || !shape.blockScaled()))
    line.refuse("an exchanged tile of groups needs block_scales, and an M that is a multiple of {}",
                wgmma::kInstructionRows);
  if (shape.grouped && narrows && shape.width() % shape.widthStep() != 0)
    line.refuse("a tile of groups that narrows needs an N that is a multiple of {}", shape.widthStep());
}

// A row of weights in a stage is one of the three swizzles long, and B is whole panels deep.
std::vector<int> depthsOf(const wgmma::Shape& shape) {
  if (!shape.widensInRegisters()) return {shape.panelDepth()};
  return shape.weightBits == 4 ? std::vector{64, 128, 256} : std::vector{64, 128};
}

wgmma::Shape shapeOf(const LogicValue& line) {
  using enum wgmma::BlockScaling;
  const Extent3 tile = line.at("tile").extent();
  const bool tma = line.at("family").oneOf({"tma", "general"}) == 0;
  const bool exchanged = line.flag("exchanged");
  const int width = exchanged ? tile.m : tile.n;
  const LogicValue* narrowest = line.find("narrowest");
  const Inputs inputs = inputsOf(line, tma);
  const wgmma::Shape shape{
      .input = inputs.input,
      .tma = tma,
      .tileM = tile.m,
      .tileN = tile.n,
      .tileK = tile.k,
      .consumers = line.at("consumers").integer(1, wgmma::kMaxConsumers),
      .pingPong = line.flag("ping_pong"),
      .slicedK = line.flag("sliced_k"),
      .stages = line.at("stages").integer(2, 24),
      .blockScaling = line.flag("wide_blocks")    ? wideBlocks
                      : line.flag("block_scales") ? anyPairing
                                                  : none,
      .weightBits = inputs.weightBits,
      .floatEpilogue = inputs.floatEpilogue,
      .grouped = line.flag("grouped"),
      .convolves = line.flag("convolution"),
      .exchanged = exchanged,
      .narrowest = narrowest != nullptr ? narrowest->integer(kInstructionColumnStep, width) : width,
      .gated = line.flag("out_scales"),
      .outScales = line.flag("out_scales")};
  checkFeatures(line, shape);
  if (shape.pingPong && shape.consumers != 2) line.refuse("ping_pong needs 2 consumers");
  const int rowStep = shape.teams() * wgmma::kInstructionRows;
  const int columnStep = !shape.tma ? wgmma::kInstructionRows : width <= 8 ? 8 : 16;
  if (shape.height() % rowStep != 0 || width % columnStep != 0 || std::max(tile.m, tile.n) > kMaxBoxSide ||
      std::ranges::count(depthsOf(shape), tile.k) == 0) {
    line.refuse("tile is {}; M must be a multiple of {} and N of {}, both up to {}, and K {}", nameOf(tile),
                exchanged ? columnStep : rowStep, exchanged ? rowStep : columnStep, kMaxBoxSide,
                fmt::to_string(fmt::join(depthsOf(shape), " or ")));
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
  if (shape.slicedK) text += "_SL";
  if (shape.exchanged) text += "_EX";
  if (shape.blockScaling == wgmma::BlockScaling::wideBlocks) text += "_WB";
  if (shape.weightBits != 0) text += "_DQ";
  if (shape.outScales) text += "_OS";
  return text + fmt::format("_S{}", shape.stages);
}

// nvcc splits an option at each comma that is not escaped.
std::string define(std::string_view name, std::string_view value) {
  std::string flag = fmt::format("-D{}=", name);
  for (const char letter : value) flag += letter == ',' ? std::string("\\,") : std::string(1, letter);
  return flag;
}

std::string initialiserOf(const wgmma::Shape& shape) {
  return fmt::format(
      ".input=Input({}),.tma={},.tileM={},.tileN={},.tileK={},.consumers={},.pingPong={},.slicedK={},"
      ".stages={},.blockScaling=BlockScaling({}),.weightBits={},.floatEpilogue={},.grouped={},.convolves={},"
      ".exchanged={},.narrowest={},.gated={},.outScales={}",
      static_cast<int>(shape.input), shape.tma, shape.tileM, shape.tileN, shape.tileK, shape.consumers,
      shape.pingPong, shape.slicedK, shape.stages, static_cast<int>(shape.blockScaling), shape.weightBits,
      shape.floatEpilogue, shape.grouped, shape.convolves, shape.exchanged, shape.narrowest, shape.gated,
      shape.outScales);
}

// Returns their definitions.
std::string addCompactEntries(Kernel& kernel, const wgmma::Shape& shape) {
  std::string entries;
  for (const auto& [a, b] : kCompactInputs) {
    const TypeSet types{a, b, wgmma::compactOutputOf(b), Math::f32};
    if (!shape.hasCompactEntries() || inputsOf(types, a != b, true) != Inputs{shape.input, shape.weightBits})
      continue;
    const auto add = [&](CompactEntry entry) {
      const bool readsC = entry.features.has(Feature::c);
      entry.name = fmt::format("{}_{}{}{}{}{}", kernel.name, nameOf(types), readsC ? "_C" : "",
                               entry.shuffled ? "_SH" : "", entry.zeroPoints ? "_ZP" : "",
                               entry.shortGroups ? "32" : "");
      entries +=
          fmt::format("GEMMLT_COMPACT_ENTRY({},{},{},{},{},{},{})", entry.name, static_cast<int>(a),
                      static_cast<int>(b), readsC, entry.shuffled, entry.zeroPoints, entry.shortGroups);
      kernel.compactEntries.push_back(std::move(entry));
    };
    const Features features = shape.compactEpilogue();
    for (const bool shuffled : {false, true}) {
      if (!shuffled || hasBits<4>(a)) add({{}, a, b, types.output, features, shuffled});
      if (a != DataType::i4) continue;
      for (const bool shortGroups : {false, true})
        add({{}, a, b, types.output, features, shuffled, true, shortGroups});
    }
    if (shape.hasCompactEntryWithC(a))
      add({{}, a, b, types.output, Features(features).add(Feature::c, true)});
  }
  return entries;
}

// It stands between the target and the parameters in a kernel's name.
std::string inputTagOf(const wgmma::Shape& shape) {
  constexpr std::array<std::string_view, 4> kTags{"", "_F8", "_I8", "_X"};
  if (shape.widensInRegisters()) return fmt::format("_W{}", shape.weightBits);
  return std::string(shape.floatEpilogue ? "_W8A8" : kTags.at(static_cast<size_t>(shape.input)));
}

// It adds the compact entry points to the kernel.
std::vector<std::string> flagsOf(Kernel& kernel, const wgmma::Shape& shape) {
  std::string widths;
  for (int width = shape.narrowest; width <= shape.width(); width += shape.widthStep())
    widths += fmt::format("GEMMLT_WIDTH({})", shape.instructionColumns(width));
  return {define("GEMMLT_SHAPE", initialiserOf(shape)), define("GEMMLT_WIDTHS", widths),
          define("GEMMLT_COMPACT_ENTRIES", addCompactEntries(kernel, shape))};
}

Recipe recipeOf(const LogicValue& line, const Target& target) {
  line.allowKeys({"family", "types", "layouts", "stream_k", "tile", "consumers", "ping_pong", "sliced_k",
                  "stages", "clusters", "block_scales", "wide_blocks", "weights", "grouped", "convolution",
                  "exchanged", "narrowest", "gated", "out_scales"});
  const wgmma::Shape shape = shapeOf(line);

  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.tile = {shape.tileM, shape.tileN, shape.tileK};
  kernel.instruction = {wgmma::kInstructionRows, shape.width(),
                        wgmma::kSliceBytes / wgmma::elementBytesOf(shape.input)};
  kernel.waveTile = kernel.instruction;
  if (shape.exchanged) std::swap(kernel.waveTile.m, kernel.waveTile.n);
  kernel.threads = shape.threads();
  kernel.sharedBytes = shape.sharedBytes();
  kernel.occupancy = shape.occupancy();
  kernel.stages = shape.stages;
  kernel.teams = shape.teams();
  kernel.slices = shape.slices();
  kernel.loadsInTurns = shape.loaderTurns() > 1;
  kernel.persistent = true;
  kernel.pingPong = shape.pingPong;
  kernel.arguments = ArgumentLayout::tensorMaps;
  kernel.loadPath = shape.tma ? LoadPath::tma : LoadPath::elements;
  if (shape.input == wgmma::Input::fp8)
    kernel.promotion = shape.blockScaled() ? Promotion::always : Promotion::unlessFastAccumulate;
  // Under sliced K, the place in the ring decides which consumer takes a step.
  kernel.walk = shape.slicedK || shape.permutesTokens() ? Walk::irregular : Walk::ascending;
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
  const auto specialise = [&](Solution solution) {
    const Operation other = shape.convolves ? Operation::convolution : Operation::matmul;
    solution = specialised(std::move(solution), shape.grouped ? Operation::grouped : other,
                           shape.blockScaled() ? Scaling::f32Per128 : Scaling::none);
    if (shape.blockScaling == wgmma::BlockScaling::wideBlocks)
      (shape.exchanged ? solution.scalesOfA : solution.scalesOfB) = {Scale::block128};
    return solution;
  };
  kernel.name =
      specialise({.name = fmt::format("{}{}_{}", target.name, inputTagOf(shape), parameters), .cluster = {}})
          .name;

  recipe.source = "nvidia/wgmma/gemm.cu";
  recipe.flags = flagsOf(kernel, shape);

  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line)) {
      if ((shape.convolves || shape.weightBits != 0) && nameOf(layout) != "TN")
        line.refuse("the layout is {}; {} is TN", nameOf(layout),
                    shape.convolves ? "a convolution's" : "that of weights");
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
  if (shape.outScales) giveOutScales(line, recipe);
  return recipe;
}

Recipe gatedRecipeOf(const LogicValue& line, const Recipe& plain) {
  constexpr int kPair = 2 * wgmma::kGateRun;
  wgmma::Shape shape = shapeOf(line);
  shape.gated = true;
  if (shape.convolves || !isForLayers(plain.solutions.front().types))
    line.refuse("gated needs a matmul of inputs of at most 16 bits, with a D of floats");
  if (shape.exchanged && shape.grouped && shape.width() % 128 != 0)
    line.refuse("an exchanged tile of groups that is gated needs an M that is a multiple of 128");
  if (shape.exchanged) shape.narrowest = roundUp(shape.narrowest, kPair);
  for (const Extent3 cluster : clustersOf(line, shape)) {
    if (shape.tileM % (cluster.n * kPair) != 0)
      line.refuse("gated needs the cluster {} to share the tile's rows out in sixteens", nameOf(cluster));
  }
  Recipe twin = gatedTwinOf(plain);
  Kernel& kernel = twin.kernel;
  kernel.compactEntries.clear();
  kernel.sharedBytes = shape.sharedBytes();
  kernel.storeBufferBytes = shape.bufferBytes();
  if (kernel.sharedBytes > kMaxSharedBytes)
    line.refuse("gated leaves no room in shared memory for more scales");
  // No run of rows that share a scale may straddle the two halves.
  if (shape.tma) kernel.limits.gateMultiple = std::max(kPair, shape.exchanged ? shape.scaleRun() : 1);
  twin.flags = flagsOf(kernel, shape);
  return twin;
}

// One of the two runs before every grouped kernel.
Recipe groupSetUpRecipe(const Target& target, bool onlyTokensVary) {
  Recipe recipe;
  recipe.kernel.family = "support";
  recipe.kernel.name = fmt::format("{}_{}_maps", target.name, onlyTokensVary ? "stack" : "group");
  recipe.kernel.arguments = onlyTokensVary ? ArgumentLayout::stackMaps : ArgumentLayout::groupMaps;
  recipe.kernel.threads = support::kThreads;
  recipe.source = "nvidia/wgmma/group_set_up.cu";
  recipe.flags = {fmt::format("-DGEMMLT_ONLY_TOKENS_VARY={}", onlyTokensVary)};
  return recipe;
}

}  // namespace

std::vector<Recipe> declareWgmma(const LogicValue& line, const Target& target) {
  if (!target.architecture.wgmma) line.refuse("this family needs wgmma, which {} lacks", target.name);
  std::vector recipes{recipeOf(line, target)};
  if (line.flag("gated") && !recipes.front().solutions.empty())
    recipes.push_back(gatedRecipeOf(line, recipes.front()));
  if (recipes.front().kernel.groupBytes == 0) return recipes;
  for (const bool onlyTokensVary : {false, true}) recipes.push_back(groupSetUpRecipe(target, onlyTokensVary));
  return recipes;
}

}  // namespace gemmlt::catalog
