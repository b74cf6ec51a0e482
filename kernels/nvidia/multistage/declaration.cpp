// One kernel per tile line. Its types, layout, output and split of K are chosen at launch.

#include <algorithm>
#include <bit>

#include "kernels/nvidia/multistage/shape.hpp"
#include "kernels/nvidia/ptx/hardware.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {
namespace {

using namespace nvidia::multistage;

constexpr Layout kAlongK{Transpose::yes, Transpose::no};

bool isMixed(const TypeSet& types) { return bytesOf(types.a) != bytesOf(types.b); }

Input inputOf(const TypeSet& types) {
  if (bytesOf(types.a) == 2 || bytesOf(types.b) == 2) return Input::halves;
  if (bytesOf(types.b) == 1) return isInteger(types.b) ? Input::i8 : Input::fp8;
  if (types.math == Math::tf32) return Input::tf32;
  return types.b == DataType::f64 ? Input::f64 : Input::f32;
}

// Sets the members of a shape that the types decide.
Shape withTypes(Shape shape, const TypeSet& types, bool weights) {
  shape.input = inputOf(types);
  shape.weightBits = !weights ? 0 : shape.general ? 16 : bitsOf(types.a);
  shape.floatEpilogue = scalesIntegerSums(types);
  return shape;
}

void checkTypes(const LogicValue& line, const Target& target, const Shape& shape) {
  const bool weights = shape.weightBits != 0;
  for (const TypeSet& types : typeSetsOf(line)) {
    const auto refuse = [&](std::string_view cause) {
      line.at("types").refuse("types has {}, {}", nameOf(types), cause);
    };
    if (weights ? !widensWeights(types) || isNarrowFloat(types.output) : isWeightOnly(types))
      refuse(weights ? "but weights takes only 4 or 8 bits by 16" : "which needs the key weights");
    const bool hasFp8 = target.architecture.fp8.has_value();
    if (isFnuz(types.a) || isFnuz(types.b) || bitsOf(types.b) < 8 || (!weights && bitsOf(types.a) < 8) ||
        (inputOf(types) == Input::fp8 && !hasFp8))
      refuse(fmt::format("for which there are no {} kernels", target.name));
    const Shape own = withTypes(shape, types, weights);
    if (own.input != shape.input || own.weightBits != shape.weightBits ||
        own.floatEpilogue != shape.floatEpilogue)
      refuse("which is of another class than the first of them");
    if (shape.convolution && (shape.input != Input::halves || isMixed(types)))
      refuse("but convolution needs f16 or bf16 inputs");
  }
}

void checkOptions(const LogicValue& line, const Shape& shape) {
  if (!shape.general && shape.bitsOfB() >= 32 && shape.input != Input::tf32)
    line.refuse("f32 and f64 need the family multistage_general");
  if (shape.blockScales && (shape.input != Input::fp8 || shape.tileK != kPromotedDepth))
    line.refuse("block_scales needs FP8 inputs and a K of {}", kPromotedDepth);
  if ((shape.convolution || shape.weightBits != 0) && layoutsOf(line) != std::vector{kAlongK})
    line.refuse("convolution and weights need the layout TN");
  if (shape.convolution && (shape.grouped || line.flag("gated")))
    line.refuse("convolution goes with neither grouped nor gated");
  if (line.flag("gated") &&
      (shape.tileM > Gate::kMaxTileRows || std::ranges::none_of(typeSetsOf(line), isForLayers)))
    line.refuse("gated needs an M of at most {}, and types that a gate takes", Gate::kMaxTileRows);
  if (shape.gating == Gating::outScales && (shape.general || shape.streamK))
    line.refuse("out_scales needs the family multistage, and does not go with stream_k");
}

void checkTile(const LogicValue& line, const Shape& shape) {
  const Extent3 tile{shape.tileM, shape.tileN, shape.tileK};
  const int leastM = shape.warpsM * kBlockSide;
  const int leastN = shape.warpsN * kBlockSide;
  const int leastK =
      shape.input == Input::fp8 ? kPromotedDepth : std::max(2 * shape.sliceDepth(), 256 / shape.bitsOfA());
  const std::array counts{tile.m, tile.n, tile.k, shape.warps()};
  if (!std::ranges::all_of(counts, std::has_single_bit<unsigned>) || tile.m < leastM || tile.n < leastN ||
      tile.k < leastK) {
    line.refuse(
        "tile is {}; its sides and the warps must be powers of two, with M from {}, N from {} and K from {}",
        nameOf(tile), leastM, leastN, leastK);
  }
  // What the threads load at once is whole rows of a panel, in pairs for a gate, and no more than it has.
  for (const auto& [lines, bits] : {std::pair(tile.m, shape.bitsOfA()), std::pair(tile.n, shape.bitsOfB())}) {
    const int atOnce = shape.threads() * (shape.general ? 1 : 8 * kChunkBytes / bits);
    const int row = std::max(shape.general || shape.anyLayout ? lines : 0, 2 * tile.k);
    if (atOnce < row || atOnce > lines * tile.k)
      line.refuse("the {} threads load {} elements at once, which do not divide {} evenly", shape.threads(),
                  atOnce, nameOf(tile));
  }
}

Shape shapeOf(const LogicValue& line, const Target& target) {
  const Extent3 tile = line.at("tile").extent();
  Shape shape{};
  shape.general = line.at("family").oneOf({"multistage", "multistage_general"}) == 1;
  shape = withTypes(shape, typeSetsOf(line).front(), line.flag("weights"));
  shape.blockScales = line.flag("block_scales");
  shape.convolution = line.flag("convolution");
  shape.grouped = line.flag("grouped");
  shape.streamK = line.flag("stream_k");
  shape.anyLayout = !shape.general && shape.input == Input::halves && layoutsOf(line) != std::vector{kAlongK};
  shape.gating = line.flag("out_scales") ? Gating::outScales : Gating::none;
  shape.tileM = tile.m;
  shape.tileN = tile.n;
  shape.tileK = tile.k;
  shape.warpsM = line.at("warps_m").integer(1, 8);
  shape.warpsN = line.at("warps_n").integer(1, 8 / shape.warpsM);
  shape.stages = line.at("stages").integer(2, 16);
  shape.occupancy = line.find("occupancy") != nullptr ? line.at("occupancy").integer(1, 8) : 1;
  checkTypes(line, target, shape);
  checkOptions(line, shape);
  checkTile(line, shape);
  if (const int room = target.architecture.sharedBytes - nvidia::kReservedSharedBytes;
      shape.sharedBytes() > room) {
    line.refuse("{} stages of {} need {} bytes of shared memory; a workgroup of {} may have {}", shape.stages,
                nameOf(tile), shape.sharedBytes(), target.name, room);
  }
  return shape;
}

KernelLimits limitsOf(const Shape& shape) {
  if (shape.general) return {.unswizzled = true, .readsShuffled = shape.weightBits != 0};
  return {.alignment = kChunkBytes,
          .depthMultiple = shape.weightBits == 4 ? 2 * kChunkBytes : 1,
          .maxLdBytes = INT32_MAX,
          .alongK = shape.input != Input::halves,
          .oneType = shape.input == Input::halves && shape.weightBits == 0,
          .unswizzled = true,
          .stridedBatch = true,
          .gathersNear = shape.grouped,
          .readsShuffled = shape.weightBits == 4,
          .channelMultiple = shape.convolution ? kChunkBytes / 2 : 1};
}

Kernel kernelOf(const Shape& shape, const Target& target) {
  Kernel kernel;
  kernel.tile = {shape.tileM, shape.tileN, shape.tileK};
  if (shape.input != Input::f32)
    kernel.instruction = {shape.input == Input::f64 ? 8 : 16, 8, shape.sliceDepth()};
  kernel.waveTile = {shape.tileM / shape.warpsM, shape.tileN / shape.warpsN, kernel.instruction.k};
  kernel.threads = shape.threads();
  kernel.sharedBytes = shape.sharedBytes();
  kernel.occupancy = std::min(
      shape.occupancy, target.architecture.sharedBytes / (kernel.sharedBytes + nvidia::kReservedSharedBytes));
  kernel.stages = shape.stages;
  kernel.teams = shape.warps();
  kernel.persistent = true;
  kernel.loadPath = !shape.general          ? LoadPath::directToLds
                    : shape.bitsOfB() >= 32 ? LoadPath::asyncCopy
                                            : LoadPath::elements;
  if (shape.input == Input::fp8) kernel.promotion = Promotion::always;
  kernel.walk = Walk::ascending;
  kernel.limits = limitsOf(shape);
  kernel.fastEpilogues = kernel.unalignedEpilogues = {shape.fastFeatures()};
  kernel.rowSumParts = shape.warpsN;
  return kernel;
}

std::string parametersOf(const Kernel& kernel, const Shape& shape) {
  return fmt::format("MT{}_{}{}_W{}x{}{}{}_S{}", nameOf(kernel.tile),
                     shape.input == Input::f32 ? "FMA" : "MI" + nameOf(kernel.instruction),
                     shape.general ? "_GEN" : "", shape.warpsM, shape.warpsN,
                     shape.weightBits != 0 ? "_DQ" : "", shape.gating == Gating::outScales ? "_OS" : "",
                     shape.stages);
}

std::string classOf(const Shape& shape) {
  constexpr std::array<std::string_view, 6> kNames{"b16", "F8", "I8", "X", "S", "D"};
  if (shape.weightBits != 0) return shape.general ? "W" : fmt::format("W{}", shape.weightBits);
  return std::string(shape.floatEpilogue ? "W8A8" : kNames.at(static_cast<size_t>(shape.input)));
}

// nvcc cuts an option at each comma that is not escaped.
std::string definitionOf(const Shape& shape) {
  return fmt::format(
      R"(-DGEMMLT_SHAPE=.input=Input({})\,.weightBits={}\,.general={}\,.floatEpilogue={}\,.blockScales={})"
      R"(\,.convolution={}\,.grouped={}\,.streamK={}\,.anyLayout={}\,.gating=Gating({})\,.tileM={}\,.tileN={})"
      R"(\,.tileK={}\,.warpsM={}\,.warpsN={}\,.stages={}\,.occupancy={})",
      static_cast<int>(shape.input), shape.weightBits, shape.general, shape.floatEpilogue, shape.blockScales,
      shape.convolution, shape.grouped, shape.streamK, shape.anyLayout, static_cast<int>(shape.gating),
      shape.tileM, shape.tileN, shape.tileK, shape.warpsM, shape.warpsN, shape.stages, shape.occupancy);
}

void addSolutions(const LogicValue& line, const Target& target, const Shape& shape, Recipe& recipe) {
  const std::string parameters = parametersOf(recipe.kernel, shape);
  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line)) {
      const auto add = [&](Operation operation, bool streamK) {
        recipe.solutions.push_back(specialised(makeSolution(target, types, layout, parameters, {}, streamK),
                                               operation,
                                               shape.blockScales ? Scaling::f32Per128 : Scaling::none));
      };
      const Operation operation = shape.convolution ? Operation::convolution : Operation::matmul;
      add(operation, false);
      if (shape.streamK) add(operation, true);
      // Groups are never repacked.
      const bool repacked =
          (recipe.kernel.limits.alongK && layout != kAlongK) || (isMixed(types) && shape.weightBits == 0);
      if (shape.grouped && !repacked) add(Operation::grouped, false);
    }
  }
}

}  // namespace

