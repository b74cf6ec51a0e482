// One tuned kernel per tile line and pair of formats; a general one serves all of its line's pairs. Each
// has solutions for every layout, which a tuned kernel gets from a copy.

#include <bit>

#include "kernels/amd/common/declaration.hpp"
#include "kernels/amd/mx/shape.hpp"

namespace gemmlt::catalog {
namespace {

using amd::mx::Shape;

constexpr int kMaxInFlight = 4;
constexpr Extent3 kSmallInstruction{16, 16, 128};
constexpr Extent3 kLargeInstruction{32, 32, 64};

void checkFeatures(const LogicValue& line, const Shape& shape) {
  if (shape.general && (shape.directToLds || shape.swizzleScale || shape.inFlight != 1))
    line.refuse("mx_general takes neither direct_to_lds nor swizzle_scale, and prefetch_in_flight must be 1");
  if (shape.prefetchScale && !shape.swizzleScale)
    line.refuse("prefetch_scale needs swizzle_scale: scales that go through LDS are always loaded ahead");
  if (shape.swizzleScale && !shape.prefetchScale && shape.inFlight > 1) {
    line.refuse("prefetch_in_flight {} needs prefetch_scale, or the wait for the scales would end all loads",
                shape.inFlight);
  }
}

void checkTile(const LogicValue& line, const Target& target, const Shape& shape, const TypeSet& types) {
  const std::string tile = nameOf(Extent3{shape.tileM, shape.tileN, shape.tileK});
  const int rows = shape.swizzleScale ? 32 : shape.side;
  if (shape.tileM % (shape.wavesM * rows) != 0 || shape.tileN % (shape.wavesN * rows) != 0 ||
      shape.tileK < 128 || !std::has_single_bit(static_cast<unsigned>(shape.tileK))) {
    line.refuse("tile is {}; M must be a multiple of {}, N of {}, and K a power of two from 128", tile,
                shape.wavesM * rows, shape.wavesN * rows);
  }
  if (const int bytes = shape.stages() * shape.stageBytes(); bytes > target.architecture.sharedBytes) {
    line.refuse("{} stages of {} need {} bytes of LDS for {}; {} has {}", shape.stages(), tile, bytes,
                nameOf(types), target.name, target.architecture.sharedBytes);
  }
}

Shape shapeOf(const LogicValue& line, const Target& target, const TypeSet& types) {
  if (!isNarrowFloat(types.a) || !isNarrowFloat(types.b) || isFnuz(types.a))
    line.at("types").refuse("types has {}; MX inputs are F8, B8, F6, B6 and F4", nameOf(types));
  const Extent3 instruction = line.at("instruction").extent();
  if (instruction != kSmallInstruction && instruction != kLargeInstruction) {
    line.at("instruction")
        .refuse("instruction is {}; it must be {} or {}", nameOf(instruction), nameOf(kSmallInstruction),
                nameOf(kLargeInstruction));
  }
  const Extent3 tile = line.at("tile").extent();
  const auto [wavesM, wavesN] = wavesOf(line);
  const bool general = line.at("family").oneOf({"mx", "mx_general"}) == 1;
  const Shape shape{.a = general ? DataType::e4m3 : types.a,
                    .b = general ? DataType::e4m3 : types.b,
                    .general = general,
                    .tileM = tile.m,
                    .tileN = tile.n,
                    .tileK = tile.k,
                    .wavesM = wavesM,
                    .wavesN = wavesN,
                    .side = instruction.m,
                    .directToLds = line.flag("direct_to_lds"),
                    .swizzleScale = line.flag("swizzle_scale"),
                    .prefetchScale = line.flag("prefetch_scale"),
                    .inFlight = line.at("prefetch_in_flight").integer(1, kMaxInFlight),
                    .streamK = line.flag("stream_k"),
                    .grouped = line.flag("grouped")};
  checkFeatures(line, shape);
  checkTile(line, target, shape, types);
  return shape;
}

// Buffer loads work in whole words, and every offset in a tile's rows stays below kOutsideBuffer. Scales need
// no alignment.
KernelLimits limitsOf(const Shape& shape) {
  if (shape.general) return {};
  return {.alignment = amd::kWordBytes,
          .minK = amd::mx::kScaledValues,
          .maxLdBytes = amd::kOutsideBuffer / (greater(shape.tileM, shape.tileN) + 1),
          .alongK = true,
          .stridedBatch = true,
          .window = {shape.tileM, shape.tileN, shape.tileK},
          .maxWindowBytes = amd::kMaxWindowBytes};
}

std::string parametersOf(const Kernel& kernel, const Shape& shape) {
  std::string text = amdParametersOf(kernel, shape);
  if (shape.directToLds) text += "_DTL";
  if (shape.swizzleScale) text += "_SS";
  if (shape.prefetchScale) text += "_PS";
  if (shape.inFlight != 1) text += fmt::format("_PIF{}", shape.inFlight);
  return text;
}

Recipe recipeOf(const LogicValue& line, const Target& target, const TypeSet& types) {
  const Shape shape = shapeOf(line, target, types);
  Recipe recipe;
  Kernel& kernel = recipe.kernel = amdKernelOf(shape, shape.a, {shape.side, shape.side, shape.sliceK()});
  kernel.stages = shape.inFlight + 1;
  kernel.walk = shape.pingPong() ? Walk::irregular : Walk::lastStepFirst;
  kernel.limits = limitsOf(shape);
  const std::string parameters = parametersOf(kernel, shape);
  const std::string formats = shape.general ? "" : fmt::format("{}{}", letterOf(types.a), letterOf(types.b));
  kernel.name = fmt::format("{}_mx{}_{}_{}", target.name, formats, shape.general ? "any" : "TN", parameters);

  recipe.busy = busyOf(line, {Transpose::yes, Transpose::no});
  recipe.source = "amd/mx/gemm.hip";
  recipe.flags = {
      fmt::format("-DGEMMLT_SHAPE=.a=DataType({}),.b=DataType({}),.general={},.tileM={},.tileN={},.tileK={},"
                  ".wavesM={},.wavesN={},.side={},.directToLds={},.swizzleScale={},.prefetchScale={},"
                  ".inFlight={},.streamK={},.grouped={}",
                  static_cast<int>(shape.a), static_cast<int>(shape.b), shape.general, shape.tileM,
                  shape.tileN, shape.tileK, shape.wavesM, shape.wavesN, shape.side, shape.directToLds,
                  shape.swizzleScale, shape.prefetchScale, shape.inFlight, shape.streamK, shape.grouped)};
  using enum Transpose;
  for (const Layout layout : {Layout{no, no}, {no, yes}, {yes, yes}, {yes, no}}) {
    for (const bool streamK : {false, true}) {
      if (streamK && !shape.streamK) continue;
      recipe.solutions.push_back(specialised(makeSolution(target, types, layout, parameters, {}, streamK),
                                             Operation::matmul, Scaling::mx));
    }
    // Groups are never repacked.
    if (shape.grouped && (shape.general || layout == Layout{yes, no})) {
      recipe.solutions.push_back(
          specialised(makeSolution(target, types, layout, parameters), Operation::grouped, Scaling::mx));
    }
  }
  return recipe;
}

}  // namespace

std::vector<Recipe> declareMx(const LogicValue& line, const Target& target) {
  line.allowKeys({"family", "types", "stream_k", "tile", "waves", "instruction", "direct_to_lds",
                  "swizzle_scale", "prefetch_scale", "prefetch_in_flight", "grouped", "busy"});
  if (!target.architecture.mx) line.refuse("MX kernels need CDNA 4, which {} is not", target.name);
  std::vector<Recipe> recipes;
  for (const TypeSet& types : typeSetsOf(line)) {
    // F8* and the like have 8-bit outputs too, which MX does not.
    if (!isNarrowFloat(types.output)) recipes.push_back(recipeOf(line, target, types));
  }
  if (recipes.empty()) line.at("types").refuse("types must have an output of f32, f16 or bf16, as MX does");
  return recipes;
}

}  // namespace gemmlt::catalog
