// AMD: one kernel per tile line, input type and layout. The output type and stream-K are chosen at launch.
#include <algorithm>
#include <bit>
#include <charconv>

#include "kernels/amd/shape.hpp"
#include "python-free-tools/catalog/amd_mx.hpp"
#include "python-free-tools/catalog/transform3d.hpp"

namespace gemmlt::catalog {
namespace {

constexpr int kMaxWaves = 8;
constexpr int kMinStepBytes = 64;

// What a compute unit has.
struct Architecture {
  int waveSize;
  int simds;
  int ldsBytes;
};

// Of a target, or of a kernel's name, which starts with one.
Architecture architectureOf(std::string_view name) {
  if (name.starts_with("gfx12")) return {.waveSize = 32, .simds = 2, .ldsBytes = 64 << 10};
  return {.waveSize = 64, .simds = 4, .ldsBytes = (name.starts_with("gfx950") ? 160 : 64) << 10};
}

// The depth of the instruction that kernels/amd/instruction.hpp uses; 1 for plain FMAs.
int instructionK(const amd::Shape& shape, std::string_view target) {
  if (bytesOf(shape.input) <= 2) return target == "gfx950" ? 32 : 16;
  if (target.starts_with("gfx12")) return 1;
  return shape.xf32 ? 8 : 4;
}

void checkDirectToLds(const LogicValue& line, std::string_view target, const amd::Shape& shape) {
  if (target != "gfx950" || shape.general || !shape.transposeA || shape.transposeB || shape.stages != 2)
    line.refuse("direct_to_lds needs gfx950, the tuned family, the layout TN and 2 stages");
  const int rowsAtOnce = shape.threads() * amd::kChunkBytes / (shape.tileK * bytesOf(shape.input));
  if (rowsAtOnce == 0 || rowsAtOnce % amd::kBlock != 0 || shape.tileM % rowsAtOnce != 0 ||
      shape.tileN % rowsAtOnce != 0) {
    line.refuse("the waves load {} rows at once; direct_to_lds needs a multiple of {} that divides M and N",
                rowsAtOnce, amd::kBlock);
  }
}

amd::Shape shapeOf(const LogicValue& line, std::string_view target, const TypeSet& types, Layout layout) {
  const Architecture architecture = architectureOf(target);
  if (types.a == (target.starts_with("gfx12") ? DataType::f64 : DataType::i8)) {
    line.at("types").refuse("types has {}, for which there are no {} kernels", nameOf(types), target);
  }
  const Extent3 tile = line.at("tile").extent();
  const std::span<const LogicValue> waves = line.at("waves").list();
  if (waves.size() != 2) line.at("waves").refuse("waves must give two counts, along m and n, such as [2, 4]");
  const amd::Shape shape{.input = types.a,
                         .xf32 = types.math == Math::tf32 && target == "gfx942",
                         .general = line.at("family").oneOf({"tuned", "general"}) == 1,
                         .transposeA = layout.a == Transpose::yes,
                         .transposeB = layout.b == Transpose::yes,
                         .tileM = tile.m,
                         .tileN = tile.n,
                         .tileK = tile.k,
                         .wavesM = waves[0].integer(1, kMaxWaves),
                         .wavesN = waves[1].integer(1, kMaxWaves),
                         .waveSize = architecture.waveSize,
                         .stages = line.at("stages").integer(1, 2),
                         .streamK = line.flag("stream_k"),
                         .directToLds = line.flag("direct_to_lds")};

  if (shape.waves() > kMaxWaves)
    line.refuse("waves makes {} in all; the limit is {}", shape.waves(), kMaxWaves);
  const int stepM = shape.wavesM * amd::kBlock;
  const int stepN = shape.wavesN * amd::kBlock;
  const int leastK = kMinStepBytes / bytesOf(types.a);
  if (tile.m % stepM != 0 || tile.n % stepN != 0 || tile.k < leastK ||
      !std::has_single_bit(static_cast<unsigned>(tile.k))) {
    line.refuse("tile is {}; M must be a multiple of {}, N of {}, and K for {} a power of two from {}",
                nameOf(tile), stepM, stepN, nameOf(types), leastK);
  }
  const int ldsBytes = shape.stages * (tile.m + tile.n) * tile.k * bytesOf(types.a);
  if (ldsBytes > architecture.ldsBytes) {
    line.refuse("{} stages of {} need {} bytes of LDS for {}; {} has {}", shape.stages, nameOf(tile),
                ldsBytes, nameOf(types), target, architecture.ldsBytes);
  }
  if (shape.directToLds) checkDirectToLds(line, target, shape);
  return shape;
}

// Buffer loads work in whole words, and the offset of every line that a thread may name stays below
// kOutsideBuffer. That includes the lines past a small tile, of threads that have nothing to load.
KernelLimits limitsOf(const amd::Shape& shape) {
  if (shape.general) return {};
  const int lines = std::max({shape.tileM, shape.tileN, shape.tileK}) + shape.threads() / 4;
  return {.alignment = amd::kWordBytes,
          .rowMultiple = ceilDiv(amd::kWordBytes, bytesOf(shape.input)),
          .maxLdBytes = amd::kOutsideBuffer / lines};
}

std::string parametersOf(const Kernel& kernel, const amd::Shape& shape) {
  std::string text = fmt::format("MT{}_MI{}", nameOf(kernel.tile), nameOf(kernel.instruction));
  if (shape.general) text += "_GEN";
  if (shape.wavesM != 2 || shape.wavesN != 4) text += fmt::format("_W{}x{}", shape.wavesM, shape.wavesN);
  if (shape.stages != 1) text += fmt::format("_S{}", shape.stages);
  if (shape.directToLds) text += "_DTL";
  return text;
}

std::string_view inputNameOf(const amd::Shape& shape) {
  switch (shape.input) {
    case DataType::f16: return "f16";
    case DataType::bf16: return "bf16";
    case DataType::f64: return "f64";
    case DataType::i8: return "i8";
    default: return "f32";
  }
}

std::vector<std::string> compilerFlags(std::string_view target) {
  return {"-xhip", "--offload-device-only", "--no-gpu-bundle-output",
          fmt::format("--offload-arch={}", target), "-nogpulib", "-nogpuinc",
          "-fuse-cuid=none",          // Or the object would depend on the path of the sources.
          "-mcode-object-version=5",  // The default needs ROCm 6.2.
          "-std=c++20", "-O3", "-fno-strict-aliasing",
          // Or loads of 16-bit elements merge into wider ones, which rely on the driver's alignment mode.
          "-Xclang", "-target-feature", "-Xclang", "-unaligned-access-mode",
          // Or constants are hoisted out of the loop over tiles, in vectors that then spill.
          "-mllvm", "-disable-machine-licm", "-Wall", "-Wextra",
          "-Wno-pass-failed",  // LDS may hold a small workgroup to one wave per SIMD.
          "-Rpass-analysis=kernel-resource-usage"};
}

std::vector<std::string> flagsOf(const Kernel& kernel, const amd::Shape& shape) {
  return {"-DGEMMLT_KERNEL_NAME=" + kernel.name,
          fmt::format("-DGEMMLT_SHAPE=.input=DataType::{},.xf32={},.general={},.transposeA={},.transposeB={},"
                      ".tileM={},.tileN={},.tileK={},.wavesM={},.wavesN={},.waveSize={},.stages={},.streamK={"
                      "},.directToLds={}",
                      inputNameOf(shape), shape.xf32, shape.general, shape.transposeA, shape.transposeB,
                      shape.tileM, shape.tileN, shape.tileK, shape.wavesM, shape.wavesN, shape.waveSize,
                      shape.stages, shape.streamK, shape.directToLds)};
}

Recipe recipeOf(const LogicValue& line, std::string_view target, const TypeSet& types, Layout layout) {
  const amd::Shape shape = shapeOf(line, target, types, layout);
  Recipe recipe;
  Kernel& kernel = recipe.kernel;
  kernel.family = shape.general ? "general" : "tuned";
  kernel.tile = {shape.tileM, shape.tileN, shape.tileK};
  kernel.instruction = {amd::kBlock, amd::kBlock, instructionK(shape, target)};
  kernel.fragment = {shape.tileM / shape.wavesM, shape.tileN / shape.wavesN, kernel.instruction.k};
  kernel.threads = shape.threads();
  kernel.stages = shape.stages + 1;
  kernel.teams = shape.waves();
  kernel.persistent = true;
  kernel.rowSumParts = shape.wavesN;
  kernel.limits = limitsOf(shape);
  const std::string parameters = parametersOf(kernel, shape);
  kernel.name = fmt::format("{}_{}{}_{}_{}", target, shape.xf32 ? "x" : "", inputNameOf(shape),
                            nameOf(layout), parameters);

  recipe.source = "gemm.hip";
  recipe.flags = flagsOf(kernel, shape);
  recipe.solutions.push_back(makeSolution(target, types, layout, parameters));
  if (shape.streamK) recipe.solutions.push_back(makeSolution(target, types, layout, parameters, {}, true));
  return recipe;
}

std::vector<Recipe> gemmRecipesOf(const LogicValue& line, std::string_view target) {
  line.allowKeys({"family", "types", "layouts", "stream_k", "tile", "waves", "stages", "direct_to_lds"});
  std::vector<Recipe> recipes;
  for (const TypeSet& types : typeSetsOf(line)) {
    for (const Layout layout : layoutsOf(line)) recipes.push_back(recipeOf(line, target, types, layout));
  }
  return recipes;
}

std::vector<Recipe> expand(const LogicValue& line, std::string_view target) {
  std::vector<Recipe> recipes = isTransformLine(line) ? std::vector{transformRecipeOf(line, target)}
                                : isMxLine(line)      ? mxRecipesOf(line, target)
                                                      : gemmRecipesOf(line, target);
  const std::vector<std::string> flags = compilerFlags(target);
  for (Recipe& recipe : recipes) recipe.flags.insert(recipe.flags.begin(), flags.begin(), flags.end());
  return recipes;
}

// One line of clang's report on the kernel's resources.
int reported(const Kernel& kernel, std::string_view messages, std::string_view label) {
  const size_t at = messages.find(label);
  int value = 0;
  if (at == std::string_view::npos ||
      std::from_chars(&messages[at] + label.size(), messages.end(), value).ec != std::errc{}) {
    fail(GEMMLT_STATUS_INTERNAL_ERROR, "{}: the compiler did not report '{}'", kernel.name, label);
  }
  return value;
}

std::optional<std::string> inspect(Kernel& kernel, std::string_view messages, std::string_view /*object*/) {
  for (const std::string_view label : {"ScratchSize [bytes/lane]: ", "SGPRs Spill: ", "VGPRs Spill: "}) {
    if (reported(kernel, messages, label) != 0) return "it spills registers or uses scratch";
  }
  const Architecture architecture = architectureOf(kernel.name);
  const int waves = reported(kernel, messages, "Occupancy [waves/SIMD]: ") * architecture.simds;
  kernel.sharedBytes = reported(kernel, messages, "LDS Size [bytes/block]: ");
  // A gfx12 workgroup may span a pair of units, and then counts as one to each.
  kernel.occupancy = std::clamp(waves / kernel.teams, 1, architecture.ldsBytes / kernel.sharedBytes);
  return std::nullopt;
}

}  // namespace

const Vendor kAmd{.targetPrefix = "gfx",
                  .folder = "amd",
                  .compiler = "clang-22",
                  .extension = ".hsaco",
                  .expand = expand,
                  .inspect = inspect,
                  .flags = compilerFlags};

}  // namespace gemmlt::catalog
