// What logic/mi355x.yaml builds for MX, and what gemmlt-catalog says about an MX line that it cannot build.
#include <algorithm>

#include "clients/tests/source_tree/logic_support.hpp"

namespace gemmlt::test {
namespace {

using namespace catalog;
using enum DataType;

TEST(MxLogic, ServesEveryPairingOutputAndLayout) {
  const std::vector<Recipe> recipes = recipesOf(readLogic(kShippedLogic, "gfx950"));
  for (const DataType a : {e4m3, e5m2, e2m3, e3m2, e2m1}) {
    for (const DataType b : {e4m3, e5m2, e2m3, e3m2, e2m1}) {
      for (const DataType output : {f32, f16, bf16}) {
        const TypeSet types{a, b, output, Math::f32};
        const auto kernels = [&](bool general) {
          return std::ranges::count_if(recipes, [&](const Recipe& recipe) {
            return (recipe.kernel.limits == KernelLimits{}) == general &&
                   std::ranges::count_if(recipe.solutions, [&](const Solution& solution) {
                     return solution.operation == Operation::matmul && solution.scaling() == Scaling::mx &&
                            solution.types == types;
                   }) == 2 * 4;  // Twins for each layout.
          });
        };
        SCOPED_TRACE(nameOf(types));
        EXPECT_EQ(kernels(true), 1);
        EXPECT_GE(kernels(false), a == b || bitsOf(a) * bitsOf(b) == 8 * 4 ? 7 : 1);
      }
    }
  }
}

std::vector<Recipe> recipesOfLine(std::string_view line, std::string_view target = "gfx950") {
  constexpr std::string_view kDefaults =
      "family: mx, types: [F8*], tile: 128x128x128, waves: [2, 2], instruction: 16x16x128, "
      "prefetch_in_flight: 1";
  return recipesOfEntry(target, fmt::format("{}, tiles: [{{{}}}]", kDefaults, line));
}

TEST(MxLogic, NamesEveryParameter) {
  const auto nameOfLast = [](std::string_view line) {
    return recipesOfLine(line).at(0).solutions.back().name;
  };
  EXPECT_EQ(nameOfLast("waves: [2, 4]"), "gfx950_F8SS_TN_MT128x128x128_MI16x16x128_MX");
  EXPECT_EQ(nameOfLast("types: [F8F4BS], instruction: 32x32x64, direct_to_lds: true, swizzle_scale: true, "
                       "prefetch_scale: true, prefetch_in_flight: 4, stream_k: true"),
            "gfx950_F8F4BS_TN_MT128x128x128_MI32x32x64_W2x2_DTL_SS_PS_PIF4_SK_MX");
}

TEST(MxLogic, RefusesWhatCannotBeBuilt) {
  const auto refusal = [](std::string_view line, std::string_view target = "gfx950") {
    return refusalOf([&] { recipesOfLine(line, target); });
  };
  EXPECT_TRUE(mentions(refusal("stream_k: true", "gfx942"), {"card.yaml:", "need CDNA 4"}));
  for (const auto& [line, words] : std::initializer_list<std::pair<const char*, const char*>>{
           {"types: [F8NBS]", "MX inputs are"},
           {"types: [F8F8S]", "output"},
           {"instruction: 16x16x32", "16x16x128 or 32x32x64"},
           {"tile: 128x128x64", "a power of two from 128"},
           {"tile: 32x128x128, swizzle_scale: true", "M must be a multiple of 64"},
           {"waves: [4, 4]", "the limit is 8"},
           {"prefetch_scale: true", "needs swizzle_scale"},
           {"swizzle_scale: true, prefetch_in_flight: 2", "needs prefetch_scale"},
           {"tile: 256x256x128, direct_to_lds: true, prefetch_in_flight: 2", "3 stages of 256x256x128"},
           {"family: mx_general, direct_to_lds: true", "mx_general takes neither"}}) {
    EXPECT_TRUE(mentions(refusal(line), {"card.yaml:", words})) << line;
  }
}

}  // namespace
}  // namespace gemmlt::test