std::vector<Recipe> declareMultistage(const LogicValue& line, const Target& target) {
  line.allowKeys({"family", "types", "layouts", "stream_k", "tile", "warps_m", "warps_n", "stages",
                  "occupancy", "weights", "grouped", "block_scales", "convolution", "gated", "out_scales"});
  if (target.architecture.wgmma)
    line.refuse("these kernels do not wait for a dependent launch, which {} uses", target.name);
  Shape shape = shapeOf(line, target);

  Recipe recipe;
  recipe.kernel = kernelOf(shape, target);
  recipe.ownCode = shape.input == Input::fp8;
  recipe.kernel.name =
      fmt::format("{}_{}_{}{}{}{}", recipe.ownCode ? target.name : target.codeTarget(), classOf(shape),
                  parametersOf(recipe.kernel, shape), shape.blockScales ? "_BS128" : "",
                  shape.grouped ? "_GG" : "", shape.convolution ? "_CONV" : "");
  recipe.source = "nvidia/multistage/gemm.cu";
  recipe.flags = {definitionOf(shape)};
  addSolutions(line, target, shape, recipe);
  if (shape.gating == Gating::outScales) giveOutScales(line, recipe);
  if (!line.flag("gated")) return {recipe};

  Recipe twin = gatedTwinOf(recipe);
  shape.gating = Gating::plain;
  shape.anyLayout = false;
  twin.flags = {definitionOf(shape)};
  return {recipe, twin};
}

}  // namespace gemmlt::catalog
