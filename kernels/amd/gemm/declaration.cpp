// One kernel per tile line, input type and layout. The pairing of FP8 types, the output type, stream-K and
// grouping are chosen at launch. So are the scales of weights, and a general kernel's layout or format of
// weights.

#include <algorithm>
#include <bit>

#include "kernels/amd/common/declaration.hpp"
#include "kernels/amd/gemm/shape.hpp"
#include "kernels/common/f32_split.hpp"
#include "library/problem/names.hpp"

namespace gemmlt::catalog {
namespace {

using amd::Products;
using amd::Shape;

constexpr int kMinStepBytes = 64;
constexpr Layout kAlongK{Transpose::yes, Transpose::no};

bool isMixed(const TypeSet& types) { return bytesOf(types.a) != bytesOf(types.b); }

// The families of one tile line.
struct Kind {
  bool general;
  bool weights;

  static Kind of(const LogicValue& line) {
    const size_t family = line.at("family").oneOf({"tuned", "general", "weights", "weights_general"});
    return {family % 2 == 1, family >= 2};
  }
};

DataType inputOf(const TypeSet& types) {
  if (isMixed(types)) return bytesOf(types.a) == 2 ? types.a : types.b;
  return isNarrowFloat(types.a) ? DataType::e4m3 : types.a;
}

bool hasType(const Architecture& architecture, DataType type) {
  if (isNarrowFloat(type))
    return bitsOf(type) == 8 && architecture.fp8 == (isFnuz(type) ? Encoding::fnuz : Encoding::narrowFloat);
  return type != DataType::f64 || architecture.f64Matrix;
}

// Every target can widen OCP's FP8, which is what checkpoints hold.
void checkTypes(const LogicValue& line, const Target& target, const TypeSet& types, Kind kind) {
  if (kind.weights ? !widensWeights(types) : isWeightOnly(types)) {
    line.at("types").refuse("types has {}, but the families weights and weights_general {}", nameOf(types),
                            kind.weights ? "take only 4 or 8 bits by 16" : "are the ones for it");
  }
  const bool takesA = (kind.weights && !isFnuz(types.a)) || hasType(target.architecture, types.a);
  if (!takesA || !hasType(target.architecture, types.b) || (kind.weights && isNarrowFloat(types.output)))
    line.at("types").refuse("types has {}, for which there are no {} kernels", nameOf(types), target.name);
}

Products productsOf(const LogicValue& line, const Target& target, const TypeSet& types, Kind kind) {
  if (line.flag("block_scales")) {
    if (inputOf(types) != DataType::e4m3) line.refuse("block_scales needs FP8 inputs, not {}", nameOf(types));
    return Products::scaled;
  }
  if (line.flag("split")) {
    if (!target.architecture.splitsF32 || types.math != Math::tf32 || kind.general)
      line.refuse("split needs CDNA 4, the tuned family and the type SSX");
    return Products::split;
  }
  if (types.math == Math::emulated) {
    if (!target.architecture.emulatesF32 || kind.general)
      line.refuse(
          "the type SSE needs CDNA 4 or RDNA 4, and the tuned family; the type S serves its problems too");
    return Products::emulated;
  }
  if (target.architecture.flushesSubnormals && bytesOf(inputOf(types)) == 2) return Products::boosted;
  if (kind.general && !kind.weights && isMixed(types)) return Products::widened;
  return types.math == Math::tf32 && target.architecture.xf32 ? Products::xf32 : Products::plain;
}

// The depth of the instruction that kernels/amd/arch/instruction.hpp uses; 1 for plain FMAs.
int instructionK(const Shape& shape, const Target& target) {
  const auto [fp8, i8, half, f32] = target.architecture.matrixDepth;
  if (shape.products == Products::split || shape.emulates() || bytesOf(shape.input) == 2) return half;
  if (bytesOf(shape.input) == 1) return isNarrowFloat(shape.input) ? fp8 : i8;
  return shape.products == Products::xf32 ? 2 * f32 : f32;
}

// Whether the threads can share a step of both operands evenly, an element each at a time.
bool dividesEvenly(const Shape& shape, bool alongKInA, bool alongKInB) {
  const auto divides = [&](int rows, bool alongK) {
    return shape.threads() % (alongK ? shape.tileK : rows) == 0 && rows * shape.tileK % shape.threads() == 0;
  };
  return divides(shape.tileM, alongKInA) && divides(shape.tileN, alongKInB);
}

void checkDirectToLds(const LogicValue& line, const Target& target, const Shape& shape) {
  if (target.architecture.directToLdsBytes == 0 || shape.general || shape.convolution || shape.stages != 2 ||
      shape.boosts()) {
    line.refuse(
        "direct_to_lds needs CDNA, the tuned family, 2 stages, and no convolution, split or 16-bit inputs on "
        "CDNA 2");
  }
  const int stepBytes = shape.tileK * bytesOf(shape.input);
  const int bytesAtOnce = shape.threads() * target.architecture.directToLdsBytes;
  for (const auto& [rows, alongK] :
       {std::pair(shape.tileM, shape.transposeA), std::pair(shape.tileN, !shape.transposeB)}) {
    if (rows * stepBytes % bytesAtOnce != 0) {
      line.refuse("the waves load {} rows at once; direct_to_lds needs that to divide M and N",
                  static_cast<double>(bytesAtOnce) / stepBytes);
    }
    if (!alongK && (!target.architecture.transposingReads || bytesOf(shape.input) != 2 || rows < 64 ||
                    !std::has_single_bit(static_cast<unsigned>(rows)))) {
      line.refuse(
          "outside TN, direct_to_lds needs CDNA 4, 16-bit inputs, and tile sides that are powers of two from "
          "64");
    }
  }
}

void checkWeights(const LogicValue& line, const Shape& shape) {
  if (!shape.transposeA || shape.transposeB || shape.directToLds || line.flag("repack"))
    line.refuse("weights need the layout TN, and neither direct_to_lds nor repack");
  if (shape.general) return;
  const int run = shape.weightRun();
  // An even count of rows at once keeps a thread to one nibble of the zero points' bytes.
  if (run < 8 || !std::has_single_bit(static_cast<unsigned>(run)) ||
      shape.threads() * run % (2 * shape.tileK) != 0 ||
      shape.tileM * shape.tileK % (shape.threads() * run) != 0) {
    line.refuse(
        "the {} threads must share a step's {} x {} weights evenly, in runs of 8, 16 or 32 and in pairs of "
        "rows",
        shape.threads(), shape.tileM, shape.tileK);
  }
}

void checkEmulation(const LogicValue& line, const Shape& shape, int depth) {
  if (shape.stages != 2 || shape.tileK != depth)
    line.refuse("the type SSE needs 2 stages, and a K of {}", depth);
  if (shape.tileM < 2 * amd::kBlock * shape.wavesM || shape.tileN % (2 * amd::kBlock * shape.wavesN) != 0)
    line.refuse("the type SSE needs each wave to have 32 rows or more, and a multiple of 32 columns");
  // A thread then has pairs of neighbours along K in any layout.
  const int rows = 2 * amd::kChunkBytes / bytesOf(shape.input) * shape.threads() / depth;
  if (shape.tileM % rows != 0 || shape.tileN % rows != 0)
    line.refuse("the threads split {} rows at once; the type SSE needs that to divide M and N", rows);
}

void checkShape(const LogicValue& line, const Target& target, const TypeSet& types, const Shape& shape) {
  const Extent3 tile{shape.tileM, shape.tileN, shape.tileK};
  const int stepM = shape.wavesM * amd::kBlock;
  const int stepN = shape.wavesN * amd::kBlock;
  const int leastK = std::max(kMinStepBytes / bytesOf(shape.input), instructionK(shape, target));
  if (tile.m % stepM != 0 || tile.n % stepN != 0 || tile.k < leastK ||
      !std::has_single_bit(static_cast<unsigned>(tile.k))) {
    line.refuse("tile is {}; M must be a multiple of {}, N of {}, and K for {} a power of two from {}",
                nameOf(tile), stepM, stepN, nameOf(types), leastK);
  }
  const int heldBytes = shape.emulates() ? f32_split::kParts * bytesOf(DataType::bf16) : bytesOf(shape.input);
  const int ldsBytes = shape.stages * (tile.m + tile.n) * tile.k * heldBytes;
  if (const int available = target.architecture.sharedBytes; ldsBytes > available) {
    line.refuse("{} stages of {} need {} bytes of LDS for {}; {} has {}", shape.stages, nameOf(tile),
                ldsBytes, nameOf(types), target.name, available);
  }
  if (shape.general && !dividesEvenly(shape, shape.transposeA, !shape.transposeB))
    line.refuse("the {} threads of a general kernel must divide its tile evenly", shape.threads());
  if (shape.products == Products::scaled &&
      (tile.k != amd::kScaledDepth || std::max(tile.m, tile.n) > shape.threads()))
    line.refuse("block_scales needs a tile whose K is {}, with M and N up to its {} threads",
                amd::kScaledDepth, shape.threads());
  if (shape.convolution && (bytesOf(types.a) != 2 || isMixed(types) || !shape.transposeA || shape.transposeB))
    line.refuse("convolution needs f16 or bf16 inputs and the layout TN");
  if (shape.outScales && (shape.general || shape.streamK))
    line.refuse("out_scales needs the tuned family, and does not go with stream_k");
  if (shape.widensWeights()) checkWeights(line, shape);
  if (shape.emulates()) checkEmulation(line, shape, instructionK(shape, target));
  if (shape.directToLds) checkDirectToLds(line, target, shape);
}

Shape shapeOf(const LogicValue& line, const Target& target, const TypeSet& types, Layout layout) {
  const Kind kind = Kind::of(line);
  checkTypes(line, target, types, kind);
  const Extent3 tile = line.at("tile").extent();
  const auto [wavesM, wavesN] = wavesOf(line);
  const DataType weights = kind.general ? DataType::i4 : types.a;
  Shape shape{.input = inputOf(types),
              .weights = kind.weights ? weights : inputOf(types),
              .floatEpilogue = scalesIntegerSums(types),
              .products = productsOf(line, target, types, kind),
              .convolution = line.flag("convolution"),
              .general = kind.general,
              .anyLayout = false,
              .transposeA = false,
              .transposeB = false,
              .tileM = tile.m,
              .tileN = tile.n,
              .tileK = tile.k,
              .wavesM = wavesM,
              .wavesN = wavesN,
              .waveSize = target.architecture.waveSize,
              .stages = line.at("stages").integer(1, 2),
              .streamK = line.flag("stream_k"),
              .directToLds = line.flag("direct_to_lds"),
              .gated = line.flag("out_scales"),
              .outScales = line.flag("out_scales")};
  shape.anyLayout = kind.general && !kind.weights && layoutsOf(line).size() > 1 &&
                    dividesEvenly(shape, true, true) && dividesEvenly(shape, false, false);
  const Layout compiled = shape.anyLayout || line.flag("repack") ? kAlongK : layout;
  shape.transposeA = compiled.a == Transpose::yes;
  shape.transposeB = compiled.b == Transpose::yes;
  checkShape(line, target, types, shape);
  return shape;
}

// Buffer loads work in whole words, and the offset of every line that a thread may name stays below
// kOutsideBuffer. That includes the lines past a small tile, of threads that have nothing to load.
KernelLimits limitsOf(const Shape& shape, bool repack) {
  // A general reader steps through a bundle of pre-swizzled rows evenly.
  if (shape.general)
    return {.alongK = repack, .unswizzled = !std::has_single_bit(static_cast<unsigned>(shape.waves()))};
  const int lines = std::max({shape.tileM, shape.tileN, shape.tileK}) + shape.threads() / 4;
  // The weights' reader counts k in 32 bits.
  if (shape.widensWeights()) {
    return {.alignment = amd::kWordBytes,
            .depthMultiple = shape.weightRun(),
            .maxLdBytes = amd::kOutsideBuffer / lines,
            .unswizzled = true,
            .stridedBatch = true};
  }
  return {.alignment = amd::kWordBytes,
          .rowMultiple = ceilDiv(amd::kWordBytes, bytesOf(shape.input)),
          .minK = shape.emulates() ? f32_split::kLeastDepth : 0,
          .maxLdBytes = amd::kOutsideBuffer / lines,
          .alongK = repack,
          .oneType = shape.input == DataType::f16,
          .stridedBatch = true,
          .channelMultiple = shape.convolution ? amd::kChunkBytes / bytesOf(shape.input) : 1,
          .window = {shape.tileM, shape.tileN, shape.tileK},
          .maxWindowBytes = amd::kMaxWindowBytes};
}

std::string parametersOf(const Kernel& kernel, const Shape& shape) {
  std::string text = amdParametersOf(kernel, shape);
  if (shape.stages != 1) text += fmt::format("_S{}", shape.stages);
  if (shape.directToLds) text += "_DTL";
  if (shape.widensWeights()) text += "_DQ";
  if (shape.outScales) text += "_OS";
  return text;
}

std::string_view productsNameOf(const Shape& shape) {
  constexpr std::array kNames{"plain", "xf32", "split", "widened", "scaled", "boosted", "emulated"};
  return kNames.at(static_cast<size_t>(shape.products));
}

Layout compiledLayoutOf(const Shape& shape) {
  return {static_cast<Transpose>(shape.transposeA), static_cast<Transpose>(shape.transposeB)};
}

std::string kernelNameOf(const Kernel& kernel, const Shape& shape, const Target& target) {
  std::string inputs(wordFor(shape.input));
  if (shape.widensWeights() && !shape.general) inputs = fmt::format("{}_{}", wordFor(shape.weights), inputs);
  if (shape.floatEpilogue) inputs += "_float";
  if (shape.products != Products::plain)
    inputs = shape.products == Products::xf32 ? "xf32" : fmt::format("{}_{}", inputs, productsNameOf(shape));
  return fmt::format("{}_{}_{}_{}{}", target.name, inputs,
                     shape.anyLayout ? "any" : nameOf(compiledLayoutOf(shape)), parametersOf(kernel, shape),
                     shape.convolution ? "_CONV" : "");
}

std::string definitionOf(const Shape& shape) {
  return fmt::format(
      "-DGEMMLT_SHAPE=.input=DataType({}),.weights=DataType({}),.floatEpilogue={},.products=Products::{},"
      ".convolution={},.general={},.anyLayout={},"
      ".transposeA={},.transposeB={},.tileM={},.tileN={},.tileK={},.wavesM={},.wavesN={},.waveSize={},"
      ".stages={},.streamK={},.directToLds={},.gated={},.outScales={}",
      static_cast<int>(shape.input), static_cast<int>(shape.weights), shape.floatEpilogue,
      productsNameOf(shape), shape.convolution, shape.general, shape.anyLayout, shape.transposeA,
      shape.transposeB, shape.tileM, shape.tileN, shape.tileK, shape.wavesM, shape.wavesN, shape.waveSize,
      shape.stages, shape.streamK, shape.directToLds, shape.gated, shape.outScales);
}

Recipe recipeOf(const LogicValue& line, const Target& target, const TypeSet& types, Layout layout) {
  const Shape shape = shapeOf(line, target, types, layout);
  Recipe recipe;
  Kernel& kernel = recipe.kernel =
      amdKernelOf(shape, shape.input, {amd::kBlock, amd::kBlock, instructionK(shape, target)});
  kernel.stages = (shape.pingPong() && !shape.directToLds ? 1 : shape.stages) + 1;
  if (shape.products == Products::scaled || shape.emulates()) kernel.promotion = Promotion::always;
  kernel.walk = shape.boosts() ? Walk::byValuesInTile : Walk::lastOrEmptyStepFirst;
  kernel.limits = limitsOf(shape, line.flag("repack"));
  kernel.limits.gathersNear = !shape.general && shape.mayGather();
  kernel.name = kernelNameOf(kernel, shape, target);
  kernel.fastEpilogues = kernel.unalignedEpilogues = {shape.fastFeatures()};
  recipe.busy = shape.widensWeights()
                    ? busyOf(line, {"I4H", "I4B", "F4H", "F4B", "I8H", "I8B", "F8H", "F8B", "F8NH", "F8NB"},
                             fmt::format("{}{}", letterOf(types.a), letterOf(types.b)))
                    : busyOf(line, compiledLayoutOf(shape));
  recipe.source = "amd/gemm/gemm.hip";
  recipe.flags = {definitionOf(shape)};
  // Packed f32 arithmetic cannot run beside a matrix instruction.
  if ((shape.products == Products::scaled || shape.emulates() || shape.widensWeights()) &&
      target.architecture.waveSize == 64)
    recipe.flags.insert(recipe.flags.end(), {"-Xclang", "-target-feature", "-Xclang", "-packed-fp32-ops"});

  const std::string parameters = parametersOf(kernel, shape);
  const auto add = [&](Operation operation, bool streamK) {
    recipe.solutions.push_back(
        specialised(makeSolution(target, types, layout, parameters, {}, streamK), operation,
                    shape.products == Products::scaled ? Scaling::f32Per128 : Scaling::none));
  };
  const Operation operation = shape.convolution ? Operation::convolution : Operation::matmul;
  add(operation, false);
  if (shape.streamK) add(operation, true);
  // Groups are never repacked.
  const bool repacked =
      (kernel.limits.alongK && layout != kAlongK) || (isMixed(types) && !shape.widensWeights());
  if (line.flag("grouped") && !repacked) add(Operation::grouped, false);
  if (shape.outScales) {
    giveOutScales(line, recipe);
    kernel.limits.maxGateBytes = amd::kMaxWindowBytes;
  }
  return recipe;
}

Recipe gatedRecipeOf(const LogicValue& line, const Recipe& plain, Shape shape) {
  if (shape.convolution || shape.tileM > Gate::kMaxTileRows)
    line.refuse("gated needs an M of at most {}, and does not go with convolution", Gate::kMaxTileRows);
  // A general reader steps evenly from row to row, or from pair to pair.
  if (const int rows = shape.threads() / shape.tileK; shape.general && rows > 1 && rows % 2 != 0)
    line.refuse("the threads load {} rows at once, but gated needs one or an even count", rows);
  if (shape.widensWeights() && !shape.general && shape.threads() * shape.weightRun() % (4 * shape.tileK) != 0)
    line.refuse("gated needs the threads to load a multiple of four rows of weights at once");
  shape.anyLayout = false;
  shape.gated = true;
  Recipe twin = gatedTwinOf(plain);
  twin.flags.front() = definitionOf(shape);
  if (!shape.general) twin.kernel.limits.maxGateBytes = amd::kMaxWindowBytes;
  return twin;
}

}  // namespace

std::vector<Recipe> declareAmdGemm(const LogicValue& line, const Target& target) {
  line.allowKeys({"family", "types", "layouts", "stream_k", "tile", "waves", "stages", "direct_to_lds",
                  "repack", "grouped", "split", "block_scales", "convolution", "gated", "out_scales",
                  "busy"});
  if (line.flag("grouped") && line.flag("convolution")) line.refuse("grouped does not go with convolution");
  std::vector<Recipe> recipes;
  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line)) {
      recipes.push_back(recipeOf(line, target, types, layout));
      if (line.flag("gated") && layout == kAlongK && isForLayers(types))
        recipes.push_back(gatedRecipeOf(line, recipes.back(), shapeOf(line, target, types, layout)));
    }
  }
  return recipes;
}

}  // namespace gemmlt::catalog
