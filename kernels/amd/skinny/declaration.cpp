// One kernel per tile line and input type. The pairing of FP8 types, the output type and the tile's height
// are chosen at launch.

#include <bit>

#include "kernels/amd/common/declaration.hpp"
#include "kernels/amd/skinny/shape.hpp"
#include "python-free-tools/catalog/family.hpp"

namespace gemmlt::catalog {
namespace {

using amd::skinny::kLoadLines;
using amd::skinny::kTileN;
using amd::skinny::Shape;

constexpr int kBytesInFlight = 32 << 10;  // A compute unit takes no more, and memory needs about that many.
constexpr int kMaxLoadsInFlight = 63;     // A wave counts no further.
constexpr int kMaxRows = 32;
constexpr int kMaxWaves = 8;
constexpr Layout kAlongK{Transpose::yes, Transpose::no};

bool hasInstructionFor(const Architecture& architecture, DataType type) {
  if (isNarrowFloat(type))
    return bitsOf(type) == 8 && architecture.fp8 == (isFnuz(type) ? Encoding::fnuz : Encoding::narrowFloat);
  // Nothing here passes through the ALU, which could have raised subnormals out of harm's way.
  return type == DataType::i8 || (bytesOf(type) == 2 && !architecture.flushesSubnormals);
}

DataType inputOf(const LogicValue& line, const Target& target, const TypeSet& types) {
  if (!hasInstructionFor(target.architecture, types.a) || !hasInstructionFor(target.architecture, types.b) ||
      bytesOf(types.a) != bytesOf(types.b)) {
    line.at("types").refuse("types has {}, for which there are no skinny {} kernels", nameOf(types),
                            target.name);
  }
  return isNarrowFloat(types.a) ? DataType::e4m3 : types.a;
}

int instructionK(DataType input, const Architecture& architecture) {
  const auto [fp8, i8, half, f32] = architecture.matrixDepth;
  return isNarrowFloat(input) ? fp8 : input == DataType::i8 ? i8 : half;
}

int rowsOf(const LogicValue& line) {
  const int rows = line.at("rows").integer(kLoadLines, kMaxRows);
  if (!std::has_single_bit(static_cast<unsigned>(rows)))
    line.at("rows").refuse("rows is {}; it must be a power of two", rows);
  return rows;
}

int narrowestOf(const LogicValue& line) {
  const LogicValue* narrowest = line.find("narrowest");
  return narrowest == nullptr ? rowsOf(line) : narrowest->integer(1, rowsOf(line));
}

Shape shapeOf(const LogicValue& line, const Target& target, const TypeSet& types) {
  const Architecture& architecture = target.architecture;
  const DataType input = inputOf(line, target, types);
  const int laneBytes =
      amd::kBlock * instructionK(input, architecture) * bytesOf(input) / architecture.waveSize;
  Shape shape{.input = input,
              .floatEpilogue = scalesIntegerSums(types),
              .tileM = rowsOf(line),
              .waves = line.at("waves").integer(1, kMaxWaves),
              .waveSize = architecture.waveSize,
              .simds = architecture.simds,
              .laneChunks = ceilDiv(laneBytes, amd::kChunkBytes),
              .stages = 0};
  if (shape.waves % shape.simds != 0)
    line.at("waves").refuse("waves is {}; it must be a multiple of the {} SIMDs", shape.waves, shape.simds);
  shape.stages = 1 + ceilDiv(kBytesInFlight, narrowestOf(line) * shape.stepBytes());
  const int loads = shape.stages * shape.laneChunks * (shape.tileM + kTileN) / kLoadLines;
  if (loads > kMaxLoadsInFlight) {
    line.refuse(
        "for {} KiB in flight from {} rows, a wave needs {} loads, and the limit is {}; raise narrowest or "
        "waves",
        kBytesInFlight >> 10, narrowestOf(line), loads, kMaxLoadsInFlight);
  }
  if (shape.sumBytes() > architecture.sharedBytes) {
    line.refuse("the partial sums of {} waves need {} bytes of LDS; {} has {}", shape.waves, shape.sumBytes(),
                target.name, architecture.sharedBytes);
  }
  return shape;
}

// A chunk is loaded whole or not at all, and the offset of every line of a tile stays below kOutsideBuffer.
KernelLimits limitsOf(DataType input) {
  return {.alignment = amd::kWordBytes,
          .rowMultiple = amd::kChunkBytes / bytesOf(input),
          .maxLdBytes = amd::kOutsideBuffer / kMaxRows,
          .unswizzled = true,
          .stridedBatch = true};
}

Recipe recipeOf(const LogicValue& line, const Target& target, const TypeSet& types) {
  const Shape shape = shapeOf(line, target, types);
  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.loadPath = LoadPath::directToRegisters;
  kernel.limits = limitsOf(shape.input);
  kernel.unalignedEpilogues = {shape.fastFeatures()};
  kernel.rowSumParts = 1;
  kernel.tile = {shape.tileM, kTileN, shape.stepBytes() / bytesOf(shape.input)};
  kernel.instruction = {amd::kBlock, amd::kBlock, instructionK(shape.input, target.architecture)};
  kernel.waveTile = {kLoadLines, kLoadLines, amd::skinny::kQuad * kernel.instruction.k};
  kernel.exchanged = true;
  kernel.narrowings = shape.tileM - narrowestOf(line);
  kernel.threads = shape.threads();
  kernel.stages = shape.stages;
  kernel.teams = shape.waves;
  kernel.persistent = true;

  const std::string parameters =
      fmt::format("MT{}_MI{}_S{}_DTV", nameOf(kernel.tile), nameOf(kernel.instruction), shape.stages);
  kernel.name = fmt::format("{}_{}{}_TN_{}", target.name, wordFor(shape.input),
                            shape.floatEpilogue ? "_float" : "", parameters);
  recipe.source = "amd/skinny/gemm.hip";
  recipe.flags = {
      fmt::format("-DGEMMLT_SHAPE=.input=DataType({}),.floatEpilogue={},.tileM={},.waves={},.waveSize={},"
                  ".simds={},.laneChunks={},.stages={}",
                  static_cast<int>(shape.input), shape.floatEpilogue, shape.tileM, shape.waves,
                  shape.waveSize, shape.simds, shape.laneChunks, shape.stages)};
  // The vectoriser would pair the additions of partial sums under op_sel.
  if (target.architecture.packedFmaFault) recipe.flags.emplace_back("-fno-slp-vectorize");
  recipe.solutions = {makeSolution(target, types, kAlongK, parameters)};
  return recipe;
}

}  // namespace

std::vector<Recipe> declareSkinny(const LogicValue& line, const Target& target) {
  line.allowKeys({"family", "types", "rows", "narrowest", "waves", "gated"});
  if (target.architecture.repeatsLanes)
    line.refuse("the family skinny gives each lane its own part of k, which {}'s WMMA does not allow",
                target.name);
  std::vector<Recipe> recipes;
  for (const TypeSet& types : typeSetsOf(line)) {
    recipes.push_back(recipeOf(line, target, types));
    if (!line.flag("gated") || !isForLayers(types)) continue;
    Recipe twin = gatedTwinOf(recipes.back());
    twin.flags.front() += ",.gated=true";
    twin.kernel.limits.maxGateBytes = amd::kMaxWindowBytes;
    recipes.push_back(std::move(twin));
  }
  return recipes;
}

}  // namespace gemmlt::catalog
